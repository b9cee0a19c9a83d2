package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestSummaryCountsLateRowsAndDeadLettersOnce(t *testing.T) {
	const dir = "testdata/late"
	// Every other batch of ten has a row that fails. Each but the first has two that are late.
	var rows []string
	for i := range 200 {
		at, cents := 1_740_000_000+60*i, 1
		switch i % 20 {
		case 3, 4, 13, 14:
			at -= 3600
		case 5:
			cents = -1
		}
		rows = append(rows, fmt.Sprintf(`{"card":"c%d","cents":%d,"at":%d}`, i%7, cents, at))
	}
	input := tempFile(t, "payments.jsonl", rows...)
	for _, chaos := range [][]string{nil, {"--chaos", "1"}, {"--chaos", "2"}} {
		flowdev(t, append([]string{"run", dir, "--input", input}, chaos...)...).
			ends(0, "\ndead letters of spend: 10 (error: 10)\n", "\nlate rows of spend: 76 (minute: 38, second: 38)\n").
			ends(0, "  rows out  late  ", "    10    38  ")
	}
	if r := flowdev(t, "run", dir, "--input", tempFile(t, "payments.jsonl", rows[0])).ends(0); strings.Contains(r.stderr, " of spend") {
		t.Errorf("it reports figures of zero:\n%s", r.stderr)
	}
}

func TestSummaryNamesASilentSource(t *testing.T) {
	orders := tempFile(t, "orders.jsonl", `{"id":1,"customer":"ann","cents":5,"at":"2025-03-01T09:00:00Z"}`)
	flowdev(t, "run", debugging, "--input", "orders="+orders, "--input", "orders="+tempFile(t, "silent.jsonl"), "--suspend", t.TempDir()).
		ends(0, "\nwatermark of dedupe, hourly: not started, held by source orders; timers pending: 1\n")
}

package cli_test

import (
	"path/filepath"
	"strings"
	"testing"
)

const depot = "testdata/depot"

// runDepot runs the depot with one step broken, or none, and returns the folder of the results.
func runDepot(t *testing.T, broken string, flags ...string) string {
	t.Helper()
	t.Setenv("DEPOT_BROKEN", broken)
	out := filepath.Join(t.TempDir(), "out")
	flowdev(t, append([]string{"run", depot, "--out", out}, flags...)...).ends(0)
	return out
}

func TestDeadLettersAreFedBack(t *testing.T) {
	want := contents(t, runDepot(t, ""), "ship.ship.jsonl")
	if !strings.Contains(want, "ann ff00 2024-05-01 12:00:00.25 +0000 UTC 1.5s +Inf []interface {}{0x1, 1, 1,") {
		t.Fatalf("the sample gives %s", want)
	}
	for _, c := range []struct{ broken, file, name, billed string }{
		{"weigh", "weigh.unweighed.jsonl", "parcels=", want},
		{"ship", "ship.ship_dead.jsonl", "", ""}, // The stream's other reader has had them.
	} {
		letters := filepath.Join(runDepot(t, c.broken), c.file)
		again := filepath.Join(runDepot(t, c.broken, "--input", letters), c.file)
		out := runDepot(t, "", "--input", c.name+again, "--chaos", "1")
		if shipped, billed := contents(t, out, "ship.ship.jsonl"), contents(t, out, "bill.bill.jsonl"); shipped != want || billed != c.billed {
			t.Errorf("after %s, shipped:\n%sbilled:\n%swant:\n%s", c.broken, shipped, billed, want)
		}
	}
}

func TestDeadLettersThatCannotBeFedBack(t *testing.T) {
	// This is version 1, with a time as a cluster's queue gives it.
	const letter = `{"dead_letter":1,"computation":"ship","stream":"weighed","event_time":1714564800000000,"cut":false,"message":{"owner":"ann"}}`
	if got := flowdev(t, "run", depot, "--input", tempFile(t, "dead.jsonl", letter)).ends(0).stdout; !strings.Contains(got, "at 2024-05-01 12:00:00") {
		t.Errorf("got %s", got)
	}
	for _, c := range [][3]string{
		{`"cut":false`, `"cut":true`, "dead.jsonl:2: the message was cut"},
		{`"dead_letter":1`, `"dead_letter":2`, "dead.jsonl:2: the dead letter has version 2"},
		{`"dead_letter":1,`, ``, "dead.jsonl:2: the file starts with a dead letter"},
		{`"ann"`, `[]`, `dead.jsonl:2: column "owner"`},
		{`"ship"`, `"sip"`, `the computation "sip"`},
		{`"weighed"`, `"parcels"`, "which ship does not read"},
	} {
		file := tempFile(t, "dead.jsonl", letter, strings.Replace(letter, c[0], c[1], 1))
		flowdev(t, "run", depot, "--input", file).ends(1, c[2]).prints()
	}
	flowdev(t, "run", depot, "--input", "parcels="+tempFile(t, "dead.jsonl", letter)).ends(1, "leave the name out")
}

func TestSummaryCountsEachDeadLetterOnce(t *testing.T) {
	t.Setenv("DEPOT_BROKEN", "weigh")
	rows := tempFile(t, "parcels.jsonl", `{"owner": "ann"}`, `{"owner": "bob", "sent": "2024-05-01T13:00:00Z"}`, `{"owner": "cy"}`)
	for _, seed := range []string{"1", "2"} {
		flowdev(t, "run", depot, "--input", rows, "--chaos", seed).ends(0, "dead letters of weigh: 3 (decode: 2, error: 1)")
	}
}

func TestOutageIsWaitedOut(t *testing.T) {
	want := contents(t, runDepot(t, ""), "ship.ship.jsonl")
	t.Setenv("DEPOT_OUTAGE", "2")
	config := tempFile(t, "pipeline.yson", `{spec = {resources = {CompanionManager = {parameters = {backoff = {min_backoff = "20ms"}}}}}}`)
	out := filepath.Join(t.TempDir(), "out")
	flowdev(t, "run", depot, "--config", config, "--out", out).ends(0, "attempt 2 of 31 at a batch of weigh failed, and it is sent again in 30ms", "the scales are down")
	if got := contents(t, out, "ship.ship.jsonl") + contents(t, out, "weigh.unweighed.jsonl"); got != want {
		t.Errorf("got %s", got)
	}
}

package cli_test

import (
	"slices"
	"strings"
	"testing"
)

// The scan for a schema leaves most of a large file unread, which must not change what becomes of its last rows.
func TestLastRowsOfALargeFile(t *testing.T) {
	t.Parallel()
	const full = `{"id":1,"data":"a","at":1}`
	filtered := edited(t, copier, "spec = {", `dynamic_spec = {computations = {copy = {skip_if_expression = "late = 1"}}}; spec = {`)
	for name, test := range map[string]struct {
		head    string
		last    []string
		flags   []string
		status  int
		message string
		row     string
	}{
		"a new column":        {head: full, last: []string{`{"id":2,"late":1}`, `{"id":3,"late":"x"}`}, message: `the column "late" is not in the stream rows`, row: `"id":3`},
		"a new type":          {head: `{"id":1,"data":"a","at":1,"extra":1}`, last: []string{`{"id":2,"extra":"x"}`}, message: `"extra" is not in`, row: `"id":2`},
		"a late known column": {head: `{"id":1,"at":1}`, last: []string{`{"id":2,"data":"b"}`}, row: `"id":2,"data":"b"`},
		"a filter's column":   {head: full, last: []string{`{"id":2,"late":1}`}, flags: []string{"--config", filtered}, message: "dropped messages: 1"},
		"queue meta":          {head: full, last: []string{`{"id":2,"flow_queue_meta":[1]}`}, status: 1, message: "malformed queue meta"},
		"escaped queue meta":  {head: full, last: []string{`{"id":2,"\u0066low_queue_meta":"{"}`}, status: 1, message: "spelled with escapes"},
		"a nameless column":   {head: full, last: []string{`{"":2}`}, status: 1, message: "rows.jsonl:10101: a column has no name"},
		"broken JSON":         {head: full, last: []string{`{"id":}`}, status: 1, message: "rows.jsonl:10101: "},
		"bytes after text":    {head: full, last: []string{`{"id":2,"data":"é"}`, `{"id":3,"data":"Ñ\u008f"}`}, message: "byte by byte", row: `"data":"я"`},
	} {
		t.Run(name, func(t *testing.T) {
			rows := tempFile(t, "rows.jsonl", append(slices.Repeat([]string{test.head}, 10_100), test.last...)...)
			r := flowdev(t, append([]string{"run", copier, "--input", rows}, test.flags...)...).ends(test.status, test.message)
			if !strings.Contains(r.stdout, test.row) || strings.Contains(r.stderr, "which the rows lack") || strings.Count(r.stderr, "is not in") > 1 {
				t.Errorf("want the row %s and no further warning, got:\n%s%s", test.row, r.stdout[max(0, len(r.stdout)-300):], r.stderr)
			}
		})
	}
}

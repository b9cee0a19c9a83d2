package deadletter

import (
	"strings"
	"testing"
)

// batchOf returns that many dead messages, and then the good ones.
func batchOf(dead, good int) []bool {
	marks := make([]bool, dead+good)
	for i := range dead {
		marks[i] = true
	}
	return marks
}

func TestWindow(t *testing.T) {
	type batch struct {
		first      string
		dead, good int
		refusal    string
	}
	for name, batches := range map[string][]batch{
		"fewer than 100 are not judged":    {{"a", 60, 0, ""}, {"b", 39, 0, ""}, {"c", 1, 0, "100 of the job's last 100"}},
		"the share itself passes":          {{"a", 0, 900, ""}, {"b", 100, 0, ""}, {"c", 1, 0, "101 of the job's last 1000"}},
		"old messages leave":               {{"a", 100, 900, ""}, {"b", 0, 100, ""}, {"c", 100, 0, ""}},
		"a long good past is no credit":    {{"a", 0, 50_000, ""}, {"b", 101, 0, "101 of"}},
		"a refused batch leaves no trace":  {{"a", 0, 900, ""}, {"b", 200, 0, "200 of"}, {"b", 200, 0, "200 of"}, {"b", 100, 0, ""}},
		"a resent batch counts once":       {{"a", 60, 0, ""}, {"a", 60, 0, ""}, {"a", 30, 0, ""}, {"b", 30, 0, ""}, {"c", 40, 0, "100 of"}},
		"a sound batch passes after a bug": {{"a", 99, 0, ""}, {"b", 0, 5, ""}, {"c", 1, 9, ""}},
	} {
		var w Window
		for i, b := range batches {
			err := w.Add([]byte(b.first), batchOf(b.dead, b.good), 0.1)
			if (err == nil) != (b.refusal == "") || err != nil && !strings.Contains(err.Error(), b.refusal) {
				t.Errorf("%s, batch %d: got %v, want %q", name, i+1, err, b.refusal)
			}
		}
	}
}

func TestEndOfLargeBatchHidesNothing(t *testing.T) {
	if new(Window).Add([]byte("a"), batchOf(1500, 20_000), 0.1) == nil {
		t.Error("1,500 dead letters in a row passed")
	}
}

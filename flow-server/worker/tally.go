package worker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Count is the total of a counter that the SDK reports with each batch: "late_rows" by operator, or "dead_letters"
// by cause. Unlike the companion's metrics, it leaves out the batches that were sent again.
type Count struct {
	Computation, Counter, Label string
	Total                       uint64
}

type counterName struct{ counter, label string }

// stoppedAlarms counts those that the SDK has cancelled at the horizon. It makes a note, and no [Count].
var stoppedAlarms = counterName{counter: "stopped_alarms"}

// addTally takes what a committed batch has counted. Each value is "counter count label".
func (c *computation) addTally(values []string) {
	for _, value := range values {
		counter, rest, _ := strings.Cut(value, " ")
		number, label, _ := strings.Cut(rest, " ")
		if count, err := strconv.ParseUint(number, 10, 64); err == nil && count > 0 {
			c.tally[counterName{counter, label}] += count
		}
	}
}

func (w *Worker) counts() (all []Count) {
	for _, c := range w.computations {
		first := len(all)
		for name, total := range c.tally {
			if name != stoppedAlarms {
				all = append(all, Count{c.name, name.counter, name.label, total})
			}
		}
		slices.SortFunc(all[first:], func(a, b Count) int { return cmp.Or(cmp.Compare(a.Counter, b.Counter), cmp.Compare(a.Label, b.Label)) })
	}
	return all
}

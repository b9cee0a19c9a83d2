package run

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// stats calls a derived reader after its source, since the user never wrote its id.
func (r *runner) stats(w *worker.Worker) []worker.Stats {
	stats := w.Stats()
	for i, s := range stats {
		if source := r.report.Readers[s.Computation]; source != "" {
			stats[i].Computation = source + " (source)"
		}
	}
	return stats
}

func progressLine(stats []worker.Stats, elapsed time.Duration) string {
	parts := []string{elapsed.Round(time.Second).String()}
	for _, s := range stats {
		parts = append(parts, fmt.Sprintf("%s %d → %d", s.Computation, s.RowsIn, s.RowsOut))
	}
	return strings.Join(parts, " | ")
}

func closingTable(stats []worker.Stats) string {
	width := len("computation")
	for _, s := range stats {
		width = max(width, len(s.Computation))
	}
	var b strings.Builder
	columns := tabwriter.NewWriter(&b, 0, 0, 0, ' ', tabwriter.AlignRight)
	fmt.Fprintf(columns, "%-*s\t  rows in\t  rows out\t  keys\t  timers set\t  fired\t  CPU\t\n", width, "computation")
	for _, s := range stats {
		fmt.Fprintf(columns, "%-*s\t  %d\t  %d\t  %d\t  %d\t  %d\t  %.3fs\t\n",
			width, s.Computation, s.RowsIn, s.RowsOut, s.Keys, s.TimersSet, s.TimersFired, s.CPU.Seconds())
	}
	_ = columns.Flush() // A strings.Builder does not fail.
	return strings.TrimSuffix(b.String(), "\n")
}

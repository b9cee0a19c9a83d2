package run

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// nameOf calls a derived reader after its source, since the user never wrote its id.
func (r *runner) nameOf(computation string) string {
	if source := r.report.Readers[computation]; source != "" {
		return source + " (source)"
	}
	return computation
}

func (r *runner) stats(w *worker.Worker) []worker.Stats {
	stats := w.Stats()
	for i, s := range stats {
		stats[i].Computation = r.nameOf(s.Computation)
	}
	return stats
}

// countLines returns a line for each counter of a computation, as in "late rows of spend: 5 (day: 2, hour: 3)".
func (r *runner) countLines(counts []worker.Count) (lines []string) {
	var total uint64
	var parts []string
	for i, c := range counts {
		total += c.Total
		parts = append(parts, fmt.Sprintf("%s: %d", c.Label, c.Total))
		if i+1 < len(counts) && counts[i+1].Computation == c.Computation && counts[i+1].Counter == c.Counter {
			continue
		}
		what := strings.ReplaceAll(c.Counter, "_", " ")
		lines = append(lines, fmt.Sprintf("%s of %s: %d (%s)", what, r.nameOf(c.Computation), total, strings.Join(parts, ", ")))
		total, parts = 0, nil
	}
	return lines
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

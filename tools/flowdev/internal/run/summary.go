package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// notableLag is the least lag by timers that the summary tells of.
const notableLag = time.Minute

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

// summarize prints what the run has done, and what of that needs attention. The worker must be closed.
func (r *runner) summarize(w *worker.Worker, summary worker.Summary, finished bool) {
	if finished && r.observers.tracer != nil {
		r.observers.tracer.Close()
	}
	if stats := r.stats(w); finished || slices.ContainsFunc(stats, func(s worker.Stats) bool { return s.RowsIn > 0 }) {
		r.console.Printf("%s", closingTable(stats, r.cpu.beyond(stats)))
	}
	lines := r.countLines(summary.Counts)
	if finished {
		lines = append(lines, r.lagLines(w.Status().Nodes)...)
	}
	for _, line := range lines {
		r.console.Printf("%s", line)
	}
	for _, note := range summary.Notes {
		r.console.Printf("note: %s", note)
	}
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

// lagLines tells of the watermarks that were held back. Computations with the same story share a line.
func (r *runner) lagLines(nodes []worker.NodeStatus) (lines []string) {
	var stories []string
	names := map[string][]string{}
	for _, node := range nodes {
		for _, story := range r.lagStories(node) {
			if names[story] == nil {
				stories = append(stories, story)
			}
			names[story] = append(names[story], r.nameOf(node.Computation))
		}
	}
	for _, story := range stories {
		lines = append(lines, fmt.Sprintf("watermark of %s: %s", strings.Join(names[story], ", "), story))
	}
	return lines
}

// lagStories tells of a source's lag only if timers still wait for it. Any other comes of the order in which files are read.
func (r *runner) lagStories(node worker.NodeStatus) (stories []string) {
	if node.GreatestTimerLag.Behind >= notableLag {
		stories = append(stories, "up to "+node.GreatestTimerLag.String())
	}
	lag := node.Lag
	reader, _, _ := strings.Cut(lag.HeldBy, "/")
	if source := r.report.Readers[reader]; source != "" {
		lag.HeldBy = source
	}
	if node.Timers > 0 && lag.String() != "" && !lag.ByTimer {
		stories = append(stories, fmt.Sprintf("%v; timers pending: %d", lag, node.Timers))
	}
	return stories
}

func progressLine(stats []worker.Stats, elapsed time.Duration) string {
	parts := []string{elapsed.Round(time.Second).String()}
	for _, s := range stats {
		parts = append(parts, fmt.Sprintf("%s %d → %d", s.Computation, s.RowsIn, s.RowsOut))
	}
	return strings.Join(parts, " | ")
}

// figures are the columns of the closing table, between the names and the CPU.
var figures = []struct {
	title  string
	always bool // It is shown even if it has only zeros.
	of     func(worker.Stats) int64
}{
	{"rows in", true, func(s worker.Stats) int64 { return s.RowsIn }},
	{"rows out", true, func(s worker.Stats) int64 { return s.RowsOut }},
	{"late", false, func(s worker.Stats) int64 { return s.Late }},
	{"keys", false, func(s worker.Stats) int64 { return s.Keys }},
	{"timers set", false, func(s worker.Stats) int64 { return s.TimersSet }},
	{"fired", false, func(s worker.Stats) int64 { return s.TimersFired }},
}

// closingTable has a row for each computation, and then one for each other use of the CPU.
func closingTable(stats []worker.Stats, others []cpuUse) string {
	names, cpu := []string{"computation"}, []string{"CPU"}
	addRow := func(name string, used time.Duration) {
		names, cpu = append(names, name), append(cpu, fmt.Sprintf("%.3fs", used.Seconds()))
	}
	for _, s := range stats {
		addRow(s.Computation, s.CPU)
	}
	for _, other := range others {
		addRow(other.name, other.used)
	}
	lines, nameWidth := make([]string, len(names)), widthOf(names)
	for i, name := range names {
		lines[i] = fmt.Sprintf("%-*s", nameWidth, name)
	}
	for _, figure := range figures {
		if !figure.always && !slices.ContainsFunc(stats, func(s worker.Stats) bool { return figure.of(s) != 0 }) {
			continue
		}
		cells := make([]string, len(lines))
		cells[0] = figure.title
		for i, s := range stats {
			cells[i+1] = strconv.FormatInt(figure.of(s), 10)
		}
		addColumn(lines, cells)
	}
	addColumn(lines, cpu)
	return strings.Join(lines, "\n")
}

// addColumn appends a cell to each line, aligned to the right.
func addColumn(lines, cells []string) {
	width := widthOf(cells)
	for i, cell := range cells {
		lines[i] += fmt.Sprintf("  %*s", width, cell)
	}
}

func widthOf(cells []string) (width int) {
	for _, cell := range cells {
		width = max(width, utf8.RuneCountInString(cell))
	}
	return width
}

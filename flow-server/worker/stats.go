package worker

import (
	"slices"
	"time"
)

// Stats counts what a computation has done so far.
type Stats struct {
	Computation            string
	RowsIn, RowsOut        int64
	Late                   int64 // the messages that came behind its watermark
	Keys                   int64 // the keys of its largest state
	TimersSet, TimersFired int64
	CPU                    time.Duration // as the companion reports it
}

// Stats returns the figures of every computation, in data-flow order. It never waits for a batch.
func (w *Worker) Stats() []Stats {
	w.statsMu.Lock()
	defer w.statsMu.Unlock()
	stats := make([]Stats, len(w.computations))
	for i, c := range w.computations {
		stats[i] = c.shownStats
	}
	return stats
}

func (w *Worker) showStats(c *computation) {
	c.stats.Keys = 0
	for _, s := range slices.Concat(c.internal, c.external) {
		c.stats.Keys = max(c.stats.Keys, int64(s.table.count))
	}
	w.statsMu.Lock()
	defer w.statsMu.Unlock()
	c.shownStats = c.stats
}

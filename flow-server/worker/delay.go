package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
)

// With read_delays, a source stays behind the watermarks of other streams. A transform source stops reading.
// A swift source learns the event times only from its outputs, so it processes a batch and holds the outputs back.

// readDelay is one entry of read_delays.
type readDelay struct {
	stream *stream
	delay  uint64
}

// heldRow is a row that a swift source has read and not yet published.
type heldRow struct {
	*record
	rank    int32
	outputs []message
	// The extremes of the outputs' event times, or 0.
	earliest, latest uint64
}

func (w *Worker) planDelays(at *place.Place, c *computation) {
	for name, delay := range order.ByKey(c.spec.Watermarks.ReadDelays) {
		s := cmp.Or(c.local[name], w.byName[name])
		if s == nil {
			at.At("watermark_strategy", "watermark_alignment", "read_delays", name).Errorf(
				"no computation writes stream %q, so read_delays would wait for it for ever", name)
			continue
		}
		c.delays = append(c.delays, readDelay{s, seconds(delay)})
	}
}

func (c *computation) holdsOutputs() bool { return c.delays != nil && c.spec.Class.IsSwift() }

// threshold returns the latest time that the source may pass on now.
func (c *computation) threshold() uint64 {
	threshold := uint64(infinity)
	for _, d := range c.delays {
		threshold = min(threshold, earlier(d.stream.event, d.delay))
	}
	return threshold
}

// awaited returns the threshold at which the partition can go on, if it has rows left.
func (p *partition) awaited() uint64 {
	switch {
	case len(p.held) > 0:
		return p.held[0].latest
	case p.job.computation.holdsOutputs():
		return 0
	}
	return p.align
}

// delayed yields the partitions that read_delays applies to and that have rows left.
func (w *Worker) delayed(yield func(*partition) bool) {
	for _, s := range w.sources {
		if s.stream.owner.delays == nil {
			continue
		}
		for _, p := range s.partitions {
			if !p.isEmpty() && !yield(p) {
				return
			}
		}
	}
}

// delayIsOver reports whether some delayed partition can go on.
func (w *Worker) delayIsOver() bool {
	for p := range w.delayed {
		if p.awaited() <= p.job.computation.threshold() {
			return true
		}
	}
	return false
}

// nextRelease returns the next time at which the clock could end a delay, or never.
func (w *Worker) nextRelease() time.Time {
	next := never
	for p := range w.delayed {
		for _, d := range p.job.computation.delays {
			if at := p.awaited() + d.delay; at > w.now() {
				next = earliest(next, toTime(at))
			}
		}
	}
	return next
}

// checkStuckDelays is for the end of a run, when the clock has nothing more to bring.
func (w *Worker) checkStuckDelays() error {
	for p := range w.delayed {
		return fmt.Errorf("source %q has rows at %s that read_delays never lets pass", p.job.source.name, toTime(p.awaited()).Format(time.RFC3339))
	}
	return nil
}

// hold takes the outputs of a step away from the partition's job, and gives each to its row.
func (p *partition) hold() {
	outputs := p.job.outputs
	if len(outputs) == 0 {
		return
	}
	p.job.outputs, p.job.ids = nil, nil
	slices.SortStableFunc(outputs, func(a, b message) int { return cmp.Compare(a.rank, b.rank) })
	for i := range p.held {
		row, count := &p.held[i], 0
		for ; count < len(outputs) && outputs[count].rank == row.rank; count++ {
			event := outputs[count].event
			row.earliest, row.latest = min(cmp.Or(row.earliest, event), event), max(row.latest, event)
		}
		row.outputs, outputs = outputs[:count], outputs[count:]
	}
}

// releaseHeld publishes rows in order, up to the first that is above the threshold. It reports whether there were any.
func (w *Worker) releaseHeld(c *computation, p *partition) (released bool, err error) {
	for threshold := c.threshold(); len(p.held) > 0 && p.held[0].latest <= threshold; p.held = p.held[1:] {
		row := &p.held[0]
		p.latest, p.promised, p.lastRead = max(p.latest, row.latest), max(p.promised, row.watermark), w.clock
		for i := range row.outputs {
			row.outputs[i].system = w.now()
			if err := w.release(c, &row.outputs[i]); err != nil {
				return true, err
			}
		}
		released = true
	}
	if released {
		w.showStats(c)
	}
	return released, nil
}

// pace pauses the files of partitions that hold rows back, so that they do not pile up in memory.
// If only such files are left, time passes as it would on a cluster, and all go on.
func (w *Worker) pace(ctx context.Context, feeds []*feed) error {
	// A resumed run first reads again what the suspended one held.
	if w.delayIsOver() {
		if err := w.settle(ctx); err != nil {
			return err
		}
	}
	for _, f := range feeds {
		f.paused = !f.Live && f.stream.source != nil && len(f.stream.source.partitions[f.partition].held) > 0
	}
	if slices.ContainsFunc(feeds, func(f *feed) bool { return !f.paused }) {
		return nil
	}
	var until uint64
	for _, f := range feeds {
		f.paused = false
		last := slices.MaxFunc(f.stream.source.partitions[f.partition].held, func(a, b heldRow) int { return cmp.Compare(a.latest, b.latest) })
		for _, d := range f.stream.owner.delays {
			// Only the watermark of a stream whose input has ended follows the clock.
			if d.stream.drained {
				until = max(until, last.latest+d.delay)
			}
		}
	}
	return w.advanceClock(ctx, toTime(min(until, maxTimestamp)))
}

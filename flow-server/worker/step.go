package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// Summary describes a finished run.
type Summary struct {
	// Notes are sentences for the user about where the run stopped short of what a cluster would do.
	Notes []string
	// Drained lists what the end of the input did to timers and key visitors. A pipeline that went on would not have done it.
	Drained []Drained
	// Counts has those that are not zero, by computation in data-flow order.
	Counts []Count
}

// Drained counts what became of one timer stream or key visitor after its input had ended.
type Drained struct {
	Stream string `json:"stream"` // "computation/stream"
	// Fired and Dropped count timers. The dropped ones lay beyond the horizon.
	Fired   int `json:"fired,omitempty"`
	Dropped int `json:"dropped,omitempty"`
	// Visited counts visits.
	Visited int `json:"visited,omitempty"`
}

// Settle runs until no message waits and no timer is due. The clock does not jump.
func (w *Worker) Settle(ctx context.Context) error {
	return w.do(ctx, func() error { return w.settle(ctx) })
}

// settle lets each source read one batch at a time, and everything downstream finish with it.
func (w *Worker) settle(ctx context.Context) error {
	for {
		read, err := w.stepEach(ctx, true)
		for busy := true; busy && err == nil; {
			busy, err = w.stepEach(ctx, false)
		}
		if err != nil || !read && !w.delayIsOver() {
			return err
		}
	}
}

// stepEach steps the source computations, or all the others, and reports whether anything happened.
func (w *Worker) stepEach(ctx context.Context, sources bool) (busy bool, err error) {
	// An update walks every stream, and a step in which nothing happens gives no cause for another.
	moved := true
	for _, c := range w.computations {
		if c.spec.Class.IsSource() != sources {
			continue
		}
		if moved {
			w.updateWatermarks()
		}
		moved, err = w.step(ctx, c)
		if err != nil {
			return false, err
		}
		busy = busy || moved
	}
	return busy, nil
}

// AdvanceWatermark settles, raises to t the event watermark of every source and stream without a producer
// that the named stream derives from, and settles again. An empty name stands for all of them.
// The clock moves up to t if it is behind.
func (w *Worker) AdvanceWatermark(ctx context.Context, name string, t time.Time) error {
	watermark, err := timestamp(t)
	if err != nil {
		return fmt.Errorf("watermark: %w", err)
	}
	streams := w.streams
	if name != "" {
		s, err := w.find("stream or source", name, func(*stream) bool { return true })
		if err != nil {
			return err
		}
		streams = order.ByDependency([]*stream{s}, (*stream).otherParents)
	}
	return w.do(ctx, func() error {
		if err := w.advanceClock(ctx, t); err != nil {
			return err
		}
		for _, s := range streams {
			s.floor = max(s.floor, watermark)
		}
		return w.settle(ctx)
	})
}

// AdvanceClock settles, then moves the clock by d, stopping at each timer and visitor pass on the way.
// Fractions of a second add up, though a companion sees only whole seconds.
func (w *Worker) AdvanceClock(ctx context.Context, d time.Duration) error {
	if _, err := timestamp(w.Now().Add(d)); err != nil || d < 0 {
		return fmt.Errorf("the clock cannot move by %v: it goes only forward, and not past the year 2099", d)
	}
	return w.do(ctx, func() error { return w.advanceClock(ctx, w.clock.Add(d)) })
}

func (w *Worker) advanceClock(ctx context.Context, target time.Time) error {
	for {
		if err := w.settle(ctx); err != nil || !w.clock.Before(target) {
			return err
		}
		w.moveTo(earliest(target, w.nextTime()))
	}
}

// nextTime returns the next time at which the clock could make something happen, or never.
func (w *Worker) nextTime() time.Time {
	next := w.nextRelease()
	for _, s := range w.streams {
		switch {
		case s.timers != nil:
			next = earliest(next, s.timers.nextTime(w.now()))
		case s.visitor != nil && s.visitor.sweep == nil:
			next = earliest(next, w.nextPass(s))
		}
	}
	return next
}

// Visit makes one pass of a key visitor now, after settling.
func (w *Worker) Visit(ctx context.Context, name string) error {
	s, err := w.find("key visitor", name, func(s *stream) bool { return s.visitor != nil })
	if err != nil {
		return err
	}
	return w.do(ctx, func() error {
		if err := w.settle(ctx); err != nil {
			return err
		}
		s.visitor.requested = true
		return w.settle(ctx)
	})
}

// Finish ends all input. Watermarks then follow the clock, which jumps from timer to timer until none is
// left within the horizon. Timers that no watermark can ever reach are an error.
func (w *Worker) Finish(ctx context.Context) (Summary, error) {
	err := w.do(ctx, func() error {
		if err := w.settle(ctx); err != nil {
			return err
		}
		for _, s := range w.streams {
			s.closed = true
		}
		w.endedAt = cmp.Or(w.endedAt, w.clock)
		if w.client != nil {
			w.client.SetHorizon(w.options.Horizon)
		}
		return w.settle(ctx)
	})
	// The lock is given up between jumps, so that the dynamic spec can change.
	for done := false; !done && err == nil; {
		err = w.do(ctx, func() error {
			next := w.nextTime()
			done = next.Equal(never)
			if done {
				return cmp.Or(w.checkStuckTimers(), w.checkStuckDelays())
			}
			w.moveTo(next)
			return w.settle(ctx)
		})
	}
	return w.summary(), err
}

func (w *Worker) checkStuckTimers() error {
	for _, s := range w.streams {
		if s.timers == nil || s.timers.waiting.NextTrigger() == infinity {
			continue
		}
		return s.owner.blame(fmt.Errorf("the timer of stream %q at %s can never fire: pending timers hold back the watermark of the streams "+
			"that it watches (%s). List only input streams under the timer stream's \"streams\"",
			s.local, toTime(s.timers.waiting.NextTrigger()).Format(time.RFC3339), strings.Join(order.Keys(s.timers.spec.Watched), ", ")))
	}
	return nil
}

func (w *Worker) summary() Summary {
	w.mu.Lock()
	defer w.mu.Unlock()
	notes := slices.Clone(w.notes)
	for _, s := range w.streams {
		switch {
		case s.timers != nil:
			notes = append(notes, s.timers.parkedNotes(s.name, w.options.Horizon)...)
		case s.visitor != nil && w.failed == nil && !w.endedAt.IsZero() && (!s.visitor.done || !s.owner.dynamic.Visitors[s.local].Finite):
			notes = append(notes, fmt.Sprintf("key visitor %q never makes a final pass, and was stopped at the horizon of %v", s.name, w.options.Horizon))
		}
	}
	for _, c := range w.computations {
		if stopped := c.tally[stoppedAlarms]; stopped > 0 {
			notes = append(notes, fmt.Sprintf("computation %q had alarms that were still setting themselves at the horizon of %v after its input ended; "+
				"alarms cancelled: %d", c.name, w.options.Horizon, stopped))
		}
		if c.skipped > 0 {
			notes = append(notes, fmt.Sprintf("skip_if_expression of computation %q dropped messages: %d", c.name, c.skipped))
		}
		if c.duplicated > 0 {
			notes = append(notes, fmt.Sprintf("computation %q has allow_batching_with_relaxed_guarantees, so a replay gave inputs "+
				"to its consumers twice, as any restart may on a cluster; extra messages: %d", c.name, c.duplicated))
		}
		if c.unlimited {
			notes = append(notes, fmt.Sprintf("limit_by_system_timestamp of computation %q cut nothing, since the clock followed the event times; "+
				"give the clock a start to apply it", c.name))
		}
	}
	if w.failed == nil {
		notes = append(notes, w.quietNotes()...)
	}
	return Summary{Notes: notes, Drained: w.drained(), Counts: w.counts()}
}

func (w *Worker) drained() (all []Drained) {
	for _, s := range w.streams {
		d := Drained{Stream: s.name}
		switch {
		case s.timers != nil:
			d.Fired, d.Dropped = s.timers.firedAtEnd, s.timers.parked.Len()
		case s.visitor != nil:
			d.Visited = s.visitor.visitedAtEnd
		}
		if d.Fired+d.Dropped+d.Visited > 0 {
			all = append(all, d)
		}
	}
	return all
}

func (s *timerStore) parkedNotes(name string, horizon time.Duration) (notes []string) {
	late := 0
	for t := range s.parked.All() {
		if t.Trigger > maxTimestamp {
			late++
		}
	}
	switch rearmed := s.parked.Len() - late; {
	case rearmed > 0 && s.ofSDK:
		notes = append(notes, fmt.Sprintf("timer stream %q was still re-arming %d turns after its input ended, "+
			"as alarms that always set each other do; timers left: %d", name, maxTurns, rearmed))
	case rearmed > 0:
		notes = append(notes, fmt.Sprintf("timer stream %q was still re-arming at the horizon of %v after its input ended; timers left: %d", name, horizon, rearmed))
	}
	if late > 0 {
		notes = append(notes, fmt.Sprintf("timer stream %q has triggers after the year 2099, perhaps in milliseconds, which never fire; timers left: %d", name, late))
	}
	return notes
}

// Now returns the virtual time.
func (w *Worker) Now() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.clock
}

// Watermark returns the event watermark of a stream or source. It starts at Unix time 0, and is the zero
// time for an unknown name.
func (w *Worker) Watermark(name string) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.byName[name]; s != nil {
		return toTime(s.event)
	}
	return time.Time{}
}

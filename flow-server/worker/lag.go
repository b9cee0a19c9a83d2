package worker

import (
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// Lag is how far a computation's watermark is behind the latest event time of the sources that it derives from.
// Once all input has ended, the clock stands for that time, as if the sources went on without rows.
type Lag struct {
	Behind time.Duration
	// Stalled is set, and Behind is not, if rows have come but there is no watermark yet.
	Stalled bool
	// HeldBy is the stream where the lag begins: mostly a source, or with ByTimer a timer stream.
	HeldBy  string
	ByTimer bool

	bySource bool
}

// String returns a phrase such as "24h behind, held by timer dedupe/expire", or nothing if there is no lag.
func (l Lag) String() string {
	holder := "stream "
	switch {
	case l.ByTimer:
		holder = "timer "
	case l.bySource:
		holder = "source "
	}
	switch {
	case l.Stalled:
		return "not started, held by " + holder + l.HeldBy
	case l.Behind > 0:
		return shortDuration(l.Behind) + " behind, held by " + holder + l.HeldBy
	}
	return ""
}

// shortDuration writes 24h for 24h0m0s, and leaves out the seconds beyond an hour.
func shortDuration(d time.Duration) string {
	if d >= time.Hour {
		d = d.Round(time.Minute)
	}
	text := d.String()
	if d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// lags is what a computation keeps to measure its lag.
type lags struct {
	inputs            []*stream // its sources too
	origins           []*stream // those that are fed from outside, and that the inputs derive from
	greatest, byTimer Lag
}

func (c *computation) planLags() {
	c.lags.inputs = slices.Concat(c.lookUp(c.spec.Inputs), c.sources)
	upstream := order.ByDependency(c.lags.inputs, (*stream).otherParents)
	c.lags.origins = slices.DeleteFunc(upstream, func(s *stream) bool { return !s.takesRows() })
}

func (c *computation) slowestInput() *stream { return slowest(c.lags.inputs, nil) }

// slowest returns the stream with the least event watermark, other than except, or nil.
func slowest(streams []*stream, except *stream) (found *stream) {
	for _, s := range streams {
		if s != except && (found == nil || s.event < found.event) {
			found = s
		}
	}
	return found
}

// lateBefore returns the event time before which a message is late. A source's rows get their event times only as outputs.
func (c *computation) lateBefore() uint64 {
	if len(c.inputs) == 0 {
		return 0
	}
	return c.slowestInput().event
}

func (c *computation) countLate() {
	before := c.lateBefore()
	for _, m := range c.inbox {
		if m.event < before {
			c.stats.Late++
		}
	}
}

// noteLags keeps the greatest lags. They count only when the pipeline has settled.
func (w *Worker) noteLags() {
	if w.backlog.rounds > 0 {
		return
	}
	for _, c := range w.computations {
		lag := w.lag(c)
		if lag.ByTimer && !lag.Stalled && !w.endedAt.IsZero() {
			// The clock is about to jump to the next timer, and so skips the moment at which the lag is greatest.
			next := min(w.byName[lag.HeldBy].timers.waiting.NextTrigger(), maxTimestamp)
			lag.Behind = max(lag.Behind, toTime(next).Sub(toTime(c.slowestInput().event)))
		}
		if lag.Behind > c.lags.greatest.Behind {
			c.lags.greatest = lag
		}
		if lag.ByTimer && lag.Behind > c.lags.byTimer.Behind {
			c.lags.byTimer = lag
		}
	}
}

func (w *Worker) lag(c *computation) Lag {
	input, front := c.slowestInput(), w.front(c.lags.origins)
	if input == nil || input.event >= front {
		return Lag{}
	}
	holder := input.holder()
	lag := Lag{Stalled: input.event == 0, HeldBy: holder.name, ByTimer: holder.timers != nil && holder.timers.waiting.Len() > 0, bySource: holder.source != nil}
	if !lag.Stalled {
		lag.Behind = toTime(front).Sub(toTime(input.event))
	}
	return lag
}

// front returns the latest event time that the origins have reached.
func (w *Worker) front(origins []*stream) (latest uint64) {
	for _, s := range origins {
		// The watermark of one that has ended follows the clock, which says nothing about those that go on.
		if !s.drained || !w.endedAt.IsZero() {
			latest = max(latest, s.event)
		}
		if s.source == nil {
			continue
		}
		for _, p := range s.source.partitions {
			latest = max(latest, p.latest)
		}
	}
	return latest
}

// holder returns the furthest stream upstream whose watermark is no better than this one's.
func (s *stream) holder() *stream {
	for {
		parent := slowest(s.parents, s)
		if parent == nil || parent.event > s.event {
			return s
		}
		s = parent
	}
}

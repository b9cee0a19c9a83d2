package worker

import (
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// held returns the earliest event and system time among the stream's unprocessed items.
func (s *stream) held() (event, system uint64) {
	if s.timers != nil {
		return s.timers.waiting.Held()
	}
	event, system = infinity, infinity
	if s.setAside != nil {
		event, system = s.setAside.event, s.setAside.system
	}
	for _, r := range s.readers {
		event, system = min(event, r.event), min(system, r.system)
	}
	return event, system
}

// updateWatermarks raises the system and then the event watermark of every stream as far as it can go.
func (w *Worker) updateWatermarks() {
	// A swift map may come before its inputs in the order of the streams.
	for moved := true; moved; {
		moved = false
		for _, s := range w.streams {
			_, held := s.held()
			if system := min(held, s.earliestSystemTime(w.now())); system > s.system {
				s.system, moved = system, true
			}
		}
	}
	for _, s := range w.streams {
		event, _ := s.held()
		s.complete = event == infinity
		if s.takesRows() {
			event = min(event, s.inputWatermark(w.clock))
			s.complete = s.complete && s.drained
		} else {
			event = min(event, s.inherit(w.now()))
		}
		if s.visitor != nil {
			s.drained, s.complete = !w.endedAt.IsZero(), s.visitor.done
		}
		s.event = max(s.event, event)
	}
}

// inputWatermark is how far the rows fed from outside have come.
func (s *stream) inputWatermark(clock time.Time) uint64 {
	s.drained = s.closed
	watermark := s.floor
	if s.source != nil {
		var reached uint64
		reached, s.drained = s.source.watermark(clock)
		watermark = max(watermark, reached)
	}
	if s.drained {
		return max(watermark, uint64(clock.Unix()))
	}
	return watermark
}

// earliestSystemTime returns the earliest system time that a new item of the stream can have.
func (s *stream) earliestSystemTime(now uint64) uint64 {
	switch {
	case s.source != nil:
		for _, p := range s.source.partitions {
			if len(p.queue) > 0 {
				now = min(now, p.queue[0].system)
			}
		}
	case s.owner != nil && s.owner.spec.Class.IsSwift():
		for _, r := range s.owner.inputs {
			now = min(now, r.stream.system)
		}
	}
	return now
}

// inherit takes over the progress of the stream's parents, and returns their event watermark.
func (s *stream) inherit(now uint64) uint64 {
	watermark := s.earliestSystemTime(now)
	s.drained = true
	for _, parent := range s.parents {
		if parent != s {
			watermark = min(watermark, parent.event)
			s.drained, s.complete = s.drained && parent.drained, s.complete && parent.complete
		}
	}
	return watermark
}

// watermark returns the least event watermark of the partitions, and whether all have been read to their end.
func (s *source) watermark(clock time.Time) (watermark uint64, drained bool) {
	strategy := &s.stream.owner.spec.Watermarks
	watermark, excusable, hasPartitions := infinity, s.excusable(), false
	for _, p := range s.partitions {
		if !s.reads(p) {
			continue
		}
		hasPartitions = true
		if (p.closed || s.stream.closed) && p.isEmpty() {
			continue
		}
		reached := p.watermark(strategy)
		if excusable > 0 && p.isIdle(strategy.Idle, clock) {
			excusable--
			reached = max(reached, earlier(uint64(clock.Unix()), seconds(strategy.OutOfOrderness)))
		}
		watermark = min(watermark, reached)
	}
	if watermark == infinity {
		return 0, hasPartitions || s.stream.closed
	}
	return watermark, false
}

// watermark returns how far a partition has come, by its event times and by what its rows have promised.
func (p *partition) watermark(strategy *spec.Watermarks) uint64 {
	bound := seconds(strategy.OutOfOrderness)
	reached := earlier(p.latest, bound)
	switch {
	case strategy.UseSourceWatermark, p.table != nil && p.offset == 0:
		return p.promised
	case len(p.held) > 0:
		return max(reached, min(p.held[0].earliest, earlier(p.held[0].latest, bound)))
	case p.promised != 0:
		return min(reached, p.promised)
	}
	return reached
}

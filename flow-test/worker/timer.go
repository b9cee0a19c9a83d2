package worker

import (
	"bytes"
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
)

// Timer is a timer that has not fired.
type Timer struct {
	Stream             string // "computation/stream"
	Key                []byte
	KeySchema          *table.Schema
	Trigger, EventTime time.Time
}

// Timers returns the pending timers, those beyond the horizon included, by stream and then by trigger.
func (w *Worker) Timers() []Timer {
	w.mu.Lock()
	defer w.mu.Unlock()
	var timers []Timer
	for _, s := range w.streams {
		if s.timers == nil {
			continue
		}
		for _, t := range s.timers.all() {
			timers = append(timers, Timer{s.name, []byte(t.key), s.owner.spec.GroupBy, toTime(t.trigger), toTime(t.event)})
		}
	}
	slices.SortStableFunc(timers, func(a, b Timer) int { return cmp.Or(strings.Compare(a.Stream, b.Stream), a.Trigger.Compare(b.Trigger)) })
	return timers
}

// timerStore holds the pending timers of one stream.
type timerStore struct {
	spec    spec.Timer
	watched []watch

	byTrigger       map[uint64][]*message // in the order in which they were set
	triggers        minSet
	events, systems minSet
	slots           map[timerSlot]*message // if equal timers collapse
	parked          []*message             // those that will not fire in this run
}

type watch struct {
	stream *stream
	delay  uint64
}

type timerSlot struct {
	key     string
	trigger uint64
}

func newTimerStore(settings spec.Timer) *timerStore {
	return &timerStore{spec: settings, byTrigger: map[uint64][]*message{}, slots: map[timerSlot]*message{}}
}

func (s *timerStore) all() []*message {
	return slices.Concat(append(slices.Collect(maps.Values(s.byTrigger)), s.parked)...)
}

// add keeps a copy of a new timer, and reports whether it is one more than there were.
func (s *timerStore) add(set *message, horizon uint64) bool {
	t := *set
	t.id, t.key = bytes.Clone(t.id), strings.Clone(t.key)
	slot := timerSlot{t.key, t.trigger}
	if equal := s.slots[slot]; equal != nil {
		if t.event < equal.event {
			s.release(equal)
			s.hold(&t)
			*equal = t
		}
		return false
	}
	if t.trigger > maxTimestamp || uint64(t.rearmedFor) > horizon {
		s.parked = append(s.parked, &t)
		return true
	}
	if s.spec.Deduplicate {
		s.slots[slot] = &t
	}
	s.byTrigger[t.trigger] = append(s.byTrigger[t.trigger], &t)
	s.hold(&t)
	return true
}

func (s *timerStore) hold(t *message) {
	s.triggers.add(t.trigger)
	s.events.add(t.event)
	s.systems.add(t.system)
}

func (s *timerStore) release(t *message) {
	s.triggers.remove(t.trigger)
	s.events.remove(t.event)
	s.systems.remove(t.system)
}

// reached returns the time up to which timers are due.
func (s *timerStore) reached(now uint64) uint64 {
	reached := uint64(maxTimestamp)
	for _, w := range s.watched {
		watermark := now
		switch s.spec.TimeType {
		case spec.EventTime:
			watermark = w.stream.event
		case spec.SystemTime:
			watermark = w.stream.system
		case spec.CurrentTime:
		}
		reached = min(reached, earlier(watermark, w.delay))
	}
	return reached
}

// takeDue removes the due timers and appends them to due, in the order of their triggers.
func (s *timerStore) takeDue(due []*message, now uint64) []*message {
	for reached := s.reached(now); s.triggers.least() <= reached; {
		trigger := s.triggers.least()
		for _, t := range s.byTrigger[trigger] {
			s.release(t)
			delete(s.slots, timerSlot{t.key, trigger})
			due = append(due, t)
		}
		delete(s.byTrigger, trigger)
	}
	return due
}

// nextTime returns the first time after now at which the clock could make a timer due.
func (s *timerStore) nextTime(now uint64) uint64 {
	next := uint64(infinity)
	if trigger := s.triggers.least(); trigger != infinity {
		for _, w := range s.watched {
			if at := trigger + w.delay; at > now && at <= maxTimestamp {
				next = min(next, at)
			}
		}
	}
	return next
}

// maxStalls bounds how often in a row a timer is set again for a time that has already been reached.
const maxStalls = 100_000

// rearm accounts for a timer that was set by a fired timer of its own stream. Since streams_dependency
// has no other cycles, only such timers can keep a pipeline going for ever.
func (t *message) rearm(fired *message) {
	step := min(earlier(t.trigger, fired.trigger), maxTimestamp)
	switch {
	case t.stream.drained:
		// Each turn counts as a second at least, so that re-arming for the same time ends too.
		t.rearmedFor = max(t.rearmedFor, uint32(min(uint64(fired.rearmedFor)+max(1, step), maxTimestamp)))
	case step == 0:
		t.stalls = max(t.stalls, fired.stalls+1)
	}
}

// minSet is a multiset of times that knows its least.
type minSet struct {
	counts map[uint64]int
	order  timeHeap // may hold times that are gone, but never at the top
}

func (s *minSet) add(t uint64) {
	if s.counts == nil {
		s.counts = map[uint64]int{}
	}
	if _, listed := s.counts[t]; !listed {
		heap.Push(&s.order, t)
	}
	s.counts[t]++
}

func (s *minSet) remove(t uint64) {
	s.counts[t]--
	for len(s.order) > 0 && s.counts[s.order[0]] == 0 {
		delete(s.counts, s.order[0])
		heap.Pop(&s.order)
	}
}

func (s *minSet) least() uint64 {
	if len(s.order) == 0 {
		return infinity
	}
	return s.order[0]
}

type timeHeap []uint64

func (h *timeHeap) Len() int           { return len(*h) }
func (h *timeHeap) Less(i, j int) bool { return (*h)[i] < (*h)[j] }
func (h *timeHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *timeHeap) Push(t any)         { *h = append(*h, t.(uint64)) }

func (h *timeHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

package worker

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	public "github.com/flowgo/flowgo/flow-server/table"
)

// Timer is a timer that has not fired.
type Timer struct {
	Stream             string // "computation/stream"
	Key                []byte
	KeySchema          *public.Schema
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
		keySchema := opaque.Wrap(s.owner.spec.GroupBy)
		for _, t := range s.timers.all() {
			timers = append(timers, Timer{s.name, []byte(t.key), keySchema, toTime(t.trigger), toTime(t.event)})
		}
	}
	slices.SortStableFunc(timers, func(a, b Timer) int { return cmp.Or(strings.Compare(a.Stream, b.Stream), a.Trigger.Compare(b.Trigger)) })
	return timers
}

// timerStore holds the pending timers of one stream.
type timerStore struct {
	spec    spec.Timer
	watched []watch

	waiting, parked map[uint64]*bucket // by trigger; parked timers will not fire in this run
	triggers        timeHeap[*bucket]
	count           int // of the waiting timers
	// The times that hold watermarks back. Timers that are gone may linger, but never at the top.
	events, systems timeHeap[*message]
}

type watch struct {
	stream *stream
	delay  uint64
}

// bucket holds the timers of one trigger, in the order in which they were set.
type bucket struct {
	timers []*message
	byKey  map[string]int // nil while a scan is quicker
	first  [1]*message    // space for timers, as most buckets have one
}

const maxScanned = 8

// find returns the position of a key's timer, or -1.
func (b *bucket) find(key string) int {
	if len(b.timers) <= maxScanned {
		return slices.IndexFunc(b.timers, func(t *message) bool { return t.key == key })
	}
	if b.byKey == nil {
		b.byKey = map[string]int{}
	}
	for i := len(b.byKey); i < len(b.timers); i++ {
		b.byKey[b.timers[i].key] = i
	}
	if at, found := b.byKey[key]; found {
		return at
	}
	return -1
}

func newTimerStore(settings spec.Timer) *timerStore {
	return &timerStore{spec: settings, waiting: map[uint64]*bucket{}, parked: map[uint64]*bucket{}}
}

func (s *timerStore) all() []*message { return append(timersIn(s.waiting), timersIn(s.parked)...) }

func timersIn(buckets map[uint64]*bucket) (timers []*message) {
	for _, b := range sorted(buckets) {
		timers = append(timers, b.timers...)
	}
	return timers
}

// add keeps a copy of a new timer, and reports whether it is one more than there were.
func (s *timerStore) add(set *message, horizon uint64) bool {
	buckets, parks := s.waiting, set.trigger > maxTimestamp || uint64(set.rearmedFor) > horizon
	if parks {
		buckets = s.parked
	}
	b := buckets[set.trigger]
	if b == nil {
		b = &bucket{}
		b.timers = b.first[:0]
		if buckets[set.trigger] = b; !parks {
			s.triggers.push(set.trigger, b)
		}
	}
	equal := -1
	if s.spec.Deduplicate {
		equal = b.find(set.key)
	}
	if equal >= 0 && b.timers[equal].event <= set.event {
		return false
	}
	t := copyTimer(set)
	if equal >= 0 {
		b.timers[equal].gone, b.timers[equal] = true, t
	} else if b.timers = append(b.timers, t); !parks {
		s.count++
	}
	if !parks {
		s.events.push(t.event, t)
		s.systems.push(t.system, t)
		s.dropGone()
	}
	return equal < 0
}

// copyTimer puts the usual id right beside the timer. With many timers, each separate piece is a cache miss.
func copyTimer(set *message) *message {
	t := &struct {
		message
		idSpace [48]byte
	}{message: *set}
	t.id, t.key = append(t.idSpace[:0], set.id...), strings.Clone(set.key)
	return &t.message
}

// dropGone keeps the timers that are gone from the top of the heaps, and from filling them.
func (s *timerStore) dropGone() {
	for _, times := range []*timeHeap[*message]{&s.events, &s.systems} {
		if len(*times) > 2*s.count {
			*times = slices.DeleteFunc(*times, func(t timed[*message]) bool { return t.item.gone })
			heap.Init(times)
		}
		for len(*times) > 0 && (*times)[0].item.gone {
			heap.Pop(times)
		}
	}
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
	// Separate tight loops let the processor fetch many scattered timers at once.
	var buckets []timed[*bucket]
	for reached := s.reached(now); s.triggers.least() <= reached; heap.Pop(&s.triggers) {
		buckets = append(buckets, s.triggers[0])
	}
	before := len(due)
	due = slices.Grow(due, len(buckets))
	for _, b := range buckets {
		due = append(due, b.item.timers...)
	}
	if s.count -= len(due) - before; s.count == 0 {
		if len(buckets) > 0 {
			s.waiting, s.events, s.systems = map[uint64]*bucket{}, nil, nil
		}
		return due
	}
	for _, t := range due[before:] {
		t.gone = true
	}
	for _, b := range buckets {
		delete(s.waiting, b.time)
	}
	s.dropGone()
	return due
}

// nextTime returns the first time after now at which the clock could make a timer due, or never.
func (s *timerStore) nextTime(now uint64) time.Time {
	next := never
	if trigger := s.triggers.least(); trigger != infinity {
		for _, w := range s.watched {
			if at := trigger + w.delay; at > now && at <= maxTimestamp {
				next = earliest(next, toTime(at))
			}
		}
	}
	return next
}

// maxStalls bounds how often in a row a timer is set again for a time that has already been reached.
const maxStalls = 100_000

// firedTimers sums up the fired timers of a stream that are among the parents of new ones of that stream.
// Since streams_dependency has no other cycles, only such new timers can keep a pipeline going for ever.
type firedTimers struct {
	any bool
	// rearmedFor is the greatest among them, and began the earliest trigger less its own rearmedFor.
	rearmedFor uint32
	began      int64
	// stalls is the greatest among those of the latest trigger.
	latest uint64
	stalls uint32
}

func (f *firedTimers) add(t *message) {
	began := int64(t.trigger) - int64(t.rearmedFor)
	if !f.any || began < f.began {
		f.began = began
	}
	f.any, f.rearmedFor = true, max(f.rearmedFor, t.rearmedFor)
	if t.trigger > f.latest {
		f.latest, f.stalls = t.trigger, 0
	}
	if t.trigger == f.latest {
		f.stalls = max(f.stalls, t.stalls)
	}
}

// rearm accounts for a new timer that derives from the fired ones, if there are any.
func (f *firedTimers) rearm(t *message) {
	switch {
	case !f.any:
	case t.stream.drained:
		// Each turn counts as a second at least, so that re-arming for the same time ends too.
		elapsed := int64(min(t.trigger, 2*maxTimestamp)) - f.began
		t.rearmedFor = uint32(min(max(elapsed, int64(f.rearmedFor)+1), maxTimestamp))
	case t.trigger <= f.latest:
		t.stalls = f.stalls + 1
	}
}

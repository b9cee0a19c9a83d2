// Package timers holds the pending timers of one stream.
//
// Timers lie in one bucket for each trigger, and a heap orders the buckets. Two more heaps give the
// earliest event and system time, which hold watermarks back. A timer that has fired or was replaced
// is only marked as gone, and leaves those two heaps when it reaches the top.
package timers

import (
	"container/heap"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// maxScanned is the size up to which a bucket is quicker to scan than to index.
const maxScanned = 8

// Timer is a pending timer. Its times are Unix seconds, and Value is the caller's.
type Timer[T any] struct {
	Key                    string
	Trigger, Event, System uint64
	Value                  T

	gone bool
}

// Store is empty as its zero value. Its times are the greatest uint64 while it is.
type Store[T any] struct {
	// Deduplicate keeps one timer for each key and trigger: the one with the earliest event time.
	Deduplicate bool

	buckets         map[uint64]*bucket[T]
	triggers        timeHeap[*bucket[T]]
	events, systems timeHeap[*Timer[T]]
	count           int
}

// bucket holds the timers of one trigger, in the order in which they were set.
type bucket[T any] struct {
	timers []*Timer[T]
	byKey  map[string]int
	first  [1]*Timer[T] // saves an allocation, as most buckets have one timer
}

// Add takes a timer, and reports whether the store has grown.
func (s *Store[T]) Add(t *Timer[T]) bool {
	b := s.bucketOf(t.Trigger)
	equal := -1
	if s.Deduplicate {
		equal = b.find(t.Key)
	}
	switch {
	case equal < 0:
		b.timers = append(b.timers, t)
		s.count++
	case t.Event < b.timers[equal].Event:
		b.timers[equal].gone = true
		b.timers[equal] = t
	default:
		return false
	}
	s.events.push(t.Event, t)
	s.systems.push(t.System, t)
	s.dropGone()
	return equal < 0
}

// TakeDue removes the timers whose triggers are at most reached, and returns them in that order.
func (s *Store[T]) TakeDue(reached uint64) (due []*Timer[T]) {
	// Separate tight loops let the processor fetch many scattered timers at once.
	var buckets []timed[*bucket[T]]
	for s.triggers.least() <= reached {
		buckets = append(buckets, s.triggers[0])
		heap.Pop(&s.triggers)
	}
	for _, b := range buckets {
		due = append(due, b.item.timers...)
	}
	s.count -= len(due)
	if s.count == 0 {
		*s = Store[T]{Deduplicate: s.Deduplicate}
		return due
	}
	for _, t := range due {
		t.gone = true
	}
	for _, b := range buckets {
		delete(s.buckets, b.time)
	}
	s.dropGone()
	return due
}

// All returns the timers in the order of their triggers.
func (s *Store[T]) All() (all []*Timer[T]) {
	for _, b := range order.ByKey(s.buckets) {
		all = append(all, b.timers...)
	}
	return all
}

// Len returns the number of timers.
func (s *Store[T]) Len() int { return s.count }

// NextTrigger returns the earliest trigger.
func (s *Store[T]) NextTrigger() uint64 { return s.triggers.least() }

// Held returns the earliest event time and the earliest system time.
func (s *Store[T]) Held() (event, system uint64) { return s.events.least(), s.systems.least() }

func (s *Store[T]) bucketOf(trigger uint64) *bucket[T] {
	if b := s.buckets[trigger]; b != nil {
		return b
	}
	if s.buckets == nil {
		s.buckets = map[uint64]*bucket[T]{}
	}
	b := &bucket[T]{}
	b.timers = b.first[:0]
	s.buckets[trigger] = b
	s.triggers.push(trigger, b)
	return b
}

// dropGone keeps the timers that are gone from the top of the heaps, and from filling them.
func (s *Store[T]) dropGone() {
	for _, times := range []*timeHeap[*Timer[T]]{&s.events, &s.systems} {
		if len(*times) > 2*s.count {
			*times = slices.DeleteFunc(*times, func(t timed[*Timer[T]]) bool { return t.item.gone })
			heap.Init(times)
		}
		for len(*times) > 0 && (*times)[0].item.gone {
			heap.Pop(times)
		}
	}
}

// find returns the position of a key's timer, or -1.
func (b *bucket[T]) find(key string) int {
	if len(b.timers) <= maxScanned {
		return slices.IndexFunc(b.timers, func(t *Timer[T]) bool { return t.Key == key })
	}
	if b.byKey == nil {
		b.byKey = map[string]int{}
	}
	for i := len(b.byKey); i < len(b.timers); i++ {
		b.byKey[b.timers[i].Key] = i
	}
	if at, found := b.byKey[key]; found {
		return at
	}
	return -1
}

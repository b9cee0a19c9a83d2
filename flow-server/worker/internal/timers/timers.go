// Package timers holds the pending timers of one stream.
//
// Timers lie in one bucket for each trigger (bucket.go), and a heap orders the buckets. The store also
// counts their event and system times, the earliest of which hold watermarks back (times.go).
package timers

import (
	"iter"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// Timer is a pending timer. Its times are Unix seconds. The ID of one that a store yields must not be changed.
type Timer struct {
	Key                    string
	ID                     []byte
	Trigger, Event, System uint64
	// RearmedFor and Stalls are the caller's.
	RearmedFor, Stalls uint32
}

// Store is empty as its zero value. Its times are the greatest uint64 while it is.
type Store struct {
	// Deduplicate keeps one timer for each key and trigger: the one with the earliest event time.
	Deduplicate bool

	buckets         map[uint64]*bucket
	triggers        timeHeap
	events, systems timeCounts
	count           int
}

// Add keeps a copy of a timer, and reports whether the store has grown.
func (s *Store) Add(t *Timer) bool {
	b := s.bucketOf(t.Trigger)
	var equal *entry
	if s.Deduplicate {
		equal = b.claim(t.Key)
	}
	switch {
	case equal == nil:
		b.entries = append(b.entries, b.pack(t))
		s.count++
	case t.Event < equal.event:
		s.forget(equal)
		*equal = b.pack(t)
	default:
		return false
	}
	s.events.add(t.Event)
	s.systems.add(t.System)
	return equal == nil
}

// TakeDue removes the timers whose triggers are at most reached, and hands them to take in that order.
func (s *Store) TakeDue(reached uint64, take func(Timer)) {
	for s.triggers.least() <= reached {
		trigger := s.triggers.pop()
		b := s.buckets[trigger]
		delete(s.buckets, trigger)
		s.count -= len(b.entries)
		for i := range b.entries {
			s.forget(&b.entries[i])
			take(b.unpack(&b.entries[i], trigger))
		}
	}
	if s.count == 0 {
		*s = Store{Deduplicate: s.Deduplicate} // A map never shrinks.
	}
}

// All yields the timers in the order of their triggers.
func (s *Store) All() iter.Seq[Timer] {
	return func(yield func(Timer) bool) {
		for trigger, b := range order.ByKey(s.buckets) {
			for i := range b.entries {
				if !yield(b.unpack(&b.entries[i], trigger)) {
					return
				}
			}
		}
	}
}

// Len returns the number of timers.
func (s *Store) Len() int { return s.count }

// NextTrigger returns the earliest trigger.
func (s *Store) NextTrigger() uint64 { return s.triggers.least() }

// Held returns the earliest event time and the earliest system time.
func (s *Store) Held() (event, system uint64) { return s.events.least(), s.systems.least() }

func (s *Store) bucketOf(trigger uint64) *bucket {
	if b := s.buckets[trigger]; b != nil {
		return b
	}
	if s.buckets == nil {
		s.buckets = map[uint64]*bucket{}
	}
	b := &bucket{}
	s.buckets[trigger] = b
	s.triggers.push(trigger)
	return b
}

func (s *Store) forget(e *entry) {
	s.events.remove(e.event)
	s.systems.remove(e.system)
}

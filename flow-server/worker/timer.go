package worker

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/timers"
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
	var all []Timer
	for _, s := range w.streams {
		if s.timers == nil {
			continue
		}
		keySchema := opaque.Wrap(s.owner.spec.GroupBy)
		for t := range s.timers.all {
			all = append(all, Timer{s.name, []byte(t.Key), keySchema, toTime(t.Trigger), toTime(t.Event)})
		}
	}
	slices.SortStableFunc(all, func(a, b Timer) int { return cmp.Or(strings.Compare(a.Stream, b.Stream), a.Trigger.Compare(b.Trigger)) })
	return all
}

// timerStore holds the pending timers of one stream.
type timerStore struct {
	spec spec.Timer
	// ofSDK is set for a stream that the SDK's operators own. Their work ends by itself, however far ahead
	// it lies, so a chain of their timers is measured in turns and not in time.
	ofSDK bool
	// byClockAlone is set where the timers wait for the clock, whatever streams they watch.
	byClockAlone bool
	// The parked timers lie beyond the horizon, and will not fire in this run.
	waiting, parked timers.Store
	// firedAtEnd counts those that fired after the stream's input had ended.
	firedAtEnd int
}

const (
	// sdkPrefix starts the names of the SDK's own timer streams and key visitors.
	sdkPrefix = "flowgo_"
	// maxTurns ends a chain of the SDK's timers that user code keeps going, as by alarms that set each other.
	maxTurns = 100_000
)

func newTimerStore(name string, settings spec.Timer, version spec.FlowVersion) *timerStore {
	s := &timerStore{spec: settings, ofSDK: strings.HasPrefix(name, sdkPrefix)}
	s.byClockAlone = settings.TimeType == spec.CurrentTime && version.Has(spec.UndelayedClockTimers)
	s.waiting.Deduplicate, s.parked.Deduplicate = settings.Deduplicate, settings.Deduplicate
	return s
}

// all yields the waiting timers and then the parked ones.
func (s *timerStore) all(yield func(timers.Timer) bool) {
	for _, store := range []*timers.Store{&s.waiting, &s.parked} {
		for t := range store.All() {
			if !yield(t) {
				return
			}
		}
	}
}

func (s *timerStore) count() int { return s.waiting.Len() + s.parked.Len() }

// add keeps a copy of a new timer, and reports whether it is one more than there were.
func (s *timerStore) add(m *message, horizon uint64) bool {
	t := &timers.Timer{Key: m.key, ID: m.id, Trigger: m.trigger, Event: m.event, System: m.system, RearmedFor: m.rearmedFor, Stalls: m.stalls}
	if s.ofSDK {
		horizon = maxTurns
	}
	if m.trigger > maxTimestamp || uint64(m.rearmedFor) > horizon {
		return s.parked.Add(t)
	}
	return s.waiting.Add(t)
}

// reached returns the time up to which the stream's timers are due.
func (s *stream) reached(now uint64) uint64 {
	if s.timers.byClockAlone {
		return now
	}
	reached := uint64(maxTimestamp)
	for name, delay := range s.timers.spec.Watched {
		watermark := now
		switch s.timers.spec.TimeType {
		case spec.EventTime:
			watermark = s.owner.local[name].event
		case spec.SystemTime:
			watermark = s.owner.local[name].system
		}
		reached = min(reached, earlier(watermark, seconds(delay)))
	}
	return reached
}

// takeDueTimers removes the stream's due timers and appends them to due, in the order of their triggers.
func (s *stream) takeDueTimers(due []message, now uint64) []message {
	before := len(due)
	s.timers.waiting.TakeDue(s.reached(now), func(t timers.Timer) {
		due = append(due, message{
			id: t.ID, stream: s, key: t.Key, trigger: t.Trigger, event: t.Event, system: t.System,
			rearmedFor: t.RearmedFor, stalls: t.Stalls,
		})
	})
	if s.drained {
		s.timers.firedAtEnd += len(due) - before
	}
	return due
}

// nextTime returns the first time after now at which the clock could make a timer due, or never.
func (s *timerStore) nextTime(now uint64) time.Time {
	trigger := s.waiting.NextTrigger()
	if trigger == infinity {
		return never
	}
	if s.byClockAlone && trigger > now {
		return toTime(trigger)
	}
	next := never
	for _, delay := range s.spec.Watched {
		if at := trigger + seconds(delay); at > now && at <= maxTimestamp {
			next = earliest(next, toTime(at))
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
	case t.stream.drained && t.stream.timers.ofSDK:
		t.rearmedFor = f.rearmedFor + 1
	case t.stream.drained:
		// Each turn counts as a second at least, so that re-arming for the same time ends too.
		elapsed := int64(min(t.trigger, 2*maxTimestamp)) - f.began
		t.rearmedFor = uint32(min(max(elapsed, int64(f.rearmedFor)+1), maxTimestamp))
	case t.trigger <= f.latest:
		t.stalls = f.stalls + 1
	}
}

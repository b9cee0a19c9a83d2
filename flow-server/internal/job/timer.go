package job

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// timer is the handle of flow.Timer.
type timer struct {
	setup  *setup
	stream string
	target int
	onFire func(*driver.Call, time.Time) error
}

func (s *setup) Timer(stream string) driver.Timer {
	s.declaring()
	j, t := s.job, &timer{setup: s, stream: stream, target: s.target(stream)}
	switch _, declared := j.spec.Timers[stream]; {
	case j.spec.Class != spec.Transform:
		s.fault("computation_class_name", "the code has the timer %q, but only the class %s has timers", stream, spec.Transform)
	case !declared:
		s.fault("timer_streams", "the code has the timer %q, which is not in timer_streams%s", stream, choices(stream, sortedKeys(j.spec.Timers)))
	case j.timers[stream] != nil:
		s.fault("timer_streams", "the code declares the timer %q twice", stream)
	default:
		j.timers[stream] = t
	}
	return t
}

func (t *timer) OnFire(handler func(*driver.Call, time.Time) error) {
	t.setup.declaring()
	if t.onFire != nil {
		t.setup.fault("timer_streams", "the timer %q has OnFire twice", t.stream)
	}
	t.onFire = handler
}

func (t *timer) Set(call *driver.Call, due time.Time, options driver.Options) {
	sc, l := t.setup.job.enter(call)
	l.lockFor(call)
	defer l.mu.Unlock()
	if err := t.add(l, sc, call.Index(), due, &options); err != nil {
		l.failLocked(fmt.Errorf("timer %q: %w", t.stream, err))
	}
}

func (t *timer) add(l *lane, sc *scope, input int32, due time.Time, options *driver.Options) error {
	if options.Undistributed || options.ID != driver.IDFromPosition {
		return errors.New("the only option that a timer takes is WithEventTime")
	}
	if sc.mixedKeys {
		return errMixedKeys
	}
	// Rounding up keeps a timer from firing early.
	trigger, err := timestamp("the time that it is due", due.Add(time.Second-1))
	if err != nil {
		return err
	}
	eventTime, err := eventTimestamp(options)
	if err != nil {
		return err
	}
	group, err := l.groupFor(sc, input, t.target)
	if err != nil {
		return err
	}
	if len(l.draft.Bytes) > wire.MaxSize {
		return errTooLarge
	}
	l.draft.AddTimer(group, t.stream, trigger, eventTime)
	return nil
}

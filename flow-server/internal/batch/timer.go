package batch

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// timer is the handle of flow.Timer.
type timer struct {
	runner *Runner
	stream string
	target int
}

func (t *timer) Set(call *driver.Call, due time.Time, options driver.Options) {
	sc, l := t.runner.enter(call)
	l.lockFor(call)
	defer l.mu.Unlock()
	if err := t.add(l, sc, call, due, &options); err != nil {
		l.failLocked(fmt.Errorf("timer %q: %w", t.stream, err))
	}
}

func (t *timer) add(l *lane, sc *scope, call *driver.Call, due time.Time, options *driver.Options) error {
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
	sc.inherit(call, options)
	eventTime, err := eventTimestamp(options)
	if err != nil {
		return err
	}
	group, err := l.groupFor(sc, call.Index(), t.target)
	if err != nil {
		return err
	}
	if len(l.draft.Bytes) > wire.MaxSize {
		return errTooLarge
	}
	l.draft.AddTimer(group, t.stream, trigger, eventTime)
	return nil
}

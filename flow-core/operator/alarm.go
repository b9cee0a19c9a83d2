package operator

import (
	"cmp"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// Alarm is one event-time timer for each key, which can be reset and cancelled, and which does not
// hold the watermark back.
//
// Messages come out of order and ahead of the watermark. If they reset or cancel an alarm themselves,
// one from after its time can do so before it has fired, and the result depends on the batches.
// So pass such messages through [Ordered], and set the alarm from its OnNext.
type Alarm struct {
	common
	state  store[alarmState]
	onFire func(*flow.Context) error
}

type alarmState struct {
	header
	Due int64 `yson:"due"`
	// Watermark is what it was when the alarm was set, if it had passed Due. A key's time never goes back.
	Watermark int64 `yson:"watermark,omitempty"`
	// Since is when the alarm began to set itself after the input of a local run had ended.
	Since int64 `yson:"since,omitempty"`
}

func (s *alarmState) runsAt() int64 { return max(s.Due, s.Watermark-1) }

// NewAlarm declares an alarm. It needs [Alarm.OnFire].
func NewAlarm(job *flow.Job, name string) *Alarm {
	a := &Alarm{common: declare(job, "alarm", name)}
	a.state = newStore[alarmState](&a.common)
	a.requireCallback("OnFire", func() bool { return a.onFire != nil })
	a.agenda.addWorker(job, a, rank{kind: thenAlarms})
	return a
}

// OnFire sets the callback. It runs once the watermark is past the alarm's time, which is its context's
// event time, and after the rows that an [Ordered] has for that instant. An error fails the batch.
func (a *Alarm) OnFire(callback func(ctx *flow.Context) error) *Alarm {
	a.checkFirstCallback("OnFire", a.onFire != nil)
	a.onFire = callback
	return a
}

// Set replaces the key's alarm. One that is overdue already fires at once, after the running handler.
func (a *Alarm) Set(ctx *flow.Context, due time.Time) {
	at, err := nanosOf("the time that it is due", due)
	if a.fail(ctx, err) {
		return
	}
	set := alarmState{header: header{version}, Due: at}
	if watermark := watermarkOf(ctx); at < watermark {
		set.Watermark = watermark
	}
	*a.state.edit(ctx) = set
	a.agenda.schedule(ctx, set.runsAt())
}

// Cancel removes the key's alarm, if it has one that has not fired.
func (a *Alarm) Cancel(ctx *flow.Context) {
	if _, isSet := a.state.read(ctx); isSet {
		a.state.Clear(ctx)
	}
}

func (a *Alarm) earliest(ctx *flow.Context) int64 {
	if set, ok := a.state.read(ctx); ok {
		return set.runsAt()
	}
	return never
}

func (a *Alarm) work(ctx *flow.Context, at int64) (next int64, err error) {
	if next := a.earliest(ctx); next != at {
		return next, nil
	}
	set := *a.state.edit(ctx)
	a.state.Clear(ctx)
	err = a.onFire(ctx.AsOf(timeOf(set.Due), timeOf(max(set.Due, set.Watermark))))
	a.stopAtHorizon(ctx, cmp.Or(set.Since, at))
	return never, a.blame(err)
}

// stopAtHorizon follows a callback. A local run lasts until no timer is left, so there an alarm that has
// been setting itself since that time ends at the horizon, as a raw timer does. The key's other work goes on.
func (a *Alarm) stopAtHorizon(ctx *flow.Context, since int64) {
	set, isSetAgain := a.state.read(ctx)
	if !isSetAgain {
		return
	}
	switch horizon, hasEnded := ctx.Value(driver.HorizonKey{}).(driver.Horizon); {
	case !hasEnded:
	case set.Due-since > int64(horizon.Length):
		a.state.Clear(ctx)
		horizon.Stopped()
	default:
		a.state.Mutate(ctx).Since = since
	}
}

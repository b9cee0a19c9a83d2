package flow

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Timer is a stream of timers. They follow event time, unless [Timer.SetClock] or the config says otherwise.
type Timer struct {
	job      *Job
	declared driver.Timer
}

// NewTimer declares a timer stream. It needs [Timer.OnFire].
func NewTimer(job *Job, stream string) *Timer {
	return newTimer(job, driver.Timer{Stream: stream, Site: driver.CallSite()})
}

// RetireTimer takes the place of [NewTimer] for a stream that a live pipeline no longer needs. Nothing
// can set such a timer, and those that are pending still reach the handler. Remove the call only once
// they have all fired: Flow cannot start a job that has a pending timer of an unknown stream.
//
// The clock is the one that the stream had. The handler may set any timer that is not retired.
func RetireTimer(job *Job, stream string, clock Clock, handler func(ctx *Context, due time.Time) error) {
	newTimer(job, driver.Timer{Stream: stream, Clock: string(clock), Retired: true, Site: driver.CallSite()}).OnFire(handler)
}

func newTimer(job *Job, declared driver.Timer) *Timer {
	t := &Timer{job, declared}
	d := job.declare()
	d.Timers = append(d.Timers, &t.declared)
	return t
}

// Clock is what makes a timer due.
type Clock string

const (
	// EventClock is the watermark of the job's inputs.
	EventClock Clock = "event_time"
	// ArrivalClock is the watermark of the times at which the job's inputs were written.
	ArrivalClock Clock = "system_time"
	// WallClock is the current time, for retries and timeouts.
	WallClock Clock = "current_time"
)

// SetClock chooses the clock. A config that names another is refused.
func (t *Timer) SetClock(clock Clock) *Timer {
	t.job.declare()
	t.declared.Clock = string(clock)
	return t
}

// Set starts a timer for the key of ctx, rounded up to a second. A timer cannot be cancelled, so
// let its handler look at state. The only option that applies is [WithEventTime].
//
// Until it fires, a timer holds the watermark of the job's outputs at its event time, which by default
// is that of ctx. So a timer for tomorrow delays everything downstream by a day. To avoid that, give
// it the second before it is due as its event time, or use package operator.
func (t *Timer) Set(ctx *Context, due time.Time, options ...Option) {
	var all driver.Options
	for i := range options {
		options[i].addTo(&all)
	}
	t.declared.Handle.Set(ctx.call(), due, all)
}

// OnFire sets the handler. Within a batch, timers run after messages and before visits.
func (t *Timer) OnFire(handler func(ctx *Context, due time.Time) error) *Timer {
	t.job.checkHandler("OnFire", handler == nil)
	if t.declared.OnFire != nil {
		t.job.fault("the timer %q has OnFire twice", t.declared.Stream)
	}
	t.declared.OnFire = func(call *driver.Call, due time.Time) error { return handler((*Context)(call), due) }
	return t
}

package flow

import (
	"context"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Context belongs to one call of a handler. It names the inputs that the call's outputs derive
// from, and the key whose state it sees. Once the handler has returned, using it with a handle or
// asking it about its input panics.
//
// It is also a [context.Context] that ends when the worker gives up on the batch.
//
// Where a call has several messages, Stream, MessageID and Row describe the first.
type Context driver.Call

var _ context.Context = (*Context)(nil)

func (c *Context) call() *driver.Call  { return (*driver.Call)(c) }
func (c *Context) scope() driver.Scope { return c.call().Scope() }

// Stream returns the name of the stream that the message, timer or visit came from.
func (c *Context) Stream() string { return c.scope().Stream(c.call()) }

// MessageID returns the input's unique id. It stays the same when a batch is retried.
func (c *Context) MessageID() string { return c.scope().MessageID(c.call()) }

// EventTime returns the input's event time, or the earliest of several. Outputs inherit it. It is a
// whole second, unless it comes from [Input.TimeBy], [Job.SetExactTimes] or [Context.At].
func (c *Context) EventTime() time.Time { return c.scope().EventTime(c.call()) }

// HasManyTimes reports whether the context stands for several messages, so that [Context.EventTime] is
// only the earliest of their times. One from [Context.At] has a single time.
func (c *Context) HasManyTimes() bool {
	scope, ok := c.scope().(driver.MergingScope)
	return ok && scope.HasManyTimes(c.call())
}

// SystemTime returns when the input was created, or the latest of several.
func (c *Context) SystemTime() time.Time { return c.scope().SystemTime(c.call()) }

// Row returns the message with all its columns. A timer or a visit gives the zero Row.
func (c *Context) Row() Row { return Row{c.scope().Row(c.call())} }

// Watermark returns the lowest event-time watermark of the input and source streams. A message
// whose event time is before it is late.
func (c *Context) Watermark() time.Time { return c.scope().Watermark(c.call()) }

// StreamWatermarks returns the watermarks of one input, source or timer stream. One that the
// worker did not send is the Unix epoch, as every system watermark is on Flow 0.3.0 and older.
func (c *Context) StreamWatermarks(stream string) (event, system time.Time) {
	return c.scope().StreamWatermarks(c.call(), stream)
}

// Now returns the worker's clock, which stands still for a batch and is virtual in a local run.
// Flow 0.3.0 and older do not send it, and then ok is false. [Context.SystemTime] works everywhere.
func (c *Context) Now() (now time.Time, ok bool) {
	now = c.scope().Epoch(c.call()).Time
	return now, !now.IsZero()
}

// EpochNumber returns a number that is unique in the cluster and grows with every batch. Swift
// classes have none, nor do Flow 0.3.0 and older, and then ok is false.
func (c *Context) EpochNumber() (number uint64, ok bool) {
	number = c.scope().Epoch(c.call()).Number
	return number, number != 0
}

// At returns the same call with another event time, which the outputs and timers made with it inherit.
func (c *Context) At(eventTime time.Time) *Context { return c.AsOf(eventTime, c.Watermark()) }

// AsOf is [Context.At] with a watermark of its own too. It suits work that was put off: the code that
// gets the context sees time as it stood then, and so does not take the work for late.
func (c *Context) AsOf(eventTime, watermark time.Time) *Context {
	return (*Context)(c.scope().At(c.call(), eventTime, watermark))
}

// Fail makes the handler fail with err when it returns, as a handle does that meets an error. It is for
// code that cannot return one. The first error counts, and nil does nothing.
func (c *Context) Fail(err error) { c.scope().Fail(c.call(), err) }

// Deadline implements [context.Context].
func (c *Context) Deadline() (time.Time, bool) { return c.scope().Context().Deadline() }

// Done implements [context.Context].
func (c *Context) Done() <-chan struct{} { return c.scope().Context().Done() }

// Err implements [context.Context].
func (c *Context) Err() error { return c.scope().Context().Err() }

// Value implements [context.Context].
func (c *Context) Value(key any) any { return c.scope().Context().Value(key) }

// String keeps fmt from printing, and racing with, the batch behind the context.
func (c *Context) String() string { return "flow.Context" }

// Merge returns a context whose outputs derive from all the given messages of one call. State,
// keys and timers work with it only if those messages share a key. It panics without parents.
func Merge(parents ...*Context) *Context {
	if len(parents) == 0 {
		panic("flow.Merge needs at least one parent")
	}
	calls := make([]*driver.Call, len(parents))
	for i, parent := range parents {
		calls[i] = parent.call()
	}
	return (*Context)(parents[0].scope().Merge(calls))
}

package flow

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Output writes values of T to a stream.
type Output[T any] struct{ declared driver.Output }

// NewOutput declares a writer of an output stream. T is a struct whose yson tags name columns, or
// [Row]. Columns that T does not name are null.
func NewOutput[T any](job *Job, stream string) *Output[T] {
	o := &Output[T]{driver.Output{Type: rowType[T](), Stream: stream, Site: driver.CallSite()}}
	d := job.declare()
	d.Outputs = append(d.Outputs, &o.declared)
	return o
}

// Emit sends a message that derives from the inputs of ctx. It encodes the value at once, so the
// caller may reuse it. If that fails, so does the handler when it returns. Goroutines that the
// handler waits for may call Emit too.
func (o *Output[T]) Emit(ctx *Context, message T, options ...Option) {
	emission := o.declared.Handle.Begin(ctx.call())
	*raw.As[T](emission.Value) = message
	for i := range options {
		emission.HasOptions = true
		options[i].addTo(&emission.Options)
	}
	o.declared.Handle.Finish(ctx.call(), emission)
}

// Option changes one message, or in the case of [WithEventTime] also one timer.
type Option struct{ set driver.Options }

// WithEventTime sets the event time, rounded down to a second. The default is the earliest event
// time of the parents.
func WithEventTime(t time.Time) Option {
	return Option{driver.Options{EventTime: t, HasEventTime: true}}
}

// WithIDSuffix ends the message's id with a suffix instead of its position among its parent's
// outputs. The suffix must be unique for that parent and stream. Only swift classes take it.
func WithIDSuffix(suffix string) Option {
	return Option{driver.Options{ID: driver.IDFromSuffix, Suffix: suffix}}
}

// WithPayloadID ends the message's id with a hash of its content, so that equal messages from one
// parent to one stream become one. Only swift classes take it.
func WithPayloadID() Option { return Option{driver.Options{ID: driver.IDFromPayload}} }

// Undistributed keeps the message from every consumer. In a source its event time still moves the
// watermark.
func Undistributed() Option { return Option{driver.Options{Undistributed: true}} }

func (o *Option) addTo(all *driver.Options) {
	switch {
	case o.set.HasEventTime:
		all.EventTime, all.HasEventTime = o.set.EventTime, true
	case o.set.Undistributed:
		all.Undistributed = true
	case o.set.ID != driver.IDFromPosition:
		all.ID, all.Suffix = o.set.ID, o.set.Suffix
	}
}

package flow

import (
	"context"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Input reads streams as values of T. It needs exactly one of OnMessage, OnKey and OnBatch.
// Messages may be kept after the handler returns. A handler's error or panic fails the whole
// batch, which the worker then sends again.
type Input[T any] struct {
	job      *Job
	declared driver.Input
}

// NewInput declares a reader of the given input or source streams, or with none given, of all.
// T is a struct whose yson tags name columns, or [Row].
func NewInput[T any](job *Job, streams ...string) *Input[T] {
	in := &Input[T]{job, driver.Input{Type: rowType[T](), Streams: slices.Clone(streams), Site: driver.CallSite()}}
	d := job.declare()
	d.Inputs = append(d.Inputs, &in.declared)
	return in
}

// KeyBy names the columns of this input that hold the job's key, where they differ from those of
// [KeyBy]. It needs a spec that is derived from the code.
func (in *Input[T]) KeyBy(columns ...string) *Input[T] {
	in.job.declare()
	if len(columns) == 0 || in.declared.KeyColumns != nil {
		in.job.fault("the input of %v takes KeyBy once, with at least one column", in.declared.Type)
	}
	in.declared.KeyColumns = slices.Clone(columns)
	return in
}

// TimeBy names the column that holds each message's event time, which [Context.EventTime] then gives
// with its fraction of a second. It is a column as for [EventTime]. A message without a time between
// 1970 and 2100 there does not decode. The watermark is still that of the stream.
func (in *Input[T]) TimeBy(column string) *Input[T] { return in.timeBy(column, false) }

// TimeByMillis is [Input.TimeBy] for an integer of milliseconds.
func (in *Input[T]) TimeByMillis(column string) *Input[T] { return in.timeBy(column, true) }

func (in *Input[T]) timeBy(column string, inMillis bool) *Input[T] {
	in.job.declare()
	if column == "" || in.declared.TimeColumn != "" {
		in.job.fault("the input of %v takes TimeBy or TimeByMillis once, with the name of a column", in.declared.Type)
	}
	in.declared.TimeColumn, in.declared.TimeInMillis = column, inMillis
	return in
}

// RefuseUpdates has the check refuse a pipeline in which this input reads from a job with [Job.SetUpdates].
func (in *Input[T]) RefuseUpdates() *Input[T] {
	in.job.declare()
	in.declared.RefusesUpdates = true
	return in
}

// Message is one of several messages in a call. Its Context makes it the only parent of an output.
type Message[T any] struct {
	Context *Context
	Value   T
}

// OnMessage calls the handler for each message, in order.
func (in *Input[T]) OnMessage(handler func(ctx *Context, message T) error) *Input[T] {
	in.checkHandler("OnMessage", handler == nil, in.declared.OnMessage != nil)
	in.declared.OnMessage = func(call *driver.Call, value raw.Pointer) error {
		var zero T
		slot := raw.As[T](value)
		err := handler((*Context)(call), *slot)
		*slot = zero
		return err
	}
	return in
}

// OnKey calls the handler once for each key of a batch, with that key's messages in order.
// Outputs made with ctx derive from all of them.
func (in *Input[T]) OnKey(handler func(ctx *Context, messages []Message[T]) error) *Input[T] {
	in.checkHandler("OnKey", handler == nil, in.declared.OnKey != nil)
	in.declared.OnKey = func(call *driver.Call, source driver.Messages) error {
		messages, err := decodeMessages[T](source)
		if err != nil {
			return err
		}
		return handler((*Context)(call), messages)
	}
	return in
}

// OnBatch calls the handler once for each batch that has messages of this input. It reaches state
// and outputs through each message's Context, or through [Merge].
func (in *Input[T]) OnBatch(handler func(ctx context.Context, messages []Message[T]) error) *Input[T] {
	in.checkHandler("OnBatch", handler == nil, in.declared.OnBatch != nil)
	in.declared.OnBatch = func(ctx context.Context, source driver.Messages) error {
		messages, err := decodeMessages[T](source)
		if err != nil {
			return err
		}
		return handler(ctx, messages)
	}
	return in
}

// OnFailure takes a message that did not decode, or whose handler failed or panicked, after that
// call's outputs, timers and state changes have been undone. It finds the message in [Context.Row],
// and may emit it to a dead-letter stream. Returning nil goes on with the batch; an error fails it.
// The cause is a [*DecodeError], a [*PanicError], or else the error of the handler or of a handle.
//
// When an OnKey or OnBatch call fails, it is undone and repeated with one message at a time, and
// only the messages that then fail come here. Cancellation and corrupt state never do. Undoing a
// call may run the key's earlier calls of the batch again, so their side effects may repeat.
func (in *Input[T]) OnFailure(handler func(ctx *Context, cause error) error) *Input[T] {
	in.checkHandler("OnFailure", handler == nil, in.declared.OnFailure != nil)
	in.declared.OnFailure = func(call *driver.Call, cause error) error { return handler((*Context)(call), cause) }
	return in
}

func (in *Input[T]) checkHandler(method string, isNil, isSet bool) {
	in.job.checkHandler(method, isNil)
	if isSet {
		in.job.fault("the input of %v has %s twice", in.declared.Type, method)
	}
}

func decodeMessages[T any](source driver.Messages) ([]Message[T], error) {
	messages := make([]Message[T], source.Len())
	for i := range messages {
		call, err := source.Decode(i, raw.To(&messages[i].Value))
		if err != nil {
			return nil, err
		}
		messages[i].Context = (*Context)(call)
	}
	return messages, nil
}

// rowType is T as a runtime knows it. A Row has the layout of the driver.Row that it wraps.
func rowType[T any]() reflect.Type {
	if t := reflect.TypeFor[T](); t != reflect.TypeFor[Row]() {
		return t
	}
	return reflect.TypeFor[driver.Row]()
}

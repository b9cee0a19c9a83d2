package operator

import "github.com/flowgo/flowgo/flow-core/flow"

// Ordered holds each key's rows until the watermark has passed them, and then gives them in order of
// time. Rows of equal times keep their order of arrival. A key can hold 15 MiB of them.
type Ordered[T any] struct {
	common
	state  store[orderedState[T]]
	codec  codec[T]
	onNext func(*flow.Context, T) error
}

type orderedState[T any] struct {
	header
	Waiting rows[T] `yson:"waiting"`
}

// NewOrdered declares a buffer of rows, which are stored as YSON. It needs [Ordered.OnNext].
func NewOrdered[T any](job *flow.Job, name string) *Ordered[T] {
	o := &Ordered[T]{common: declare(job, "ordering", name), codec: newCodec[T]()}
	o.state = newStore[orderedState[T]](&o.common)
	o.state.SetUnshared()
	o.declareLateRows()
	o.requireCallback("OnNext", func() bool { return o.onNext != nil })
	o.agenda.addWorker(job, o, rank{kind: rowsFirst})
	return o
}

// OnNext sets the callback, whose context has the row's time. An error fails the batch.
func (o *Ordered[T]) OnNext(callback func(ctx *flow.Context, row T) error) *Ordered[T] {
	o.checkFirstCallback("OnNext", o.onNext != nil)
	o.onNext = callback
	return o
}

// Add stores a copy of a row. It returns false if the row is late: if its time is before the watermark.
func (o *Ordered[T]) Add(ctx *flow.Context, row T) bool {
	at, ok := o.admit(ctx)
	if !ok {
		return false
	}
	stored := o.state.edit(ctx)
	if o.fail(ctx, stored.Waiting.add(o.codec, at, row, 0)) {
		return false
	}
	o.agenda.schedule(ctx, at)
	return true
}

func (o *Ordered[T]) earliest(ctx *flow.Context) int64 {
	stored, _ := o.state.read(ctx)
	return stored.Waiting.first()
}

func (o *Ordered[T]) work(ctx *flow.Context, at int64) (next int64, err error) {
	waiting := &o.state.Mutate(ctx).Waiting
	row, err := o.codec.decode(waiting.pop())
	if err != nil {
		return never, o.blame(err)
	}
	next = waiting.first()
	if next == never {
		o.state.Clear(ctx)
	}
	return next, o.blame(o.onNext(ctx.AsOf(timeOf(at), timeOf(at)), row))
}

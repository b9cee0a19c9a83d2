package operator

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Join pairs the left and right rows of a key that are close in time. A pair comes as soon as its
// second row does. It sets no timers, and a key can hold 15 MiB of rows.
type Join[L, R any] struct {
	common
	before, after int64
	state         store[joinState[L, R]]
	left          codec[L]
	right         codec[R]
	onPair        func(*flow.Context, L, R) error
}

type joinState[L, R any] struct {
	header
	Left  rows[L] `yson:"left"`
	Right rows[R] `yson:"right"`
}

// NewJoin declares an interval join: a right row matches from that long before a left row to that
// long after it, both bounds included. Rows are stored as YSON. It needs [Join.OnPair].
func NewJoin[L, R any](job *flow.Job, name string, before, after time.Duration) *Join[L, R] {
	j := &Join[L, R]{common: declare(job, "join", name), before: int64(before), after: int64(after)}
	if before != 0 {
		j.checkDuration("time before", before)
	}
	if after != 0 {
		j.checkDuration("time after", after)
	}
	j.state = newStore[joinState[L, R]](&j.common)
	j.state.SetUnshared()
	j.left, j.right = newCodec[L](), newCodec[R]()
	j.declareLateRows()
	j.requireCallback("OnPair", func() bool { return j.onPair != nil })
	j.sweep(j, max(before, after))
	return j
}

// OnPair sets the callback, whose context has the later time of the two rows. It runs inside AddLeft
// or AddRight, so an error fails the handler or the callback that called those.
func (j *Join[L, R]) OnPair(callback func(ctx *flow.Context, left L, right R) error) *Join[L, R] {
	j.checkFirstCallback("OnPair", j.onPair != nil)
	j.onPair = callback
	return j
}

// AddLeft stores a copy of a left row, and gives its pairs. It returns false if the row is late: if its
// time is before the watermark.
func (j *Join[L, R]) AddLeft(ctx *flow.Context, left L) bool {
	at, ok := j.admit(ctx)
	if !ok {
		return false
	}
	stored := j.edit(ctx)
	if j.fail(ctx, stored.Left.add(j.left, at, left, stored.Right.Size)) {
		return false
	}
	pair := func(ctx *flow.Context, right R) error { return j.onPair(ctx, left, right) }
	return !j.fail(ctx, pairWith(ctx, at, &stored.Right, j.right, at-j.before, at+j.after, pair))
}

// AddRight is [Join.AddLeft] for a right row.
func (j *Join[L, R]) AddRight(ctx *flow.Context, right R) bool {
	at, ok := j.admit(ctx)
	if !ok {
		return false
	}
	stored := j.edit(ctx)
	if j.fail(ctx, stored.Right.add(j.right, at, right, stored.Left.Size)) {
		return false
	}
	pair := func(ctx *flow.Context, left L) error { return j.onPair(ctx, left, right) }
	return !j.fail(ctx, pairWith(ctx, at, &stored.Left, j.left, at-j.after, at+j.before, pair))
}

// pairWith calls pair for the other side's rows between two times. The new row has the time at.
func pairWith[T any](ctx *flow.Context, at int64, others *rows[T], c codec[T], from, to int64, pair func(*flow.Context, T) error) error {
	// The callback may add rows, so all are read before the first call.
	type match struct {
		at  int64
		row T
	}
	matches := make([]match, 0, 2)
	for otherAt, data := range others.between(from, to) {
		row, err := c.decode(data)
		if err != nil {
			return err
		}
		matches = append(matches, match{otherAt, row})
	}
	for _, m := range matches {
		later := ctx
		if m.at > at {
			later = ctx.At(timeOf(m.at))
		}
		if err := pair(later, m.row); err != nil {
			return err
		}
	}
	return nil
}

// edit returns the key's state without the rows that nothing can match any more.
func (j *Join[L, R]) edit(ctx *flow.Context) *joinState[L, R] {
	stored := j.state.edit(ctx)
	j.prune(stored, j.agenda.settled(ctx))
	return stored
}

func (j *Join[L, R]) prune(stored *joinState[L, R], watermark int64) {
	stored.Left.dropBefore(watermark - j.after)
	stored.Right.dropBefore(watermark - j.before)
}

func (j *Join[L, R]) tidy(ctx *flow.Context, watermark int64) int64 {
	held, ok := j.state.read(ctx)
	if !ok || held.Left.first() >= watermark-j.after && held.Right.first() >= watermark-j.before {
		return never
	}
	stored := j.state.Mutate(ctx)
	j.prune(stored, watermark)
	if len(stored.Left.Chunks)+len(stored.Right.Chunks) == 0 {
		j.state.Clear(ctx)
	}
	return never
}

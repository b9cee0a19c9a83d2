package operator

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Trailing gives each row the total of its key over the span that ends with it. It sets no timers,
// and delays nothing.
//
// A total has only the rows that came before it. For one that does not depend on the order of
// arrival, add the rows from the OnNext of an [Ordered].
type Trailing[A any] struct {
	common
	span, grain int64
	state       store[trailingState[A]]
	blocks      blockKeeper[A]
}

type trailingState[A any] struct {
	header
	blockList[A]
}

// NewTrailing declares totals over a span, which is a multiple of the grain. Times are cut down to the
// grain, and a key stores a value for each grain that has rows, as YSON. So a coarser grain makes a
// busy key cheaper. The function merge is as for [NewWindows].
func NewTrailing[A any](job *flow.Job, name string, span, grain time.Duration, merge func(into *A, part A)) *Trailing[A] {
	t := &Trailing[A]{common: declare(job, "trailing total", name), span: int64(span), grain: int64(grain)}
	if t.checkDuration("span", span) && t.checkDuration("grain", grain) && span%grain != 0 {
		t.refuse("the span, %v, is no multiple of the grain, %v", span, grain)
	}
	t.checkMerge(merge == nil)
	t.state = newStore[trailingState[A]](&t.common)
	t.state.ShapedBy("span", span.String()).ShapedBy("grain", grain.String())
	if !canShare[A]() {
		t.state.SetUnshared()
	}
	t.blocks = blockKeeper[A]{merge, newCodec[grains[A]]()}
	t.declareLateRows()
	t.sweep(t, span)
	return t
}

// Add merges a row's part, and returns the total of the rows after its time less the span, up to and
// including its own time. The total may be kept. If the row is late, which is when its time is before
// the watermark, Add leaves it out and returns a zero value and false.
func (t *Trailing[A]) Add(ctx *flow.Context, part A) (total A, ok bool) {
	at, ok := t.admit(ctx)
	if !ok {
		return total, false
	}
	grain := at / t.grain
	list := &t.state.edit(ctx).blockList
	if t.fail(ctx, t.blocks.dropUpTo(list, t.expired(t.agenda.settled(ctx)))) || t.fail(ctx, t.blocks.add(list, grain, part)) {
		return total, false
	}
	total, err := t.blocks.total(list, grain-t.span/t.grain, grain)
	return total, !t.fail(ctx, err)
}

// expired returns the latest grain that no row from the watermark on has in its span.
func (t *Trailing[A]) expired(watermark int64) int64 { return watermark/t.grain - t.span/t.grain }

// tidy only clears a key that has gone. One that has not is pruned by its rows.
func (t *Trailing[A]) tidy(ctx *flow.Context, watermark int64) int64 {
	held, _ := t.state.read(ctx)
	if n := len(held.Blocks); n > 0 && held.Blocks[n-1].Last <= t.expired(watermark) {
		t.state.Clear(ctx)
	}
	return never
}

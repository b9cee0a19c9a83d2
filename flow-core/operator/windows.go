package operator

import (
	"errors"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Window is the time that a result covers. It holds its start and not its end.
type Window struct {
	Start, End time.Time
	// Update says that a late row has changed the window, and that this whole result replaces an earlier
	// one. A session's replaces those of all the sessions that it covers.
	Update bool
}

// Windows merges each key's rows into a value of A for each window, and gives that once the watermark
// reaches the window's end. A window without rows gives nothing.
//
// With a field for each side in A, it is a windowed join, inner or outer.
type Windows[A any] struct {
	common
	shape   Shape
	cutter  cutter[A]
	state   store[windowsState[A]]
	watch   *sizeWatch[A] // nil unless values can grow
	onClose func(*flow.Context, Window, A) error
}

// NewWindows declares windows whose values are stored as YSON. It needs [Windows.OnClose].
//
// The function merge adds a part to a value, as [Sum] does. It must be associative and commutative,
// take the zero value for empty, and neither keep nor change the maps and slices of part.
func NewWindows[A any](job *flow.Job, name string, shape Shape, merge func(into *A, part A)) *Windows[A] {
	w := &Windows[A]{common: declare(job, "windows", name), shape: shape}
	shape.check(&w.common)
	w.checkMerge(merge == nil)
	w.state = newStore[windowsState[A]](&w.common)
	w.cutter = cutter[A]{int64(shape.size), int64(shape.step), merge, !canShare[A]()}
	if w.cutter.isFlat {
		w.state.SetUnshared()
	}
	w.watch = newSizeWatch[A](&w.common)
	if shape.kind == sessions {
		w.state.ShapedBy("gap", shape.size.String())
	} else {
		w.state.ShapedBy("size", shape.size.String()).ShapedBy("step", shape.step.String())
	}
	// With more lateness than before, a row could reopen a window that has been forgotten.
	w.state.ShapedBy("lateness", shape.lateness.String())
	if shape.lateness > 0 {
		job.SetUpdates("AllowLate on " + w.label)
	}
	w.declareLateRows()
	w.requireCallback("OnClose", func() bool { return w.onClose != nil })
	w.agenda.addWorker(job, w, rank{thenWindows, shape.step, shape.size})
	w.agenda.tidiers = append(w.agenda.tidiers, w)
	return w
}

// OnClose sets the callback, whose context has the last instant of the window as its event time. It
// may keep the value. An error fails the batch. But what a late row changes is given inside its Add,
// so there an error fails the handler.
func (w *Windows[A]) OnClose(callback func(ctx *flow.Context, window Window, value A) error) *Windows[A] {
	w.checkFirstCallback("OnClose", w.onClose != nil)
	w.onClose = callback
	return w
}

var errEndsTooLate = errors.New("the row's window would last beyond 2100, where Flow's time ends")

// Add merges a row's part into its windows. It returns false if the row is late, and then the row is in
// none of them. That is when the watermark, less the allowed lateness, has reached the end of the
// row's first fixed window, or for sessions has passed the row.
//
// Once a key's open windows hold about 14 MiB, its rows fail the handler until some have closed.
func (w *Windows[A]) Add(ctx *flow.Context, part A) bool {
	at, ok := w.rowTime(ctx)
	if !ok {
		return false
	}
	watermark, lateness := watermarkOf(ctx), int64(w.shape.lateness)
	behindFrom, lastEnd := w.cutter.bounds(at)
	if behindFrom+lateness <= watermark {
		return w.countLate()
	}
	if lastEnd+lateness > endOfTime {
		return !w.fail(ctx, errEndsTooLate)
	}
	if w.watch != nil && w.watch.isFull(ctx) {
		return !w.fail(ctx, errWindowsFull)
	}
	stored := w.edit(ctx)
	switch {
	case stored == nil:
		return false
	case behindFrom+lateness <= stored.Closed: // in a callback for the window's own last instant
		return w.countLate()
	case behindFrom <= max(watermark, stored.Closed):
		return w.addBehind(ctx, stored, at, part)
	}
	if _, opens := w.add(ctx, stored, at, part); opens {
		w.agenda.schedule(ctx, w.next(stored))
	}
	return true
}

// add is that of the cutter, under watch.
func (w *Windows[A]) add(ctx *flow.Context, stored *windowsState[A], at int64, part A) (results []result[A], opens bool) {
	results, opens = w.cutter.add(stored, at, part)
	if w.watch != nil {
		w.watch.added(ctx, stored, part)
	}
	return results, opens
}

// addBehind takes a row that is behind the watermark, but within the allowed lateness.
func (w *Windows[A]) addBehind(ctx *flow.Context, stored *windowsState[A], at int64, part A) bool {
	// The results that are due come first, whether or not their timer has run.
	if err := w.agenda.catchUp(ctx); err != nil {
		ctx.Fail(err)
		return false
	}
	stored.Closed = max(stored.Closed, watermarkOf(ctx))
	results, _ := w.add(ctx, stored, at, part)
	w.agenda.schedule(ctx, w.wakeAt(stored))
	for _, r := range results {
		if w.fail(ctx, w.give(ctx.At(timeOf(r.end-1)), r)) {
			return false
		}
	}
	return true
}

// edit returns the key's windows for changing, or nil if they do not fit the code.
func (w *Windows[A]) edit(ctx *flow.Context) *windowsState[A] {
	stored := w.state.Mutate(ctx)
	if stored.Version == 0 {
		*stored = windowsState[A]{header: header{version}, Size: w.shape.size.Milliseconds(), Step: w.shape.step.Milliseconds()}
	}
	if !w.fits(ctx, stored) {
		return nil
	}
	return stored
}

// fits makes the handler fail unless stored windows fit the code.
func (w *Windows[A]) fits(ctx *flow.Context, s *windowsState[A]) bool {
	switch {
	case s.Version != version:
		refuseVersion(ctx, w.label, s.Version)
	case s.Size != w.shape.size.Milliseconds() || s.Step != w.shape.step.Milliseconds():
		refuseState(ctx, w.label, "the key has open windows of another shape, with a size or gap of %v and a step of %v; give the new shape a new name",
			time.Duration(s.Size)*time.Millisecond, time.Duration(s.Step)*time.Millisecond)
	default:
		return true
	}
	return false
}

func (w *Windows[A]) give(ctx *flow.Context, r result[A]) error {
	return w.onClose(ctx, Window{timeOf(r.start), timeOf(r.end), r.update}, r.value)
}

// next returns the time of the next result, or never.
func (w *Windows[A]) next(s *windowsState[A]) int64 {
	if end := w.cutter.nextEnd(s); end != never {
		return end - 1
	}
	return never
}

func (w *Windows[A]) earliest(ctx *flow.Context) int64 {
	held, ok := w.state.read(ctx)
	if !ok || !w.fits(ctx, held) {
		return never
	}
	return w.next(held)
}

func (w *Windows[A]) work(ctx *flow.Context, at int64) (next int64, err error) {
	stored := w.state.Mutate(ctx)
	if next := w.next(stored); next != at {
		return next, nil
	}
	r := w.cutter.close(stored, at+1)
	stored.Closed = r.end
	return w.next(stored), w.blame(w.give(ctx.AsOf(timeOf(at), timeOf(at)), r))
}

// wakeAt returns the time of the next result, or else the last at which a late row could come.
func (w *Windows[A]) wakeAt(s *windowsState[A]) int64 {
	if next := w.next(s); next != never {
		return next
	}
	return w.cutter.lastEnd(s, len(s.Starts)-1) + int64(w.shape.lateness) - 1
}

// tidy runs after all callbacks of a timer. Until then, Closed tells them which windows have gone.
func (w *Windows[A]) tidy(ctx *flow.Context, watermark int64) int64 {
	held, ok := w.state.read(ctx)
	if !ok || !w.fits(ctx, held) {
		return never
	}
	gone := 0
	for gone < len(held.Starts) && w.cutter.lastEnd(held, gone)+int64(w.shape.lateness) <= watermark {
		gone++
	}
	if gone > 0 && w.watch != nil && w.watch.isFull(ctx) {
		w.watch.measure(ctx, held.Values[gone:])
	}
	if gone == len(held.Starts) {
		w.state.Clear(ctx)
		return never
	}
	if gone > 0 {
		held = w.state.Mutate(ctx)
		held.Starts, held.Values, held.Ends = held.Starts[gone:], held.Values[gone:], held.Ends[min(gone, len(held.Ends)):]
	}
	return w.wakeAt(held)
}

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
	merge   func(into *A, part A)
	state   store[windowsState[A]]
	onClose func(*flow.Context, Window, A) error
}

// windowsState has merged values and never rows, so its size does not depend on how many there were.
type windowsState[A any] struct {
	header
	// Size and Step are those of the shape, in milliseconds.
	Size int64 `yson:"size"`
	Step int64 `yson:"step,omitempty"`
	// Closed is the time up to which all windows have given their results.
	Closed int64 `yson:"closed,omitempty"`
	// Panes are in order of time, and do not overlap.
	Panes []pane[A] `yson:"panes"`
}

// pane is a step of fixed windows, or a session.
type pane[A any] struct {
	Start int64 `yson:"at"`
	// End is set only for a session, and so is Given: it has given a result, or covers one that has.
	End   int64 `yson:"end,omitempty"`
	Given bool  `yson:"given,omitempty"`
	Value A     `yson:"value"`
}

// result is a window on its way to the callback. Its value shares nothing with the state.
type result[A any] struct {
	start, end int64
	update     bool
	value      A
}

// cutter is what differs between fixed windows and sessions.
type cutter[A any] interface {
	// bounds returns the watermark from which a row is behind, and the end of its last window.
	bounds(at int64) (behindFrom, lastEnd int64)
	// add returns the results that the row gives or changes among the closed windows.
	add(s *windowsState[A], at int64, part A) []result[A]
	// nextEnd returns the end of the first window that is not closed, or never.
	nextEnd(s *windowsState[A]) int64
	// close returns the result of the window that nextEnd has named.
	close(s *windowsState[A], end int64) result[A]
	// lastEnd returns the end of the last window that a pane is in.
	lastEnd(p *pane[A]) int64
}

// NewWindows declares windows whose values are stored as YSON. It needs [Windows.OnClose].
//
// The function merge adds a part to a value, as [Sum] does. It must be associative and commutative,
// take the zero value for empty, and neither keep nor change the maps and slices of part.
func NewWindows[A any](job *flow.Job, name string, shape Shape, merge func(into *A, part A)) *Windows[A] {
	w := &Windows[A]{common: declare(job, "windows", name), shape: shape, merge: merge}
	shape.check(&w.common)
	w.checkMerge(merge == nil)
	w.state = newStore[windowsState[A]](&w.common)
	if shape.kind == sessions {
		w.cutter = sessionCutter[A]{int64(shape.size), merge}
		w.state.ShapedBy("gap", shape.size.String())
	} else {
		w.cutter = fixedCutter[A]{int64(shape.size), int64(shape.step), merge}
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
func (w *Windows[A]) Add(ctx *flow.Context, part A) bool {
	at, ok := w.eventTime(ctx)
	if !ok {
		return false
	}
	held := w.read(ctx)
	watermark := max(watermarkOf(ctx), held.Closed)
	behindFrom, lastEnd := w.cutter.bounds(at)
	switch lateness := int64(w.shape.lateness); {
	case behindFrom+lateness <= watermark:
		w.late.Add(1)
		return false
	case lastEnd+lateness > endOfTime:
		return !w.fail(ctx, errEndsTooLate)
	case behindFrom <= watermark:
		return w.addBehind(ctx, at, part, watermark)
	}
	stored := w.edit(ctx, held)
	w.cutter.add(stored, at, part)
	w.agenda.schedule(ctx, w.cutter.nextEnd(stored)-1)
	return true
}

// addBehind takes a row that is behind the watermark, but within the allowed lateness.
func (w *Windows[A]) addBehind(ctx *flow.Context, at int64, part A, watermark int64) bool {
	// The results that are due come first, whether or not their timer has run.
	if err := w.agenda.catchUp(ctx); err != nil {
		ctx.Fail(err)
		return false
	}
	stored := w.edit(ctx, w.read(ctx))
	stored.Closed = max(stored.Closed, watermark)
	results := w.cutter.add(stored, at, part)
	w.agenda.schedule(ctx, w.wakeAt(stored))
	for _, r := range results {
		if w.fail(ctx, w.give(ctx.At(timeOf(r.end-1)), r)) {
			return false
		}
	}
	return true
}

// read returns a zero value if the key has none, or if the handler has been made to fail.
func (w *Windows[A]) read(ctx *flow.Context) windowsState[A] {
	held, ok := w.state.read(ctx)
	if ok && (held.Size != w.shape.size.Milliseconds() || held.Step != w.shape.step.Milliseconds()) {
		w.state.refuse(ctx, "the key has open windows of another shape, with a size or gap of %v and a step of %v; give the new shape a new name",
			time.Duration(held.Size)*time.Millisecond, time.Duration(held.Step)*time.Millisecond)
		return windowsState[A]{}
	}
	return held
}

// edit returns for changing what read has returned.
func (w *Windows[A]) edit(ctx *flow.Context, held windowsState[A]) *windowsState[A] {
	stored := w.state.Mutate(ctx)
	if held.Version == 0 {
		*stored = windowsState[A]{header: header{version}, Size: w.shape.size.Milliseconds(), Step: w.shape.step.Milliseconds()}
	}
	return stored
}

func (w *Windows[A]) give(ctx *flow.Context, r result[A]) error {
	return w.onClose(ctx, Window{timeOf(r.start), timeOf(r.end), r.update}, r.value)
}

func (w *Windows[A]) next(ctx *flow.Context) int64 {
	if held := w.read(ctx); len(held.Panes) > 0 {
		if end := w.cutter.nextEnd(&held); end != never {
			return end - 1
		}
	}
	return never
}

func (w *Windows[A]) work(ctx *flow.Context, at int64) error {
	stored := w.state.Mutate(ctx)
	r := w.cutter.close(stored, at+1)
	stored.Closed = r.end
	return w.blame(w.give(ctx.AsOf(timeOf(at), timeOf(at)), r))
}

// wakeAt returns the time of the next result, or else the last at which a late row could come.
func (w *Windows[A]) wakeAt(stored *windowsState[A]) int64 {
	if end := w.cutter.nextEnd(stored); end != never {
		return end - 1
	}
	return w.cutter.lastEnd(&stored.Panes[len(stored.Panes)-1]) + int64(w.shape.lateness) - 1
}

// tidy runs after all callbacks of a timer. Until then, Closed tells them which windows have gone.
func (w *Windows[A]) tidy(ctx *flow.Context, watermark int64) int64 {
	held := w.read(ctx)
	if held.Version == 0 {
		return never
	}
	gone := 0
	for gone < len(held.Panes) && w.cutter.lastEnd(&held.Panes[gone])+int64(w.shape.lateness) <= watermark {
		gone++
	}
	if gone == len(held.Panes) {
		w.state.Clear(ctx)
		return never
	}
	if gone > 0 {
		w.state.Mutate(ctx).Panes = held.Panes[gone:]
	}
	return w.wakeAt(&held)
}

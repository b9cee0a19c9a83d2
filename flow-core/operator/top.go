package operator

import (
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Ranking finds the best rows of each window across all keys. It takes two computations: one emits
// the rows with [Ranking.NewCandidates], and the other has [Ranking.Setup] as its set-up.
type Ranking[T any] struct {
	input, output string
	n             int
	compare       func(a, b T) int
	key           []string
}

// Top returns a ranking of the rows of the stream input. Once a window is complete it writes its n
// greatest rows to output, the greatest first, with all that tie with the last.
//
// The key is the column that holds the window's end. With further columns, each of their values has
// a ranking of its own. The check refuses an input that comes from windows which allow lateness.
func Top[T any](input, output string, n int, compare func(a, b T) int, key ...string) *Ranking[T] {
	return &Ranking[T]{input, output, n, compare, slices.Clone(key)}
}

// Setup is the set-up of the computation that ranks.
func (r *Ranking[T]) Setup(job *flow.Job) error {
	c := declare(job, "top of", r.input)
	switch {
	case r.n < 1 || r.compare == nil:
		return c.errorf("it needs an n of at least 1, and a function to compare with")
	case len(r.key) == 0:
		return c.errorf("it needs the name of the column that holds the window's end")
	}
	flow.KeyBy[map[string]any](job, r.key...)
	out := flow.NewOutput[T](job, r.output)
	// All rows of a window have its last second as their event time.
	best := NewWindows(job, "top", Tumbling(time.Second), Best(r.n, r.compare))
	best.OnClose(func(ctx *flow.Context, _ Window, rows []T) error {
		for _, row := range rows {
			out.Emit(ctx, row)
		}
		return nil
	})
	flow.NewInput[T](job, r.input).RefuseUpdates().OnMessage(func(ctx *flow.Context, row T) error {
		best.Add(ctx, []T{row})
		return nil
	})
	return nil
}

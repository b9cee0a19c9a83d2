package operator

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Top returns the set-up of a computation that finds the best results of each window across all keys.
// It reads what the OnClose of fixed windows has emitted to input. Once a window is complete it writes
// its n greatest rows to output, the greatest first, with all that tie with the last.
//
// The key is the column that holds the window's end. With further columns, each of their values has
// a ranking of its own. The check refuses an input whose windows allow lateness.
func Top[T any](input, output string, n int, compare func(a, b T) int, key ...string) func(*flow.Job) error {
	return func(job *flow.Job) error {
		c := declare(job, "top of", input)
		switch {
		case n < 1 || compare == nil:
			return c.errorf("it needs an n of at least 1, and a function to compare with")
		case len(key) == 0:
			return c.errorf("it needs the name of the column that holds the window's end")
		}
		flow.KeyBy[map[string]any](job, key...)
		out := flow.NewOutput[T](job, output)
		// All results of a window have its last second as their event time.
		best := NewWindows(job, "top", Tumbling(time.Second), Best(n, compare))
		best.OnClose(func(ctx *flow.Context, _ Window, rows []T) error {
			for _, row := range rows {
				out.Emit(ctx, row)
			}
			return nil
		})
		flow.NewInput[T](job, input).RefuseUpdates().OnMessage(func(ctx *flow.Context, row T) error {
			best.Add(ctx, []T{row})
			return nil
		})
		return nil
	}
}

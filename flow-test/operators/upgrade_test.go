package operators

import (
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func windowsOf(shape operator.Shape) flow.Component {
	return recovering(func(job *flow.Job, _ say) func(*flow.Context, event) {
		w := operator.NewWindows(job, "w", shape, mergeSeqs).OnClose(func(*flow.Context, operator.Window, seqs) error { return nil })
		return func(ctx *flow.Context, e event) { w.Add(ctx, seqs{e.Seq}) }
	})
}

func TestLockRefusesAnotherShape(t *testing.T) {
	p := flowtest.Alone(t, windowsOf(operator.Tumbling(time.Minute)))
	flowtest.Push(p, "events", row(1, 0))
	p.Upgrade(windowsOf(operator.Tumbling(time.Hour)))
	p.ExpectFailure("size")
}

func TestStateOfAnotherShapeOrVersionFailsTheBatch(t *testing.T) {
	for want, stored := range map[string]map[string]any{
		"open windows of another shape, with a size or gap of 1h0m0s": {"v": 1, "size": 3_600_000},
		"has version 2 of the layout":                                 {"v": 2},
	} {
		p := flowtest.Alone(t, windowsOf(operator.Tumbling(time.Minute)))
		flowtest.SetState(p, "w", map[string]map[string]any{"k": stored})
		flowtest.Push(p, "events", row(1, 0))
		p.ExpectFailure(want)
	}
}

func orderedRows[T any]() flow.Component {
	return subject(func(job *flow.Job) func(*flow.Context, event) {
		o := operator.NewOrdered[T](job, "o").OnNext(func(*flow.Context, T) error { return nil })
		return func(ctx *flow.Context, _ event) { o.Add(ctx, *new(T)) }
	})
}

func TestLockSeesTheTypeOfStoredRows(t *testing.T) {
	type first struct{ Cents int64 }
	type wider struct{ Cents, Tax int64 }
	type retyped struct {
		Cents string
		Tax   int64
	}
	p := flowtest.Alone(t, orderedRows[first]())
	flowtest.Push(p, "events", row(1, 0))
	p.Upgrade(orderedRows[wider]())
	flowtest.Push(p, "events", row(2, 0))
	p.Upgrade(orderedRows[retyped]())
	p.ExpectFailure("Cents")
}

func TestLifetimeCanChange(t *testing.T) {
	dedupe := func(within time.Duration) flow.Component {
		return recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
			d := operator.NewDedupe(job, "d", within)
			return func(ctx *flow.Context, _ event) { s(ctx, d.First(ctx)) }
		})
	}
	p := flowtest.Alone(t, dedupe(time.Second))
	flowtest.Push(p, "events", row(1, 0))
	p.Upgrade(dedupe(time.Minute))
	flowtest.Push(p, "events", row(2, 5000))
	flowtest.ExpectInOrder(p, "outcomes", outcome{"k", 0, "true"}, outcome{"k", 5000, "false"})
}

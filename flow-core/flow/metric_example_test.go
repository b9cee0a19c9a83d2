package flow_test

import "github.com/flowgo/flowgo/flow-core/flow"

func ExampleNewCounterVec() {
	list(flow.Transform("count", func(job *flow.Job) error {
		orders := flow.NewCounterVec(job, "orders", "stream")
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, _ Order) error {
			orders.With(ctx.Stream()).Add(1)
			return nil
		})
		return nil
	}))
	// Output: computation count
}

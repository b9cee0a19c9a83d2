package service_test

import (
	"context"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

func ExampleGet() {
	rates := service.Fake(func(request service.Request) (any, error) {
		fmt.Println(request, request.Query.Encode())
		return 1.25, nil
	})
	fmt.Println(service.Get[float64](context.Background(), rates, "rates/{pair}", service.Param("pair", "EUR/USD"), service.Query("day", "today")))
	// Output:
	// GET rates/EUR%2FUSD day=today
	// 1.25 <nil>
}

func ExampleIdempotent() {
	type Payment struct {
		Cents int64 `yson:"cents" json:"cents"`
	}
	type Score struct {
		Risk float64 `yson:"risk" json:"risk"`
	}
	_ = flow.Transform("score", func(job *flow.Job) error {
		scoring := flow.Use[service.Client](job, "scoring")
		scores := flow.NewOutput[Score](job, "scores")
		flow.NewInput[Payment](job, "payments").OnMessage(func(ctx *flow.Context, payment Payment) error {
			score, err := service.Post[Score](ctx, scoring.Get(ctx), "score", payment, service.Idempotent(ctx))
			if err != nil {
				return err
			}
			scores.Emit(ctx, score)
			return nil
		})
		return nil
	})
}

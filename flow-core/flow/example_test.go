package flow_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

type Order struct {
	Customer string  `yson:"customer"`
	Cents    int64   `yson:"cents"`
	Coupon   *string `yson:"coupon,optional"`
}

type Spending struct {
	Customer string `yson:"customer"`
	Cents    int64  `yson:"cents"`
}

// list prints what a server would host. Handlers run only in a server: see package flowtest.
func list(components ...flow.Component) {
	var registry driver.Registry
	flow.Bundle(components...).Register(&registry)
	for _, computation := range registry.Computations {
		fmt.Println("computation", computation.ID)
	}
	for _, function := range registry.Functions {
		fmt.Println("function", function.Name)
	}
}

func ExampleTransform() {
	sum := flow.Transform("sum", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		spent := flow.NewState[int64](job, "spent")
		totals := flow.NewOutput[Spending](job, "totals")

		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
			cents := spent.Mutate(ctx)
			*cents += order.Cents
			totals.Emit(ctx, Spending{order.Customer, *cents})
			return nil
		})
		return nil
	})
	list(sum)
	// Output: computation sum
}

func ExampleSource() {
	type queueRow struct {
		Customer string    `yson:"customer"`
		Cents    int64     `yson:"cents"`
		PaidAt   time.Time `yson:"paid_at"`
	}
	queue := flow.FromQueue[queueRow]("payments", flow.Disorder(time.Minute))
	list(queue, flow.Source("read", func(job *flow.Job) error {
		orders := flow.NewOutput[Order](job, "orders")
		flow.NewInput[queueRow](job, "payments").OnMessage(func(ctx *flow.Context, row queueRow) error {
			orders.Emit(ctx, Order{Customer: row.Customer, Cents: row.Cents}, flow.WithEventTime(row.PaidAt))
			return nil
		})
		return nil
	}))
	// Output: computation read
}

func dropEmpty(job *flow.Job) error {
	kept := flow.NewOutput[flow.Row](job, job.Outputs()[0])
	flow.NewInput[flow.Row](job).OnMessage(func(ctx *flow.Context, row flow.Row) error {
		var cents int64
		if err := row.Get("cents", &cents); err != nil {
			return err
		}
		if cents > 0 {
			kept.Emit(ctx, row)
		}
		return nil
	})
	return nil
}

func ExampleFunction() {
	// The spec gives both computations processing_function = DropEmpty.
	list(flow.Function("DropEmpty", dropEmpty), flow.Transform("orders", nil), flow.Transform("refunds", nil))
	// Output:
	// computation orders
	// computation refunds
	// function DropEmpty
}

func ExampleInput_OnKey() {
	list(flow.Transform("combine", func(job *flow.Job) error {
		totals := flow.NewOutput[Spending](job, "totals")
		flow.NewInput[Order](job, "orders").OnKey(func(ctx *flow.Context, orders []flow.Message[Order]) error {
			total := Spending{Customer: orders[0].Value.Customer}
			for _, order := range orders {
				total.Cents += order.Value.Cents
			}
			totals.Emit(ctx, total)
			return nil
		})
		return nil
	}))
	// Output: computation combine
}

func ExampleInput_OnBatch() {
	scoreAll := func(_ context.Context, orders []flow.Message[Order]) ([]float64, error) {
		return make([]float64, len(orders)), nil // one call to a service, for the whole batch
	}
	list(flow.Transform("screen", func(job *flow.Job) error {
		accepted := flow.NewOutput[Order](job, "accepted")
		flow.NewInput[Order](job, "orders").OnBatch(func(ctx context.Context, orders []flow.Message[Order]) error {
			risks, err := scoreAll(ctx, orders)
			for i, risk := range risks {
				if risk < 0.5 {
					accepted.Emit(orders[i].Context, orders[i].Value)
				}
			}
			return err
		})
		return nil
	}))
	// Output: computation screen
}

func ExampleInput_OnFailure() {
	type deadLetter struct {
		Order  flow.Row `yson:"order"`
		Reason string   `yson:"reason"`
	}
	list(flow.Transform("audit", func(job *flow.Job) error {
		dead := flow.NewOutput[deadLetter](job, "dead_letters")
		flow.NewInput[Order](job, "orders").
			OnMessage(func(_ *flow.Context, order Order) error {
				if order.Cents < 0 {
					return errors.New("a negative amount")
				}
				return nil
			}).
			OnFailure(func(ctx *flow.Context, cause error) error {
				dead.Emit(ctx, deadLetter{ctx.Row(), cause.Error()})
				return nil
			})
		return nil
	}))
	// Output: computation audit
}

func ExampleDecodeError() {
	onFailure := func(ctx *flow.Context, cause error) error {
		if _, ok := errors.AsType[*flow.DecodeError](cause); ok {
			return nil // a broken row will never pass, so skip it
		}
		return cause // anything else is tried again
	}
	fmt.Println(onFailure(nil, &flow.DecodeError{Stream: "orders", Err: errors.New("bad row")}))
	fmt.Println(onFailure(nil, errors.New("the service is down")))
	// Output:
	// <nil>
	// the service is down
}

func ExampleNewVisitor() {
	list(flow.Transform("seen", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		lastOrder := flow.NewState[time.Time](job, "last_order")
		flow.NewVisitor(job, "sweep", time.Hour).OnVisit(func(ctx *flow.Context) error {
			if last, _ := lastOrder.Get(ctx); ctx.Watermark().Sub(last) > 24*time.Hour {
				lastOrder.Clear(ctx)
			}
			return nil
		})
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, _ Order) error {
			lastOrder.Set(ctx, ctx.EventTime())
			return nil
		})
		return nil
	}))
	// Output: computation seen
}

func ExampleTimer() {
	list(flow.Transform("hourly", func(job *flow.Job) error {
		customer := flow.KeyBy[string](job, "customer")
		spent := flow.NewState[int64](job, "spent")
		totals := flow.NewOutput[Spending](job, "totals")

		hour := flow.NewTimer(job, "hour").OnFire(func(ctx *flow.Context, _ time.Time) error {
			cents, _ := spent.Get(ctx)
			totals.Emit(ctx, Spending{customer.Get(ctx), cents})
			spent.Clear(ctx)
			return nil
		})
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
			if _, open := spent.Get(ctx); !open {
				hour.Set(ctx, ctx.EventTime().Add(time.Hour))
			}
			*spent.Mutate(ctx) += order.Cents
			return nil
		})
		return nil
	}))
	// Output: computation hourly
}

func ExampleJoined() {
	type discount struct {
		Percent int64 `yson:"percent"`
	}
	list(flow.Transform("price", func(job *flow.Job) error {
		discounts := flow.NewJoined[discount](job, "/discounts")
		priced := flow.NewOutput[Order](job, "priced")
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
			if d, ok := discounts.Get(ctx); ok {
				order.Cents -= order.Cents * d.Percent / 100
			}
			priced.Emit(ctx, order)
			return nil
		})
		return nil
	}))
	// Output: computation price
}

func ExampleJob_DynamicParameters() {
	list(flow.Transform("limit", func(job *flow.Job) error {
		limits := struct {
			MaxCents int64         `yson:"max_cents"`
			MaxAge   time.Duration `yson:"max_age"`
		}{MaxCents: 100_000, MaxAge: time.Hour}
		if err := job.DynamicParameters(&limits); err != nil {
			return err
		}

		accepted, refused := flow.NewOutput[Order](job, "accepted"), flow.NewCounter(job, "refused_orders")
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
			if order.Cents > limits.MaxCents || ctx.Watermark().Sub(ctx.EventTime()) > limits.MaxAge {
				refused.Add(1)
			} else {
				accepted.Emit(ctx, order)
			}
			return nil
		})
		return nil
	}))
	// Output: computation limit
}

// Package enrich prices orders with the help of a customer directory behind HTTP.
package enrich

import (
	"errors"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Pipeline is the business part of the companion; main adds the HTTP clients and tracing.
var Pipeline = flow.Bundle(
	flow.FromQueue[Order]("orders"),
	flow.Transform("enrich", enrich),
	flow.ToQueue("priced"),
	flow.ResourceClassOf(func() *Directory { return new(Directory) }),
	flow.ResourceClassOf(func() *Plans { return new(Plans) }, flow.Needs("directory")),
)

// Order is a row of the source queue.
type Order struct {
	ID         int64 `yson:"id"`
	CustomerID int64 `yson:"customer_id"`
	Cents      int64 `yson:"cents"`
}

// PricedOrder is an order with its customer's name, if that is known, and the amount to pay.
type PricedOrder struct {
	ID       int64   `yson:"id"`
	Customer *string `yson:"customer"`
	DueCents int64   `yson:"due_cents"`
}

type settings struct {
	// Concurrency is how many customers are looked up at once.
	Concurrency int `yson:"concurrency"`
}

func enrich(job *flow.Job) error {
	dynamic := settings{Concurrency: 64}
	if err := job.DynamicParameters(&dynamic); err != nil {
		return err
	}
	job.SetConcurrency(dynamic.Concurrency)

	directory := flow.Use[*Directory](job, "directory")
	plans := flow.Use[*Plans](job, "plans")
	priced := flow.NewOutput[PricedOrder](job, "priced")
	unknown := flow.NewCounter(job, "unknown_customers")

	// The key is the customer, so all of a customer's orders in a batch cost one request.
	flow.KeyBy[int64](job, "customer_id")
	flow.NewInput[Order](job, "orders").OnKey(func(ctx *flow.Context, orders []flow.Message[Order]) error {
		var name *string
		customer, err := directory.Get(ctx).Customer(ctx, orders[0].Value.CustomerID)
		switch {
		case err == nil:
			name = &customer.Name
		case errors.Is(err, ErrNotFound):
			unknown.Add(1)
		default:
			return err // The worker sends the batch again.
		}
		for _, order := range orders {
			due := plans.Get(ctx).Price(customer.Plan, order.Value.Cents)
			priced.Emit(order.Context, PricedOrder{order.Value.ID, name, due})
		}
		return nil
	})
	return nil
}

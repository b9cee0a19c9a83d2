// Package enrich prices orders with the help of a customer directory behind HTTP.
package enrich

import (
	"context"
	"net/http"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/service"
)

// Pipeline is the business part of the companion; main adds the directory's client and tracing.
var Pipeline = flow.Bundle(
	flow.FromQueue[Order]("orders"),
	flow.Transform("enrich", enrich),
	flow.ToQueue("priced"),
	refdata.ClassFrom("Discounts", "directory", loadDiscounts),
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

// Customer is an entry of the directory.
type Customer struct {
	Name *string `json:"name"`
	Plan string  `json:"plan"`
}

// Discounts has the discount of each plan, in percent. Any other plan pays in full.
type Discounts map[string]int64

func loadDiscounts(ctx context.Context, directory service.Client) (Discounts, error) {
	return service.Get[Discounts](ctx, directory, "discounts")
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

	directory := flow.Use[service.Client](job, "directory")
	discounts := refdata.Use[Discounts](job, "discounts")
	priced := flow.NewOutput[PricedOrder](job, "priced")
	unknown := flow.NewCounter(job, "unknown_customers")

	// The key is the customer, so all of a customer's orders in a batch cost one request.
	customerID := flow.KeyBy[int64](job, "customer_id")
	flow.NewInput[Order](job, "orders").OnKey(func(ctx *flow.Context, orders []flow.Message[Order]) error {
		customer, err := service.Get[Customer](ctx, directory.Get(ctx), "customers/{id}", service.Param("id", customerID.Get(ctx)))
		if service.Status(err) == http.StatusNotFound {
			unknown.Add(1)
		} else if err != nil {
			return err
		}
		percentOff, err := discounts.Get(ctx)
		if err != nil {
			return err
		}
		for _, order := range orders {
			cents := order.Value.Cents
			priced.Emit(order.Context, PricedOrder{order.Value.ID, customer.Name, cents - cents*percentOff[customer.Plan]/100})
		}
		return nil
	})
	return nil
}

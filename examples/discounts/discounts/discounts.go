// Package discounts prices each order by its customer's plan. Customers are many, so each is looked
// up. Plans are few, so they are kept in memory.
package discounts

import (
	"context"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/sqldb"
)

// Pipeline bills each order. One of an unknown customer is a dead letter.
var Pipeline = flow.Bundle(
	flow.FromQueue[Order]("orders"),
	flow.Transform("price", price),
	flow.ToQueue("bills"),
	sqldb.Class("DB"),
	refdata.ClassFrom("Plans", "db", loadPlans),
)

// Order is a row of the source queue, and with its discount taken off, a bill.
type Order struct {
	ID       int64  `yson:"id"`
	Customer string `yson:"customer"`
	Cents    int64  `yson:"cents"`
}

// Plans holds the percent that each plan takes off.
type Plans map[string]int64

func loadPlans(ctx context.Context, db *sqldb.DB) (Plans, error) {
	rows, err := db.QueryContext(ctx, "select name, percent_off from plans")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	plans := Plans{}
	for rows.Next() {
		var name string
		var percent int64
		if err := rows.Scan(&name, &percent); err != nil {
			return nil, err
		}
		plans[name] = percent
	}
	return plans, rows.Err()
}

func price(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	job.SetConcurrency(8)
	db := flow.Use[*sqldb.DB](job, "db")
	plans := refdata.Use[Plans](job, "plans")
	bills := flow.NewOutput[Order](job, "bills")

	orders := flow.NewInput[Order](job, "orders").DeadLetters("dead_letters")
	orders.OnMessage(func(ctx *flow.Context, order Order) error {
		var plan string
		err := db.Get(ctx).QueryRowContext(ctx, "select plan from customers where name = $1", order.Customer).Scan(&plan)
		if err != nil {
			return fmt.Errorf("customer %q: %w", order.Customer, err)
		}
		current, err := plans.Get(ctx)
		if err != nil {
			return err
		}
		percent, known := current[plan]
		if !known {
			// The plan is newer than the last refresh.
			return flow.Temporary(fmt.Errorf("the plan %q is not loaded yet", plan))
		}
		order.Cents -= order.Cents * percent / 100
		bills.Emit(ctx, order)
		return nil
	})
	return nil
}

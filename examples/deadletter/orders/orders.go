// Package orders keeps each customer's spending. A bad order goes to a dead-letter stream instead
// of blocking its partition.
package orders

import (
	"fmt"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// Pipeline reports each account to a queue. The dead letters get a queue by themselves.
var Pipeline = flow.Bundle(
	flow.FromQueue[Order]("orders"),
	flow.Transform("bill", bill),
	flow.ToQueue("accounts"),
)

// Order is a row of the source queue. Its writers are not to be trusted with numbers.
type Order struct {
	Customer string `yson:"customer"`
	Cents    string `yson:"cents"`
}

// Account is both a customer's state and the message that reports it.
type Account struct {
	Customer string `yson:"customer"`
	Orders   int64  `yson:"orders"`
	Cents    int64  `yson:"cents"`
}

func bill(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	accounts := flow.NewState[Account](job, "account")
	reports := flow.NewOutput[Account](job, "accounts")

	orders := flow.NewInput[Order](job, "orders").DeadLetters("dead_letters")
	orders.OnMessage(func(ctx *flow.Context, order Order) error {
		account := accounts.Mutate(ctx)
		account.Customer = order.Customer
		account.Orders++ // undone if the order turns out to be bad
		cents, err := strconv.ParseUint(order.Cents, 10, 32)
		if err != nil {
			return fmt.Errorf("%q is not a number of cents", order.Cents)
		}
		account.Cents += int64(cents)
		reports.Emit(ctx, *account)
		return nil
	})
	return nil
}

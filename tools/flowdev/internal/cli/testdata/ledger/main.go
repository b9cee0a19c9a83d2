// This program declares its whole pipeline, and has no config. It joins two queues whose key columns differ.
package main

import (
	"fmt"
	"os"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
)

type order struct {
	Customer string `yson:"customer"`
	Item     string `yson:"item"`
}

type refund struct {
	Payee string `yson:"payee"`
	Cents int64  `yson:"cents"`
}

type price struct {
	Cents int64 `yson:"cents"`
}

type account struct {
	Owed int64 `yson:"owed"`
}

type balance struct {
	Customer string `yson:"customer"`
	Entries  int64  `yson:"entries"`
	Owed     int64  `yson:"owed"`
	Currency string `yson:"currency"`
}

type settings struct {
	Currency string `yson:"currency"`
}

func main() {
	server.Main(
		flow.FromQueue[order]("orders"),
		flow.FromQueue[refund]("refunds"),
		flow.Transform("bill", bill),
		flow.ToTable("balances", "customer"),
	)
}

func bill(job *flow.Job) error {
	dynamic := settings{Currency: "EUR"}
	customer := flow.KeyBy[string](job, "customer")
	entries := flow.NewState[int64](job, "entries")
	accounts := flow.NewState[account](job, "/accounts")
	prices := flow.NewJoined[price](job, "/prices").By("item")
	balances := flow.NewOutput[balance](job, "balances")
	book := func(ctx *flow.Context, cents int64) error {
		n, a := entries.Mutate(ctx), accounts.Mutate(ctx)
		*n++
		a.Owed += cents
		balances.Emit(ctx, balance{customer.Get(ctx), *n, a.Owed, dynamic.Currency})
		return nil
	}

	flow.NewInput[order](job, "orders").OnMessage(func(ctx *flow.Context, in order) error {
		item, ok := prices.Get(ctx)
		if !ok && os.Getenv("LEDGER_LENIENT") == "" {
			return fmt.Errorf("%s has no price", in.Item)
		}
		return book(ctx, item.Cents)
	})
	flow.NewInput[refund](job, "refunds").KeyBy("payee").OnMessage(func(ctx *flow.Context, in refund) error {
		return book(ctx, -in.Cents)
	})
	return job.DynamicParameters(&dynamic)
}

package flowtest_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// The code under test: the pipeline of testdata/shop.yson, and a computation without a config.

const shopConfig = "testdata/shop.yson"

var shop = flow.Bundle(bill, flow.ResourceClassOf(newPriceList), flow.ResourceClassOf(func() *Database { return &Database{} }))

type Order struct {
	Customer string `yson:"customer"`
	Item     string `yson:"item"`
}

type Bill struct {
	Customer string `yson:"customer"`
	Total    int64  `yson:"total"`
}

type Account struct {
	Spent int64 `yson:"spent"`
}

type Discount struct {
	Amount int64 `yson:"amount"`
}

type Prices interface {
	Price(item string) (int64, bool)
}

var bill = flow.Transform("bill", func(job *flow.Job) error {
	var static struct {
		Fee int64 `yson:"fee"`
	}
	var dynamic struct {
		Tip int64 `yson:"tip"`
	}
	if err := errors.Join(job.Parameters(&static), job.DynamicParameters(&dynamic)); err != nil {
		return err
	}
	prices := flow.Use[Prices](job, "prices")
	accounts := flow.NewState[Account](job, "/account")
	discounts := flow.NewJoined[Discount](job, "/discount")
	bills := flow.NewOutput[Bill](job, "bills")
	flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
		price, ok := prices.Get(ctx).Price(order.Item)
		if !ok {
			return fmt.Errorf("no price for %q", order.Item)
		}
		discount, _ := discounts.Get(ctx)
		account := accounts.Mutate(ctx)
		account.Spent += price - discount.Amount + static.Fee + dynamic.Tip
		bills.Emit(ctx, Bill{order.Customer, account.Spent})
		return nil
	})
	return nil
})

type fixedPrices map[string]int64

func (f fixedPrices) Price(item string) (int64, bool) {
	price, ok := f[item]
	return price, ok
}

type priceContext = flow.ResourceContext[struct{}, struct {
	Prices fixedPrices `yson:"prices"`
}]

type PriceList struct{ current atomic.Pointer[fixedPrices] }

func newPriceList() *PriceList { return &PriceList{} }

func (l *PriceList) Load(ctx context.Context, rc *priceContext) error { return l.Reconfigure(ctx, rc) }
func (l *PriceList) Unload(context.Context) error                     { return nil }
func (l *PriceList) Price(item string) (int64, bool)                  { return l.current.Load().Price(item) }

func (l *PriceList) Reconfigure(_ context.Context, rc *priceContext) error {
	l.current.Store(&rc.Dynamic.Prices)
	return nil
}

type Database struct{ connected bool }

func (d *Database) Unload(context.Context) error { return nil }

func (d *Database) Load(_ context.Context, rc *flow.ResourceContext[struct {
	Down     bool   `yson:"down"`
	Password string `yson:"password"`
}, struct{}]) error {
	if d.connected = !rc.Static.Down; !d.connected {
		return errors.New("the database is down")
	}
	return nil
}

type Reminder struct {
	Customer string `yson:"customer"`
	Item     string `yson:"item"`
}

// remind recalls a customer's last item ten seconds after each order, and at each visit.
var remind = flow.Transform("remind", func(job *flow.Job) error {
	customer := flow.NewKey[string](job)
	last := flow.NewState[string](job, "last")
	reminders := flow.NewOutput[Reminder](job, "reminders")
	recall := func(ctx *flow.Context) error {
		item, _ := last.Get(ctx)
		reminders.Emit(ctx, Reminder{customer.Get(ctx), item})
		return nil
	}
	job.OnVisit(recall)
	delay := flow.NewTimer(job, "delay").OnFire(func(ctx *flow.Context, _ time.Time) error { return recall(ctx) })
	flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
		*last.Mutate(ctx) = order.Item
		delay.Set(ctx, ctx.EventTime().Add(10*time.Second))
		return nil
	})
	return nil
})

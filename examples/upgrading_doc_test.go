package examples_test

import (
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// adder adds an order to its customer's state, and returns the cents so far.
type adder func(ctx *flow.Context, order Order) int64

// release returns the pipeline around one way to keep the state.
func release(declare func(*flow.Job) adder) flow.Component {
	return flow.Bundle(flow.FromQueue[Order]("orders"), flow.ToQueue("totals"), flow.Transform("bill", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		add := declare(job)
		totals := flow.NewOutput[Total](job, "totals")
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
			totals.Emit(ctx, Total{order.Customer, add(ctx, order)})
			return nil
		})
		return nil
	}))
}

var first = release(func(job *flow.Job) adder {
	type Account struct {
		Total int64 `yson:"total"`
	}
	account := flow.NewState[Account](job, "account")

	return func(ctx *flow.Context, order Order) int64 {
		a := account.Mutate(ctx)
		a.Total += order.Cents
		return a.Total
	}
})

var addedField = release(func(job *flow.Job) adder {
	type Account struct {
		Total  int64 `yson:"total"`
		Orders int64 `yson:"orders"`
	}
	account := flow.NewState[Account](job, "account")

	return func(ctx *flow.Context, order Order) int64 {
		a := account.Mutate(ctx)
		a.Total += order.Cents
		a.Orders++
		return a.Total
	}
})

type Account struct {
	Cents  int64 `yson:"cents,was=total"`
	Orders int64 `yson:"orders"`
}

func addTo(account *flow.State[Account]) adder {
	return func(ctx *flow.Context, order Order) int64 {
		a := account.Mutate(ctx)
		a.Cents += order.Cents
		a.Orders++
		return a.Cents
	}
}

var renamedField = release(func(job *flow.Job) adder { return addTo(flow.NewState[Account](job, "account")) })

type Wallet struct {
	Cents  map[string]int64 `yson:"cents"` // by currency
	Orders int64            `yson:"orders"`
}

func toWallet(a Account) Wallet { return Wallet{map[string]int64{"EUR": a.Cents}, a.Orders} }

var changedType = release(func(job *flow.Job) adder {
	wallet := flow.NewState(job, "wallet", flow.From("account", toWallet))

	return func(ctx *flow.Context, order Order) int64 {
		w := wallet.Mutate(ctx)
		if w.Cents == nil {
			w.Cents = map[string]int64{}
		}
		w.Cents["EUR"] += order.Cents
		w.Orders++
		return w.Cents["EUR"]
	}
})

var rolledBack = release(func(job *flow.Job) adder {
	toAccount := func(w Wallet) Account { return Account{w.Cents["EUR"], w.Orders} }
	account := flow.NewState(job, "account", flow.From("wallet", toAccount))

	return addTo(account)
})

func TestAccountBecomesWallet(t *testing.T) {
	p := flowtest.New(t, "", changedType)
	flowtest.SetState(p, "account", map[string]Account{"c01": {Cents: 500, Orders: 2}})
	flowtest.Push(p, "orders", Order{Customer: "c01", Cents: 100})
	flowtest.ExpectState(p, "wallet", map[string]Wallet{"c01": {map[string]int64{"EUR": 600}, 3}})
}

func TestEveryReleaseKeepsTheTotal(t *testing.T) {
	p := flowtest.New(t, "", first)
	flowtest.Push(p, "orders", Order{Customer: "c01", Cents: 100}, Order{Customer: "idle", Cents: 7})
	flowtest.Expect(p, "totals", Total{"c01", 100}, Total{"idle", 7})
	for i, next := range []flow.Component{addedField, renamedField, changedType, rolledBack} {
		p.Upgrade(next)
		flowtest.Push(p, "orders", Order{Customer: "c01", Cents: 100})
		flowtest.Expect(p, "totals", Total{"c01", 200 + 100*int64(i)})
	}
	flowtest.ExpectState(p, "account", map[string]Account{"c01": {500, 4}, "idle": {7, 0}})
}

func TestTheOldCodeIsNoRollback(t *testing.T) {
	p := flowtest.New(t, "", changedType)
	p.Upgrade(renamedField)
	p.ExpectFailure("loses the value of every key that has moved to it")

	p = flowtest.New(t, "", renamedField)
	p.Upgrade(addedField)
	p.ExpectFailure(`field "cents" is gone`)
}

func TestAnAddedFieldSurvivesARollback(t *testing.T) {
	p := flowtest.New(t, "", addedField)
	flowtest.Push(p, "orders", Order{Customer: "c01", Cents: 100})
	p.Upgrade(first, flowtest.Accept("drop-field/bill/account/orders"))
	flowtest.Push(p, "orders", Order{Customer: "c01", Cents: 100})
	p.Upgrade(addedField)
	flowtest.ExpectState(p, "account", map[string]Account{"c01": {200, 1}})
}

func TestARetiredTimerDrainsIntoItsSuccessor(t *testing.T) {
	fired := 0
	count := func(*flow.Context, time.Time) error {
		fired++
		return nil
	}
	p := flowtest.New(t, "", release(func(job *flow.Job) adder {
		remind := flow.NewTimer(job, "remind").OnFire(count)
		return func(ctx *flow.Context, _ Order) int64 {
			remind.Set(ctx, ctx.EventTime().Add(time.Hour))
			return 0
		}
	}))
	flowtest.Push(p, "orders", Order{Customer: "c01"})
	p.Upgrade(first)
	p.ExpectFailure("the job fails at every start")

	p.Upgrade(release(func(job *flow.Job) adder {
		nudge := flow.NewTimer(job, "nudge").OnFire(count)
		flow.RetireTimer(job, "remind", flow.EventClock, func(ctx *flow.Context, due time.Time) error {
			nudge.Set(ctx, due.Add(time.Minute))
			return nil
		})

		return func(*flow.Context, Order) int64 { return 0 }
	}))
	p.Finish()
	if fired != 1 {
		t.Errorf("%d timers have fired", fired)
	}
}

func TestAnotherBucketIsRefused(t *testing.T) {
	withBucket := func(bucket time.Duration) flow.Component {
		return release(func(job *flow.Job) adder {
			spent := flow.NewState[map[int64]int64](job, "spent").ShapedBy("bucket", bucket.String())

			return func(ctx *flow.Context, _ Order) int64 { return int64(len(*spent.Mutate(ctx))) }
		})
	}
	p := flowtest.New(t, "", withBucket(time.Hour))
	p.Upgrade(withBucket(time.Minute))
	p.ExpectFailure(`setting "bucket" is "1m0s", but the stored values were made with "1h0m0s"`)
}

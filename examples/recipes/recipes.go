package recipes

import (
	"cmp"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
)

// Unique passes each payment on once, although it may be sent again for a day.
func Unique(job *flow.Job) error {
	flow.KeyBy[string](job, "id")
	seen := operator.NewDedupe(job, "seen", 24*time.Hour)
	unique := flow.NewOutput[Payment](job, "unique")
	flow.NewInput[Payment](job, "payments").TimeBy("at").OnMessage(func(ctx *flow.Context, p Payment) error {
		if seen.First(ctx) {
			unique.Emit(ctx, p)
		}
		return nil
	})
	return nil
}

// Timeout reports a device that has sent nothing for five minutes.
func Timeout(job *flow.Job) error {
	device, silent := flow.KeyBy[string](job, "id"), flow.NewOutput[Event](job, "silent")
	alarm := operator.NewAlarm(job, "silence").OnFire(func(ctx *flow.Context) error {
		silent.Emit(ctx, Event{device.Get(ctx), ctx.EventTime()})
		return nil
	})
	ordered := operator.NewOrdered[Event](job, "ordered").OnNext(func(ctx *flow.Context, ping Event) error {
		alarm.Set(ctx, ping.At.Add(5*time.Minute))
		return nil
	})
	flow.NewInput[Event](job, "pings").TimeBy("at").OnMessage(func(ctx *flow.Context, ping Event) error {
		ordered.Add(ctx, ping)
		return nil
	})
	return nil
}

// MovingTotal gives, for each payment, what its card has spent in the hour up to it.
func MovingTotal(job *flow.Job) error {
	flow.KeyBy[string](job, "card")
	totals := flow.NewOutput[Total](job, "totals")
	hour := operator.NewTrailing[int64](job, "hour", time.Hour, time.Second, operator.Sum)
	ordered := operator.NewOrdered[Payment](job, "ordered").OnNext(func(ctx *flow.Context, p Payment) error {
		cents, _ := hour.Add(ctx, p.Cents) // Rows in order are never late.
		totals.Emit(ctx, Total{p.Card, p.At, cents})
		return nil
	})
	flow.NewInput[Payment](job, "payments").TimeBy("at").OnMessage(func(ctx *flow.Context, p Payment) error {
		ordered.Add(ctx, p)
		return nil
	})
	return nil
}

// Sessions counts the clicks of each visit, which ends after half an hour without one.
func Sessions(job *flow.Job) error {
	user, visits := flow.KeyBy[string](job, "id"), flow.NewOutput[Total](job, "visits")
	sessions := operator.NewWindows[int64](job, "sessions", operator.Sessions(30*time.Minute), operator.Sum)
	sessions.OnClose(func(ctx *flow.Context, w operator.Window, clicks int64) error {
		visits.Emit(ctx, Total{user.Get(ctx), w.End, clicks})
		return nil
	})
	flow.NewInput[Event](job, "clicks").TimeBy("at").OnMessage(func(ctx *flow.Context, _ Event) error {
		sessions.Add(ctx, 1)
		return nil
	})
	return nil
}

// Paid pairs each order with a payment that follows within a quarter of an hour.
func Paid(job *flow.Job) error {
	flow.KeyBy[string](job, "id")
	delays := flow.NewOutput[Delay](job, "delays")
	paid := operator.NewJoin[Event, Payment](job, "paid", 0, 15*time.Minute)
	paid.OnPair(func(ctx *flow.Context, order Event, p Payment) error {
		delays.Emit(ctx, Delay{order.ID, p.At.Sub(order.At).Seconds()})
		return nil
	})
	flow.NewInput[Event](job, "orders").TimeBy("at").OnMessage(func(ctx *flow.Context, order Event) error {
		paid.AddLeft(ctx, order)
		return nil
	})
	flow.NewInput[Payment](job, "payments").TimeBy("at").OnMessage(func(ctx *flow.Context, p Payment) error {
		paid.AddRight(ctx, p)
		return nil
	})
	return nil
}

// Unpaid reports the orders that have no payment in their hour. It is a windowed outer join.
func Unpaid(job *flow.Job) error {
	flow.KeyBy[string](job, "id")
	unpaid := flow.NewOutput[Event](job, "unpaid")
	type sides struct {
		Orders   []Event
		Payments []Payment
	}
	hours := operator.NewWindows(job, "hours", operator.Tumbling(time.Hour), func(into *sides, part sides) {
		into.Orders = append(into.Orders, part.Orders...)
		into.Payments = append(into.Payments, part.Payments...)
	})
	hours.OnClose(func(ctx *flow.Context, _ operator.Window, both sides) error {
		if len(both.Payments) == 0 {
			unpaid.Emit(ctx, both.Orders[0])
		}
		return nil
	})
	flow.NewInput[Event](job, "orders").TimeBy("at").OnMessage(func(ctx *flow.Context, order Event) error {
		hours.Add(ctx, sides{Orders: []Event{order}})
		return nil
	})
	flow.NewInput[Payment](job, "payments").TimeBy("at").OnMessage(func(ctx *flow.Context, p Payment) error {
		hours.Add(ctx, sides{Payments: []Payment{p}})
		return nil
	})
	return nil
}

// TopTen is a whole pipeline. Every minute it ranks the shops by their takings in the last hour.
var TopTen = flow.Bundle(
	flow.FromQueue[Payment]("payments", flow.EventTime("at", time.Minute)),
	flow.Transform("sum", takings),
	flow.Transform("rank", topTen.Setup),
	flow.ToQueue("top_ten"),
)

var topTen = operator.Top("takings", "top_ten", 10, bySum, "end")

func bySum(a, b Total) int { return cmp.Compare(a.Sum, b.Sum) }

func takings(job *flow.Job) error {
	shop, out := flow.KeyBy[string](job, "shop"), topTen.NewCandidates(job)
	hours := operator.NewWindows[int64](job, "hours", operator.Sliding(time.Hour, time.Minute), operator.Sum)
	hours.OnClose(func(ctx *flow.Context, w operator.Window, cents int64) error {
		out.Emit(ctx, w.End, Total{shop.Get(ctx), w.End, cents})
		return nil
	})
	flow.NewInput[Payment](job, "payments").OnMessage(func(ctx *flow.Context, p Payment) error {
		hours.Add(ctx, p.Cents)
		return nil
	})
	return nil
}

// Hourly sums each shop's hours. It corrects them for ten minutes more, and sets later payments aside.
func Hourly(job *flow.Job) error {
	shop := flow.KeyBy[string](job, "shop")
	hourly, late := flow.NewOutput[Total](job, "hourly"), flow.NewOutput[Payment](job, "late")
	hours := operator.NewWindows[int64](job, "hours", operator.Tumbling(time.Hour).AllowLate(10*time.Minute), operator.Sum)
	hours.OnClose(func(ctx *flow.Context, w operator.Window, cents int64) error {
		hourly.Emit(ctx, Total{shop.Get(ctx), w.End, cents})
		return nil
	})
	flow.NewInput[Payment](job, "payments").TimeBy("at").OnMessage(func(ctx *flow.Context, p Payment) error {
		if !hours.Add(ctx, p.Cents) {
			late.Emit(ctx, p)
		}
		return nil
	})
	return nil
}

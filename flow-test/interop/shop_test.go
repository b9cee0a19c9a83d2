//go:build interop

package interop_test

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// shop is the pipeline of testdata/shop.yson. Its twin is testdata/shop.py.
var shop = flow.Bundle(
	flow.Source("read", read),
	flow.Transform("price", price),
	flow.Transform("bill", bill),
	flow.ResourceClass("Rate", func() *rate { return new(rate) }),
	flow.ResourceClass("Tariff", func() *tariff { return new(tariff) }),
)

type rate struct{ factor atomic.Int64 }

type rateContext = flow.ResourceContext[struct{}, struct {
	Factor int64 `yson:"factor"`
}]

func (r *rate) Load(ctx context.Context, rc *rateContext) error { return r.Reconfigure(ctx, rc) }
func (r *rate) Unload(context.Context) error                    { return nil }

func (r *rate) Reconfigure(_ context.Context, rc *rateContext) error {
	r.factor.Store(rc.Dynamic.Factor)
	return nil
}

type tariff struct {
	factor int64 // a copy, which only a rebuild refreshes
	extra  atomic.Int64
}

type tariffContext = flow.ResourceContext[struct {
	Fee int64 `yson:"fee"`
}, struct {
	Discount int64 `yson:"discount"`
}]

func (t *tariff) Load(ctx context.Context, rc *tariffContext) error {
	rate, err := flow.Dependency[*rate](rc, "rate")
	if err != nil {
		return err
	}
	t.factor = rate.factor.Load()
	return t.Reconfigure(ctx, rc)
}

func (t *tariff) Reconfigure(_ context.Context, rc *tariffContext) error {
	t.extra.Store(rc.Static.Fee - rc.Dynamic.Discount)
	return nil
}

func (t *tariff) Unload(context.Context) error { return nil }

type line struct {
	Item  string `yson:"item"`
	Cents int64  `yson:"cents"`
}

type order struct {
	Customer string `yson:"customer"`
	line
}

type queued struct {
	order
	Time int64 `yson:"time"`
}

func read(job *flow.Job) error {
	orders := flow.NewOutput[order](job, "orders")
	flow.NewInput[queued](job).OnMessage(func(ctx *flow.Context, in queued) error {
		options := []flow.Option{flow.WithEventTime(time.Unix(in.Time, 0))}
		if in.Cents == 0 {
			options = append(options, flow.Undistributed())
		}
		orders.Emit(ctx, in.order, options...)
		return nil
	})
	return nil
}

func price(job *flow.Job) error {
	var parameters struct {
		Postage int64 `yson:"postage"`
	}
	prices := flow.Use[*tariff](job, "prices")
	charges := flow.NewOutput[order](job, "charges")
	flow.NewInput[order](job).OnMessage(func(ctx *flow.Context, in order) error {
		tariff := prices.Get(ctx)
		charges.Emit(ctx, order{in.Customer, line{in.Item, in.Cents*tariff.factor + tariff.extra.Load()}})
		charges.Emit(ctx, order{in.Customer, line{"postage", parameters.Postage}}, flow.WithIDSuffix("postage"))
		charges.Emit(ctx, order{in.Customer, line{"wrapping", 1}}, flow.WithPayloadID())
		return nil
	})
	return job.Parameters(&parameters)
}

type basket struct {
	Opened  uint64           `yson:"opened"`
	Lines   []line           `yson:"lines"`
	Counts  map[string]int64 `yson:"counts"`
	Weight  float64          `yson:"weight"`
	Refund  bool             `yson:"refund"`
	Largest *int64           `yson:"largest"`
}

// account leaves out its table's column "note", which must keep its value.
type account struct {
	Invoices uint64 `yson:"invoices"`
	Largest  *int64 `yson:"largest"`
}

type profile struct {
	Title *string `yson:"title"`
}

type invoice struct {
	Customer  string           `yson:"customer"`
	Title     *string          `yson:"title"`
	Cents     int64            `yson:"cents"`
	Weight    float64          `yson:"weight"`
	Refund    bool             `yson:"refund"`
	Items     map[string]int64 `yson:"items"`
	Opened    uint64           `yson:"opened"`
	Watermark int64            `yson:"watermark"`
}

type audit struct {
	Customer string `yson:"customer"`
	Trail    []byte `yson:"trail"`
	Spent    int64  `yson:"spent"`
	Invoices uint64 `yson:"invoices"`
}

func bill(job *flow.Job) error {
	var dynamic struct {
		Wait int64 `yson:"wait"`
	}
	customer := flow.NewKey[string](job)
	baskets := flow.NewState[basket](job, "basket")
	trails := flow.NewState[[]byte](job, "trail")
	spent := flow.NewState[wrapperspb.Int64Value](job, "spent")
	accounts := flow.NewState[account](job, "/account")
	profiles := flow.NewJoined[profile](job, "/profile")
	closing := flow.NewTimer(job, "close")
	invoices := flow.NewOutput[invoice](job, "invoices")
	audits := flow.NewOutput[audit](job, "audits")

	flow.NewInput[order](job).OnMessage(func(ctx *flow.Context, in order) error {
		if _, open := baskets.Get(ctx); !open {
			baskets.Set(ctx, basket{Opened: uint64(ctx.EventTime().Unix()), Counts: map[string]int64{}})
			closing.Set(ctx, ctx.EventTime().Add(time.Duration(dynamic.Wait)*time.Second))
		}
		b := baskets.Mutate(ctx)
		b.Lines = append(b.Lines, in.line)
		b.Counts[in.Item]++
		b.Weight += float64(in.Cents) / 7
		b.Refund = b.Refund || in.Cents < 0
		if in.Cents > 1000 && (b.Largest == nil || in.Cents > *b.Largest) {
			b.Largest = &in.Cents
		}

		trail := trails.Mutate(ctx)
		*trail = append(*trail, byte(in.Cents))[max(0, len(*trail)-3):]
		spent.Mutate(ctx).Value += in.Cents
		return nil
	})

	closing.OnFire(func(ctx *flow.Context, due time.Time) error {
		b, _ := baskets.Get(ctx)
		baskets.Clear(ctx)
		p, _ := profiles.Get(ctx)
		out := invoice{Customer: customer.Get(ctx), Title: p.Title, Weight: b.Weight, Refund: b.Refund,
			Items: b.Counts, Opened: b.Opened, Watermark: ctx.Watermark().Unix()}
		for _, l := range b.Lines {
			out.Cents += l.Cents
		}
		invoices.Emit(ctx, out, flow.WithEventTime(due))

		if b.Refund {
			accounts.Clear(ctx)
		} else {
			a := accounts.Mutate(ctx)
			a.Invoices, a.Largest = a.Invoices+1, b.Largest
		}
		return nil
	})

	job.OnVisit(func(ctx *flow.Context) error {
		trail, _ := trails.Get(ctx)
		a, _ := accounts.Get(ctx)
		audits.Emit(ctx, audit{customer.Get(ctx), trail, spent.Mutate(ctx).Value, a.Invoices})
		return nil
	})
	return job.DynamicParameters(&dynamic)
}

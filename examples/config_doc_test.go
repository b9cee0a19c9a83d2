package examples_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type (
	Order struct {
		Customer string    `yson:"customer"`
		Cents    int64     `yson:"cents"`
		At       time.Time `yson:"at"`
	}
	Refund struct {
		Payee string `yson:"payee"`
		Cents int64  `yson:"cents"`
	}
	Total struct {
		Customer string `yson:"customer"`
		Cents    int64  `yson:"cents"`
	}
	Prices struct{}
)

type pricesContext = flow.ResourceContext[struct {
	URL string `yson:"url"`
}, struct{}]

func NewPrices() *Prices                                   { return new(Prices) }
func (*Prices) Load(context.Context, *pricesContext) error { return nil }
func (*Prices) Unload(context.Context) error               { return nil }

var Pipeline = flow.Bundle(
	flow.FromQueue[Order]("orders", flow.EventTime("at", time.Minute)),
	flow.FromQueue[Refund]("refunds", flow.IdleAfter(time.Minute)),
	flow.Transform("bill", bill),
	flow.ToTable("totals", "customer"),
	flow.ResourceClass("Prices", NewPrices),
)

func bill(job *flow.Job) error {
	customer := flow.KeyBy[string](job, "customer")
	orders := flow.NewInput[Order](job, "orders")
	refunds := flow.NewInput[Refund](job, "refunds").KeyBy("payee")

	flow.Use[*Prices](job, "prices")
	spent, totals := flow.NewState[int64](job, "spent"), flow.NewOutput[Total](job, "totals")
	add := func(ctx *flow.Context, cents int64) error {
		*spent.Mutate(ctx) += cents
		totals.Emit(ctx, Total{customer.Get(ctx), *spent.Mutate(ctx)})
		return nil
	}
	orders.OnMessage(func(ctx *flow.Context, order Order) error { return add(ctx, order.Cents) })
	refunds.OnMessage(func(ctx *flow.Context, refund Refund) error { return add(ctx, -refund.Cents) })
	return nil
}

// configsOf saves each YSON block of a page as a file.
func configsOf(t *testing.T, page string) (files []string) {
	text, err := os.ReadFile(filepath.Join("../docs", page))
	if err != nil {
		t.Fatal(err)
	}
	for i, block := range regexp.MustCompile("(?s)```yson\n(.*?)```").FindAllSubmatch(text, -1) {
		files = append(files, filepath.Join(t.TempDir(), strconv.Itoa(i)+".yson"))
		if err := os.WriteFile(files[i], block[1], 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestTheManualsShortConfigsAreDeployable(t *testing.T) {
	files := configsOf(t, "config.md")
	for _, overlay := range files {
		flowtest.Check(t, files[0], Pipeline, flowtest.Overlay(overlay))
	}
	p := flowtest.New(t, files[0], Pipeline)
	flowtest.Push(p, "orders", Order{"c01", 500, time.Unix(100, 0)})
	flowtest.Push(p, "refunds", Refund{"c01", 200})
	flowtest.ExpectState(p, "totals", map[string]struct {
		Cents int64 `yson:"cents"`
	}{"c01": {300}})
}

func TestTheManualsFullConfigIsDeployable(t *testing.T) {
	config, err := spec.Load(configsOf(t, "full-config.md")[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, finding := range spec.Check(config, spec.CheckOptions{}) {
		t.Error(finding)
	}
}

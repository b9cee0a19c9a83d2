package flow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

type TariffConfig struct {
	Currency string        `yson:"currency"`
	Timeout  time.Duration `yson:"timeout"`
}

func (c *TariffConfig) SetDefaults() { c.Currency, c.Timeout = "EUR", 5*time.Second }

type TariffKnobs struct {
	Percent int64 `yson:"percent"`
}

func (k TariffKnobs) Validate() error {
	if k.Percent < 0 || k.Percent > 100 {
		return errors.New("percent must be from 0 to 100")
	}
	return nil
}

type TariffContext = flow.ResourceContext[TariffConfig, TariffKnobs]

// Tariff is shared by every job of the process.
type Tariff struct {
	currency string
	percent  atomic.Int64
}

func NewTariff() *Tariff { return &Tariff{} }

func (t *Tariff) Load(ctx context.Context, rc *TariffContext) error {
	t.currency = rc.Static.Currency
	return t.Reconfigure(ctx, rc)
}

func (t *Tariff) Reconfigure(_ context.Context, rc *TariffContext) error {
	t.percent.Store(rc.Dynamic.Percent)
	return nil
}

func (t *Tariff) Unload(context.Context) error { return nil }

func (t *Tariff) Fee(amount int64) string {
	return fmt.Sprint(amount*t.percent.Load()/100, " ", t.currency)
}

// A unit test can call the hooks itself.
func ExampleResource() {
	tariff := NewTariff()
	rc := &TariffContext{Static: TariffConfig{Currency: "EUR"}, Dynamic: TariffKnobs{Percent: 3}}
	if err := tariff.Load(context.Background(), rc); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tariff.Fee(200))
	// Output: 6 EUR
}

func ExampleResourceClass() {
	type Sale struct {
		Amount int64 `yson:"amount"`
	}
	type Charge struct {
		Fee string `yson:"fee"`
	}

	class := flow.ResourceClass("Tariff", NewTariff)

	charge := flow.Transform("charge", func(job *flow.Job) error {
		tariff := flow.Use[*Tariff](job, "tariff")
		charges := flow.NewOutput[Charge](job, "charges")
		flow.NewInput[Sale](job, "sales").OnMessage(func(ctx *flow.Context, sale Sale) error {
			charges.Emit(ctx, Charge{tariff.Get(ctx).Fee(sale.Amount)})
			return nil
		})
		return nil
	})

	// In main, server.Main(class, charge) does the registering.
	var registry driver.Registry
	flow.Bundle(class, charge).Register(&registry)
	fmt.Println(registry.ResourceClasses[0].Name, registry.Computations[0].ID)
	// Output: Tariff charge
}

func ExampleResourceClassOf() {
	class := flow.ResourceClassOf(NewTariff)

	var registry driver.Registry
	class.Register(&registry)
	fmt.Println(registry.ResourceClasses[0].Name)
	// Output: Tariff
}

// Rates notes which version of its data Flow wants served.
type Rates struct{ revision atomic.Int64 }

func (*Rates) ResourceClassName() string { return "shop.Rates" }

func (r *Rates) Load(ctx context.Context, rc *flow.ResourceContext[struct{}, struct{}]) error {
	return r.Reconfigure(ctx, rc)
}

func (r *Rates) Reconfigure(_ context.Context, rc *flow.ResourceContext[struct{}, struct{}]) error {
	if rc.Revision != nil {
		r.revision.Store(rc.Revision.ID)
	}
	return nil
}

func (*Rates) Unload(context.Context) error { return nil }

func ExampleClassNamer() {
	var registry driver.Registry
	flow.ResourceClassOf(func() *Rates { return new(Rates) }).Register(&registry)
	fmt.Println(registry.ResourceClasses[0].Name)
	// Output: shop.Rates
}

func ExampleRevision() {
	var rates Rates
	err := rates.Load(context.Background(), &flow.ResourceContext[struct{}, struct{}]{Revision: &flow.Revision{ID: 7}})
	fmt.Println(rates.revision.Load(), err)
	// Output: 7 <nil>
}

// Till depends on a Tariff.
type Till struct{ tariff *Tariff }

func (t *Till) Load(_ context.Context, rc *flow.ResourceContext[struct{}, struct{}]) (err error) {
	t.tariff, err = flow.Dependency[*Tariff](rc, "tariff")
	return err
}

func (t *Till) Unload(context.Context) error { return nil }

func ExampleNeeds() {
	till := flow.ResourceClass("Till", func() *Till { return new(Till) }, flow.Needs("tariff"))

	var registry driver.Registry
	till.Register(&registry)
	fmt.Println(registry.ResourceClasses[0].Needs)
	// Output: [tariff]
}

func ExampleDependency() {
	// This context has no dependencies, like that of a spec which binds none.
	err := new(Till).Load(context.Background(), &flow.ResourceContext[struct{}, struct{}]{})
	fmt.Println(errors.Is(err, flow.ErrUnbound))
	// Output: true
}

package flow_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

type bareResourceContext = flow.ResourceContext[struct{}, struct{}]

type plainResource struct{}

func (plainResource) Load(context.Context, *bareResourceContext) error { return nil }
func (plainResource) Unload(context.Context) error                     { return nil }

type misshapenResource struct{ plainResource }

func (misshapenResource) Reconfigure(context.Context, *TariffContext) error { return nil }

type pointerResource struct{ plainResource }

func (*pointerResource) Reconfigure(context.Context, *bareResourceContext) error { return nil }

type genericResource[T any] struct{ plainResource }

func registeredClass(component flow.Component) driver.ResourceClass {
	var registry driver.Registry
	component.Register(&registry)
	return registry.ResourceClasses[0]
}

func uncalledFactory[R any]() R { panic("the factory ran") }

func TestResourceClassIsErasedWithoutRunningItsFactory(t *testing.T) {
	for name, component := range map[string]flow.Component{
		"shop.Tariff": flow.ResourceClass("shop.Tariff", uncalledFactory[*Tariff]),
		"Tariff":      flow.ResourceClassOf(uncalledFactory[*Tariff]),
	} {
		class := registeredClass(component)
		if class.Name != name || class.Err != nil || class.Type != reflect.TypeFor[*Tariff]() || !strings.HasPrefix(class.Site, "flow/resource_test.go:") {
			t.Errorf("got %+v", class)
		}
		if got := class.ReadStatic(nil).Value.(*TariffConfig); got.Currency != "EUR" || got == class.ReadStatic(nil).Value {
			t.Errorf("the static parameters are not fresh defaults: %+v", got)
		}
	}
}

func TestFaultyResourceClassesAreMarked(t *testing.T) {
	for want, component := range map[string]flow.Component{
		"the factory is nil":         flow.ResourceClass("x", (func() *Tariff)(nil)),
		"must be shaped as its Load": flow.ResourceClassOf(uncalledFactory[*misshapenResource]),
		"has a pointer receiver":     flow.ResourceClassOf(uncalledFactory[pointerResource]),
		"no plain name":              flow.ResourceClassOf(uncalledFactory[*genericResource[int]]),
		"flow.ResourceClass":         flow.ResourceClassOf(uncalledFactory[struct{ plainResource }]),
	} {
		if err := registeredClass(component).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMisshapenReconfigureBehindAnInterfaceFailsTheLoad(t *testing.T) {
	class := registeredClass(flow.ResourceClass("x", uncalledFactory[flow.Resource[struct{}, struct{}]]))
	rc := driver.ResourceContext{Static: class.ReadStatic(nil).Value, Dynamic: class.ReadDynamic(nil).Value}
	if err := errors.Join(class.Err, class.Load(t.Context(), plainResource{}, rc), class.Reconfigure(t.Context(), plainResource{}, rc)); err != nil {
		t.Error(err)
	}
	if err := class.Load(t.Context(), misshapenResource{}, rc); err == nil || !strings.Contains(err.Error(), "shaped") {
		t.Errorf("got %v", err)
	}
}

func TestDependencyErrorsSayWhatIsBound(t *testing.T) {
	class := registeredClass(flow.ResourceClassOf(uncalledFactory[*Till]))
	load := func(till *Till, dependencies map[string]any) error {
		return class.Load(t.Context(), till, driver.ResourceContext{
			ID: "till", Static: class.ReadStatic(nil).Value, Dynamic: class.ReadDynamic(nil).Value, Dependencies: dependencies,
		})
	}
	till, tariff := &Till{}, NewTariff()
	if err := load(till, map[string]any{"tariff": tariff}); err != nil || till.tariff != tariff {
		t.Errorf("got %v, %v", till.tariff, err)
	}
	err := load(till, map[string]any{"fees": tariff, "db": 1})
	if !errors.Is(err, flow.ErrUnbound) || err.Error() != `unbound alias "tariff": the dependencies of resource "till" are ["db" "fees"]` {
		t.Errorf("got %v", err)
	}
	err = load(till, map[string]any{"tariff": till})
	if err == nil || errors.Is(err, flow.ErrUnbound) || !strings.HasSuffix(err.Error(), "is a *flow_test.Till, not a *flow_test.Tariff") {
		t.Errorf("got %v", err)
	}
}

func TestLiteralResourceContextIsUsable(t *testing.T) {
	rc := &bareResourceContext{}
	flow.NewCounter(rc, "loads").Add(1)
	flow.NewGauge(rc, "rows").Set(1)
	if rc.Logger() == nil || rc.HTTPClient() == nil || rc.HTTPSClient() == nil {
		t.Error("a service is missing")
	}
}

type namedResource[T any] struct{ plainResource }

func (*namedResource[T]) ResourceClassName() string { return "shop.Prices" }

func TestTypeMayStateItsClassName(t *testing.T) {
	if class := registeredClass(flow.ResourceClassOf(uncalledFactory[*namedResource[int]])); class.Name != "shop.Prices" || class.Err != nil {
		t.Errorf("got %+v", class)
	}
}

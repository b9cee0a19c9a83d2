package corpus

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type dependencyContext = flow.ResourceContext[struct{}, struct {
	Value string `yson:"value"`
}]

type dependency struct{ value atomic.Pointer[string] }

func (d *dependency) Load(ctx context.Context, rc *dependencyContext) error {
	return d.Reconfigure(ctx, rc)
}
func (d *dependency) Unload(context.Context) error { return nil }

func (d *dependency) Reconfigure(_ context.Context, rc *dependencyContext) error {
	d.value.Store(&rc.Dynamic.Value)
	return nil
}

type greetingContext = flow.ResourceContext[struct {
	Greeting string `yson:"greeting"`
}, struct {
	Suffix string `yson:"suffix"`
}]

// greeting copies its dependency's value when it loads, so a new one shows only if it is rebuilt.
type greeting struct {
	text, dependencyValue string
	suffix                atomic.Pointer[string]
}

func (g *greeting) Load(ctx context.Context, rc *greetingContext) error {
	below, err := flow.Dependency[*dependency](rc, "dependency")
	if err != nil {
		return err
	}
	g.text, g.dependencyValue = rc.Static.Greeting, *below.value.Load()
	return g.Reconfigure(ctx, rc)
}

func (g *greeting) Reconfigure(_ context.Context, rc *greetingContext) error {
	g.suffix.Store(&rc.Dynamic.Suffix)
	return nil
}

func (g *greeting) Unload(context.Context) error { return nil }

type keyed struct {
	Key string `yson:"key"`
}

type greeted struct {
	Key             string `yson:"key"`
	Greeting        string `yson:"greeting"`
	Suffix          string `yson:"suffix"`
	DependencyValue string `yson:"dependency_value"`
	PID             int    `yson:"pid"`
}

func greet(job *flow.Job) error {
	flow.KeyBy[string](job, "key")
	view := flow.Use[*greeting](job, "greeting_view")
	return mapper(job, "rows", "mapped", func(ctx *flow.Context, in keyed) (greeted, error) {
		g := view.Get(ctx)
		return greeted{in.Key, g.text, *g.suffix.Load(), g.dependencyValue, os.Getpid()}, nil
	})
}

// greetings registers the two classes, with names that fit a pattern.
func greetings(pattern string) flow.Component {
	return flow.Bundle(
		flow.ResourceClass(fmt.Sprintf(pattern, "Greeting"), func() *greeting { return new(greeting) }, flow.Needs("dependency")),
		flow.ResourceClass(fmt.Sprintf(pattern, "GreetingDependency"), func() *dependency { return new(dependency) }))
}

func followsItsResources(t *testing.T, p *flowtest.Pipeline, here rename) {
	expect := func(key, suffix, dependencyValue string) {
		t.Helper()
		flowtest.Push(p, here("rows"), keyed{key})
		flowtest.Expect(p, here("mapper/mapped"), greeted{key, "hello", suffix, dependencyValue, os.Getpid()})
	}
	expect("a", "v1", "dependency-v1")
	p.Reconfigure("greeting", "{suffix = v2}")
	expect("b", "v2", "dependency-v1")
	p.Reconfigure("greeting_dependency", "{value = dependency-v2}")
	expect("c", "v2", "dependency-v2")
	p.Restart()
	expect("d", "v2", "dependency-v2")
}

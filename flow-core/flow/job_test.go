package flow_test

import (
	"errors"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
)

func parse(t *testing.T, text string) *yson.Node {
	t.Helper()
	node, err := yson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return node
}

func declare(t *testing.T, spec string, setup func(*flow.Job) error) (d driver.Declarations) {
	t.Helper()
	var registry driver.Registry
	flow.Transform("c", setup).Register(&registry)
	if err := registry.Computations[0].Setup(driver.Environment{Spec: parse(t, spec)}, &d); err != nil {
		t.Fatal(err)
	}
	return d
}

type limits struct {
	Low   int `yson:"low"`
	Mid   int `yson:"mid"`
	High  int `yson:"high"`
	Burst int `yson:"burst"`
}

var errUpsideDown = errors.New("low is above high")

func (l *limits) SetDefaults() { *l = limits{1, 2, 3, 4} }

func (l *limits) Validate() error {
	if l.Low > l.High {
		return errUpsideDown
	}
	return nil
}

func TestParametersOverlayWhatTheCallerSetAndThenTheDefaults(t *testing.T) {
	got := limits{Mid: 20, High: 20}
	declare(t, "{parameters={high=30;burst=30};processing_function_parameters={burst=40}}", func(job *flow.Job) error { return job.Parameters(&got) })
	if got != (limits{1, 20, 30, 40}) {
		t.Error(got)
	}
}

func TestIgnoredErrorOfParametersIsDeclared(t *testing.T) {
	d := declare(t, "{parameters={low=9}}", func(job *flow.Job) error {
		_ = job.Parameters(new(limits))
		return nil
	})
	if !errors.Is(d.Parameters[0].Err, errUpsideDown) {
		t.Error(d.Parameters)
	}
}

func TestSetUpYieldsItsDeclarationsWithoutARuntime(t *testing.T) {
	ignore := func(*flow.Context, Order) error { return nil }
	d := declare(t, "{}", func(job *flow.Job) error {
		flow.NewCounter(job, "orders").Add(1)
		flow.NewState[int64](job, "spent")
		flow.NewJoined[Order](job, "/last")
		flow.NewInput[Order](job, "orders").OnMessage(ignore).OnMessage(ignore)
		job.SetConcurrency(0)
		return nil
	})
	if len(d.States) != 2 || d.States[0].Name != "spent" || !d.States[1].Joined || d.Inputs[0].Streams[0] != "orders" || len(d.Faults) != 2 {
		t.Errorf("%+v", d)
	}
}

package flowtest_test

import (
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// Visit was once stored as a time alone.
type Visit struct {
	At    time.Time `yson:"at"`
	Count int64     `yson:"count"`
}

func (v *Visit) UnmarshalYSON(data []byte) error {
	if yson.Unmarshal(data, &v.At) == nil {
		return nil
	}
	type plain Visit // it has no methods
	return yson.Unmarshal(data, (*plain)(v))
}

func changing[T any](change func(*T)) flow.Component {
	return flow.Transform("c", func(job *flow.Job) error {
		state := flow.NewState[T](job, "s")
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, _ Order) error {
			change(state.Mutate(ctx))
			return nil
		})
		return nil
	})
}

func TestStateThatEmbeddedATimeOpensAfterItsUpgrade(t *testing.T) {
	at := time.Unix(100, 0).UTC()
	p := flowtest.Alone(t, changing(func(v *Visit) { v.Count++ }), flowtest.KeyBy("customer"))
	flowtest.SetState(p, "s", map[string]time.Time{"c01": at})
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	flowtest.ExpectState(p, "s", map[string]Visit{"c01": {at, 2}})
}

func TestStateIsAuditedByDefault(t *testing.T) {
	p := flowtest.Alone(t, changing(func(v *map[string]any) { *v = map[string]any{"n": 1} }), flowtest.KeyBy("customer"))
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	p.ExpectFailure(`state "s": the entry ["n"] holds a value of type int`)
}

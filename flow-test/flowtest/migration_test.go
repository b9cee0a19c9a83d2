package flowtest_test

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type basket struct {
	Items []string `yson:"items"`
}

func countToText(n int64) string   { return strconv.FormatInt(n, 10) + " items" }
func textToBasket(s string) basket { return basket{[]string{s}} }
func newBasket(job *flow.Job) *flow.State[basket] {
	return flow.NewState(job, "v3", flow.From("v2", textToBasket, flow.From("v1", countToText)))
}

// migrating does to the state what each order's item says.
var migrating = flow.Transform("c", func(job *flow.Job) error {
	flow.KeyBy[string](job, "customer")
	state := newBasket(job)
	flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
		switch order.Item {
		case "get":
			var readers sync.WaitGroup
			for range 4 {
				readers.Go(func() {
					if value, ok := state.Get(ctx); ok && len(value.Items) == 0 {
						panic("a goroutine sees half a value")
					}
				})
			}
			readers.Wait()
		case "set":
			state.Set(ctx, basket{[]string{"set"}})
		case "clear":
			state.Clear(ctx)
		default:
			value := state.Mutate(ctx)
			value.Items = append(value.Items, order.Item)
		}
		if order.Item == "fail" {
			return errors.New("no")
		}
		return nil
	}).OnFailure(func(*flow.Context, error) error { return nil })
	return nil
})

func TestEachKeyMigratesWhenItIsNextTouched(t *testing.T) {
	p := flowtest.Alone(t, migrating, flowtest.Chaos(1))
	flowtest.SetState(p, "v1", map[string]int64{"read": 1, "changed": 2, "set": 3, "cleared": 4, "failed": 5, "idle": 6, "both": 7})
	flowtest.SetState(p, "v2", map[string]string{"half way": "eight"})
	flowtest.SetState(p, "v3", map[string]basket{"both": {[]string{"new"}}})
	flowtest.Push(p, "orders", Order{"read", "get"}, Order{"changed", "tea"}, Order{"changed", "jam"}, Order{"set", "set"},
		Order{"cleared", "clear"}, Order{"cleared", "get"}, Order{"failed", "fail"}, Order{"half way", "get"}, Order{"both", "get"},
		Order{"new", "tea"}, Order{"none", "get"})

	flowtest.ExpectState(p, "v1", map[string]int64{"failed": 5, "idle": 6})
	flowtest.ExpectState(p, "v2", map[string]string{})
	flowtest.ExpectState(p, "v3", map[string]basket{
		"read": {[]string{"1 items"}}, "changed": {[]string{"2 items", "tea", "jam"}}, "set": {[]string{"set"}},
		"half way": {[]string{"eight"}}, "both": {[]string{"new"}}, "new": {[]string{"tea"}},
	})
}

func TestATableMigratesToAnother(t *testing.T) {
	type before struct {
		Euros int64 `yson:"euros"`
	}
	type after struct {
		Cents int64 `yson:"cents"`
	}
	p := flowtest.Alone(t, flow.Transform("c", func(job *flow.Job) error {
		state := flow.NewState(job, "/after", flow.From("/before", func(b before) after { return after{100 * b.Euros} }))
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, _ Order) error {
			state.Mutate(ctx).Cents++
			return nil
		})
		return nil
	}), flowtest.KeyBy("customer"))
	flowtest.SetState(p, "/before", map[string]before{"c01": {2}, "c02": {3}})
	flowtest.Push(p, "orders", Order{"c01", "tea"}, Order{"c03", "tea"})
	flowtest.ExpectState(p, "/before", map[string]before{"c02": {3}})
	flowtest.ExpectState(p, "/after", map[string]after{"c01": {201}, "c03": {1}})
}

func TestMistakenMigrationsFailTheSetUp(t *testing.T) {
	type row struct {
		Sum int64 `yson:"sum,was=total"`
	}
	from := flow.From("a", countToText)
	for want, declare := range map[string]func(*flow.Job){
		"migrates from itself":         func(job *flow.Job) { flow.NewState(job, "a", from) },
		"has 2 migrations; chain them": func(job *flow.Job) { flow.NewState(job, "b", from, from) },
		"has an empty migration":       func(job *flow.Job) { flow.NewState(job, "b", flow.Migration[string]{}) },
		"From got a nil handler":       func(job *flow.Job) { flow.NewState(job, "b", flow.From[int, int]("a", nil)) },
		`declares the state "a" twice`: func(job *flow.Job) { flow.NewState(job, "b", from); flow.NewState(job, "c", from) },
		"which a tag cannot rename":    func(job *flow.Job) { flow.NewState[row](job, "/table") },
		`is shaped by "unit" twice`:    func(job *flow.Job) { flow.NewState[int](job, "a").ShapedBy("unit", "s").ShapedBy("unit", "s") },
		`declares the timer "old" twice`: func(job *flow.Job) {
			flow.NewTimer(job, "old").OnFire(idle)
			flow.RetireTimer(job, "old", flow.EventClock, idle)
		},
	} {
		got := failuresOf(func(t flowtest.TB) {
			flowtest.Alone(t, flow.Transform("c", func(job *flow.Job) error {
				flow.KeyBy[string](job, "customer")
				flow.NewInput[Order](job, "orders").OnMessage(func(*flow.Context, Order) error { return nil })
				declare(job)
				return nil
			}))
		})
		if !strings.Contains(got, want) {
			t.Errorf("want %q in: %s", want, got)
		}
	}
}

func idle(*flow.Context, time.Time) error { return nil }

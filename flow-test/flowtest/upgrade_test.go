package flowtest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type Tally struct {
	Customer string `yson:"customer"`
	Orders   int64  `yson:"orders"`
}

// tallying reports a customer's orders a minute after each. Its versions differ in how they count.
func tallying(timer string, counter func(*flow.Job) func(*flow.Context) *int64) flow.Component {
	return flow.Bundle(flow.FromQueue[Order]("orders"), flow.ToQueue("tallies"), flow.Transform("tally", func(job *flow.Job) error {
		customer, count := flow.KeyBy[string](job, "customer"), counter(job)
		tallies := flow.NewOutput[Tally](job, "tallies")
		later := flow.NewTimer(job, timer).OnFire(func(ctx *flow.Context, _ time.Time) error {
			tallies.Emit(ctx, Tally{customer.Get(ctx), *count(ctx)})
			return nil
		})
		flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, _ Order) error {
			*count(ctx)++
			later.Set(ctx, ctx.EventTime().Add(time.Minute))
			return nil
		})
		return nil
	}))
}

func countingIn(state string, from ...flow.Migration[int64]) func(*flow.Job) func(*flow.Context) *int64 {
	return func(job *flow.Job) func(*flow.Context) *int64 { return flow.NewState(job, state, from...).Mutate }
}

var (
	tallyV1  = tallying("later", countingIn("count"))
	tallyV2  = tallying("later", countingIn("dozens", flow.From("count", func(n int64) int64 { return 12 * n })))
	careless = tallying("later", countingIn("renamed"))
)

func TestUpgradeKeepsStateAndTimers(t *testing.T) {
	p := flowtest.New(t, "", tallyV1)
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	p.Upgrade(tallyV2)
	p.Finish()
	flowtest.Expect(p, "tallies", Tally{"c01", 12})
}

func TestUpgradeOfOneComputationKeepsUnreadRowsAndTheClock(t *testing.T) {
	p := flowtest.Alone(t, tallyV1, flowtest.StartAt(time.Unix(1000, 0)), flowtest.Chaos(1))
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	p.AdvanceWatermark(time.Unix(2000, 0))
	p.Upgrade(careless)
	p.ExpectFailure(`state "count" is gone`)
	p.Upgrade(tallyV2)
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	flowtest.ExpectTimers(p, "later", map[string][]time.Time{"c01": {time.Unix(2060, 0)}})
	p.Finish()
	flowtest.ExpectInOrder(p, "tallies", Tally{"c01", 1}, Tally{"c01", 13})
}

func TestHarmfulUpgradeMustBeAcceptedAndCanBeRolledBack(t *testing.T) {
	p := flowtest.New(t, "", tallyV1)
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	p.Upgrade(careless)
	p.ExpectFailure(`flowtest.Accept("drop-state/tally/count")`)
	flowtest.Push(p, "orders", Order{"c01", "tea"})

	p.Upgrade(careless, flowtest.Accept("drop-state/tally/count"))
	flowtest.ExpectState(p, "renamed", map[string]int64{})
	p.Upgrade(tallyV1, flowtest.Accept("drop-state/tally/renamed"))
	flowtest.ExpectState(p, "count", map[string]int64{"c01": 2})
	p.Upgrade(careless)
	p.ExpectFailure("drop-state/tally/count")

	p.Upgrade(tallying("sooner", countingIn("count")), flowtest.Accept("drop-timer/tally/later"))
	p.ExpectFailure("would fail at every start")
}

func TestSuspendedPipelineResumesAnyNumberOfTimes(t *testing.T) {
	monday := flowtest.New(t, "", tallyV1)
	flowtest.Push(monday, "orders", Order{"c01", "tea"})
	saved := monday.Suspend()
	flowtest.Expect[Tally](monday, "tallies")
	for range 2 {
		tuesday := flowtest.New(t, "", tallyV1, flowtest.Resume(saved))
		flowtest.Push(tuesday, "orders", Order{"c01", "cake"})
		tuesday.Finish()
		flowtest.Expect(tuesday, "tallies", Tally{"c01", 2})
	}
	flowtest.New(t, "", careless, flowtest.Resume(saved)).ExpectFailure("drop-state/tally/count")

	for want, misuse := range map[string]func(t flowtest.TB){
		"is gone": func(t flowtest.TB) { flowtest.New(t, "", careless, flowtest.Resume(saved)) },
		"closed": func(t flowtest.TB) {
			p := flowtest.New(t, "", tallyV1)
			p.Suspend()
			flowtest.Push(p, "orders", Order{"c01", "tea"})
		},
		"the input has ended": func(t flowtest.TB) {
			p := flowtest.New(t, "", tallyV1)
			p.Finish()
			p.Upgrade(tallyV2)
		},
	} {
		if got := failuresOf(misuse); !strings.Contains(got, want) {
			t.Errorf("got the failures %q, want %q", got, want)
		}
	}
}

func TestAnOrphanDoesNotReturnAsAnotherType(t *testing.T) {
	p := flowtest.New(t, "", tallyV1)
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	p.Upgrade(careless, flowtest.Accept("drop-state/tally/count"))
	p.Upgrade(tallying("later", func(job *flow.Job) func(*flow.Context) *int64 {
		flow.NewState[string](job, "count")
		return countingIn("renamed")(job)
	}))
	p.ExpectFailure("was int64 before it was dropped")
}

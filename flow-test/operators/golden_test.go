package operators

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// goldenFile has a line for each state: its name, and its bytes as a Go string. Live pipelines hold
// such values, so the file never changes. A new layout gets a new file, and this one must still load.
const goldenFile = "testdata/state-v1.txt"

var goldenStates = []string{"flowgo_timers", "expiring", "dedupe", "alarm", "ordered", "sliding", "sessions", "join", "trailing"}

// everyOperator writes what its operators give to "outcomes".
func everyOperator(job *flow.Job) error {
	key, out := flow.KeyBy[string](job, "key"), flow.NewOutput[outcome](job, "outcomes")
	s := func(ctx *flow.Context, values ...any) {
		out.Emit(ctx, outcome{key.Get(ctx), ctx.EventTime().UnixMilli() - origin, fmt.Sprint(values...)})
	}
	closed := func(ctx *flow.Context, w operator.Window, count int64) error {
		s(ctx, "window from ", w.Start.UnixMilli()-origin, " has ", count, ", update ", w.Update)
		return nil
	}
	expiring := operator.NewExpiring[int64](job, "expiring", time.Hour)
	dedupe := operator.NewDedupe(job, "dedupe", time.Hour)
	alarm := operator.NewAlarm(job, "alarm").OnFire(func(ctx *flow.Context) error {
		s(ctx, "alarm")
		return nil
	})
	ordered := operator.NewOrdered[int64](job, "ordered").OnNext(func(ctx *flow.Context, seq int64) error {
		s(ctx, "next ", seq)
		return nil
	})
	sliding := operator.NewWindows[int64](job, "sliding", operator.Sliding(20*time.Second, 10*time.Second), operator.Sum).OnClose(closed)
	sessions := operator.NewWindows[int64](job, "sessions", operator.Sessions(2*time.Second).AllowLate(time.Minute), operator.Sum).OnClose(closed)
	join := operator.NewJoin[int64, string](job, "join", time.Minute, time.Minute).OnPair(func(ctx *flow.Context, left int64, right string) error {
		s(ctx, "pair ", left, " ", right)
		return nil
	})
	trailing := operator.NewTrailing[int64](job, "trailing", time.Hour, time.Millisecond, operator.Sum)

	flow.NewInput[event](job, "events").TimeByMillis("at").OnMessage(func(ctx *flow.Context, e event) error {
		if e.Seq < 0 { // one of many that fill the trailing total
			trailing.Add(ctx, 1)
			return nil
		}
		if e.Seq == 0 { // one that reopens a session
			sessions.Add(ctx, 1)
			return nil
		}
		*expiring.Mutate(ctx) += e.Seq
		sum, _ := expiring.Get(ctx)
		count, _ := trailing.Add(ctx, 1)
		s(ctx, "sum ", sum, ", first ", dedupe.First(ctx), ", count ", count)
		if e.Flag {
			join.AddLeft(ctx, e.Seq)
		} else {
			alarm.Set(ctx, ctx.EventTime().Add(time.Minute))
			join.AddRight(ctx, fmt.Sprint("r", e.Seq))
		}
		ordered.Add(ctx, e.Seq)
		sliding.Add(ctx, 1)
		sessions.Add(ctx, 1)
		return nil
	})
	return nil
}

func at(ms int64) time.Time { return time.UnixMilli(origin + ms).UTC() }

// goldenPipeline leaves something in every state.
func goldenPipeline(t *testing.T) *flowtest.Pipeline {
	p := flowtest.Alone(t, flow.Transform("subject", everyOperator))
	var many []event
	for i := range int64(530) {
		many = append(many, event{Seq: -1, Key: "k", At: origin + i})
	}
	flowtest.Push(p, "events", many...)
	flowtest.Push(p, "events", event{Seq: 1, Key: "k", At: origin + 25_500}, event{Seq: 2, Key: "k", At: origin + 1250, Flag: true})
	flowtest.Push(p, "events", event{Key: "k", At: origin + 7900})
	p.AdvanceWatermark(at(10_000))
	flowtest.Push(p, "events", event{Key: "k", At: origin + 9000}, event{Seq: 3, Key: "k", At: origin + 12_001})
	flowtest.Take[outcome](p, "outcomes")
	return p
}

func TestStoredStateIsThatOfTheGoldenFile(t *testing.T) {
	p := goldenPipeline(t)
	var got strings.Builder
	for _, state := range goldenStates {
		fmt.Fprintf(&got, "%s %+q\n", state, flowtest.State[string, []byte](p, state)["k"])
	}
	want, err := os.ReadFile(goldenFile)
	if err != nil || got.String() != string(want) {
		t.Errorf("the layout has changed, which needs a new version (%v):\n%s", err, &got)
	}
}

func TestGoldenStateGoesOn(t *testing.T) {
	golden, err := os.ReadFile(goldenFile)
	if err != nil {
		t.Fatal(err)
	}
	p := goldenPipeline(t) // for its timers
	for line := range strings.Lines(string(golden)) {
		state, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		data, err := strconv.Unquote(quoted)
		if err != nil {
			t.Fatal(err)
		}
		flowtest.SetState(p, state, map[string][]byte{"k": []byte(data)})
	}
	flowtest.Push(p, "events", event{Seq: 4, Key: "k", At: origin + 13_000, Flag: true}, event{Seq: 5, Key: "k", At: origin + 2000, Flag: true})
	p.Finish()
	flowtest.ExpectInOrder(p, "outcomes",
		outcome{"k", 13_000, "sum 10, first false, count 533"},
		outcome{"k", 13_000, "pair 4 r3"},
		outcome{"k", 25_500, "pair 4 r1"},
		outcome{"k", 2000, "sum 15, first false, count 0"},
		outcome{"k", 3999, "window from 1250 has 2, update true"},
		outcome{"k", 10_999, "window from 7900 has 2, update true"},
		outcome{"k", 12_001, "next 3"},
		outcome{"k", 13_000, "next 4"},
		outcome{"k", 14_999, "window from 12001 has 2, update false"},
		outcome{"k", 19_999, "window from 0 has 3, update false"},
		outcome{"k", 25_500, "next 1"},
		outcome{"k", 27_499, "window from 25500 has 1, update false"},
		outcome{"k", 29_999, "window from 10000 has 3, update false"},
		outcome{"k", 39_999, "window from 20000 has 1, update false"},
		outcome{"k", 72_001, "alarm"},
	)
}

package flowtest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type note struct {
	Text string `yson:"text"`
}

// delay passes a note on at once, and once more after a while.
func delay(input, output string, by time.Duration) func(*flow.Job) error {
	return func(job *flow.Job) error {
		text, out := flow.KeyBy[string](job, "text"), flow.NewOutput[note](job, output)
		later := flow.NewTimer(job, "later").OnFire(func(ctx *flow.Context, _ time.Time) error {
			out.Emit(ctx, note{text.Get(ctx) + " again"})
			return nil
		})
		flow.NewInput[note](job, input).OnMessage(func(ctx *flow.Context, n note) error {
			out.Emit(ctx, n)
			later.Set(ctx, ctx.EventTime().Add(by))
			return nil
		})
		return nil
	}
}

var delays = flow.Bundle(
	flow.FromQueue[note]("notes"),
	flow.Transform("slow", delay("notes", "middle", 24*time.Hour)),
	flow.Transform("quick", delay("middle", "echoes", time.Minute)),
	flow.ToQueue("echoes"),
)

func TestMessagesNameTheirParents(t *testing.T) {
	p := flowtest.New(t, "", delays)
	flowtest.Push(p, "notes", note{"a"})
	middle, echo := flowtest.TakeMessages[note](p, "middle")[0], flowtest.TakeMessages[note](p, "echoes")[0]
	if want := []flowtest.Parent{{Stream: "middle", ID: middle.ID}}; !slices.Equal(echo.Parents, want) {
		t.Errorf("got %v, want %v", echo.Parents, want)
	}
	p.Finish()
	if parents := flowtest.TakeMessages[note](p, "middle")[0].Parents; len(parents) != 1 || parents[0].Stream != "slow/later" {
		t.Errorf("a timer's output has the parents %v", parents)
	}
}

func TestAFailedExpectSaysWhatIsWaiting(t *testing.T) {
	noon := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	expect := func(output string, finish bool) string {
		return failuresOf(func(t flowtest.TB) {
			p := flowtest.New(t, "", delays)
			flowtest.PushAt(p, "notes", noon, note{"a"})
			p.AdvanceWatermark(noon.Add(time.Hour))
			if finish {
				p.Finish()
			}
			flowtest.Expect(p, output, note{"a"}, note{"b"})
		})
	}
	for _, want := range []string{
		"timers of quick/later: 1, the first for 2025-03-01T12:01:00Z",
		"watermark of quick: 2025-03-01T12:00:00Z, 1h behind, held by timer slow/later",
	} {
		if got := expect("echoes", false); !strings.Contains(got, want) {
			t.Errorf("the failure lacks %q:\n%s", want, got)
		}
	}
	if got := expect("middle", false); !strings.Contains(got, "timers of slow/later") || strings.Contains(got, "quick") {
		t.Errorf("the failure should name only what is upstream:\n%s", got)
	}
	if got := expect("echoes", true); got == "" || strings.Contains(got, "waiting") {
		t.Errorf("nothing waits, yet the failure is:\n%s", got)
	}
}

package operators

import (
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// repeating is an alarm that sets itself again, that much later. Weekly windows count its calls.
func repeating(period time.Duration) flow.Component {
	return recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		weeks := operator.NewWindows[int64](job, "weeks", operator.Tumbling(7*24*time.Hour), operator.Sum)
		weeks.OnClose(func(ctx *flow.Context, _ operator.Window, calls int64) error {
			s(ctx.At(at(0)), calls)
			return nil
		})
		alarm := operator.NewAlarm(job, "a")
		alarm.OnFire(func(ctx *flow.Context) error {
			if period > 0 {
				weeks.Add(ctx, 1)
			}
			alarm.Set(ctx, ctx.EventTime().Add(period))
			return nil
		})
		return func(ctx *flow.Context, _ event) { alarm.Set(ctx, ctx.EventTime()) }
	})
}

func TestAlarmThatSetsItselfEndsAtTheHorizon(t *testing.T) {
	l := &listener{T: t}
	p := flowtest.Alone(l, repeating(time.Hour))
	flowtest.Push(p, "events", row(1, 0))
	p.AdvanceWatermark(at(48 * time.Hour.Milliseconds())) // There is no horizon while input may come.
	p.Finish()
	flowtest.Expect(p, "outcomes", outcome{"k", 0, "73"})
	flowtest.ExpectState(p, "a", map[string]any{})
	flowtest.ExpectTimers(p, "flowgo_agenda", map[string][]time.Time{})
	if want := "at the horizon of 24h0m0s after its input ended; alarms cancelled: 1"; !strings.Contains(l.text, want) {
		t.Errorf("want %q in: %s", want, l.text)
	}
}

func TestAlarmThatSetsItselfForTheSameTimeFailsTheBatch(t *testing.T) {
	// The guard lets two million calls pass first, which outlasts the default timeout under the race detector.
	p := flowtest.Alone(t, repeating(0), flowtest.Parameters("CompanionManager", `{timeout = "10m"}`))
	flowtest.Push(p, "events", row(1, 0))
	p.Finish()
	p.ExpectFailure("an alarm that sets itself needs a later time")
}

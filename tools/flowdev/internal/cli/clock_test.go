package cli_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// tick sets a timer that re-arms for ever, and keeps the time of its last firing as protobuf.
func tick(job *flow.Job) error {
	last := flow.NewState[wrapperspb.StringValue](job, "/last_tick")
	hourly := flow.NewTimer(job, "hourly")
	hourly.OnFire(func(ctx *flow.Context, due time.Time) error {
		last.Mutate(ctx).Value = due.UTC().Format(time.DateTime)
		hourly.Set(ctx, due.Add(time.Hour))
		return nil
	})
	flow.NewInput[flow.Row](job, "started").OnMessage(func(ctx *flow.Context, _ flow.Row) error {
		hourly.Set(ctx, ctx.EventTime().Add(time.Hour))
		return nil
	})
	return nil
}

// The config has no streams, so the type of id comes from the key that tick groups by.
func TestHorizonEndsTimersAndProtobufStateIsSaved(t *testing.T) {
	const dir = "testdata/clock"
	out := t.TempDir()
	flowdev(t, runHere(t, dir, "--start", "2030-01-01", "--horizon", "3h", "--out", out)...).ends(0, "horizon")
	header, loaded, _ := strings.Cut(contents(t, dir, "testdata", "last_tick.jsonl"), "\n")
	sameLines(t, contents(t, out, "state", "tick.last_tick.jsonl"),
		header, `{"id":1,"$bytes":"\n\u00132030-01-01 04:00:00"}`, strings.TrimSpace(loaded))
}

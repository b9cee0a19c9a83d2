package flowtest_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type reading struct {
	Name      string `yson:"name"`
	HasClock  bool   `yson:"has_clock"`
	HasNumber bool   `yson:"has_number"`
}

var clockReader = flow.Transform("clock", func(job *flow.Job) error {
	flow.KeyBy[string](job, "name")
	out := flow.NewOutput[reading](job, "out")
	flow.NewInput[reading](job, "in").OnMessage(func(ctx *flow.Context, in reading) error {
		_, in.HasClock = ctx.Now()
		_, in.HasNumber = ctx.EpochNumber()
		out.Emit(ctx, in)
		return nil
	})
	return nil
})

func TestClockOfMain(t *testing.T) {
	p := flowtest.Alone(t, clockReader, flowtest.FlowVersion("main"))
	flowtest.Push(p, "in", reading{Name: "a"})
	flowtest.Expect(p, "out", reading{Name: "a", HasClock: true, HasNumber: true})
}

// logKeeper is a test that keeps its log.
type logKeeper struct {
	*testing.T
	mu  sync.Mutex
	log strings.Builder
}

func (k *logKeeper) Logf(format string, args ...any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	fmt.Fprintf(&k.log, format, args...)
}

func TestLatestReleaseHasNoClockAndSaysSoOnce(t *testing.T) {
	keeper := &logKeeper{T: t}
	p := flowtest.Alone(keeper, clockReader)
	flowtest.Push(p, "in", reading{Name: "a"}, reading{Name: "a"})
	flowtest.Expect(p, "out", reading{Name: "a"}, reading{Name: "a"})
	keeper.mu.Lock()
	defer keeper.mu.Unlock()
	if log := keeper.log.String(); strings.Count(log, "Flow 0.3.0 and older send neither") != 1 {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestUnknownFlowVersion(t *testing.T) {
	failures := failuresOf(func(t flowtest.TB) { flowtest.Alone(t, clockReader, flowtest.FlowVersion("0.3")) })
	if !strings.Contains(failures, "must be one of 2026-08, 0.3.0, main") {
		t.Error(failures)
	}
}

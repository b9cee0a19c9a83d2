package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
)

func TestNilHandlerIsRefusedAtSetUp(t *testing.T) {
	for name, declare := range map[string]func(*flow.Job){
		"OnMessage": func(job *flow.Job) { flow.NewInput[row](job).OnMessage(nil) },
		"OnKey":     func(job *flow.Job) { flow.NewInput[row](job).OnKey(nil) },
		"OnBatch":   func(job *flow.Job) { flow.NewInput[row](job).OnBatch(nil) },
		"OnFailure": func(job *flow.Job) { flow.NewInput[row](job).OnFailure(nil) },
		"OnFire":    func(job *flow.Job) { flow.NewTimer(job, "alarm").OnFire(nil) },
		"OnVisit":   func(job *flow.Job) { job.OnVisit(nil) },
	} {
		transform(t, func(job *flow.Job) error {
			declare(job)
			return nil
		}).refuses((&plan{}).batch().messages("a"), "cannot start", name+" got a nil handler", "mistakes_test.go:")
	}
}

func TestTypeWhoseDataWouldBeLostIsRefused(t *testing.T) {
	type hidden struct{ count int64 }
	type tagged struct {
		K string `yson:"k"`
		v string `yson:"v"`
	}
	type sound struct {
		At    time.Time
		Since yson.Time
		Seen  map[string]struct{}
		Next  *sound
		cache hidden `yson:"-"`
	}
	_, _, _ = hidden{}.count, tagged{}.v, sound{}.cache
	declaring := func(declare func(*flow.Job)) *companion {
		return transform(t, func(job *flow.Job) error {
			declare(job)
			return each(echo)(job)
		})
	}
	b := (&plan{Spec: internalState + externalState}).batch().messages("a")
	declaring(func(job *flow.Job) { flow.NewState[hidden](job, "s") }).refuses(b, `state "s"`, "no exported field")
	declaring(func(job *flow.Job) { flow.NewState[hidden](job, "/e") }).refuses(b, `state "/e"`, "no exported field")
	declaring(func(job *flow.Job) { flow.NewState[map[string][]*hidden](job, "s") }).refuses(b, "no exported field")
	declaring(func(job *flow.Job) { flow.NewState[[]flow.Row](job, "s") }).refuses(b, "flow.Row", "map[string]any")
	declaring(func(job *flow.Job) { flow.NewOutput[hidden](job, "out") }).refuses(b, `output "out"`, "no exported field")
	declaring(func(job *flow.Job) { flow.NewInput[tagged](job) }).refuses(b, "field v", "not exported")
	declaring(func(job *flow.Job) { flow.NewKey[hidden](job) }).refuses(b, "key", "no exported field")
	declaring(func(job *flow.Job) { flow.NewState[sound](job, "s") }).expect(b, "[m1] 7(a,)")
}

func TestGoexitFailsTheCallAtOnce(t *testing.T) {
	exit := func(_ *flow.Context, in row) error {
		if in.K == "exit" {
			runtime.Goexit()
		}
		return nil
	}
	for _, keys := range []int{1, 2} {
		c, p := transform(t, concurrently(keys, exit)), &plan{}
		c.refuses(p.batch().messages("exit"), `computation "c"`, "Goexit", "mistakes_test.go:")
		c.expect(p.batch().bare().messages("a"))
	}
	transform(t, func(*flow.Job) error { return exit(nil, row{K: "exit"}) }).refuses((&plan{}).batch().messages("a"), "Goexit")
}

// lazy is a column whose text comes from a function.
type lazy func() string

func (l lazy) MarshalText() ([]byte, error) { return []byte(l()), nil }

func TestMarshalerMayUseAHandle(t *testing.T) {
	type lazyRow struct {
		K lazy `yson:"k"`
	}
	c, p := transform(t, func(job *flow.Job) error {
		key, lazily := flow.NewKey[string](job), flow.NewOutput[lazyRow](job, "out")
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			lazily.Emit(ctx, lazyRow{func() string {
				switch in.K {
				case "emit":
					out.Emit(ctx, in)
				case "panic":
					panic("the cause")
				}
				return "of " + key.Get(ctx)
			}})
			return nil
		})(job)
	}), &plan{}
	c.refuses(p.batch().messages("panic"), "the cause")
	c.expect(p.batch().messages("a", "emit"), "[m1] 7(of a,#)", "[m2] 7(emit,) 7(of emit,#)")
}

func TestErrorKeepsEveryCause(t *testing.T) {
	long := strings.Repeat("ж", 5000)
	c, p := transform(t, func(job *flow.Job) error {
		out := flow.NewOutput[row](job, "out")
		flow.NewInput[row](job, "in").OnMessage(func(ctx *flow.Context, in row) error {
			if in.K == "wrapped" {
				return fmt.Errorf("the start %s: %w", long, errors.New("the root cause"))
			}
			out.Emit(ctx, in, flow.WithEventTime(time.Time{}))
			panic("the sequel")
		})
		flow.NewInput[row](job, "other").
			OnMessage(func(*flow.Context, row) error { return errors.New("the cause " + long) }).
			OnFailure(func(*flow.Context, error) error { panic("the sequel") })
		return nil
	}), &plan{}
	c.refuses(p.batch().messages("wrapped"), `computation "c"`, `message "m1"`, `"wrapped"`, "the start", "the root cause")
	c.refuses(p.batch().messages("a"), "the event time", "the sequel", "mistakes_test.go:")
	c.refuses(p.batch().on(inID+1, "a"), "the cause", "OnFailure", "the sequel", "mistakes_test.go:")
}

func TestModuleCannotHideOrRepeatABatch(t *testing.T) {
	wrapped := func(times int) *companion {
		wrap := func(ctx context.Context, _ driver.Batch, next func(context.Context) error) error {
			for range times {
				_ = next(ctx)
			}
			return nil
		}
		return start(t, flow.Transform("c", scripted("s", add)), driver.Module{Name: "careless", Start: func(context.Context, driver.Process) (driver.Extension, error) {
			return driver.Extension{WrapBatch: wrap}, nil
		}})
	}
	p := &plan{Spec: internalState}
	wrapped(0).refuses(p.batch().messages("a=get"), "exactly once")
	wrapped(2).refuses(p.batch().messages("a=get"), "exactly once")
	wrapped(1).refuses(p.batch().messages("a=get", "a=fail"), "the cause")
}

func TestMetricCannotBeDeclaredInAHandler(t *testing.T) {
	transform(t, func(job *flow.Job) error {
		return each(func(*flow.Context, row, *flow.Output[row]) error {
			flow.NewCounter(job, "two words").Add(1)
			return nil
		})(job)
	}).refuses((&plan{}).batch().messages("a"), "declared in the set-up function")
}

func TestTimeThatTheAssignerWouldRejectFailsItsMessage(t *testing.T) {
	for _, test := range []struct {
		assigner, column string
		good, bad        []any
	}{
		{"format=seconds", "int64", []any{1, epoch}, []any{nil, 0, -1, epoch * 1000}},
		{"format=seconds;limit_by_system_timestamp=%true", "uint64", []any{uint64(epoch * 1000)}, []any{nil, uint64(0)}},
		{"format=milli_seconds", "int64", []any{epoch * 1000}, []any{999, epoch * 1000_000}},
		{"format=iso8601", "string", []any{"2023-11-14T22:13:20Z", "20231114 2213+03"}, []any{nil, "", "yesterday", "2023-13-45", "2023 or so", "1970-01-01", "2100-06-01", "0001-01-01T00:00:00Z", "2200-01-01"}},
	} {
		p := &plan{Spec: "watermark_strategy={event_timestamp_assigner={column=at;" + test.assigner + "}}", Out: "[{name=at;type=" + test.column + "}]"}
		emitting := func(at any) *companion {
			return transform(t, func(job *flow.Job) error {
				out := flow.NewOutput[map[string]any](job, "out")
				flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, _ row) error {
					out.Emit(ctx, map[string]any{"at": at})
					return nil
				})
				return nil
			})
		}
		for _, at := range test.good {
			emitting(at).send(p.batch().messages("a"))
		}
		for _, at := range test.bad {
			emitting(at).refuses(p.batch().messages("a"), `message "m1"`, `output "out"`, `column "at"`, "event_timestamp_assigner")
		}
	}
}

// brittle is a state whose codec panics.
type brittle struct{}

func (*brittle) MarshalState() ([]byte, error) { panic("the cause") }
func (*brittle) UnmarshalState([]byte) error   { panic("the cause") }

func TestPanicOfAStateCodecNamesTheStateAndTheKey(t *testing.T) {
	c, p := transform(t, scripted[brittle]("s", nil)), &plan{Spec: internalState}
	c.refuses(p.batch().messages("A=touch"), `state "s"`, `"A"`, "the cause")
	c.refuses(p.batch().messages("A=get").state("s", "A", "x"), `state "s"`, `"A"`, "the cause")
}

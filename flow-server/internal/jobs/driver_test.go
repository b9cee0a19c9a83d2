package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// The tests here use what the run-time interfaces offer to a later flow-core.

func at(ctx *flow.Context, event, watermark int64) *flow.Context {
	call := (*driver.Call)(ctx)
	return (*flow.Context)(call.Scope().At(call, time.Unix(epoch+event, 5), time.Unix(epoch+watermark, 0)))
}

func TestContextWithItsOwnTimesPassesThemOn(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		out, count := flow.NewOutput[row](job, "out"), flow.NewState[int64](job, "s")
		alarm := flow.NewTimer(job, "alarm").OnFire(func(*flow.Context, time.Time) error { return nil })
		flow.NewInput[row](job).OnKey(func(ctx *flow.Context, _ []flow.Message[row]) error {
			timed := at(ctx, 50, 40)
			*count.Mutate(timed)++
			out.Emit(timed, row{fmt.Sprint(timed.EventTime().Nanosecond()), fmt.Sprint(timed.Watermark().Unix() - epoch)})
			out.Emit(timed, row{}, flow.WithEventTime(time.Unix(epoch+60, 0)))
			out.Emit(flow.Merge(timed), row{})
			alarm.Set(timed, time.Unix(epoch+70, 0))
			return nil
		})
		return nil
	})
	p := &plan{Spec: internalState + "timer_streams={alarm={}}"}
	c.expect(p.batch().messages("a"), "[m1] 7(5,40)@50 7(,)@60 7(,) alarm+70@50", "s[a]=1")
	c.expect(p.batch().messages("a", "a"), "[m1 m2] 7(5,40)@50 7(,)@60", "[m1 m2] 7(,)", "[m1 m2] alarm+70@50", "s[a]=1")
}

func TestHandleMayFailTheCall(t *testing.T) {
	c := transform(t, deadLettering(func(*flow.Job) func(*flow.Context, row) {
		return func(ctx *flow.Context, _ row) {
			call := (*driver.Call)(ctx)
			call.Scope().Fail(call, errors.New("the first cause"))
			call.Scope().Fail(call, errors.New("another"))
		}
	}))
	c.expect((&plan{}).batch().messages("a"), "[m1] 8(,the first cause)")
}

func TestSlotsLastForOneBatch(t *testing.T) {
	var snapshots atomic.Int32
	c := transform(t, func(job *flow.Job) error {
		job.SetConcurrency(3)
		return each(func(ctx *flow.Context, _ row, out *flow.Output[row]) error {
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			runtime.Gosched()
			snapshot, _ := derived.Value(driver.SlotsKey{}).(*sync.Map).LoadOrStore("rules", snapshots.Load())
			return echo(ctx, row{V: fmt.Sprint(snapshot)}, out)
		})(job)
	})
	p := &plan{}
	for range 2 {
		want := fmt.Sprintf(" 7(,%d)", snapshots.Add(1))
		c.expect(p.batch().messages("a", "b", "c"), "[m1]"+want, "[m2]"+want, "[m3]"+want)
	}
}

func TestVisitorMayHaveItsOwnHandler(t *testing.T) {
	var visited []string
	code := flow.Transform("c", func(job *flow.Job) error {
		job.OnVisit(func(ctx *flow.Context) error {
			visited = append(visited, "any got "+ctx.Stream())
			return nil
		})
		return each(echo)(job)
	}).(*driver.Registry)
	setup := code.Computations[0].Setup
	code.Computations[0].Setup = func(environment driver.Environment, d *driver.Declarations) error {
		d.Visitors = append(d.Visitors, &driver.Visitor{Stream: "sweep", OnVisit: func(*driver.Call) error {
			visited = append(visited, "own")
			return nil
		}})
		return setup(environment, d)
	}
	c := start(t, code)
	c.expect((&plan{Spec: "key_visitor_streams={sweep={};report={}}"}).batch().visit("sweep", "a").visit("report", "a"))
	if fmt.Sprint(visited) != "[own any got report]" {
		t.Error(visited)
	}
	c.refuses((&plan{Spec: "key_visitor_streams={sweeps={}}"}).batch(), `key visitor "sweep"`, `did you mean "sweeps"`)
}

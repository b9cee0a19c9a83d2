package flowtest_test

import (
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// These tests hold Alone to what it has always allowed, where a whole derived pipeline is stricter.

func countIn[T any](job *flow.Job, seen *flow.State[int], stream string) {
	flow.NewInput[T](job, stream).OnMessage(func(ctx *flow.Context, _ T) error {
		*seen.Mutate(ctx)++
		return nil
	})
}

func TestAloneTakesAnyNames(t *testing.T) {
	for id, input := range map[string]string{"read_orders": "orders", "a": "queue", "b": "seen", "c": "c", "d": "pipeline"} {
		p := flowtest.Alone(t, flow.Transform(id, func(job *flow.Job) error {
			countIn[Order](job, flow.NewState[int](job, "seen"), input)
			return nil
		}), flowtest.KeyBy("customer"), flowtest.Schema[Order](input))
		flowtest.Push(p, input, Order{"c01", "tea"})
		flowtest.ExpectState(p, "seen", map[string]int{"c01": 1})
	}
}

func TestAloneKeysByIntegersOfDifferentWidths(t *testing.T) {
	type wide struct {
		ID int64 `yson:"id"`
	}
	type narrow struct {
		ID int32 `yson:"id"`
	}
	p := flowtest.Alone(t, flow.Transform("count", func(job *flow.Job) error {
		seen := flow.NewState[int](job, "seen")
		countIn[wide](job, seen, "a")
		countIn[narrow](job, seen, "b")
		return nil
	}), flowtest.KeyBy("id"))
	flowtest.Push(p, "a", wide{7})
	flowtest.Push(p, "b", narrow{7})
	flowtest.ExpectState(p, "seen", map[int64]int{7: 2})
}

func TestAloneTakesMoreThanTheCodeHas(t *testing.T) {
	p := flowtest.Alone(t, remind, flowtest.KeyBy("customer"), flowtest.Spec("remind", `{
		key_visitor_streams = {sweep = {}}; external_state_managers = {"/spare" = {}}; input_stream_id = unknown}`), flowtest.Schema[Discount]("/spare"))
	flowtest.SetState(p, "last", map[string]string{"c01": "tea"})
	p.Visit("visit")
	flowtest.Expect(p, "reminders", Reminder{"c01", "tea"})
}

func TestAloneTakesItsStreamsAndKeyFromTheSpecOption(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("forward", forward), flowtest.Spec("forward", `{input_stream_ids = [a; b]; output_stream_ids = [c];
		group_by_schema = [{name = h; type = uint64; required = %true; expression = "farm_hash(item)"}; {name = item; type = string}]}`),
		flowtest.Schema[Order]("a"), flowtest.Schema[Order]("b"), flowtest.Schema[Order]("c"))
	flowtest.Push(p, "a", Order{"c01", "tea"})
	flowtest.Push(p, "b", Order{"c02", "cake"})
	flowtest.Expect(p, "c", Order{"c01", "tea"}, Order{"c02", "cake"})
}

func TestAloneSourceReadsItsRowsPlacesAndTimes(t *testing.T) {
	type placed struct {
		Item string `yson:"item"`
		Row  int64  `yson:"$row_index"`
	}
	p := flowtest.Alone(t, flow.Source("number", func(job *flow.Job) error {
		out := flow.NewOutput[Bill](job, "bills")
		flow.NewInput[placed](job).OnMessage(func(ctx *flow.Context, row placed) error {
			out.Emit(ctx, Bill{row.Item, row.Row + ctx.EventTime().Unix()})
			return nil
		})
		return nil
	}))
	flowtest.PushAt(p, "input", time.Unix(100, 0), map[string]any{"item": "tea"}, map[string]any{"item": "cake"})
	flowtest.ExpectInOrder(p, "bills", Bill{"tea", 100}, Bill{"cake", 101})
}

func TestAloneRunsAStatelessStepOnSeveralKeysAtOnce(t *testing.T) {
	met := make(chan struct{})
	p := flowtest.Alone(t, flow.Transform("meet", func(job *flow.Job) error {
		job.SetConcurrency(2)
		flow.NewInput[Order](job).OnMessage(func(*flow.Context, Order) error {
			select {
			case met <- struct{}{}:
			case <-met:
			case <-time.After(5 * time.Second):
				t.Error("the two handlers never ran at once")
			}
			return nil
		})
		return nil
	}))
	flowtest.Push(p, "input", Order{"c01", "tea"}, Order{"c02", "tea"})
}

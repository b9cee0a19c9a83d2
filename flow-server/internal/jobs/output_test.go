package jobs_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const relaxed = "parameters={allow_batching_with_relaxed_guarantees=%true};"

// emitting returns a set-up that emits each message once for each list of options.
func emitting(lists ...[]flow.Option) func(*flow.Job) error {
	return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		for _, options := range lists {
			out.Emit(ctx, in, options...)
		}
		return nil
	})
}

func with(options ...flow.Option) []flow.Option { return options }

func whole(handle func(messages []flow.Message[row], out *flow.Output[row])) func(*flow.Job) error {
	return func(job *flow.Job) error {
		out := flow.NewOutput[row](job, "out")
		flow.NewInput[row](job).OnBatch(func(_ context.Context, messages []flow.Message[row]) error {
			handle(messages, out)
			return nil
		})
		return nil
	}
}

func TestCase09OutputsHaveTheirMessageAsParent(t *testing.T) {
	c := transform(t, each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		if in.V != "" {
			out.Emit(ctx, in)
		}
		return nil
	}))
	c.expect((&plan{Out: `[{name=v;type=string};{name=spare;type=double};{name=k;type=string}]`}).batch().messages("a=1", "b", "c=3"), "[m1] 7(1,#,a)", "[m3] 7(3,#,c)")
}

func TestCase10And11SourceUsesTheRequestsStreams(t *testing.T) {
	for _, class := range []spec.Class{spec.SwiftSource, spec.TransformSource} {
		c, p := start(t, flow.Source("c", each(echo))), &plan{Class: class}
		c.expect(p.batch().messages("a=1"), "[m1] 1(a,1)")
		p.In = `[{name=v;type=string};{name=k;type=string}]`
		c.expect(p.batch().bare().messages("a=1"), "[m1] 1(1,a)")
		p.In = `[{name=k;type=string};{name=v;type=int64}]`
		c.refuses(p.batch().bare().messages("a=1"), `stream "in"`, `"v"`)
	}
}

func TestCase12UndistributedIsAFlagOnlyInSources(t *testing.T) {
	setup := emitting(with(), with(flow.Undistributed(), flow.WithEventTime(time.Unix(epoch+9, 999))), with())
	start(t, flow.Source("c", setup)).expect((&plan{Class: spec.SwiftSource}).batch().messages("a"), "[m1] 1(a,):true 1(a,)@9:false 1(a,):true")
	transform(t, setup).expect((&plan{}).batch().messages("a"), "[m1] 7(a,) 7(a,)")
}

func TestCase13SuffixesAreListedForEveryMessage(t *testing.T) {
	c := transform(t, emitting(with(), with(flow.WithIDSuffix("k"))))
	c.expect((&plan{Class: spec.SwiftMap}).batch().messages("a", "b"), "[m1] 7(a,):0 7(a,):2k", "[m2] 7(b,):0 7(b,):2k")
	c.refuses((&plan{}).batch().messages("a"), "Swift")
}

func TestCase14ContextOfAnEarlierCallIsRefused(t *testing.T) {
	var kept *flow.Context
	c := transform(t, each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		switch in.K {
		case "keep":
			kept = ctx
		case "ask":
			in.V = kept.MessageID()
		case "merge":
			ctx = flow.Merge(ctx, kept)
		default:
			ctx = kept
		}
		return echo(ctx, in, out)
	}))
	p := &plan{Class: spec.SwiftMap}
	c.refuses(p.batch().messages("keep", "emit"), "after its handler returned")
	for _, use := range []string{"emit", "ask", "merge"} {
		c.refuses(p.batch().messages(use), "after its handler returned")
	}
	if <-kept.Done(); kept.Value("x") != nil {
		t.Error("a kept context is still a context.Context, and done")
	}
}

func TestHandleOfAnotherJobIsRefused(t *testing.T) {
	var first *flow.Output[row]
	c := transform(t, each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		if first == nil {
			first = out
		}
		return echo(ctx, in, first)
	}))
	c.expect((&plan{}).batch().messages("a"), "[m1] 7(a,)")
	c.refuses((&plan{}).batch().messages("a"), "another job")
}

func TestDeclaringInAHandlerIsRefused(t *testing.T) {
	transform(t, func(job *flow.Job) error {
		return each(func(ctx *flow.Context, in row, _ *flow.Output[row]) error {
			return echo(ctx, in, flow.NewOutput[row](job, "out"))
		})(job)
	}).refuses((&plan{}).batch().messages("a"), "declared in the set-up function")
}

func joinByKey(job *flow.Job) error {
	out := flow.NewOutput[row](job, "out")
	flow.NewInput[row](job).OnKey(func(ctx *flow.Context, messages []flow.Message[row]) error {
		joined := row{K: fmt.Sprint(ctx.EventTime().Unix()-epoch, "-", ctx.SystemTime().Unix()-epoch)}
		for _, m := range messages {
			joined.V += m.Value.V + m.Context.Stream()[:1]
		}
		return echo(ctx, joined, out)
	})
	return nil
}

func TestCase15SeveralParentsNeedAClassThatTakesThem(t *testing.T) {
	c := transform(t, joinByKey)
	fill := func(p *plan) *batch { return p.batch().messages("z=1", "a=2").on(inID+1, "z=3") }
	c.expect(fill(&plan{}), "[m1 m3] 7(1-3,1i3o)", "[m2] 7(2-2,2i)")
	c.expect(fill(&plan{Class: spec.SwiftMap, Spec: relaxed}), "[m1 m3] 7(1-3,1i3o)", "[m2] 7(2-2,2i)")
	c.refuses(fill(&plan{Class: spec.SwiftMap}), "allow_batching_with_relaxed_guarantees")
	c.expect(fill(&plan{Class: spec.SwiftMap, Spec: "streams_dependency={out=[in]}"}), "[m1] 7(1-3,1i3o)", "[m2] 7(2-2,2i)")
	c.refuses(fill(&plan{Spec: "streams_dependency={out=[other]}"}), `"m2"`, `may not derive from "in"`, "streams_dependency")
}

func TestWholeBatchKeepsTheOrderOfItsOutputs(t *testing.T) {
	transform(t, whole(func(m []flow.Message[row], out *flow.Output[row]) {
		out.Emit(m[1].Context, m[1].Value)
		out.Emit(flow.Merge(m[2].Context, m[0].Context, m[2].Context), row{K: "both"})
		out.Emit(m[1].Context, m[1].Value)
	})).expect((&plan{}).batch().messages("a", "b", "c"), "[m2] 7(b,)", "[m1 m3] 7(both,)", "[m2] 7(b,)")
}

func TestCase27SwiftOutputsNeverShareAnID(t *testing.T) {
	p := &plan{Class: spec.SwiftMap, Spec: relaxed}
	suffix, payload := with(flow.WithIDSuffix("01")), with(flow.WithPayloadID())
	transform(t, emitting(payload, with(), payload)).expect(p.batch().messages("a", "a"), "[m1] 7(a,):1 7(a,):0", "[m2] 7(a,):1 7(a,):0")
	transform(t, emitting(suffix, suffix)).refuses(p.batch().messages("a"), "share an id", `"01"`)
	transform(t, emitting(suffix, with())).expect(p.batch().messages("a"), "[m1] 7(a,):201 7(a,):0") // no suffix equals a position
	transform(t, emitting(with(), with(), payload)).expect(p.batch().messages("a"), "[m1] 7(a,):0 7(a,):0 7(a,):1")
	transform(t, emitting(with(flow.WithIDSuffix("")))).refuses(p.batch().messages("a"), "empty")

	merging := transform(t, whole(func(m []flow.Message[row], out *flow.Output[row]) {
		out.Emit(flow.Merge(m[0].Context, m[1].Context), row{K: "x"})
		out.Emit(m[0].Context, row{K: "y"})
		out.Emit(flow.Merge(m[2].Context, m[1].Context, m[0].Context), row{K: "z"})
	}))
	p.Spec += "streams_dependency={out=[in]}"
	merging.expect(p.batch().messages("a", "b").on(inID+1, "c"), "[m1 m2] 7(x,) 7(z,)", "[m1] 7(y,)")

	transform(t, whole(func(m []flow.Message[row], out *flow.Output[row]) {
		for _, i := range []int{0, 1, 0} {
			out.Emit(m[i].Context, m[i].Value, suffix...)
		}
	})).refuses(p.batch().messages("a", "b"), "share an id")
}

func alarms(set func(ctx *flow.Context, alarm *flow.Timer)) func(*flow.Job) error {
	return func(job *flow.Job) error {
		alarm := flow.NewTimer(job, "alarm")
		alarm.OnFire(func(ctx *flow.Context, _ time.Time) error {
			set(ctx, alarm)
			return nil
		})
		return whole(func(messages []flow.Message[row], _ *flow.Output[row]) {
			set(flow.Merge(messages[0].Context, messages[1].Context), alarm)
			for _, m := range messages[2:] {
				set(m.Context, alarm)
			}
		})(job)
	}
}

func TestCase16TimersHaveParentsOfOneKey(t *testing.T) {
	c := transform(t, alarms(func(ctx *flow.Context, alarm *flow.Timer) {
		alarm.Set(ctx, ctx.EventTime().Add(time.Millisecond), flow.WithEventTime(time.Unix(epoch+50, 0)))
	}))
	p := &plan{Spec: "timer_streams={alarm={}};"}
	c.expect(p.batch().messages("a", "a", "b"), "[m1 m2] alarm+2@50", "[m3] alarm+4@50")
	c.refuses(p.batch().messages("a", "b"), "several keys")
	c.refuses(p.batch().timer("alarm", "a"), `timer "t1"`, "streams_dependency")
	c.refuses(p.batch().timer("snooze", "a"), "snooze")
	p.Spec += "streams_dependency={alarm=[in;alarm]};allow_timer_self_dependency=%true"
	c.expect(p.batch().timer("alarm", "a"), "[t1] alarm+2@50")
}

func TestCase28TimesInMillisecondsAreRefused(t *testing.T) {
	p, milliseconds := &plan{Spec: "timer_streams={alarm={}}"}, time.Unix(epoch*1000, 0)
	for _, set := range []func(*flow.Context, *flow.Timer){
		func(ctx *flow.Context, alarm *flow.Timer) { alarm.Set(ctx, milliseconds) },
		func(ctx *flow.Context, alarm *flow.Timer) { alarm.Set(ctx, time.Time{}) },
		func(ctx *flow.Context, alarm *flow.Timer) {
			alarm.Set(ctx, ctx.EventTime(), flow.WithEventTime(milliseconds))
		},
	} {
		transform(t, alarms(set)).refuses(p.batch().messages("a", "a"), `timer "alarm"`, "milliseconds")
	}
	transform(t, emitting(with(flow.WithEventTime(milliseconds)))).refuses((&plan{}).batch().messages("a"), `output "out"`, "milliseconds")
}

func TestContextDescribesItsBatch(t *testing.T) {
	c := transform(t, each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		event, system := ctx.StreamWatermarks(in.K)
		now, hasNow := ctx.Now()
		number, _ := ctx.EpochNumber()
		return echo(ctx, row{ctx.MessageID(), fmt.Sprint(ctx.Watermark().Unix(), event.Unix(), system.Unix(), hasNow && now.Unix() == 5, number)}, out)
	}))
	b := (&plan{}).batch().messages("in")
	b.Watermarks = []*pb.Watermark{{StreamId: new("in"), Watermark: new(uint64(90)), SystemWatermark: new(uint64(95))}}
	c.expect(b, "[m1] 7(m1,0 90 95 false 0)")
	b.Watermarks = append(b.Watermarks, &pb.Watermark{StreamId: new("other"), Watermark: new(uint64(70))}, &pb.Watermark{StreamId: new("alarm"), Watermark: new(uint64(1))})
	b.CurrentTimestamp, b.EpochUniqueSeqNo = new(uint64(5)), new(uint64(6))
	c.expect(b, "[m1] 7(m1,70 90 95 true 6)")
	c.refuses((&plan{}).batch().messages("out"), `"out" has no watermark`)
}

func TestRowsPassWithoutASchemaInTheCode(t *testing.T) {
	var kept []flow.Row
	c := transform(t, func(job *flow.Job) error {
		out := flow.NewOutput[flow.Row](job, "out")
		flow.NewInput[flow.Row](job).OnMessage(func(ctx *flow.Context, in flow.Row) error {
			var v string
			err := in.Get("v", &v)
			if kept = append(kept, in); v == "yes" {
				out.Emit(ctx, in)
			}
			return err
		})
		return nil
	})
	c.expect((&plan{Out: `[{name=v;type=string};{name=k;type=string};{name=n;type=int64}]`}).batch().messages("a=no", "b=yes"), "[m2] 7(yes,b,#)")
	c.refuses((&plan{Out: `[{name=v;type=string}]`}).batch().messages("c=yes"), `columns ["k"]`)
	var first row
	if err := kept[0].Decode(&first); err != nil || first != (row{"a", "no"}) || fmt.Sprint(kept[0].Columns(), kept[1]) != `[k v] {"k"="b";"v"="yes";}` {
		t.Error(first, err, kept)
	}
}

func TestAnyColumnHoldsBinaryYSON(t *testing.T) {
	type cell[T any] struct {
		V T `yson:"v"`
	}
	c := transform(t, func(job *flow.Job) error {
		typed, text := flow.NewOutput[cell[[]int64]](job, "out"), flow.NewOutput[cell[yson.RawValue]](job, "out")
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, _ row) error {
			typed.Emit(ctx, cell[[]int64]{[]int64{1, 2}})
			text.Emit(ctx, cell[yson.RawValue]{yson.RawValue("[1;2]")})
			return nil
		})
		return nil
	})
	messages := c.send((&plan{Out: `[{name=v;type=any}]`}).batch().messages("a")).Data.Output[0].Messages
	for i := range 2 {
		if got := string(messages[i].Payload); got != "\x00\x01\x00\x11\x08[\x02\x02;\x02\x04;]" {
			t.Errorf("%q", got)
		}
	}
}

func TestHandlerMayEmitFromItsOwnGoroutines(t *testing.T) {
	c := transform(t, each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		var all sync.WaitGroup
		for range 20 {
			all.Go(func() { out.Emit(ctx, in) })
		}
		all.Wait()
		return nil
	}))
	c.expect((&plan{}).batch().messages("a=1", "b=2"), "[m1]"+strings.Repeat(" 7(a,1)", 20), "[m2]"+strings.Repeat(" 7(b,2)", 20))
}

func TestKeptMessagesSurviveLaterBatches(t *testing.T) {
	type note struct {
		K string  `yson:"k"`
		V *string `yson:"v"`
	}
	var kept []note
	c := transform(t, func(job *flow.Job) error {
		flow.NewInput[note](job).OnMessage(func(_ *flow.Context, in note) error {
			kept = append(kept, in)
			return nil
		})
		return nil
	})
	p := &plan{}
	c.expect(p.batch().messages("first="+strings.Repeat("1", 2000)).payload(inID, "x", encode(rowSchema, note{K: "null"})))
	c.expect(p.batch().messages("other=" + strings.Repeat("2", 2000)))
	if kept[0].K != "first" || *kept[0].V != strings.Repeat("1", 2000) || kept[1] != (note{K: "null"}) {
		t.Errorf("%.100v", kept)
	}
}

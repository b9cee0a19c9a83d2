package jobs_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// deadLettering sends the cause of each failure to the stream dead.
func deadLettering(setup func(*flow.Job) func(*flow.Context, row)) func(*flow.Job) error {
	return func(job *flow.Job) error {
		handle, dead := setup(job), flow.NewOutput[row](job, "dead")
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
			handle(ctx, in)
			return nil
		}).OnFailure(func(ctx *flow.Context, cause error) error { return echo(ctx, row{V: cause.Error()}, dead) })
		return nil
	}
}

func expectDeadLetter(t *testing.T, response *pb.ProcessBatchResponse, says string) {
	t.Helper()
	if lines := show(response); !strings.Contains(lines[0], " 8(,") || !strings.Contains(lines[0], says) {
		t.Errorf("no dead letter says %q: %.300q", says, lines)
	}
}

func TestMessageSizeCountsEveryColumn(t *testing.T) {
	schema := rowSchema[:len(rowSchema)-1]
	for i := range 308 {
		schema += fmt.Sprintf(";{name=c%d;type=string}", i)
	}
	var size int
	c := transform(t, deadLettering(func(job *flow.Job) func(*flow.Context, row) {
		out := flow.NewOutput[row](job, "out")
		return func(ctx *flow.Context, _ row) {
			out.Emit(ctx, row{strings.Repeat("x", size/2), strings.Repeat("x", size/2)})
		}
	}))
	sent := func(p *plan, bytes int) *pb.ProcessBatchResponse {
		size = bytes
		return c.send(p.batch().messages("a"))
	}
	expectDeadLetter(t, sent(&plan{Out: schema + "]"}, 16_772_170), "limit of 16 MiB") // a real worker refused this one
	for _, response := range []*pb.ProcessBatchResponse{
		sent(&plan{}, 16<<20-300),
		sent(&plan{Spec: "max_local_message_byte_size=20000000"}, 17<<20),
	} {
		if response.Data.Output[0].Messages[0].GetStreamSpecId() != outID {
			t.Errorf("%.300q", show(response))
		}
	}
}

func TestDeepJSONReachesOnFailure(t *testing.T) {
	c := transform(t, deadLettering(func(job *flow.Job) func(*flow.Context, row) {
		out := flow.NewOutput[flow.Row](job, "out")
		return func(ctx *flow.Context, _ row) { out.Emit(ctx, ctx.Row()) }
	}))
	const schema = `[{name=k;type=string};{name=v;type_v3={type_name=optional;item=json}}]`
	deep := "a=" + strings.Repeat("[", 2000) + strings.Repeat("]", 2000)
	expectDeadLetter(t, c.send((&plan{In: schema, Out: schema}).batch().messages(deep)), "255 levels")
}

func TestOversizedStateIsRefused(t *testing.T) {
	grow := func(b *[]byte, _ string) { *b = append(*b, make([]byte, 9<<20)...) }
	b := (&plan{Spec: internalState}).batch().messages("A=x", "A=x")
	transform(t, scripted("s", grow)).refuses(b, `state "s" of key`, `"A"`, "16 MiB")
	c := transform(t, deadLettering(func(job *flow.Job) func(*flow.Context, row) {
		state := flow.NewState[[]byte](job, "s")
		return func(ctx *flow.Context, _ row) { grow(state.Mutate(ctx), "") }
	}))
	response := c.send(b)
	if len(response.Data.InternalStates[0].Items[0].State) != 9<<20 {
		t.Error("the first message is lost")
	}
	response.Data.InternalStates = nil
	expectDeadLetter(t, response, "16 MiB")
}

func perKey(handle func(ctx *flow.Context, messages []flow.Message[row], out, dead *flow.Output[row])) func(*flow.Job) error {
	return func(job *flow.Job) error {
		out, dead := flow.NewOutput[row](job, "out"), flow.NewOutput[row](job, "dead")
		flow.NewInput[row](job).OnKey(func(ctx *flow.Context, messages []flow.Message[row]) error {
			handle(ctx, messages, out, dead)
			return nil
		})
		return nil
	}
}

func hotKey(p *plan, messages int) *batch {
	return p.batch().messages(slices.Repeat([]string{"a"}, messages)...)
}

func TestMixedParentsKeepOrderAndEventTimesInASmallResponse(t *testing.T) {
	c := transform(t, perKey(func(ctx *flow.Context, messages []flow.Message[row], out, _ *flow.Output[row]) {
		for i, m := range messages {
			out.Emit(m.Context, row{V: fmt.Sprint(3 * i)})
			out.Emit(ctx, row{V: fmt.Sprint(3*i + 1)})
			out.Emit(flow.Merge(m.Context, ctx), row{V: fmt.Sprint(3*i + 2)})
		}
	}))
	b := hotKey(&plan{}, 3000)
	b.Messages[70].Message.EventTimestamp = new(uint64(epoch - 5))
	response, n := c.send(b), 0
	if proto.Size(response) > 8*proto.Size(b) {
		t.Errorf("%d bytes answer %d", proto.Size(response), proto.Size(b))
	}
	for _, group := range response.Data.Output {
		for _, m := range group.Messages {
			parent := "m71" // the earliest, which gives the whole call's outputs their event time
			if n%3 == 0 {
				parent = fmt.Sprint("m", n/3+1)
			}
			if showRow(m.Payload) != fmt.Sprintf("(,%d)", n) || !slices.ContainsFunc(group.ParentIds, func(id []byte) bool { return string(id) == parent }) {
				t.Fatalf("output %d is %s, from %.100q", n, showRow(m.Payload), group.ParentIds)
			}
			n++
		}
	}
	if n != 9000 {
		t.Errorf("%d outputs", n)
	}
}

func TestStreamsWithDifferentParentsAreGathered(t *testing.T) {
	c := transform(t, perKey(func(ctx *flow.Context, messages []flow.Message[row], out, dead *flow.Output[row]) {
		for _, m := range messages {
			out.Emit(m.Context, m.Value)
			dead.Emit(ctx, m.Value)
		}
	}))
	groups := c.send(hotKey(&plan{}, 1000)).Data.Output
	if last := groups[len(groups)-1]; len(groups) != 1001 || len(last.ParentIds) != 1000 || len(last.Messages) != 1000 {
		t.Errorf("%d groups, the last with %d parents", len(groups), len(last.ParentIds))
	}
}

func TestParentsThatCannotBeBoundedAreRefused(t *testing.T) {
	c := transform(t, perKey(func(_ *flow.Context, messages []flow.Message[row], out, _ *flow.Output[row]) {
		soFar := messages[0].Context
		for _, m := range messages {
			soFar = flow.Merge(soFar, m.Context)
			out.Emit(soFar, m.Value)
		}
	}))
	c.send(hotKey(&plan{}, 500))
	c.refuses(hotKey(&plan{Class: spec.SwiftMap, Spec: relaxed}, 500), "sets of parents", "flow.Merge")
	c.refuses(hotKey(&plan{}, 10_000), "millions of parents")
}

func TestNoHandlerStartsOnceTheWorkerHasGivenUp(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	var started atomic.Int32
	c, log := startLogged(t, each(func(ctx *flow.Context, _ row, _ *flow.Output[row]) error {
		started.Add(1)
		giveUp()
		<-ctx.Done()
		return nil
	}))
	_ = c.call(ctx, "ProcessBatch", hotKey(&plan{}, 10).ProcessBatchRequest, &pb.ProcessBatchResponse{})
	if line := <-log; started.Load() != 1 {
		t.Errorf("%d handlers started: %s", started.Load(), line)
	}
}

func TestHandlerAndItsGoroutinesShareEveryHandle(t *testing.T) {
	type lazyRow struct {
		K lazy `yson:"k"`
	}
	c := audited(t, flow.Transform("c", deadLettering(func(job *flow.Job) func(*flow.Context, row) {
		out, lazily := flow.NewOutput[row](job, "out"), flow.NewOutput[lazyRow](job, "out")
		count, tags, key := flow.NewState[int64](job, "s"), flow.NewState[[]string](job, "t"), flow.NewKey[string](job)
		alarm := flow.NewTimer(job, "alarm").OnFire(func(*flow.Context, time.Time) error { return nil })
		return func(ctx *flow.Context, in row) {
			work := func() {
				atomic.AddInt64(count.Mutate(ctx), 1)
				tags.Get(ctx)
				out.Emit(flow.Merge(ctx), in)
				lazily.Emit(ctx, lazyRow{func() string { return key.Get(ctx) }})
				alarm.Set(ctx, ctx.EventTime())
			}
			var all sync.WaitGroup
			for range 9 {
				all.Go(work)
			}
			work()
			all.Wait()
		}
	})))
	response := c.send(hotKey(&plan{Spec: "parameters={internal_states=[s;t]};timer_streams={alarm={}}"}, 50).state("t", "a", "[x]"))
	for _, group := range response.Data.Output {
		if len(group.Messages) != 20 || len(group.Timers) != 10 {
			t.Fatal(show(response))
		}
	}
	if lines := show(response); len(lines) != 51 || lines[50] != "s[a]=500" {
		t.Error(lines[len(lines)-1])
	}
}

package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/jobs"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	planning "github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	richSchema = `[{name=k;type=string};{name=v;type=string};{name=list;type_v3={type_name=list;item=int64}};{name=free;type=any};{name=at;type=timestamp}]`
	richSpec   = `parameters={internal_states=[s;raw;message]};external_state_managers={"/e"={}};
		external_state_joiners={"/j"={};"/by-v"={join_on={key_provider_streams=[in];key_schema_override=[{name=hash;type=uint64;expression="farm_hash(v)"};{name=v;type=string}]}}};
		timer_streams={alarm={}};key_visitor_streams={sweep={}};streams_dependency={out=[in;other;alarm;sweep]}`
)

type richRow struct {
	row
	List []int64   `yson:"list"`
	Free any       `yson:"free"`
	At   time.Time `yson:"at"`
}

// everything uses each kind of handle and handler. It never panics itself, so it reports any panic
// that OnFailure would hide.
func everything(hidden *atomic.Pointer[flow.PanicError]) func(*flow.Job) error {
	return func(job *flow.Job) error {
		var style struct {
			Handler     string `yson:"handler"`
			Concurrency uint8  `yson:"concurrency"`
			Stateless   bool   `yson:"stateless"`
			Guarded     bool   `yson:"guarded"`
		}
		if err := job.DynamicParameters(&style); err != nil {
			return err
		}
		job.SetConcurrency(int(style.Concurrency))
		out, dead := flow.NewOutput[richRow](job, "out"), flow.NewOutput[flow.Row](job, "out")
		one := func(ctx *flow.Context, in richRow) error {
			out.Emit(ctx, in, flow.WithIDSuffix(in.V))
			out.Emit(ctx, in, flow.WithPayloadID(), flow.WithEventTime(ctx.SystemTime()))
			return nil
		}
		if !style.Stateless {
			one = statefulHandler(job, out)
		}
		many := func(messages []flow.Message[richRow]) (err error) {
			for _, m := range messages {
				err = errors.Join(err, one(m.Context, m.Value))
				out.Emit(flow.Merge(messages[0].Context, m.Context), m.Value)
			}
			return err
		}
		input := flow.NewInput[richRow](job)
		switch style.Handler {
		case "key":
			input.OnKey(func(_ *flow.Context, messages []flow.Message[richRow]) error { return many(messages) })
		case "batch":
			input.OnBatch(func(_ context.Context, messages []flow.Message[richRow]) error { return many(messages) })
		default:
			input.OnMessage(one)
		}
		if style.Guarded {
			input.OnFailure(func(ctx *flow.Context, cause error) error {
				if panicked, ok := errors.AsType[*flow.PanicError](cause); ok {
					hidden.Store(panicked)
				}
				dead.Emit(ctx, ctx.Row())
				return nil
			})
		}
		return nil
	}
}

func statefulHandler(job *flow.Job, out *flow.Output[richRow]) func(*flow.Context, richRow) error {
	seen, bytes, message := flow.NewState[map[string]int](job, "s"), flow.NewState[[]byte](job, "raw"), flow.NewState[pb.Suffix](job, "message")
	total, joined, byValue := flow.NewState[onlyB](job, "/e"), flow.NewJoined[onlyB](job, "/j"), flow.NewJoined[onlyB](job, "/by-v")
	key, greeting := flow.NewKey[string](job), flow.Use[fmt.Stringer](job, "g")
	report := func(ctx *flow.Context) error {
		found, _ := joined.Get(ctx)
		total.Mutate(ctx).B += found.B + 1
		text := fmt.Sprint(greeting.Get(ctx), ctx.Stream(), ctx.MessageID(), ctx.Watermark(), ctx.Row())
		out.Emit(ctx, richRow{row: row{key.Get(ctx), text}, At: ctx.EventTime()})
		return nil
	}
	alarm := flow.NewTimer(job, "alarm").OnFire(func(ctx *flow.Context, _ time.Time) error {
		seen.Clear(ctx)
		return report(ctx)
	})
	job.OnVisit(report)
	return func(ctx *flow.Context, in richRow) error {
		before, _ := seen.Get(ctx)
		seen.Set(ctx, map[string]int{in.V: len(before)})
		*bytes.Mutate(ctx) = []byte(in.V)
		message.Mutate(ctx).UserDefined = []byte(in.K)
		alarm.Set(ctx, in.At)
		if ctx.Stream() == "in" {
			byValue.Get(ctx)
		}
		if out.Emit(ctx, in); in.V == "bad" {
			return errors.New("refused")
		}
		return report(ctx)
	}
}

// richBatch is a request for the job of everything.
func richBatch(class spec.Class, style string) *batch {
	p := &plan{Class: class, In: richSchema, Out: richSchema, Dynamic: "parameters={" + style + "}"}
	if class == spec.Transform {
		p.Spec, p.Resources = richSpec, []*pb.ResourceReference{reference("greeter", "g", 0)}
	}
	b, stream := p.batch(), int64(inID)
	if class.IsSource() {
		stream, b.ComputationId = 0, new("s")
	}
	for _, in := range []row{{"a", "x"}, {"b", "y"}, {"a", "z"}, {"c", "bad"}} {
		if in.V != "bad" || strings.Contains(style, "guarded") {
			b.payload(stream, in.K, encode(richSchema, richRow{in, []int64{1, 2}, map[string]any{"n": 1.5}, time.Unix(epoch, 0)}))
		}
	}
	b.Watermarks = []*pb.Watermark{{StreamId: new("in"), Watermark: new(uint64(epoch))}}
	if class != spec.Transform {
		return b
	}
	b.timer("alarm", "b").visit("sweep", "c").state("s", "a", "{x=1}").state("raw", "b", "\xff").state("message", "a", "\x08\x01")
	for _, key := range []string{"a", "b", "c"} {
		b.external("/e", abSchema, key, map[string]any{"a": "kept", "b": 3}).joined("/j", abSchema, key, onlyB{})
	}
	return b.joined("/by-v", abSchema, "x", onlyB{})
}

func richSeeds() (seeds [][]byte) {
	for _, b := range []*batch{
		richBatch(spec.Transform, "concurrency=1"),
		richBatch(spec.Transform, "concurrency=3;guarded=%true"),
		richBatch(spec.Transform, "concurrency=2;handler=key;guarded=%true"),
		richBatch(spec.Transform, "concurrency=1;handler=batch;guarded=%true"),
		richBatch(spec.SwiftMap, "concurrency=2;stateless=%true"),
		richBatch(spec.SwiftSource, "concurrency=1;stateless=%true;guarded=%true"),
	} {
		seeds = append(seeds, must(proto.Marshal(b.ProcessBatchRequest)))
	}
	return seeds
}

// batchPath returns a function that takes a request body through all but gRPC, and fails the test
// unless the result is an error or a sound response. It returns that error.
func batchPath(t testing.TB) func(*testing.T, []byte) error {
	var hidden atomic.Pointer[flow.PanicError]
	setup := everything(&hidden)
	catalog := must(planning.NewCatalog(greeters, flow.Transform("c", setup), flow.Source("s", setup)))
	services := must(host.Start(t.Context(), nil, driver.Process{Logger: slog.New(slog.DiscardHandler)}, monitor.NewMetrics(monitor.Options{})))
	store := resource.NewStore(catalog.ResourceClasses, services)
	store.Execute(t.Context(), initRequest("greeter", 0), nil)
	all := jobs.NewTable(catalog, store, services, jobs.Options{})

	return func(t *testing.T, body []byte) error {
		request, err := wire.ParseRequest(mem.BufferSlice{mem.SliceBuffer(body)})
		if err != nil {
			return err
		}
		defer request.Free()
		defer all.Remove(request.JobID)
		encoded, err := all.Process(t.Context(), request, nil)
		defer encoded.Free()
		if panicked := hidden.Swap(nil); panicked != nil || errors.As(err, &panicked) {
			t.Fatalf("%v\nfor the request %q", panicked, body)
		}
		if err != nil {
			return err
		}
		response := &pb.ProcessBatchResponse{}
		if err := proto.Unmarshal(encoded.Materialize(), response); err != nil {
			t.Fatalf("%v\nfor the request %q", err, body)
		}
		if response.GetStatus() != pb.Status_STATUS_OK {
			return errors.New(response.GetStatus().String())
		}
		for _, group := range response.GetData().GetOutput() {
			for _, message := range group.GetMessages() {
				if _, err := table.DecodeRow(nil, message.GetPayload()); err != nil || len(group.GetParentIds()) == 0 {
					t.Fatalf("an unsound output %v: %v\nfor the request %q", group, err, body)
				}
			}
		}
		return nil
	}
}

func FuzzBatchPath(f *testing.F) {
	for _, seed := range richSeeds() {
		f.Add(seed)
	}
	run := batchPath(f)
	f.Fuzz(func(t *testing.T, body []byte) { _ = run(t, body) })
}

func TestMutatedRequestsGiveAnErrorOrASoundResponse(t *testing.T) {
	run, random := batchPath(t), rand.New(rand.NewPCG(1, 2))
	for i, seed := range richSeeds() {
		if err := run(t, seed); err != nil {
			t.Fatalf("request %d does not reach the end of the path: %v", i, err)
		}
		for range 50 {
			body := []byte(string(seed))
			body[random.IntN(len(body))] ^= 1 << random.IntN(8)
			_ = run(t, body)
		}
	}
}

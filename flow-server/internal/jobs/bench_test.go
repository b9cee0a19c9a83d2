package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/jobs"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	planning "github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// workload is a set-up and a batch for it. It runs from request bytes to response bytes, without
// the socket, whose cost is the same for every feature.
type workload struct {
	name  string
	setup func(*flow.Job) error
	batch func() *batch
	// budget is the most allocations that an input may cost.
	budget float64
}

func newJobs(setup func(*flow.Job) error) *jobs.Table { return jobsOf(flow.Transform("c", setup)) }

func jobsOf(code flow.Component) *jobs.Table {
	catalog := must(planning.NewCatalog(code, greeters))
	services := must(host.Start(context.Background(), nil, driver.Process{Logger: slog.New(slog.DiscardHandler)}, monitor.NewMetrics(monitor.Options{})))
	store := resource.NewStore(catalog.ResourceClasses, services)
	store.Execute(context.Background(), initRequest("g", 0), nil)
	return jobs.NewTable(catalog, store, services, jobs.Options{})
}

// runner puts the batch's job, and returns a function that runs the batch and gives the bytes in and out.
func runner(tb testing.TB, all *jobs.Table, b *batch) func() int {
	run := func(body mem.BufferSlice) int {
		request := must(wire.ParseRequest(body))
		defer request.Free()
		response, err := all.Process(tb.Context(), request, nil)
		if err != nil {
			tb.Fatal(err)
		}
		defer response.Free()
		return body.Len() + response.Len()
	}
	run(mem.BufferSlice{mem.SliceBuffer(must(proto.Marshal(b.ProcessBatchRequest)))})
	body := mem.BufferSlice{mem.SliceBuffer(must(proto.Marshal(b.bare().ProcessBatchRequest)))}
	return func() int { return run(body) }
}

func benchKey(i, keys int) string { return fmt.Sprint("user-", uint32(i%keys)*2654435761) }

func rows(p plan, n, keys int) func() *batch {
	return func() *batch {
		b := p.batch()
		for i := range n {
			b.messages(benchKey(i, keys) + "=" + benchKey(i*7, 100))
		}
		return b
	}
}

func withState(p plan, n, keys int, value []byte) func() *batch {
	p.Spec += internalState
	return func() *batch {
		b := rows(p, n, keys)()
		for i := range keys {
			b.state("s", benchKey(i, keys), string(value))
		}
		return b
	}
}

func binaryYSON(v any) []byte { return must(yson.MarshalFormat(v, yson.FormatBinary)) }

func updating[T any](name string, update func(*flow.Context, *flow.State[T], row)) func(*flow.Job) error {
	return func(job *flow.Job) error {
		state := flow.NewState[T](job, name)
		return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
			update(ctx, state, in)
			return echo(ctx, in, out)
		})(job)
	}
}

var counting = updating("s", func(ctx *flow.Context, s *flow.State[onlyB], _ row) { s.Mutate(ctx).B++ })

func copying[T any](job *flow.Job) error {
	out := flow.NewOutput[T](job, "out")
	flow.NewInput[T](job).OnMessage(func(ctx *flow.Context, in T) error {
		out.Emit(ctx, in)
		return nil
	})
	return nil
}

// typed is a workload that copies one value of a column type.
func typed[T any](name, columnType string, value T, budget float64) workload {
	type message struct {
		K string `yson:"k"`
		V T      `yson:"v"`
	}
	schema := `[{name=k;type=string};{name=v;type_v3=` + columnType + `}]`
	return workload{"type/" + name, copying[message], func() *batch {
		b := (&plan{In: schema, Out: schema}).batch()
		for i := range 1000 {
			b.payload(inID, benchKey(i, 1000), encode(schema, message{benchKey(i, 1000), value}))
		}
		return b
	}, budget}
}

// holding is a workload whose messages each change a state of this shape. The keys are all distinct, or else few.
func holding[T any](name string, keys int, value T, change func(*T), budget float64) workload {
	setup := updating("s", func(ctx *flow.Context, s *flow.State[T], _ row) { change(s.Mutate(ctx)) })
	return workload{fmt.Sprintf("shape/%s/%d-keys", name, keys), setup, withState(plan{}, 1000, keys, binaryYSON(value)), budget}
}

// shapes are states with a map or a slice of structs, of three entries for each of 1,000 keys or 30 for each of 100.
func shapes() (all []workload) {
	type line struct {
		Item  string  `yson:"item"`
		Count int64   `yson:"count"`
		Price float64 `yson:"price"`
	}
	for _, keys := range []int{1000, 100} {
		var lines []line
		counts, byName, byNumber := map[string]int64{}, map[string]line{}, map[int64]int64{}
		for i := range 3000 / keys {
			l := line{benchKey(i, 100), int64(i), 9.5}
			lines = append(lines, l)
			counts[l.Item], byName[l.Item], byNumber[l.Count*1000] = l.Count, l, l.Count
		}
		first, share := lines[0].Item, float64(keys)/1000
		all = append(all,
			holding("structs", keys, lines, func(s *[]line) { (*s)[0].Count++ }, 0.3+share),
			holding("map", keys, counts, func(s *map[string]int64) { (*s)[first]++ }, 2.1),
			holding("map-of-structs", keys, byName, func(s *map[string]line) { (*s)[first] = line{Item: first} }, 2.1),
			holding("map-by-number", keys, byNumber, func(s *map[int64]int64) { (*s)[0]++ }, 2.1))
	}
	return all
}

// wide has the two columns that are read at the end of a row of many.
func wide(columns int) workload {
	return workload{fmt.Sprint("columns/", columns), each(echo), func() *batch {
		schema, value := "[", map[string]any{"k": "key", "v": "value"}
		for i := range columns - 2 {
			schema += fmt.Sprintf("{name=c%d;type=%s};", i, []string{"string", "int64"}[i%2])
			value[fmt.Sprint("c", i)] = []any{benchKey(i, 100), int64(i * i)}[i%2]
		}
		schema += rowSchema[1:]
		b, payload := (&plan{In: schema}).batch(), encode(schema, value)
		for i := range 1000 {
			b.payload(inID, benchKey(i, 1000), payload)
		}
		return b
	}, 0.1}
}

func fanOut(n int) workload {
	return workload{fmt.Sprint("fan-out/", n), emitting(slices.Repeat([][]flow.Option{nil}, n)...), rows(plan{}, 100, 100), 0.2}
}

func guarded(job *flow.Job) error {
	state, out, dead := flow.NewState[onlyB](job, "s"), flow.NewOutput[row](job, "out"), flow.NewOutput[row](job, "dead")
	refused, bad := errors.New("refused"), benchKey(7, 100)
	flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
		if state.Mutate(ctx).B++; in.V == bad {
			return refused
		}
		return echo(ctx, in, out)
	}).OnFailure(func(ctx *flow.Context, cause error) error { return echo(ctx, row{V: cause.Error()}, dead) })
	return nil
}

func woken(job *flow.Job) error {
	key, out := flow.NewKey[string](job), flow.NewOutput[row](job, "out")
	report := func(ctx *flow.Context) error { return echo(ctx, row{K: key.Get(ctx)}, out) }
	alarm := flow.NewTimer(job, "alarm").OnFire(func(ctx *flow.Context, _ time.Time) error { return report(ctx) })
	job.OnVisit(report)
	flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, _ row) error {
		alarm.Set(ctx, ctx.EventTime().Add(time.Minute))
		return nil
	})
	return nil
}

func workloads() []workload {
	type address struct {
		City string `yson:"city"`
		Zip  int32  `yson:"zip"`
	}
	withOrder, withCopy := strings.TrimSuffix(rowSchema, "]")+";{name=flowgo_order;type=uint64}]", strings.TrimSuffix(rowSchema, "]")+";{name=id__flowgo_j;type=string}]"
	one, swift := binaryYSON(onlyB{1000}), plan{Class: spec.SwiftMap}
	timed := plan{Spec: "timer_streams={alarm={}};key_visitor_streams={sweep={}};streams_dependency={out=[alarm;sweep]}"}
	wake := func(add func(b *batch, stream, key string) *batch, stream string) func() *batch {
		return func() *batch {
			b := rows(timed, 0, 1)()
			for i := range 1000 {
				add(b, stream, benchKey(i, 1000))
			}
			return b
		}
	}
	tabled := func(p plan, add func(b *batch, name, schema, key string, value any) *batch, name string, keys int) func() *batch {
		return func() *batch {
			b := rows(p, 1000, keys)()
			for i := range keys {
				add(b, name, abSchema, benchKey(i, keys), map[string]any{"a": "kept", "b": 1})
			}
			return b
		}
	}
	join := joining(func(*onlyB) string { return "" })
	perKey := func(job *flow.Job) error {
		out := flow.NewOutput[row](job, "out")
		flow.NewInput[row](job).OnKey(func(ctx *flow.Context, all []flow.Message[row]) error { return echo(ctx, all[0].Value, out) })
		return nil
	}
	all := []workload{
		{"plain", each(echo), rows(plan{}, 1000, 1000), 0.05},
		{"keys/hot", counting, withState(plan{}, 1000, 1, one), 0.05},
		wide(20), wide(200), fanOut(10), fanOut(100), fanOut(1000),
		{"timers/set", woken, rows(timed, 1000, 1000), 0.05},
		{"timers/fire", woken, wake((*batch).timer, "alarm"), 0.05},
		{"visits", woken, wake((*batch).visit, "sweep"), 0.05},
		{"per-key/distinct", perKey, rows(plan{}, 1000, 1000), 1.1},
		{"per-key/pairs", perKey, rows(plan{}, 1000, 500), 0.6},
		{"per-key/hot", perKey, rows(plan{}, 1000, 1), 0.05},
		{"whole-batch", whole(func(all []flow.Message[row], out *flow.Output[row]) {
			for _, m := range all {
				out.Emit(m.Context, m.Value)
			}
		}), rows(plan{}, 1000, 1000), 0.05},
		{"row", copying[flow.Row], rows(plan{}, 1000, 1000), 0.05},
		{"options/event-time", emitting(with(flow.WithEventTime(time.Unix(epoch, 0)))), rows(plan{}, 1000, 1000), 0.05},
		{"options/suffixes", emitting(with(flow.WithIDSuffix("a")), with(flow.WithIDSuffix("b"))), rows(swift, 1000, 1000), 0.05},
		{"options/payload-id", emitting(with(flow.WithPayloadID()), with(flow.WithPayloadID())), rows(swift, 1000, 1000), 0.1},
		{"added/order", each(echo), rows(plan{Out: withOrder}, 1000, 1000), 0.05},
		{"added/copy", each(echo), rows(plan{Out: withCopy, Spec: "processing_function_parameters={flowgo_copies={out={id__flowgo_j=v}}}"}, 1000, 1000), 0.05},
		{"added/hidden-from-row", copying[flow.Row], func() *batch {
			b, payload := (&plan{In: withOrder}).batch(), encode(withOrder, map[string]any{"k": "key", "v": "value", "flowgo_order": uint64(1)})
			for i := range 1000 {
				b.payload(inID, benchKey(i, 1000), payload)
			}
			return b
		}, 0.05},
		typed("time", "timestamp", time.Unix(epoch, 123000), 0.05),
		typed("nested-struct", "{type_name=optional;item=yson}", address{"Delft", 2611}, 0.05),
		typed("composite-struct", "{type_name=struct;members=[{name=city;type=string};{name=zip;type=int32}]}", address{"Delft", 2611}, 0.05),
		typed("list", "{type_name=list;item=int64}", []int64{1, 20, 300, 4000}, 1.1),
		typed("map", "{type_name=optional;item=yson}", map[string]int64{"a": 1, "b": 2, "c": 3}, 2.1),
		{"state/large", updating("s", func(ctx *flow.Context, s *flow.State[[]string], in row) { (*s.Mutate(ctx))[0] = in.V }),
			withState(plan{}, 1000, 100, binaryYSON(slices.Repeat([]string{strings.Repeat("x", 40)}, 1000))), 3},
		{"state/set", updating("s", func(ctx *flow.Context, s *flow.State[onlyB], in row) { s.Set(ctx, onlyB{int64(len(in.V))}) }), withState(plan{}, 1000, 1000, one), 0.05},
		{"state/protobuf", updating("s", func(ctx *flow.Context, s *flow.State[wrapperspb.Int64Value], _ row) { s.Mutate(ctx).Value++ }),
			withState(plan{}, 1000, 1000, must(proto.Marshal(wrapperspb.Int64(7)))), 0.05},
		{"state/external", updating("/e", func(ctx *flow.Context, s *flow.State[onlyB], _ row) { s.Mutate(ctx).B++ }),
			tabled(plan{Spec: externalState}, (*batch).external, "/e", 1000), 0.05},
		{"join/same-key", join, tabled(plan{Spec: `external_state_joiners={"/j"={}}`}, (*batch).joined, "/j", 1000), 0.05},
		{"join/other-key", join, tabled(plan{Spec: `external_state_joiners={"/j"={join_on={key_schema_override=` + keySchema + `}}}`}, (*batch).joined, "/j", 1000), 0.1},
		{"on-failure", guarded, withState(plan{}, 1000, 1000, one), 0.1},
		{"concurrent", func(job *flow.Job) error {
			job.SetConcurrency(16)
			return counting(job)
		}, withState(plan{}, 1000, 1000, one), 0.2},
		{"resource", usingGreeter, rows(withGreeter, 1000, 1000), 0.05},
		{"metrics", func(job *flow.Job) error {
			count, sizes := flow.NewCounter(job, "seen"), flow.NewHistogram(job, "sizes", []float64{1, 10, 100})
			return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
				count.Add(1)
				sizes.Observe(float64(len(in.V)))
				return echo(ctx, in, out)
			})(job)
		}, rows(plan{}, 1000, 1000), 0.05},
	}
	for n := 1; n <= 100_000; n *= 10 {
		all = append(all, workload{fmt.Sprint("keys/distinct/", n), counting, withState(plan{}, n, n, one), 0.05 + 16/float64(n)})
	}
	return append(all, shapes()...)
}

var withGreeter = plan{Resources: []*pb.ResourceReference{reference("g", "g", 0)}}

func usingGreeter(job *flow.Job) error {
	greeters := flow.Use[*greeter](job, "g")
	return each(func(ctx *flow.Context, in row, out *flow.Output[row]) error {
		return echo(ctx, row{in.K, greeters.Get(ctx).id}, out)
	})(job)
}

func BenchmarkBatch(b *testing.B) {
	for _, w := range workloads() {
		b.Run(w.name, func(b *testing.B) {
			request := w.batch()
			run := runner(b, newJobs(w.setup), request)
			size := run()
			for b.Loop() {
				run()
			}
			each := float64(b.Elapsed().Nanoseconds()) / float64(b.N)
			b.ReportMetric(each/float64(request.inputs), "ns/input")
			b.ReportMetric(each/float64(size), "ns/byte")
		})
	}
}

func TestAllocationBudgets(t *testing.T) {
	if racing {
		t.Skip("the race detector makes pools drop what they are given")
	}
	for _, w := range workloads() {
		if strings.HasSuffix(w.name, "0000") {
			continue
		}
		request := w.batch()
		run := runner(t, newJobs(w.setup), request)
		// A collection empties the pools, and other tests' goroutines are counted too. Both only add.
		got := math.Inf(1)
		for try := 0; try < 10 && got > w.budget; try++ {
			got = testing.AllocsPerRun(5, func() { run() }) / float64(request.inputs)
		}
		if got > w.budget {
			t.Errorf("%s: %.2f allocations an input, above %.2f", w.name, got, w.budget)
		}
	}
}

// BenchmarkJobs runs small batches of many jobs, which all use one resource.
func BenchmarkJobs(b *testing.B) {
	for _, n := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			jobs, runs := newJobs(usingGreeter), make([]func() int, n)
			for i := range runs {
				runs[i] = runner(b, jobs, rows(withGreeter, 10, 10)())
			}
			for i := 0; b.Loop(); i++ {
				runs[i%n]()
			}
		})
	}
}

func BenchmarkPutJob(b *testing.B) {
	jobs, info := newJobs(ledger), (&plan{}).batch().styled("message", 1).JobInfo
	for i := uint64(0); b.Loop(); i++ {
		must(jobs.Put(b.Context(), guid.GUID{First: i}, "c", info))
		jobs.Remove(guid.GUID{First: i - 100})
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	for b.Loop() {
		if err := must(server.New(server.Config{}, flow.Transform("c", ledger), greeters)).Shutdown(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkSourceBatch shows what it costs a source to take its event times from a column.
func BenchmarkSourceBatch(b *testing.B) {
	for _, c := range []struct{ name, column, kind string }{{"untimed", "", "timestamp"}, {"timestamp", "at", "timestamp"}, {"text", "at", "string"}} {
		b.Run(c.name, func(b *testing.B) {
			schema := strings.TrimSuffix(rowSchema, "]") + ";{name=at;type=" + c.kind + "}]"
			request := (&plan{Class: spec.SwiftSource, In: schema}).batch()
			for i := range int64(1000) {
				request.payload(0, "partition", encode(schema, map[string]any{"k": "key", "v": "value", "at": time.Unix(epoch+i, 0).UTC()}))
			}
			run := runner(b, jobsOf(flow.Bundle(flow.FromQueue[row]("in", flow.EventTime(c.column, 0)), flow.Source("c", each(echo)))), request)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/input")
		})
	}
}

// BenchmarkHotKeyBatch holds OnFailure against its target on a large state: at most three times the plain cost.
func BenchmarkHotKeyBatch(b *testing.B) {
	entries := map[string]int64{}
	for i := range 50_000 {
		entries[benchKey(i, 50_000)] = 1
	}
	for _, name := range []string{"plain", "on-failure"} {
		b.Run(name, func(b *testing.B) {
			run := runner(b, newJobs(func(job *flow.Job) error {
				state := flow.NewState[map[string]int64](job, "s")
				in := flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
					(*state.Mutate(ctx))[in.V]++
					return nil
				})
				if name == "on-failure" {
					in.OnFailure(func(_ *flow.Context, cause error) error { return cause })
				}
				return nil
			}), withState(plan{}, 1000, 1, binaryYSON(entries))())
			for b.Loop() {
				run()
			}
		})
	}
}

package worker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	withResources = `c={$SWIFT_MAP;$KEYED;$IO;required_resource_ids={app={alias=mine};idle={worker=%false}}}`
	resources     = `app={$RESOURCE;parameters={companion_resource_class=App};dependencies={db={alias=pool}}};
		db={$RESOURCE;parameters={companion_resource_class=DB}};idle={$RESOURCE;parameters={companion_resource_class=Idle}}`
)

func node(text string) *yson.Node { return must(yson.Parse([]byte(text))) }

func TestRepartitionKeepsStateAndTimers(t *testing.T) {
	r := pipeline{computations: timed("streams=[in]")}.start(t, alarm(nil))
	r.send("in", event("a", 1), event("b", 2), event("c", 3))
	r.ok(r.Reconfigure(t.Context(), node(`{computations={c={parameters={desired_partition_count=7}}}}`)))
	r.run()
	equal(t, r.rows("out"), `["a";11] ["b";12] ["c";13]`)
}

func TestLiveInputHoldsNothingBack(t *testing.T) {
	lines, idle := make(chan worker.Row), make(chan struct{}, 1)
	var written atomic.Int32
	r := pipeline{
		computations: reader("", "") + `;c={$TRANSFORM;$KEYED;$IO;sinks={s={$SINK;input_stream_ids=[out]}}}`,
		options: worker.Options{
			OnSink: func(*worker.Sink, []byte) error { written.Add(1); return nil },
			OnIdle: func() error {
				if written.CompareAndSwap(1, 2) {
					idle <- struct{}{}
				}
				return nil
			},
		},
	}.start(t, &fake{handle: echo})
	ctx, cancel := context.WithCancelCause(t.Context())
	done := make(chan error)
	go func() {
		_, err := r.Run(ctx, worker.Input{Source: "r/q", Live: true, Read: func() (worker.Row, error) {
			if row, open := <-lines; open {
				return row, nil
			}
			return worker.Row{}, io.EOF
		}})
		done <- err
	}()
	defer close(lines)
	lines <- event("a", 1)
	<-idle
	r.ok(r.Reconfigure(ctx, node("{"+onePartition+"}")))
	equal(t, r.Stats()[1].RowsOut, 1)
	interrupted := errors.New("interrupted")
	cancel(interrupted)
	equal(t, errors.Is(<-done, interrupted), true)
}

func TestBackPressureAndFailures(t *testing.T) {
	var read atomic.Int64
	full := errors.New("the disk is full")
	r := pipeline{
		computations: `r={$READER;output_stream_ids=[in];source_streams={q={$QUEUE}};sinks={s={$SINK;input_stream_ids=[in]}}}`,
		options:      worker.Options{OnSink: func(*worker.Sink, []byte) error { return full }},
	}.start(t, nil)
	_, err := r.Run(t.Context(), worker.Input{Source: "r/q", Read: func() (worker.Row, error) { read.Add(1); return event("a", 1), nil }})
	equal(t, errors.Is(err, full), true)
	equal(t, read.Load() < 3000, true)

	r = pipeline{computations: reader("", "")}.start(t, nil)
	_, err = r.Run(t.Context(), worker.Input{Source: "r/q", Read: func() (worker.Row, error) { return worker.Row{}, io.ErrUnexpectedEOF }})
	equal(t, errors.Is(err, io.ErrUnexpectedEOF), true)
}

// busy is a source, a counter with timers and a resource, and a swift map behind them.
func busy(t *testing.T, options worker.Options) (*rig, *fake) {
	t.Helper()
	options.Sources = map[string]*public.Schema{"d/q": schema("$ROW")}
	ring := alarm(nil).handle
	companion := &fake{handle: func(c *call) {
		if c.GetComputationId() == "d" {
			c.each(func(id string, _ []byte, k string, n int) { c.emit(id, "in", row(k, n), row(k+k, n)) })
			return
		}
		messages, timers := c.GetMessages(), c.GetTimers()
		c.Timers = nil
		count(c)
		for i, n := 0, len(c.result.GetOutput()); i < n; i++ {
			g := c.result.GetOutput()[i]
			c.Messages = messages[i : i+1]
			ring(c)
			g.Timers, c.result.Output = c.result.GetOutput()[n].GetTimers(), c.result.GetOutput()[:n]
		}
		c.Messages, c.Timers = nil, timers
		ring(c)
	}}
	r := pipeline{
		computations: `d={$SWIFT_SOURCE;output_stream_ids=[in];source_streams={q={$QUEUE}}};
			c={$TRANSFORM;$KEYED;$IO;timer_streams={t={}};parameters={internal_states=[s]};required_resource_ids={app={}}};
			e={$SWIFT_COPY;$KEYED;input_stream_ids=[out];output_stream_ids=[mid]}`,
		resources: resources, dynamic: `computations={d={max_rows_per_batch=8}}`, options: options,
	}.start(t, companion)
	var rows []worker.Row
	for i := range 48 {
		rows = append(rows, event(fmt.Sprint(i%5), 100+i*7%40+i))
	}
	r.run(input("d/q", rows[:30]...), input("d/q", rows[30:]...))
	return r, companion
}

func TestChaosGivesTheCalmResult(t *testing.T) {
	calm, _ := busy(t, worker.Options{})
	again, _ := busy(t, worker.Options{})
	equal(t, again.messages, calm.messages)
	for seed := range uint64(2) {
		wild, companion := busy(t, worker.Options{Chaos: true, Seed: seed})
		equal(t, wild.messages, calm.messages)
		equal(t, dump(wild.Table("c", "s")), dump(calm.Table("c", "s")))
		for _, trouble := range []string{"start", "remove", "batch STATUS_JOB_NOT_FOUND"} {
			equal(t, slices.Contains(companion.log[1:], trouble), true)
		}
	}
}

func TestChaosCatchesNondeterminism(t *testing.T) {
	r := pipeline{computations: swiftMap, dynamic: onePartition, options: worker.Options{Chaos: true, Seed: 7}}.start(t, &fake{handle: func(c *call) {
		position := 0
		c.each(func(id string, _ []byte, k string, _ int) { position++; c.emit(id, "out", row(k, position)) })
	}})
	r.ok(r.Push("in", 0, event("a", 1), event("b", 2)))
	fails(t, r.Settle(t.Context()), `computation "c"`, "seed 7", "must be deterministic", `-in:01 ["b";2]`, `and then ["b";1]`)
}

func TestChaosKillsDuringACall(t *testing.T) {
	var interrupted atomic.Bool
	for seed := uint64(0); !interrupted.Load(); seed++ {
		if seed == 200 {
			t.Fatal("no seed killed the companion while it had a batch")
		}
		r := pipeline{computations: swiftMap, options: worker.Options{Chaos: true, Seed: seed}}.start(t, &fake{
			handle: echo,
			tamper: func(ctx context.Context, response proto.Message) error {
				if _, isBatch := response.(*pb.ProcessBatchResponse); isBatch {
					time.Sleep(3 * time.Millisecond)
					interrupted.CompareAndSwap(false, ctx.Err() != nil)
				}
				return nil
			},
		})
		r.send("in", event("a", 1))
		equal(t, r.rows("out"), `["a";1]`)
	}
}

func TestRandomSourceCannotChangeUnderWay(t *testing.T) {
	rows := func(count int) string {
		return fmt.Sprintf(`computations={c={source_streams={r={parameters={partition_message_count=%d}}}}}`, count)
	}
	r := pipeline{computations: fmt.Sprintf(`c={$READER;output_stream_ids=[noise];source_streams={r={source_class_name=%q}}}`, spec.RandomSource)}.start(t, nil)
	r.ok(r.Reconfigure(t.Context(), node("{"+rows(1)+"}")))
	r.run()
	r.ok(r.Reconfigure(t.Context(), node("{"+rows(1)+"}")))
	fails(t, r.Reconfigure(t.Context(), node("{"+rows(2)+"}")), `changing its parameters`, "does not model")
}

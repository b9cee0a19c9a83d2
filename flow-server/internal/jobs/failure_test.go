package jobs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/flow"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const ledgerSpec = internalState + externalState + "timer_streams={alarm={}};key_visitor_streams={sweep={}};streams_dependency={out=[in;other;alarm;sweep]}"

// ledger uses every kind of effect, and has them all before it fails. Its dynamic parameters choose how it is called.
func ledger(job *flow.Job) error {
	var style struct {
		Concurrency int    `yson:"concurrency"`
		Handler     string `yson:"handler"`
	}
	if err := job.DynamicParameters(&style); err != nil {
		return err
	}
	job.SetConcurrency(style.Concurrency)
	history, total := flow.NewState[map[string]int](job, "s"), flow.NewState[onlyB](job, "/e")
	out, dead := flow.NewOutput[row](job, "out"), flow.NewOutput[row](job, "dead")
	report := func(ctx *flow.Context) error {
		seen, _ := history.Get(ctx)
		sum, ok := total.Get(ctx)
		return echo(ctx, row{fmt.Sprint(seen), fmt.Sprint(sum, ok)}, out)
	}
	alarm := flow.NewTimer(job, "alarm").OnFire(func(ctx *flow.Context, _ time.Time) error { return report(ctx) })
	job.OnVisit(report)

	one := func(ctx *flow.Context, in row) error {
		runtime.Gosched()
		seen := history.Mutate(ctx)
		if *seen == nil {
			*seen = map[string]int{}
		}
		(*seen)[in.V]++
		total.Mutate(ctx).B++
		alarm.Set(ctx, ctx.EventTime())
		if strings.Contains(in.V, "clear") {
			history.Clear(ctx)
			total.Clear(ctx)
		}
		err := report(ctx)
		switch in.V {
		case "bad-error", "bad-clear":
			return errors.New("refused")
		case "bad-panic":
			panic("refused")
		case "bad-emit":
			out.Emit(ctx, in, flow.WithEventTime(time.Time{}))
		case "bad-state":
			total.Mutate(ctx).B = 1000
		}
		return err
	}
	many := func(messages []flow.Message[row]) error {
		for _, m := range messages {
			if err := one(m.Context, m.Value); err != nil {
				return err
			}
			if total, _ := total.Get(m.Context); total.B >= 1000 && len(messages) > 1 {
				return errors.New("a later clear would hide this")
			}
		}
		return nil
	}
	input := flow.NewInput[row](job).OnFailure(func(ctx *flow.Context, _ error) error { return echo(ctx, row{K: "dead"}, dead) })
	switch style.Handler {
	case "key":
		input.OnKey(func(_ *flow.Context, messages []flow.Message[row]) error { return many(messages) })
	case "batch":
		input.OnBatch(func(_ context.Context, messages []flow.Message[row]) error { return many(messages) })
	default:
		input.OnMessage(one)
	}
	return nil
}

// ledgerBatch returns a random batch and the ids of its bad messages.
func ledgerBatch(random *rand.Rand) (b *batch, bad []string) {
	b = (&plan{}).batch()
	key := func() string { return fmt.Sprint("k", random.IntN(6)) }
	for range random.IntN(40) {
		v := []string{"x", "x", "x", "y", "y", "z", "clear", "bad-error", "bad-panic", "bad-emit", "bad-state", "bad-clear", "bad-row"}[random.IntN(13)]
		b.on(inID+random.Int64N(2), key()+"="+v)
		last := b.Messages[len(b.Messages)-1].Message
		if v == "bad-row" {
			last.Payload = last.Payload[:len(last.Payload)-1]
		}
		if strings.HasPrefix(v, "bad") {
			bad = append(bad, last.GetMessageId())
		}
	}
	b.timer("alarm", key()).timer("alarm", key()).visit("sweep", key())
	for i := range 6 {
		stored := map[string]any{}
		if k := fmt.Sprint("k", i); random.IntN(2) == 0 {
			b.state("s", k, "{old=1}")
			stored = map[string]any{"a": "kept", "b": 3}
		}
		b.external("/e", abSchema, fmt.Sprint("k", i), stored)
	}
	return b, bad
}

func (b *batch) styled(handler string, concurrency int) *batch {
	b.JobInfo = (&plan{Spec: ledgerSpec, Dynamic: fmt.Sprintf("parameters={handler=%s;concurrency=%d}", handler, concurrency)}).info()
	return b
}

func TestFailedMessagesLeaveOnlyTheirDeadLetters(t *testing.T) {
	c, random := transform(t, ledger), rand.New(rand.NewPCG(1, 1))
	for i := range 60 {
		b, bad := ledgerBatch(random)
		handler := []string{"message", "key", "batch"}[i%3]
		got := show(c.send(b.styled(handler, 1)))

		b.Messages = slices.DeleteFunc(b.Messages, func(m *pb.KeyedMessage) bool { return slices.Contains(bad, m.Message.GetMessageId()) })
		want := show(c.send(b))
		for _, id := range bad {
			want = append(want, fmt.Sprintf("[%s] 8(dead,)", id))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("%s handler:\n%s\nwant:\n%s", handler, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestConcurrentKeysGiveTheBytesOfASerialRun(t *testing.T) {
	c, random := transform(t, ledger), rand.New(rand.NewPCG(2, 2))
	// Generated code keeps the order of what is repeated, and the writer has one spelling for each field.
	data := func(b *batch) []byte { return must(proto.Marshal(c.send(b).Data)) }
	for i := range 60 {
		b, _ := ledgerBatch(random)
		handler := []string{"message", "key"}[i%2]
		if serial := data(b.styled(handler, 1)); !bytes.Equal(serial, data(b.styled(handler, 2+random.IntN(8)))) {
			t.Fatalf("batch %d differs", i)
		}
	}
	b, _ := ledgerBatch(random)
	c.refuses(b.styled("batch", 2), "OnBatch", "SetConcurrency")
}

func concurrently(keys int, handle func(*flow.Context, row) error) func(*flow.Job) error {
	return func(job *flow.Job) error {
		job.SetConcurrency(keys)
		return each(func(ctx *flow.Context, in row, _ *flow.Output[row]) error { return handle(ctx, in) })(job)
	}
}

func TestKeysRunAtOnce(t *testing.T) {
	var arrived sync.WaitGroup
	arrived.Add(3)
	transform(t, concurrently(3, func(*flow.Context, row) error {
		arrived.Done()
		arrived.Wait()
		return nil
	})).expect((&plan{}).batch().messages("a", "b", "c"))
}

func TestFirstFailureCancelsTheOtherKeysAndWaitsForThem(t *testing.T) {
	var running atomic.Int32
	c := transform(t, concurrently(3, func(ctx *flow.Context, in row) error {
		running.Add(1)
		defer running.Add(-1)
		switch in.K {
		case "bad":
			return errors.New("the cause")
		case "exit":
			runtime.Goexit()
		case "late":
			t.Error("a key started after the failure")
		}
		<-ctx.Done()
		return ctx.Err()
	}))
	c.refuses((&plan{}).batch().messages("a", "b", "bad", "late"), "the cause")
	c.refuses((&plan{}).batch().messages("a", "exit"), "Goexit")
	if running.Load() != 0 {
		t.Error("a handler outlived its batch")
	}
}

func TestOnFailureMayFailTheBatch(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		flow.NewInput[row](job).
			OnMessage(func(*flow.Context, row) error { return errors.New("the cause") }).
			OnFailure(func(ctx *flow.Context, cause error) error { return fmt.Errorf("%v: %w", ctx.Row(), cause) })
		return nil
	})
	c.refuses((&plan{}).batch().messages("a=1"), `message "m1"`, `{"k"="a";"v"="1";}: the cause`)
}

func TestCancellationAndCorruptStateNeverReachOnFailure(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	c, log := startLogged(t, func(job *flow.Job) error {
		flow.NewState[int64](job, "s")
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, _ row) error {
			giveUp()
			<-ctx.Done()
			return ctx.Err()
		}).OnFailure(func(_ *flow.Context, cause error) error {
			t.Error("OnFailure got", cause)
			return nil
		})
		return nil
	})
	p := &plan{Spec: internalState}
	if c.call(ctx, "ProcessBatch", p.batch().messages("a", "b").ProcessBatchRequest, &pb.ProcessBatchResponse{}) == nil {
		t.Fatal("the batch succeeded")
	}
	if line := <-log; !strings.Contains(line, "after 0 of 2 inputs") {
		t.Error(line)
	}
	c.refuses(p.batch().messages("a").state("s", "a", "["), "does not decode")
}

func TestUndecodableMessageOfAKeyIsNamed(t *testing.T) {
	transform(t, joinByKey).refuses((&plan{}).batch().messages("a").payload(inID, "a", []byte{0, 2, 0, 0x10, 9}), `message "m2"`)
}

func TestOnFailureCanTellCausesApart(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		dead := flow.NewOutput[row](job, "dead")
		flow.NewInput[row](job).OnKey(func(_ *flow.Context, messages []flow.Message[row]) error {
			if messages[0].Value.V == "panic" {
				panic(7)
			}
			return errors.New("refused")
		}).OnFailure(func(ctx *flow.Context, cause error) error {
			kind := "other"
			if undecodable, ok := errors.AsType[*flow.DecodeError](cause); ok {
				kind = "a row of " + undecodable.Stream
			} else if panicked, ok := errors.AsType[*flow.PanicError](cause); ok {
				kind = fmt.Sprint(panicked.Value, strings.Contains(panicked.Frames[0], "failure_test.go"))
			}
			return echo(ctx, row{V: kind}, dead)
		})
		return nil
	})
	c.expect((&plan{}).batch().messages("a=panic", "a").payload(inID, "a", []byte{0, 2, 0, 0x10, 9}), "[m1] 8(,7 true)", "[m2] 8(,other)", "[m3] 8(,a row of in)")
}

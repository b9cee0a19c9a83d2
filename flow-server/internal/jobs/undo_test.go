package jobs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// poison is a part of a state that cannot be stored once it is set.
type poison bool

func (p poison) MarshalYSON() ([]byte, error) {
	if p {
		return nil, errors.New("poisoned")
	}
	return []byte("%false"), nil
}

type history struct {
	Seen   map[string]int64 `yson:"seen"`
	Poison poison           `yson:"poison"`
}

// historian changes a large state and a small one before it fails. It counts its calls.
func historian(calls *atomic.Int64) func(*flow.Job) error {
	return func(job *flow.Job) error {
		var style struct {
			Concurrency int    `yson:"concurrency"`
			Handler     string `yson:"handler"`
			Padding     int    `yson:"padding"`
		}
		if err := job.DynamicParameters(&style); err != nil {
			return err
		}
		job.SetConcurrency(style.Concurrency)
		large, count := flow.NewState[history](job, "s"), flow.NewState[int64](job, "n")
		out, dead := flow.NewOutput[row](job, "out"), flow.NewOutput[row](job, "dead")
		one := func(ctx *flow.Context, in row) error {
			calls.Add(1)
			if in.V == "bad-early" {
				return errors.New("refused")
			}
			*count.Mutate(ctx)++
			if in.V == "bad-count" {
				return errors.New("refused")
			}
			h, _ := large.Get(ctx)
			if in.V != "read" {
				h.Seen[ctx.MessageID()]++
			}
			if in.V != "read" && in.V != "bad-get" {
				large.Mutate(ctx).Poison = h.Poison || in.V == "bad-value"
			}
			out.Emit(ctx, row{in.K, fmt.Sprint(len(h.Seen), *count.Mutate(ctx)) + strings.Repeat(".", style.Padding)})
			if in.V == "bad-late" || in.V == "bad-get" {
				return errors.New("refused")
			}
			return nil
		}
		many := func(messages []flow.Message[row]) error {
			for _, m := range messages {
				if err := one(m.Context, m.Value); err != nil {
					return err
				}
			}
			return nil
		}
		toDead := func(ctx *flow.Context, _ error) error { return echo(ctx, row{K: "dead"}, dead) }
		flow.NewInput[row](job, "other").OnMessage(one).OnFailure(toDead)
		input := flow.NewInput[row](job, "in").OnFailure(toDead)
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
}

func historyBatch(handler string, concurrency int) *batch {
	p := &plan{Spec: "parameters={internal_states=[s;n]};", Dynamic: fmt.Sprintf("parameters={handler=%s;concurrency=%d}", handler, concurrency)}
	return p.batch().state("s", "A", "{newer=1;seen="+largeMap(300)+"}").state("s", "B", "{seen="+largeMap(200)+"}").state("s", "C", "{seen={}}")
}

func TestFailuresLeaveNoTraceInALargeState(t *testing.T) {
	c, random := transform(t, historian(new(atomic.Int64))), rand.New(rand.NewPCG(3, 3))
	for i := range 100 {
		handler, concurrency := []string{"message", "key", "batch", "message", "key"}[i%5], []int{1, 1, 1, 3, 3}[i%5]
		b, without := historyBatch(handler, concurrency), historyBatch(handler, 1)
		var dead []string
		for n := range 30 {
			stream, key := pick[int64](random, inID, inID+1), pick(random, "A", "A", "B", "C")
			step := pick(random, "add", "add", "add", "add", "add", "read", "bad-early", "bad-count", "bad-late", "bad-get", "bad-value")
			b.on(stream, key+"="+step)
			if strings.HasPrefix(step, "bad") {
				dead = append(dead, fmt.Sprintf("[m%d] 8(dead,)", n+1))
				step = "bad-early" // it holds the place of its call, and touches nothing
			}
			without.on(stream, key+"="+step)
		}
		got, want := show(c.send(b)), show(c.send(without))
		if !slices.Equal(got, want) || slices.ContainsFunc(dead, func(line string) bool { return !slices.Contains(got, line) }) {
			t.Fatalf("batch %d:\n%.3000s\nwant:\n%.3000s", i, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

// A serial run commits large outputs on its way, and concurrent keys only at the end.
func TestCommitsOnTheWayChangeNoResult(t *testing.T) {
	c, random := transform(t, historian(new(atomic.Int64))), rand.New(rand.NewPCG(4, 4))
	for i := range 6 {
		handler := []string{"message", "key"}[i%2]
		serial, concurrent := historyBatch(handler, 1), historyBatch(handler, 2)
		for _, b := range []*batch{serial, concurrent} {
			b.JobInfo.DynamicSpec = bytes.Replace(b.JobInfo.DynamicSpec, []byte("handler="), []byte("padding=200000;handler="), 1)
		}
		for range 30 {
			stream := pick[int64](random, inID, inID+1)
			message := pick(random, "A", "A", "B", "C") + "=" + pick(random, "add", "add", "add", "read", "bad-late", "bad-value")
			serial.on(stream, message)
			concurrent.on(stream, message)
		}
		if got, want := c.send(serial).GetData(), c.send(concurrent).GetData(); !proto.Equal(got, want) || proto.Size(got) < 2<<20 {
			t.Fatalf("batch %d gives %d bytes, and %d with concurrent keys", i, proto.Size(got), proto.Size(want))
		}
	}
}

func TestCallsRunAgainOnlyAfterAFailureHasSpoiledALargeState(t *testing.T) {
	var calls atomic.Int64
	c := transform(t, historian(&calls))
	for messages, want := range map[string]int64{
		"A A A B B":                     5,
		"A A A=bad-early A":             4,
		"A A A=bad-count A":             4,
		"C C C=bad-late C":              4,
		"A B A A=bad-late A A=bad-late": 6 + 2 + 1,
	} {
		calls.Store(0)
		c.send(historyBatch("message", 1).messages(strings.Fields(messages)...))
		if calls.Load() != want {
			t.Errorf("%s: %d calls, want %d", messages, calls.Load(), want)
		}
	}
}

// counted is a large state that counts how often it is encoded.
type counted struct{ encodings *atomic.Int64 }

func (c *counted) UnmarshalState([]byte) error { return nil }

func (c *counted) MarshalState() ([]byte, error) {
	if c.encodings != nil {
		c.encodings.Add(1)
	}
	return make([]byte, 5000), nil
}

func TestLargeStateIsNotEncodedForEachMessage(t *testing.T) {
	var encodings atomic.Int64
	c := transform(t, func(job *flow.Job) error {
		state := flow.NewState[counted](job, "s")
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, _ row) error {
			state.Mutate(ctx).encodings = &encodings
			return nil
		}).OnFailure(func(_ *flow.Context, cause error) error { return cause })
		return nil
	})
	c.send((&plan{Spec: internalState}).batch().messages(strings.Fields(strings.Repeat("A ", 500))...))
	if encodings.Load() > 3 {
		t.Errorf("encoded %d times", encodings.Load())
	}
}

func TestOutputsOfARepeatedCallReplaceItsFirst(t *testing.T) {
	c := transform(t, func(job *flow.Job) error {
		state, out, answers := flow.NewState[map[string]int64](job, "s"), flow.NewOutput[row](job, "out"), int64(0)
		flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
			answers++ // as a service might
			clear(*state.Mutate(ctx))
			(*state.Mutate(ctx))["answer"] = answers
			if in.V == "bad" {
				return errors.New("refused")
			}
			return echo(ctx, row{V: fmt.Sprint(answers)}, out)
		}).OnFailure(func(*flow.Context, error) error { return nil })
		return nil
	})
	c.expect((&plan{Spec: internalState}).batch().messages("A", "A=bad").state("s", "A", largeMap(300)), "[m1] 7(,3)", `s[A]={"answer"=3;}`)
}

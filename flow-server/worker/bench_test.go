package worker_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/metrics"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

type entry struct {
	K string `yson:"k"`
	N int64  `yson:"n"`
}

var wordCount = flow.Bundle(
	flow.Source("split", func(job *flow.Job) error {
		words := flow.NewOutput[entry](job, "in")
		flow.NewInput[entry](job, "q").OnMessage(func(ctx *flow.Context, line entry) error {
			for word := range strings.FieldsSeq(line.K) {
				words.Emit(ctx, entry{word, 1})
			}
			return nil
		})
		return nil
	}),
	flow.Transform("count", func(job *flow.Job) error {
		seen, totals := flow.NewState[int64](job, "seen"), flow.NewOutput[entry](job, "out")
		flow.NewInput[entry](job, "in").OnMessage(func(ctx *flow.Context, word entry) error {
			n := seen.Mutate(ctx)
			*n += word.N
			totals.Emit(ctx, entry{word.K, *n})
			return nil
		})
		return nil
	}),
)

const wordsPerLine = 10

// text makes lines from a vocabulary of 10,000 words, some far more common than others.
func text(count int) (lines [][]byte) {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 9999)
	for range count {
		var line strings.Builder
		for range wordsPerLine {
			fmt.Fprintf(&line, "word%d ", words.Uint64())
		}
		lines = append(lines, row(line.String(), 0))
	}
	return lines
}

// countWords runs lines through a source, a keyed count and a sink, and returns the peak of the live heap.
func countWords(tb testing.TB, lines [][]byte, words int, chaos bool) (peak uint64) {
	written, live := 0, []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	w := must(pipeline{
		computations: `split={$SWIFT_SOURCE;output_stream_ids=[in];source_streams={q={$QUEUE}}};
			count={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[seen]};sinks={s={$SINK;input_stream_ids=[out]}}}`,
		options: worker.Options{
			Companion: &inProcess{components: []flow.Component{wordCount}},
			Sources:   map[string]*public.Schema{"split/q": schema("$ROW")},
			Chaos:     chaos,
			OnSink: func(*worker.Sink, []byte) error {
				if written++; written%10_000 == 0 {
					metrics.Read(live)
					peak = max(peak, live[0].Value.Uint64())
				}
				return nil
			},
		},
	}.build())
	defer w.Close(tb.Context())
	read := 0
	must(w.Run(tb.Context(), worker.Input{Source: "split/q", Read: func() (worker.Row, error) {
		if read++; read*wordsPerLine > words {
			return worker.Row{}, io.EOF
		}
		return worker.Row{Data: lines[read%len(lines)]}, nil
	}}))
	if written != words {
		tb.Fatalf("the sink got %d rows for %d words", written, words)
	}
	return peak
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkWordCount measures the worker and the companion together, with gRPC between them.
func BenchmarkWordCount(b *testing.B) {
	lines := text(10_000)
	for _, words := range []int{200_000, 2_000_000} {
		b.Run(fmt.Sprint(words), func(b *testing.B) {
			began, peak := cpuTime(), uint64(0)
			for b.Loop() {
				peak = max(peak, countWords(b, lines, words, false))
			}
			b.ReportMetric(float64(b.N*words)/b.Elapsed().Seconds(), "words/s")
			b.ReportMetric(float64(cpuTime()-began)/float64(b.N*words), "cpu-ns/word")
			b.ReportMetric(float64(peak)/(1<<20), "live-MiB")
		})
	}
}

var timeout = flow.Transform("c", func(job *flow.Job) error {
	timer := flow.NewTimer(job, "t").OnFire(func(*flow.Context, time.Time) error { return nil })
	flow.NewInput[entry](job, "in").OnMessage(func(ctx *flow.Context, _ entry) error {
		timer.Set(ctx, ctx.EventTime().Add(time.Minute))
		return nil
	})
	return nil
})

// BenchmarkTimers sets a timer for each key, and fires them all at the end of the input.
func BenchmarkTimers(b *testing.B) {
	for _, keys := range []int{20_000, 200_000} {
		rows := make([]worker.Row, keys)
		for i := range rows {
			rows[i] = event(fmt.Sprint(i), 1+i*7919%keys)
		}
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			began := cpuTime()
			for b.Loop() {
				w := must(pipeline{computations: timed("streams=[in]"), options: worker.Options{Companion: &inProcess{components: []flow.Component{timeout}}}}.build())
				must(w.Run(b.Context(), input("in", rows...)))
				if err := w.Close(b.Context()); err != nil || w.Stats()[0].TimersFired != int64(keys) {
					b.Fatal(err, w.Stats())
				}
			}
			b.ReportMetric(float64(cpuTime()-began)/float64(b.N*keys), "cpu-ns/timer")
		})
	}
}

func TestWordCountAllocatesLessThanOncePerWord(t *testing.T) {
	lines := text(100)
	allocations := func(words int) float64 {
		return testing.AllocsPerRun(1, func() { countWords(t, lines, words, false) })
	}
	if extra := allocations(7000) - allocations(2000); extra > 5000 {
		t.Errorf("%v allocations for 5000 more words", extra)
	}
}

func TestWordCountUnderChaos(t *testing.T) { countWords(t, text(100), 1000, true) }

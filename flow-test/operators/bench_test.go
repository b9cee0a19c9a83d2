//go:build unix

package operators

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// BenchmarkOneKey sends all rows to one key, ten a second. It reports the CPU time of a row, for the
// companion and the embedded worker together. The target is that it grows by at most a fifth with ten
// times the rows. An Ordered that holds every row cannot meet it: all of them travel with each batch.
func BenchmarkOneKey(b *testing.B) {
	ignore := func(*flow.Context, operator.Window, int64) error { return nil }
	windows := func(shape operator.Shape) func(*flow.Job) func(*flow.Context, event) {
		return func(job *flow.Job) func(*flow.Context, event) {
			w := operator.NewWindows[int64](job, "w", shape, operator.Sum).OnClose(ignore)
			return func(ctx *flow.Context, _ event) { w.Add(ctx, 1) }
		}
	}
	ordered := func(job *flow.Job) func(*flow.Context, event) {
		o := operator.NewOrdered[int64](job, "o").OnNext(func(*flow.Context, int64) error { return nil })
		return func(ctx *flow.Context, e event) { o.Add(ctx, e.Seq) }
	}
	join := func(job *flow.Job) func(*flow.Context, event) {
		j := operator.NewJoin[int64, int64](job, "j", 0, 0).OnPair(func(*flow.Context, int64, int64) error { return nil })
		return func(ctx *flow.Context, e event) { _ = j.AddLeft(ctx, e.Seq) && j.AddRight(ctx, e.Seq) }
	}
	trailing := func(span time.Duration) func(*flow.Job) func(*flow.Context, event) {
		return func(job *flow.Job) func(*flow.Context, event) {
			total := operator.NewTrailing[int64](job, "t", span, time.Millisecond, operator.Sum)
			return func(ctx *flow.Context, _ event) { total.Add(ctx, 1) }
		}
	}
	for _, c := range []struct {
		name     string
		declare  func(*flow.Job) func(*flow.Context, event)
		holdsAll bool
	}{
		{"sliding", windows(operator.Sliding(time.Hour, time.Minute)), false},
		{"sessions", windows(operator.Sessions(time.Second)), false},
		{"ordered", ordered, false},
		{"join", join, false},
		{"trailing", trailing(10 * time.Minute), false},
		{"ordered-holding-all", ordered, true},
		{"trailing-holding-all", trailing(24 * time.Hour), true},
	} {
		for _, rows := range []int64{10_000, 100_000} {
			b.Run(fmt.Sprint(c.name, "/", rows), func(b *testing.B) {
				var used time.Duration
				for b.Loop() {
					used += sendToOneKey(flowtest.Alone(b, subject(c.declare)), rows, !c.holdsAll)
				}
				b.ReportMetric(float64(used)/float64(int64(b.N)*rows), "cpu-ns/row")
			})
		}
	}
}

func sendToOneKey(p *flowtest.Pipeline, rows int64, movesWatermark bool) time.Duration {
	start, batch := processTime(), make([]event, 1000)
	for seq := int64(0); seq < rows; {
		for i := range batch {
			batch[i] = row(seq, seq*100)
			seq++
		}
		flowtest.Push(p, "events", batch...)
		if movesWatermark {
			p.AdvanceWatermark(at(seq*100 - 10_000))
		}
	}
	p.AdvanceWatermark(at(rows * 100))
	p.Finish()
	return processTime() - start
}

func processTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

package jobs_test

import (
	"errors"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
)

const letterSchema = `[{name=dead_letter;type=int64};{name=computation;type=string};{name=stream;type=string};{name=message_id;type=string};
	{name=key;type=any};{name=event_time;type=timestamp};{name=cause;type=string};{name=error;type=string};{name=cut;type=boolean};{name=message;type=any}]`

// BenchmarkDeadLettersBatch shows what dead letters cost while nothing fails, and what each letter costs.
func BenchmarkDeadLettersBatch(b *testing.B) {
	refused := errors.New("refused")
	for _, name := range []string{"without", "none-fails", "all-fail"} {
		b.Run(name, func(b *testing.B) {
			p := plan{Out: letterSchema}
			if name != "without" {
				p.Dynamic = "parameters={max_dead_letter_share=1}"
			}
			run := runner(b, newJobs(func(job *flow.Job) error {
				out := flow.NewOutput[row](job, "dead")
				in := flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
					if name == "all-fail" {
						return refused
					}
					return echo(ctx, in, out)
				})
				if name != "without" {
					in.DeadLetters("out")
				}
				return nil
			}), rows(p, 1000, 1000)())
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/input")
		})
	}
}

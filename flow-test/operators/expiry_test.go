package operators

import (
	"math/rand/v2"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
)

// eachRow is the model of an operator that takes every row, and never waits.
type eachRow func(e event, now int64)

func (m eachRow) advance(int64) {}

func (m eachRow) add(e event, watermark int64) bool {
	m(e, max(e.At, watermark))
	return true
}

func TestDedupeMatchesTheModel(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, r *rand.Rand) {
		within := pick[int64](r, 500, 3000, 70_000)
		tr := trial{states: []string{"d"}}
		tr.operators = func(job *flow.Job, s say) func(*flow.Context, event) bool {
			d := operator.NewDedupe(job, "d", millis(within))
			return func(ctx *flow.Context, _ event) bool {
				s(ctx, d.First(ctx))
				return true
			}
		}
		tr.model = func(n note) model {
			var first int64
			return eachRow(func(e event, now int64) {
				isFirst := now >= first+within
				if isFirst {
					first = now
				}
				n(e.At, isFirst)
			})
		}
		tr.run(t, r)
	})
}

func TestExpiringMatchesTheModel(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, r *rand.Rand) {
		ttl := pick[int64](r, 500, 3000, 70_000)
		tr := trial{states: []string{"e"}}
		tr.operators = func(job *flow.Job, s say) func(*flow.Context, event) bool {
			state := operator.NewExpiring[seqs](job, "e", millis(ttl))
			return func(ctx *flow.Context, e event) bool {
				switch e.Seq % 7 {
				case 0:
					state.Clear(ctx)
				case 1:
					reused := seqs{e.Seq}
					state.Set(ctx, reused)
					reused[0] = -1
				case 2, 3, 4:
					mergeSeqs(state.Mutate(ctx), seqs{e.Seq})
				}
				value, ok := state.Get(ctx)
				s(ctx, value, ok)
				return true
			}
		}
		tr.model = func(n note) model {
			var written int64
			var value seqs
			return eachRow(func(e event, now int64) {
				op := e.Seq % 7
				if op == 0 || op <= 4 && now >= written+ttl {
					written, value = 0, nil
				}
				if op == 1 {
					value = nil
				}
				if op >= 1 && op <= 4 {
					written, value = max(written, now), append(value, e.Seq)
				}
				if now >= written+ttl {
					n(e.At, seqs{}, false)
					return
				}
				n(e.At, value, true)
			})
		}
		tr.run(t, r)
	})
}

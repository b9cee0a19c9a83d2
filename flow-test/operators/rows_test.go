package operators

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
)

// padded is a row of which a few fill a chunk.
type padded struct {
	Event   event  `yson:"event"`
	Padding string `yson:"padding"`
}

func pad(e event) padded { return padded{e, strings.Repeat("x", int(e.Seq*e.Seq%7*e.Seq%11*500))} }

func byTime(a, b event) int { return cmp.Compare(a.At, b.At) }

type orderedModel struct {
	waiting []event
	next    func(event)
}

func (m *orderedModel) add(e event, watermark int64) bool {
	if e.At >= watermark {
		m.waiting = append(m.waiting, e)
	}
	return e.At >= watermark
}

func (m *orderedModel) advance(watermark int64) {
	slices.SortStableFunc(m.waiting, byTime)
	for len(m.waiting) > 0 && m.waiting[0].At < watermark {
		m.next(m.waiting[0])
		m.waiting = m.waiting[1:]
	}
}

func TestOrderedMatchesTheModel(t *testing.T) {
	eachSeed(t, 7, trial{
		operators: func(job *flow.Job, s say) func(*flow.Context, event) bool {
			o := operator.NewOrdered[padded](job, "o").OnNext(func(ctx *flow.Context, p padded) error {
				s(ctx, p.Event.Seq, p == pad(p.Event), ctx.Watermark().UnixMilli())
				return nil
			})
			return func(ctx *flow.Context, e event) bool { return o.Add(ctx, pad(e)) }
		},
		model:  func(n note) model { return &orderedModel{next: func(e event) { n(e.At, e.Seq, true, e.At) }} },
		states: []string{"o"}, timers: true,
	}.run)
}

// history is the model of an operator that answers at once, from all the rows that it has ever taken.
type history struct {
	rows   []event
	answer func(e event, rows []event)
}

func (m *history) advance(int64) {}

func (m *history) add(e event, watermark int64) bool {
	if e.At < watermark {
		return false
	}
	m.rows = append(m.rows, e)
	slices.SortStableFunc(m.rows, byTime)
	m.answer(e, m.rows)
	return true
}

func TestJoinMatchesTheModel(t *testing.T) {
	eachSeed(t, 7, func(t *testing.T, r *rand.Rand) {
		before, after := pick[int64](r, 0, 500, 3000), pick[int64](r, 1000, 2500)
		tr := trial{states: []string{"j"}}
		tr.operators = func(job *flow.Job, s say) func(*flow.Context, event) bool {
			j := operator.NewJoin[padded, event](job, "j", millis(before), millis(after))
			j.OnPair(func(ctx *flow.Context, left padded, right event) error {
				s(ctx, left.Event.Seq, right.Seq)
				return nil
			})
			return func(ctx *flow.Context, e event) bool {
				if e.Flag {
					return j.AddLeft(ctx, pad(e))
				}
				return j.AddRight(ctx, e)
			}
		}
		tr.model = func(n note) model {
			return &history{answer: func(e event, rows []event) {
				for _, other := range rows {
					left, right := e, other
					if other.Flag {
						left, right = other, e
					}
					if e.Flag != other.Flag && right.At >= left.At-before && right.At <= left.At+after {
						n(max(e.At, other.At), left.Seq, right.Seq)
					}
				}
			}}
		}
		tr.run(t, r)
	})
}

func trailingModel(span, grain int64, n note) *history {
	return &history{answer: func(e event, rows []event) {
		var total seqs
		for _, other := range rows {
			if age := e.At/grain - other.At/grain; age >= 0 && age < span/grain {
				total = append(total, other.Seq)
			}
		}
		n(e.At, total)
	}}
}

func TestTrailingMatchesTheModel(t *testing.T) {
	eachSeed(t, 7, func(t *testing.T, r *rand.Rand) {
		span, grain := pick[int64](r, 1000, 6000, 60_000), pick[int64](r, 1, 1, 250, 1000)
		trial{
			operators: func(job *flow.Job, s say) func(*flow.Context, event) bool {
				total := operator.NewTrailing(job, "t", millis(span), millis(grain), mergeSeqs)
				return func(ctx *flow.Context, e event) bool {
					rows, ok := total.Add(ctx, seqs{e.Seq})
					if ok {
						s(ctx, rows)
					}
					return ok
				}
			},
			model: func(n note) model { return trailingModel(span, grain, n) }, states: []string{"t"},
		}.run(t, r)
	})
}

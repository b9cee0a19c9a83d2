package operators

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
)

// alarmModel is cancelled by a row with the flag, and reset by any other.
type alarmModel struct {
	delay, due int64
	fire       func(due int64)
}

func (m *alarmModel) add(e event, _ int64) bool {
	m.due = e.At + m.delay
	if e.Flag {
		m.due = 0
	}
	return true
}

func (m *alarmModel) advance(watermark int64) {
	if due := m.due; due != 0 && due < watermark {
		m.due = 0
		m.fire(due)
	}
}

func resetOrCancel(ctx *flow.Context, alarm *operator.Alarm, e event, delay int64) {
	if e.Flag {
		alarm.Cancel(ctx)
		return
	}
	alarm.Set(ctx, ctx.EventTime().Add(millis(delay)))
}

func TestAlarmMatchesTheModel(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, r *rand.Rand) {
		// An alarm is never overdue when it is set here, since the next row would race with its timer.
		delay := pick[int64](r, 10_000, 12_500)
		trial{
			operators: func(job *flow.Job, s say) func(*flow.Context, event) bool {
				alarm := operator.NewAlarm(job, "a").OnFire(func(ctx *flow.Context) error {
					s(ctx, "fired")
					return nil
				})
				return func(ctx *flow.Context, e event) bool {
					resetOrCancel(ctx, alarm, e, delay)
					return true
				}
			},
			model:  func(n note) model { return &alarmModel{delay: delay, fire: func(due int64) { n(due, "fired") }} },
			states: []string{"a"}, timers: true, stepped: true,
		}.run(t, r)
	})
}

// chainModel is rows in order, which feed an alarm, a trailing total, an expiring state and short windows, which
// feed long ones. Each part runs by itself, and the results are then put in order of time.
type chainModel struct {
	*orderedModel
	alarm       *alarmModel
	short, long *fixedModel
	results     []chainResult
	note        note
}

type chainResult struct {
	at     int64
	rank   int
	values []any
}

func (m *chainModel) ranked(rank int) note {
	return func(at int64, values ...any) { m.results = append(m.results, chainResult{at, rank, values}) }
}

func newChainModel(delay int64, n note) model {
	m := &chainModel{note: n}
	m.alarm = &alarmModel{delay: delay, fire: func(due int64) { m.ranked(1)(due, "fired") }}
	m.long = newFixedModel(6000, 6000, 0, noteWindow(m.ranked(3)))
	m.short = newFixedModel(2000, 2000, 0, func(start, end int64, update bool, rows seqs) {
		noteWindow(m.ranked(2))(start, end, update, rows)
		for _, seq := range rows {
			m.long.add(event{Seq: seq, At: end - 1}, 0)
		}
	})
	total := trailingModel(3000, 1, m.ranked(0))
	var written int64
	m.orderedModel = &orderedModel{next: func(e event) {
		m.alarm.advance(e.At)
		m.alarm.add(e, 0)
		total.add(e, 0)
		m.ranked(0)(e.At, e.At < written+1500)
		written = e.At
		m.short.add(e, 0)
	}}
	return m
}

func (m *chainModel) advance(watermark int64) {
	m.orderedModel.advance(watermark)
	m.alarm.advance(watermark)
	m.short.advance(watermark)
	m.long.advance(watermark)
	slices.SortStableFunc(m.results, func(a, b chainResult) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.rank, b.rank)) })
	for _, r := range m.results {
		m.note(r.at, r.values...)
	}
	m.results = nil
}

func TestOperatorsThatFeedEachOtherMatchTheModel(t *testing.T) {
	eachSeed(t, 9, func(t *testing.T, r *rand.Rand) {
		delay, longFirst := pick[int64](r, 500, 1000, 4000), r.IntN(2) == 0
		tr := trial{states: []string{"o", "a", "short", "long", "t", "e"}, timers: true}
		tr.model = func(n note) model { return newChainModel(delay, n) }
		tr.operators = func(job *flow.Job, s say) func(*flow.Context, event) bool {
			// The order of the declarations must not matter.
			var long *operator.Windows[seqs]
			declareLong := func() { long = operator.NewWindows(job, "long", operator.Tumbling(6*time.Second), mergeSeqs) }
			if longFirst {
				declareLong()
			}
			short := operator.NewWindows(job, "short", operator.Tumbling(2*time.Second), mergeSeqs)
			if !longFirst {
				declareLong()
			}
			long.OnClose(sayWindow(s))
			short.OnClose(func(ctx *flow.Context, w operator.Window, rows seqs) error {
				long.Add(ctx, rows)
				return sayWindow(s)(ctx, w, rows)
			})
			alarm := operator.NewAlarm(job, "a").OnFire(func(ctx *flow.Context) error {
				s(ctx, "fired")
				return nil
			})
			total := operator.NewTrailing(job, "t", 3*time.Second, time.Millisecond, mergeSeqs)
			recent := operator.NewExpiring[bool](job, "e", 1500*time.Millisecond)
			return operator.NewOrdered[event](job, "o").OnNext(func(ctx *flow.Context, e event) error {
				resetOrCancel(ctx, alarm, e, delay)
				rows, _ := total.Add(ctx, seqs{e.Seq})
				s(ctx, rows)
				_, isRecent := recent.Get(ctx)
				s(ctx, isRecent)
				recent.Set(ctx, true)
				short.Add(ctx, seqs{e.Seq})
				return nil
			}).Add
		}
		tr.run(t, r)
	})
}

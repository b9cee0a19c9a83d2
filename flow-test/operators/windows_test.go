package operators

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// closer gets a model's window.
type closer func(start, end int64, update bool, rows seqs)

func noteWindow(n note) closer {
	return func(start, end int64, update bool, rows seqs) { n(end-1, start, end, update, rows) }
}

func sayWindow(s say) func(*flow.Context, operator.Window, seqs) error {
	return func(ctx *flow.Context, w operator.Window, rows seqs) error {
		s(ctx, w.Start.UnixMilli(), w.End.UnixMilli(), w.Update, rows)
		return nil
	}
}

func windowsTrial(shape operator.Shape, m func(note) model) trial {
	return trial{
		operators: func(job *flow.Job, s say) func(*flow.Context, event) bool {
			w := operator.NewWindows(job, "w", shape, mergeSeqs).OnClose(sayWindow(s))
			return func(ctx *flow.Context, e event) bool { return w.Add(ctx, seqs{e.Seq}) }
		},
		model: m, states: []string{"w"}, timers: true,
	}
}

// fixedModel keeps every window with all its rows for ever.
type fixedModel struct {
	size, step, lateness int64
	close                closer
	rows                 map[int64]seqs // by the window's end
	given                map[int64]bool
}

func newFixedModel(size, step, lateness int64, c closer) *fixedModel {
	return &fixedModel{size, step, lateness, c, map[int64]seqs{}, map[int64]bool{}}
}

func (m *fixedModel) add(e event, watermark int64) bool {
	first := e.At - e.At%m.step + m.step
	if first+m.lateness <= watermark {
		return false
	}
	for end := first; end < first+m.size; end += m.step {
		m.rows[end] = append(m.rows[end], e.Seq)
		if end <= watermark {
			m.give(end)
		}
	}
	return true
}

func (m *fixedModel) give(end int64) {
	m.close(end-m.size, end, m.given[end], m.rows[end])
	m.given[end] = true
}

func (m *fixedModel) advance(watermark int64) {
	for _, end := range slices.Sorted(maps.Keys(m.rows)) {
		if end <= watermark && !m.given[end] {
			m.give(end)
		}
	}
}

func TestTumblingWindowsMatchTheModel(t *testing.T) {
	eachSeed(t, 7, func(t *testing.T, r *rand.Rand) {
		size, lateness := pick[int64](r, 1000, 3000, 10_000), pick[int64](r, 0, 0, 1500, 6000)
		shape := operator.Tumbling(millis(size)).AllowLate(millis(lateness))
		windowsTrial(shape, func(n note) model { return newFixedModel(size, size, lateness, noteWindow(n)) }).run(t, r)
	})
}

func TestSlidingWindowsMatchTheModel(t *testing.T) {
	eachSeed(t, 7, func(t *testing.T, r *rand.Rand) {
		step, lateness := pick[int64](r, 1000, 2000), pick[int64](r, 0, 0, 1500, 6000)
		size := step * pick[int64](r, 2, 5)
		shape := operator.Sliding(millis(size), millis(step)).AllowLate(millis(lateness))
		windowsTrial(shape, func(n note) model { return newFixedModel(size, step, lateness, noteWindow(n)) }).run(t, r)
	})
}

// sessionModel keeps every row, and cuts the sessions anew each time.
type sessionModel struct {
	gap, lateness int64
	close         closer
	rows          []event
	given         map[int64]bool // the rows that have been in a result
}

func (m *sessionModel) add(e event, watermark int64) bool {
	if e.At+m.lateness < watermark {
		return false
	}
	m.rows = append(m.rows, e)
	m.advance(watermark)
	return true
}

func (m *sessionModel) advance(watermark int64) {
	slices.SortFunc(m.rows, func(a, b event) int { return cmp.Compare(a.At, b.At) })
	for rest := m.rows; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].At-rest[n-1].At < m.gap {
			n++
		}
		if rest[n-1].At+m.gap <= watermark {
			m.giveIfChanged(rest[:n])
		}
		rest = rest[n:]
	}
}

func (m *sessionModel) giveIfChanged(session []event) {
	var rows seqs
	given := 0
	for _, e := range session {
		rows = append(rows, e.Seq)
		if m.given[e.Seq] {
			given++
		}
		m.given[e.Seq] = true
	}
	if given < len(session) {
		m.close(session[0].At, session[len(session)-1].At+m.gap, given > 0, rows)
	}
}

func TestSessionsMatchTheModel(t *testing.T) {
	eachSeed(t, 9, func(t *testing.T, r *rand.Rand) {
		gap, lateness := pick[int64](r, 300, 1000, 2500), pick[int64](r, 0, 0, 1500, 6000)
		shape := operator.Sessions(millis(gap)).AllowLate(millis(lateness))
		windowsTrial(shape, func(n note) model {
			return &sessionModel{gap: gap, lateness: lateness, close: noteWindow(n), given: map[int64]bool{}}
		}).run(t, r)
	})
}

// sides is the value of a windowed join.
type sides struct {
	Left  seqs `yson:"left"`
	Right seqs `yson:"right"`
}

// windowJoinModel finds the sides of a window among all the rows that it has seen.
type windowJoinModel struct {
	*fixedModel
	isLeft map[int64]bool
}

func (m windowJoinModel) add(e event, watermark int64) bool {
	m.isLeft[e.Seq] = e.Flag
	return m.fixedModel.add(e, watermark)
}

func TestWindowedOuterJoinMatchesTheModel(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, r *rand.Rand) {
		tr := trial{states: []string{"w"}, timers: true}
		tr.operators = func(job *flow.Job, s say) func(*flow.Context, event) bool {
			w := operator.NewWindows(job, "w", operator.Tumbling(2*time.Second), func(into *sides, part sides) {
				mergeSeqs(&into.Left, part.Left)
				mergeSeqs(&into.Right, part.Right)
			}).OnClose(func(ctx *flow.Context, _ operator.Window, both sides) error {
				s(ctx, both.Left, both.Right)
				return nil
			})
			return func(ctx *flow.Context, e event) bool {
				if e.Flag {
					return w.Add(ctx, sides{Left: seqs{e.Seq}})
				}
				return w.Add(ctx, sides{Right: seqs{e.Seq}})
			}
		}
		tr.model = func(n note) model {
			isLeft := map[int64]bool{}
			return windowJoinModel{newFixedModel(2000, 2000, 0, func(_, end int64, _ bool, rows seqs) {
				left := slices.DeleteFunc(slices.Clone(rows), func(seq int64) bool { return !isLeft[seq] })
				right := slices.DeleteFunc(slices.Clone(rows), func(seq int64) bool { return isLeft[seq] })
				n(end-1, left, right)
			}), isLeft}
		}
		tr.run(t, r)
	})
}

type ranked struct {
	End   int64  `yson:"end"`
	Key   string `yson:"key"`
	Count int64  `yson:"count"`
}

func byCount(a, b ranked) int { return cmp.Compare(a.Count, b.Count) }

func topPipeline(shape operator.Shape, n int) flow.Component {
	top := operator.Top("counts", "best", n, byCount, "end")
	count := func(job *flow.Job) error {
		job.SetConcurrency(n)
		key, out := flow.KeyBy[string](job, "key"), top.NewCandidates(job)
		w := operator.NewWindows[int64](job, "w", shape, operator.Sum).OnClose(func(ctx *flow.Context, w operator.Window, count int64) error {
			out.Emit(ctx, w.End, ranked{w.End.UnixMilli(), key.Get(ctx), count})
			return nil
		})
		flow.NewInput[event](job, "events").OnMessage(func(ctx *flow.Context, _ event) error {
			w.Add(ctx, 1)
			return nil
		})
		return nil
	}
	return flow.Bundle(
		flow.FromQueue[event]("events", flow.EventTimeMillis("at", 10*time.Second)),
		flow.Transform("count", count),
		flow.Transform("rank", top.Setup),
		flow.ToQueue("best"),
	)
}

// A ranking must come with the watermark that closes its window, so this also shows that no stage holds that back.
func TestTopMatchesTheModel(t *testing.T) {
	eachSeed(t, 6, func(t *testing.T, r *rand.Rand) {
		n := pick(r, 1, 3)
		p := flowtest.New(t, randomConfig(t, r, "count", "rank"), topPipeline(operator.Sliding(6*time.Second, 2*time.Second), n), randomChaos(r)...)
		maker := newEventMaker(r)
		maker.keys = 8
		counts := map[int64]map[string]int64{}
		expect := func(watermark int64) {
			t.Helper()
			var want []ranked
			for end, byKey := range counts {
				if end > watermark {
					continue
				}
				sorted := slices.Sorted(maps.Values(byKey))
				for key, count := range byKey {
					if count >= sorted[max(len(sorted)-n, 0)] {
						want = append(want, ranked{end, key, count})
					}
				}
				delete(counts, end)
			}
			flowtest.Expect(p, "best", want...)
		}
		for range 15 {
			events := maker.some()
			for _, e := range events {
				for end := e.At - e.At%2000 + 2000; end <= e.At+6000; end += 2000 {
					if counts[end] == nil {
						counts[end] = map[string]int64{}
					}
					counts[end][e.Key]++
				}
			}
			flowtest.Push(p, "events", events...)
			expect(maker.latest - maker.latest%1000 - 10_000)
		}
		p.Finish()
		expect(maker.latest + 10_000)
		for _, state := range []string{"top", "rank/flowgo_timers"} {
			flowtest.ExpectState(p, state, map[int64]any{})
		}
		flowtest.ExpectTimers(p, "rank/flowgo_agenda", map[int64][]time.Time{})
	})
}

func TestTopRanksEachValueOfAFurtherKeyColumn(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("rank", operator.Top("counts", "best", 1, byCount, "end", "key").Setup))
	flowtest.PushAt(p, "counts", at(0), ranked{1, "a", 5}, ranked{1, "a", 7}, ranked{1, "b", 2})
	p.Finish()
	flowtest.Expect(p, "best", ranked{1, "a", 7}, ranked{1, "b", 2})
}

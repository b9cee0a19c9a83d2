package operators

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type failure struct {
	Seq   int64  `yson:"seq"`
	Cause string `yson:"cause"`
}

// recovering is subject with an OnFailure that writes to "failures", and with an output for outcomes.
func recovering(declare func(*flow.Job, say) func(*flow.Context, event)) flow.Component {
	return flow.Transform("subject", func(job *flow.Job) error {
		key := flow.KeyBy[string](job, "key")
		failures, outcomes := flow.NewOutput[failure](job, "failures"), flow.NewOutput[outcome](job, "outcomes")
		handle := declare(job, func(ctx *flow.Context, values ...any) {
			outcomes.Emit(ctx, outcome{key.Get(ctx), ctx.EventTime().UnixMilli() - origin, fmt.Sprint(values...)})
		})
		flow.NewInput[event](job, "events").TimeByMillis("at").OnMessage(func(ctx *flow.Context, e event) error {
			handle(ctx, e)
			return nil
		}).OnFailure(func(ctx *flow.Context, cause error) error {
			f := failure{Cause: cause.Error()}
			err := ctx.Row().Get("seq", &f.Seq)
			failures.Emit(ctx, f)
			return err
		})
		return nil
	})
}

func row(seq, ms int64) event { return event{Seq: seq, Key: "k", At: origin + ms} }

// expectFailures takes the failures, which must be those of these rows and have this text.
func expectFailures(t *testing.T, p *flowtest.Pipeline, text string, want ...int64) {
	t.Helper()
	var got []int64
	for _, f := range flowtest.Take[failure](p, "failures") {
		got = append(got, f.Seq)
		if !strings.Contains(f.Cause, text) {
			t.Errorf("row %d: want %q in: %s", f.Seq, text, f.Cause)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the rows %v failed, want %v", got, want)
	}
}

func TestRowPastTheSizeLimitFailsAlone(t *testing.T) {
	// Two of the large rows fit, and the third does not.
	text := func(e event) string { return strings.Repeat("x", int(e.Seq%2*6<<20+1)) }
	concat := func(into *string, part string) { *into += part }
	for name, declare := range map[string]func(*flow.Job, say) func(*flow.Context, event){
		"ordered": func(job *flow.Job, s say) func(*flow.Context, event) {
			size := 0
			o := operator.NewOrdered[string](job, "o").OnNext(func(ctx *flow.Context, text string) error {
				if size += len(text); ctx.EventTime().Equal(at(6)) {
					s(ctx, size)
				}
				return nil
			})
			return func(ctx *flow.Context, e event) { o.Add(ctx, text(e)) }
		},
		"join": func(job *flow.Job, s say) func(*flow.Context, event) {
			size := 0
			j := operator.NewJoin[string, bool](job, "j", 0, time.Second).OnPair(func(_ *flow.Context, text string, _ bool) error {
				size += len(text)
				return nil
			})
			return func(ctx *flow.Context, e event) {
				if j.AddLeft(ctx, text(e)) && e.Seq == 6 {
					j.AddRight(ctx, true)
					s(ctx, size)
				}
			}
		},
		"windows": func(job *flow.Job, s say) func(*flow.Context, event) {
			w := operator.NewWindows(job, "w", operator.Tumbling(time.Second), concat).OnClose(func(ctx *flow.Context, _ operator.Window, all string) error {
				s(ctx.At(at(6)), len(all))
				return nil
			})
			return func(ctx *flow.Context, e event) { w.Add(ctx, text(e)) }
		},
		"trailing": func(job *flow.Job, s say) func(*flow.Context, event) {
			total := operator.NewTrailing(job, "t", time.Second, time.Millisecond, concat)
			return func(ctx *flow.Context, e event) {
				if all, _ := total.Add(ctx, text(e)); e.Seq == 6 {
					s(ctx, len(all))
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := flowtest.Alone(t, recovering(declare))
			flowtest.Push(p, "events", row(1, 1), row(2, 2), row(3, 3), row(4, 4), row(5, 5))
			expectFailures(t, p, "at most 16 MiB", 5)
			flowtest.Push(p, "events", row(6, 6))
			p.Finish()
			flowtest.Expect(p, "outcomes", outcome{"k", 6, fmt.Sprint(12<<20 + 5)})
		})
	}
}

func TestFullWindowsRefuseRowsUntilTheyClose(t *testing.T) {
	text := []string{strings.Repeat("x", 20_000)}
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		w := operator.NewWindows(job, "w", operator.Tumbling(time.Second), func(into *[]string, part []string) { *into = append(*into, part...) })
		w.OnClose(func(ctx *flow.Context, _ operator.Window, rows []string) error {
			s(ctx, len(rows))
			return nil
		})
		return func(ctx *flow.Context, e event) { w.Add(ctx, text) }
	}))
	rows, refused := []event{row(0, 1000)}, []int64{}
	for seq := int64(1); seq < 2000; seq++ {
		rows = append(rows, row(seq, 0))
		if seq >= 736 {
			refused = append(refused, seq)
		}
	}
	flowtest.Push(p, "events", rows...)
	expectFailures(t, p, "open windows hold over 14 MiB", refused...)
	p.AdvanceWatermark(at(1000))
	flowtest.Push(p, "events", row(0, 1000))
	p.Finish()
	flowtest.ExpectInOrder(p, "outcomes", outcome{"k", 999, "735"}, outcome{"k", 1999, "2"})
	flowtest.ExpectState(p, "flowgo_timers", map[string]any{})
}

func TestTimeThatFlowCannotHoldFailsItsMessage(t *testing.T) {
	ignore := func(*flow.Context, event) error { return nil }
	times := []time.Time{{}, time.Unix(-5, 0), time.Unix(0, 5), time.Unix(origin, 0), time.Date(2100, 1, 2, 0, 0, 0, 0, time.UTC)}
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		ordered := operator.NewOrdered[event](job, "o").OnNext(ignore)
		weekly := operator.NewWindows(job, "w", operator.Sliding(28*24*time.Hour, 7*24*time.Hour), mergeSeqs).OnClose(sayWindow(s))
		dedupe := operator.NewDedupe(job, "d", time.Hour)
		alarm := operator.NewAlarm(job, "a").OnFire(func(*flow.Context) error { return nil })
		return func(ctx *flow.Context, e event) {
			odd := times[e.Seq%5]
			switch e.Seq / 5 {
			case 0:
				ordered.Add(ctx.At(odd), e)
			case 1:
				weekly.Add(ctx.At(odd), nil)
			case 2:
				dedupe.First(ctx.At(odd))
			case 3:
				alarm.Set(ctx, odd)
			default:
				weekly.Add(ctx, nil)
			}
		}
	}))
	for seq := range int64(20) {
		flowtest.Push(p, "events", row(seq, 0))
		expectFailures(t, p, "is not between 1970 and 2100", seq)
	}
	flowtest.Push(p, "events", event{Seq: 20, Key: "k", At: -1}, event{Seq: 21, Key: "k", At: origin * 1000})
	expectFailures(t, p, `the event time column "at" holds`, 20, 21)
	flowtest.Push(p, "events", event{Seq: 22, Key: "k", At: time.Date(2099, 12, 30, 0, 0, 0, 0, time.UTC).UnixMilli()})
	expectFailures(t, p, "would last beyond 2100", 22)
	flowtest.ExpectTimers(p, "flowgo_agenda", map[string][]time.Time{})
}

func TestRowFarAheadDisturbsNoOther(t *testing.T) {
	const decade = 10 * 365 * 24 * 3_600_000
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		total := operator.NewTrailing(job, "t", time.Minute, time.Second, mergeSeqs)
		w := operator.NewWindows(job, "w", operator.Tumbling(time.Second), mergeSeqs).OnClose(func(ctx *flow.Context, _ operator.Window, rows seqs) error {
			s(ctx, "window ", rows)
			return nil
		})
		return func(ctx *flow.Context, e event) {
			rows, _ := total.Add(ctx, seqs{e.Seq})
			s(ctx, rows)
			w.Add(ctx, seqs{e.Seq})
		}
	}))
	flowtest.Push(p, "events", row(1, 10), row(2, decade), row(3, 20))
	p.AdvanceWatermark(at(1000))
	flowtest.ExpectInOrder(p, "outcomes", outcome{"k", 10, "[1]"}, outcome{"k", decade, "[2]"}, outcome{"k", 20, "[1 3]"}, outcome{"k", 999, "window [1 3]"})
	p.Finish() // The horizon is a day.
	flowtest.Expect(p, "outcomes", outcome{"k", decade + 999, "window [2]"})
}

func inOrder(job *flow.Job, s say) func(*flow.Context, event) {
	o := operator.NewOrdered[int64](job, "o").OnNext(func(ctx *flow.Context, seq int64) error {
		s(ctx, seq)
		return nil
	})
	return func(ctx *flow.Context, e event) { o.Add(ctx, e.Seq) }
}

func TestRowsInReverseOrderSetFewTimers(t *testing.T) {
	p := flowtest.Alone(t, recovering(inOrder))
	var want []outcome
	// The rows come down by a second at a time, while the watermark comes up to meet them.
	for turn := range int64(36) {
		p.AdvanceWatermark(at(turn * 100_000))
		var rows []event
		for i := range int64(100) {
			seq := 7200 - turn*100 - i
			rows, want = append(rows, row(seq, seq*1000)), append(want, outcome{"k", seq * 1000, fmt.Sprint(seq)})
		}
		flowtest.Push(p, "events", rows...)
		if due := flowtest.Timers[string](p, "flowgo_agenda")["k"]; len(due) > 7 {
			t.Fatalf("the key has %d timers", len(due))
		}
	}
	p.Finish()
	slices.Reverse(want)
	flowtest.ExpectInOrder(p, "outcomes", want...)
	flowtest.ExpectState(p, "flowgo_timers", map[string]any{})
}

func TestTrailingTotalOfABusyKey(t *testing.T) {
	const span = 4000
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		total := operator.NewTrailing[int64](job, "t", millis(span), time.Millisecond, operator.Sum)
		return func(ctx *flow.Context, e event) {
			sum, _ := total.Add(ctx, e.Seq)
			s(ctx, sum)
		}
	}))
	r, sums := rand.New(rand.NewPCG(1, 2)), make([]int64, 20_000)
	for now := int64(0); now < 10_000; now += 1000 {
		p.AdvanceWatermark(at(now))
		var rows []event
		var want []outcome
		for i := range int64(1000) {
			seq, ms := now+i, now+i+r.Int64N(pick[int64](r, 1, 5000))
			sums[ms] += seq
			var sum int64
			for _, part := range sums[max(ms-span+1, 0) : ms+1] {
				sum += part
			}
			rows, want = append(rows, row(seq, ms)), append(want, outcome{"k", ms, fmt.Sprint(sum)})
		}
		flowtest.Push(p, "events", rows...)
		if got := flowtest.Take[outcome](p, "outcomes"); !slices.Equal(got, want) {
			t.Fatalf("the totals from %d ms differ", now)
		}
	}
}

func TestErrorOfACallbackFailsTheBatch(t *testing.T) {
	p := flowtest.Alone(t, recovering(func(job *flow.Job, _ say) func(*flow.Context, event) {
		o := operator.NewOrdered[int64](job, "o").OnNext(func(*flow.Context, int64) error { return errors.New("no luck") })
		return func(ctx *flow.Context, e event) { o.Add(ctx, e.Seq) }
	}))
	flowtest.Push(p, "events", row(1, 0))
	p.AdvanceWatermark(at(1000))
	p.ExpectFailure(`the ordering "o": no luck`)
	flowtest.Expect[failure](p, "failures")
}

func TestErrorOfAPairFailsItsMessage(t *testing.T) {
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		j := operator.NewJoin[int64, int64](job, "j", time.Second, time.Second).OnPair(func(ctx *flow.Context, left, right int64) error {
			s(ctx, left, right)
			if right == 2 {
				return errors.New("no luck")
			}
			return nil
		})
		return func(ctx *flow.Context, e event) {
			if e.Seq%2 == 1 {
				j.AddLeft(ctx, e.Seq)
			} else {
				j.AddRight(ctx, e.Seq)
			}
		}
	}))
	flowtest.Push(p, "events", row(1, 1), row(2, 2), row(4, 4), row(5, 5))
	expectFailures(t, p, `the join "j": no luck`, 2)
	flowtest.ExpectInOrder(p, "outcomes", outcome{"k", 4, "1 4"}, outcome{"k", 5, "5 4"})
}

func TestOverdueAlarmFiresAndCannotReopenAWindow(t *testing.T) {
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		w := operator.NewWindows(job, "w", operator.Tumbling(time.Second), mergeSeqs).OnClose(sayWindow(s))
		alarm := operator.NewAlarm(job, "a").OnFire(func(ctx *flow.Context) error {
			s(ctx, "added: ", w.Add(ctx, seqs{1}))
			return nil
		})
		return func(ctx *flow.Context, _ event) { alarm.Set(ctx, ctx.EventTime()) }
	}))
	p.AdvanceWatermark(at(5000))
	flowtest.Push(p, "events", row(1, 4500))
	flowtest.Expect(p, "outcomes", outcome{"k", 4500, "added: false"})
}

// The longer windows close after the shorter ones of the same instant. What they add to a closed one is late.
func TestWindowIsNeverGivenTwice(t *testing.T) {
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		short := operator.NewWindows(job, "short", operator.Tumbling(time.Second), mergeSeqs).OnClose(func(ctx *flow.Context, _ operator.Window, rows seqs) error {
			s(ctx, rows)
			return nil
		})
		long := operator.NewWindows(job, "long", operator.Tumbling(2*time.Second), mergeSeqs).OnClose(func(ctx *flow.Context, _ operator.Window, _ seqs) error {
			s(ctx, "added: ", short.Add(ctx, seqs{9}))
			return nil
		})
		return func(ctx *flow.Context, e event) {
			short.Add(ctx, seqs{e.Seq})
			long.Add(ctx, seqs{e.Seq})
		}
	}))
	flowtest.Push(p, "events", row(1, 1500))
	p.Finish()
	flowtest.ExpectInOrder(p, "outcomes", outcome{"k", 1999, "[1]"}, outcome{"k", 1999, "added: false"})
}

func TestEachMessageOfAKeyHasItsOwnTime(t *testing.T) {
	type stamped struct {
		Key string    `yson:"key"`
		At  time.Time `yson:"at"`
	}
	p := flowtest.Alone(t, flow.Transform("subject", func(job *flow.Job) error {
		flow.KeyBy[string](job, "key")
		out := flow.NewOutput[stamped](job, "out")
		flow.NewInput[stamped](job, "in").TimeBy("at").OnKey(func(ctx *flow.Context, rows []flow.Message[stamped]) error {
			out.Emit(ctx, stamped{"all", ctx.EventTime()})
			for _, m := range rows {
				out.Emit(m.Context, stamped{"one", m.Context.EventTime()})
			}
			return nil
		})
		return nil
	}))
	early, late := at(0).Add(time.Microsecond), at(999)
	flowtest.Push(p, "in", stamped{"k", late}, stamped{"k", early})
	flowtest.ExpectInOrder(p, "out", stamped{"all", early}, stamped{"one", late}, stamped{"one", early})
}

func TestHorizonCostsNoWindow(t *testing.T) {
	const day = 24 * time.Hour
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		weeks := operator.NewWindows(job, "weeks", operator.Sliding(7*day, day), mergeSeqs).OnClose(sayWindow(s))
		sessions := operator.NewWindows(job, "sessions", operator.Sessions(3*day), mergeSeqs).OnClose(sayWindow(s))
		return func(ctx *flow.Context, _ event) {
			weeks.Add(ctx, nil)
			sessions.Add(ctx, nil)
		}
	}))
	flowtest.Push(p, "events", row(1, 0))
	p.Finish()
	if got := flowtest.Take[outcome](p, "outcomes"); len(got) != 7+1 {
		t.Errorf("got %v", got)
	}
}

func TestRawTimersWorkWithOperatorsInTheOrderOfTheirNames(t *testing.T) {
	p := flowtest.Alone(t, recovering(func(job *flow.Job, s say) func(*flow.Context, event) {
		last := flow.NewTimer(job, "last").OnFire(func(ctx *flow.Context, _ time.Time) error {
			s(ctx, "last")
			return nil
		})
		alarm := operator.NewAlarm(job, "a").OnFire(func(ctx *flow.Context) error {
			last.Set(ctx, at(3000))
			return nil
		})
		first := flow.NewTimer(job, "first").OnFire(func(ctx *flow.Context, _ time.Time) error {
			alarm.Set(ctx, at(2000))
			return nil
		})
		return func(ctx *flow.Context, _ event) { first.Set(ctx, at(1000)) }
	}))
	flowtest.Push(p, "events", row(1, 0))
	p.Finish()
	flowtest.Expect(p, "outcomes", outcome{"k", 2000, "last"})
}

func TestRawTimerInTheWrongOrderIsToldTheRule(t *testing.T) {
	p := flowtest.Alone(t, subject(func(job *flow.Job) func(*flow.Context, event) {
		alarm := operator.NewAlarm(job, "a").OnFire(func(*flow.Context) error { return nil })
		retry := flow.NewTimer(job, "retry").OnFire(func(ctx *flow.Context, _ time.Time) error {
			alarm.Set(ctx, at(2000))
			return nil
		})
		return func(ctx *flow.Context, _ event) { retry.Set(ctx, at(1000)) }
	}))
	flowtest.Push(p, "events", row(1, 0))
	p.Finish()
	p.ExpectFailure("whose names sort after its own, so rename yours")
}

func TestRowAddedWithTheContextOfSeveralIsRefused(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("subject", func(job *flow.Job) error {
		flow.KeyBy[string](job, "key")
		total := operator.NewTrailing[int64](job, "t", time.Second, time.Second, operator.Sum)
		w := operator.NewWindows(job, "w", operator.Tumbling(time.Second), mergeSeqs).OnClose(sayWindow(nil))
		flow.NewInput[event](job, "events").TimeByMillis("at").OnKey(func(ctx *flow.Context, rows []flow.Message[event]) error {
			total.Add(rows[0].Context, 1)
			total.Add(ctx.At(at(0)), 1)
			w.Add(ctx, nil)
			return nil
		})
		return nil
	}))
	flowtest.Push(p, "events", row(1, 0), row(2, 5000))
	p.ExpectFailure(`the windows "w": a row was added with the context of several messages`)
}

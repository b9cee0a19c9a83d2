package operators

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// refusal is a test that ends at its first fault, and keeps the text.
type refusal struct {
	*testing.T
	text string
}

func (r *refusal) Errorf(format string, args ...any) { r.text += fmt.Sprintf(format, args...) }

func (r *refusal) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func expectRefusal(t *testing.T, want string, start func(flowtest.TB)) {
	t.Helper()
	r := &refusal{T: t}
	var running sync.WaitGroup
	running.Go(func() { start(r) })
	running.Wait()
	if !strings.Contains(r.text, want) {
		t.Errorf("want %q, got:\n%s", want, r.text)
	}
}

// subject is a computation with these operators, whose handler is what declare returns.
func subject(declare func(*flow.Job) func(*flow.Context, event)) flow.Component {
	return flow.Transform("subject", func(job *flow.Job) error {
		flow.KeyBy[string](job, "key")
		handle := declare(job)
		flow.NewInput[event](job, "events").TimeByMillis("at").OnMessage(func(ctx *flow.Context, e event) error {
			handle(ctx, e)
			return nil
		})
		return nil
	})
}

func TestSetUpRefusesMisuseByName(t *testing.T) {
	windows := func(shape operator.Shape) func(*flow.Job) {
		return func(job *flow.Job) { operator.NewWindows(job, "w", shape, mergeSeqs).OnClose(sayWindow(nil)) }
	}
	fire := func(*flow.Context) error { return nil }
	type lossy struct{ Shown, hidden int64 } //nolint:unused // The field is the fault.
	for want, declare := range map[string]func(*flow.Job){
		`the windows "w": it has no callback; give OnClose`:  func(j *flow.Job) { operator.NewWindows(j, "w", operator.Sessions(time.Second), mergeSeqs) },
		`the ordering "o": it has no callback; give OnNext`:  func(j *flow.Job) { operator.NewOrdered[event](j, "o").OnNext(nil) },
		`the join "j": it has no callback; give OnPair`:      func(j *flow.Job) { operator.NewJoin[event, event](j, "j", 0, 0) },
		`the alarm "a": it has no callback; give OnFire`:     func(j *flow.Job) { operator.NewAlarm(j, "a") },
		`the alarm "a": it has OnFire twice`:                 func(j *flow.Job) { operator.NewAlarm(j, "a").OnFire(fire).OnFire(fire) },
		`"w": the size, 10s, is no multiple of the step, 3s`: windows(operator.Sliding(10*time.Second, 3*time.Second)),
		`"w": the size, 2s, is no multiple of the step, 10s`: windows(operator.Sliding(2*time.Second, 10*time.Second)),
		`"w": the size is 1.5s, but must be whole seconds`:   windows(operator.Tumbling(1500 * time.Millisecond)),
		`"w": the step is 500ms, but must be whole seconds`:  windows(operator.Sliding(time.Second, 500*time.Millisecond)),
		`"w": the step is 0s, but must be positive`:          windows(operator.Sliding(time.Second, 0)),
		`"w": each row would be in 86400 windows`:            windows(operator.Sliding(24*time.Hour, time.Second)),
		`"w": the gap is 30ns, which is under a millisecond`: windows(operator.Sessions(30)),
		`"w": the allowed lateness is -1s`:                   windows(operator.Tumbling(time.Second).AllowLate(-time.Second)),
		`"w": the shape is empty`:                            windows(operator.Shape{}),
		`"t": the merge function is nil`:                     func(j *flow.Job) { operator.NewTrailing[int64](j, "t", time.Hour, time.Second, nil) },
		`"t": the span, 1s, is no multiple of the grain, 1h`: func(j *flow.Job) { operator.NewTrailing(j, "t", time.Second, time.Hour, mergeSeqs) },
		`the dedupe "d": the duration is over 50 years`:      func(j *flow.Job) { operator.NewDedupe(j, "d", 1<<63-1) },
		`the expiring state "e": the ttl is 0s`:              func(j *flow.Job) { operator.NewExpiring[int64](j, "e", 0) },
		`"j": the time before is -1s`:                        func(j *flow.Job) { operator.NewJoin[event, event](j, "j", -time.Second, 0) },
		`the dedupe "/d": a name has only letters`:           func(j *flow.Job) { operator.NewDedupe(j, "/d", time.Hour) },
		`the dedupe "": a name has only letters`:             func(j *flow.Job) { operator.NewDedupe(j, "", time.Hour) },
		`declares the state "x" twice`: func(j *flow.Job) {
			operator.NewDedupe(j, "x", time.Hour)
			operator.NewAlarm(j, "x").OnFire(fire)
		},
		`hidden`: func(j *flow.Job) {
			operator.NewOrdered[lossy](j, "o").OnNext(func(*flow.Context, lossy) error { return nil })
		},
		`the visitor "v" is only for the state "s"`: func(j *flow.Job) { flow.NewVisitor(j, "v", time.Hour).Only("s").OnVisit(fire) },
	} {
		expectRefusal(t, want, func(t flowtest.TB) {
			flowtest.Alone(t, subject(func(job *flow.Job) func(*flow.Context, event) {
				declare(job)
				return nil
			}))
		})
	}
}

func TestCheckRefusesABadTimeColumn(t *testing.T) {
	for want, name := range map[string]func(*flow.Input[event]) *flow.Input[event]{
		`the event time column "att" is not in the rows`: func(in *flow.Input[event]) *flow.Input[event] { return in.TimeBy("att") },
		`TimeByMillis is for an integer column`:          func(in *flow.Input[event]) *flow.Input[event] { return in.TimeByMillis("key") },
		`takes TimeBy or TimeByMillis once`:              func(in *flow.Input[event]) *flow.Input[event] { return in.TimeBy("at").TimeBy("at") },
	} {
		expectRefusal(t, want, func(t flowtest.TB) {
			flowtest.Alone(t, flow.Transform("subject", func(job *flow.Job) error {
				name(flow.NewInput[event](job, "events")).OnMessage(func(*flow.Context, event) error { return nil })
				return nil
			}))
		})
	}
}

func TestCheckRefusesAllowLateAheadOfTop(t *testing.T) {
	expectRefusal(t, `"count" sends updates, because of AllowLate on the windows "w"`, func(t flowtest.TB) {
		flowtest.New(t, "", topPipeline(operator.Tumbling(time.Minute).AllowLate(time.Minute), 1))
	})
}

func TestCheckRefusesAllowLateFurtherAheadOfTop(t *testing.T) {
	relay := func(job *flow.Job) error {
		out := flow.NewOutput[ranked](job, "relayed")
		flow.NewInput[ranked](job, "counts").OnMessage(func(ctx *flow.Context, r ranked) error {
			out.Emit(ctx, r)
			return nil
		})
		return nil
	}
	expectRefusal(t, `each row of "relayed" for final, but "count" sends updates`, func(t flowtest.TB) {
		flowtest.New(t, "", flow.Bundle(
			topPipeline(operator.Tumbling(time.Minute).AllowLate(time.Minute), 1),
			flow.Transform("relay", relay),
			flow.Transform("rank_again", operator.Top("relayed", "best_again", 1, byCount, "end").Setup),
			flow.ToQueue("best_again"),
		))
	})
}

func TestTopRefusesMisuse(t *testing.T) {
	for want, top := range map[string]*operator.Ranking[ranked]{
		`the top of "counts": it needs an n of at least 1`: operator.Top("counts", "best", 0, byCount, "end"),
		`the column that holds the window's end`:           operator.Top("counts", "best", 1, byCount),
		`no key column "ende"`:                             operator.Top("counts", "best", 1, byCount, "ende"),
	} {
		expectRefusal(t, want, func(t flowtest.TB) { flowtest.Alone(t, flow.Transform("rank", top.Setup)) })
	}
}

// listener is a test that keeps what is logged.
type listener struct {
	*testing.T
	text string
}

func (l *listener) Logf(format string, args ...any) { l.text += fmt.Sprintf(format, args...) }

func TestCheckWarnsOfATimeColumnThatIsNamedOnlyOnce(t *testing.T) {
	config := writeConfig(t, `{cluster_url = c; path = "//home/p/pipeline"; vanilla = {enable = %true; pool = p}}`)
	step := func(input, output string, namesColumn bool) flow.Component {
		return flow.Transform("to_"+output, func(job *flow.Job) error {
			flow.KeyBy[string](job, "key")
			operator.NewDedupe(job, "d", time.Hour)
			flow.NewOutput[event](job, output)
			in := flow.NewInput[event](job, input).OnMessage(func(*flow.Context, event) error { return nil })
			if namesColumn {
				in.TimeByMillis("at")
			}
			return nil
		})
	}
	untimed, timed := flow.FromQueue[event]("events"), flow.FromQueue[event]("events", flow.EventTimeMillis("at", time.Second))
	for want, code := range map[string]flow.Component{
		"watermark goes by when rows were written": flow.Bundle(untimed, step("events", "out", true)),
		`the times of "between" in whole seconds`:  flow.Bundle(timed, step("events", "between", true), step("between", "out", false)),
		"": flow.Bundle(timed, step("events", "between", false), step("between", "out", true)),
	} {
		l := &listener{T: t}
		flowtest.Check(l, config, flow.Bundle(code, flow.ToQueue("out")))
		if !strings.Contains(l.text, want) || want == "" && strings.Contains(l.text, "TimeBy") {
			t.Errorf("want %q, got: %s", want, l.text)
		}
	}
}

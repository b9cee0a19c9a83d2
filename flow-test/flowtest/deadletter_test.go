package flowtest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type (
	parcel struct {
		Owner string        `yson:"owner"`
		Fate  string        `yson:"fate"`
		At    int64         `yson:"at"`
		Label string        `yson:"label"`
		Extra yson.RawValue `yson:"extra"`
	}
	parcelCount struct {
		Owner string `yson:"owner"`
		Count int    `yson:"count"`
	}
	causeOf struct {
		Cause string `yson:"cause"`
	}
)

const parcelTime = 1_700_000_000

func (p parcel) check() error {
	switch p.Fate {
	case "bad":
		return errors.New("no such address at https://app:hunter22@maps.example")
	case "panic":
		panic("dropped")
	case "later":
		return fmt.Errorf("routing: %w", flow.Temporary(errors.New("the depot is closed")))
	}
	return nil
}

// parcelsOf returns good parcels of three owners, of which every nth is bad.
func parcelsOf(count, nth int) (parcels []parcel) {
	for i := range count {
		parcels = append(parcels, parcel{Owner: fmt.Sprint("o", i%3), At: parcelTime})
		if i%nth == nth-1 {
			parcels[i].Fate = "bad"
		}
	}
	return parcels
}

// depot counts each owner's parcels with the given handler, which gets the function that takes one.
func depot(handle func(*flow.Job, *flow.Input[parcel], func(*flow.Context, parcel) error)) flow.Component {
	return flow.Bundle(flow.FromQueue[parcel]("parcels", flow.EventTime("at", 0)), flow.ToQueue("counts"),
		flow.Transform("depot", func(job *flow.Job) error {
			flow.KeyBy[string](job, "owner")
			seen, out := flow.NewState[[]string](job, "seen"), flow.NewOutput[parcelCount](job, "counts")
			handle(job, flow.NewInput[parcel](job, "parcels").DeadLetters("dead"), func(ctx *flow.Context, p parcel) error {
				list := seen.Mutate(ctx)
				*list = append(*list, strings.Repeat("x", 100)) // Past 1 KiB, undoing repeats calls.
				out.Emit(ctx, parcelCount{p.Owner, len(*list)})
				return p.check()
			})
			return nil
		}))
}

func oneByOne(_ *flow.Job, in *flow.Input[parcel], take func(*flow.Context, parcel) error) {
	in.OnMessage(take)
}

func TestDeadLetterRow(t *testing.T) {
	p := flowtest.New(t, "", depot(oneByOne))
	flowtest.Push(p, "parcels", parcel{Owner: "ann", Fate: "bad", At: parcelTime, Label: "\xff", Extra: yson.RawValue("[1u]")})
	letter := flowtest.Take[flow.DeadLetter](p, "dead")[0]
	letter.MessageID = letter.MessageID[:min(len(letter.MessageID), 4)]
	got, err := yson.Marshal(letter)
	want, readErr := os.ReadFile("testdata/dead_letter_1.yson")
	if string(got) != strings.TrimSpace(string(want)) {
		t.Errorf("got %s, want %s (%v, %v)", got, want, err, readErr)
	}
	flowtest.Expect[parcelCount](p, "counts")
}

func TestRowWithoutTimePassesItsReader(t *testing.T) {
	p := flowtest.New(t, "", depot(oneByOne))
	flowtest.Push(p, "parcels", parcel{Owner: "ann", At: parcelTime * 1000}, parcel{Owner: "ann", At: parcelTime}, parcel{Fate: "panic", At: parcelTime})
	letters := flowtest.Take[flow.DeadLetter](p, "dead")
	if len(letters) != 2 || letters[0].Cause != "decode" || !letters[0].EventTime.IsZero() || letters[1].Cause != "panic" {
		t.Errorf("got %+v", letters)
	}
	flowtest.Expect(p, "counts", parcelCount{"ann", 1})

	// A step without dead letters must not get such a row.
	p = flowtest.New(t, "", flow.Bundle(depot(oneByOne), flow.Transform("copy", forwardTo[parcel]("parcels", "copies")), flow.ToQueue("copies")))
	flowtest.Push(p, "parcels", parcel{Owner: "ann"})
	p.ExpectFailure(`the event time column "at"`)
}

func TestAnyMessageFitsADeadLetter(t *testing.T) {
	nested := func(depth int) yson.RawValue {
		return yson.RawValue(strings.Repeat("[", depth) + strings.Repeat("]", depth))
	}
	p := flowtest.New(t, "", depot(oneByOne))
	for name, c := range map[string]struct {
		parcel
		cut bool
	}{
		"15 MiB":        {parcel{Label: strings.Repeat("\xff", 15<<20)}, false},
		"nearly 16 MiB": {parcel{Label: strings.Repeat("\xff", 16<<20-1024)}, true},
		"in two":        {parcel{Label: strings.Repeat("a", 8<<20), Extra: yson.AppendString(nil, strings.Repeat("b", 8<<20-1024))}, true},
		"252 deep":      {parcel{Extra: nested(252)}, false},
		"255 deep":      {parcel{Extra: nested(255)}, true},
	} {
		c.Owner, c.Fate, c.At = "ann", "bad", parcelTime
		flowtest.Push(p, "parcels", c.parcel)
		letter := flowtest.Take[struct {
			Cut     bool   `yson:"cut"`
			Message parcel `yson:"message"`
		}](p, "dead")[0]
		if letter.Cut != c.cut || letter.Message.Owner != "ann" || !c.cut && letter.Message.Label != c.Label {
			t.Errorf("%s: cut is %v, of %.100v", name, letter.Cut, letter.Message)
		}
	}
}

func TestShareOfDeadLetters(t *testing.T) {
	type take = func(*flow.Context, parcel) error
	each := func(messages []flow.Message[parcel], take take) (err error) {
		for _, m := range messages {
			err = errors.Join(err, take(m.Context, m.Value))
		}
		return err
	}
	for name, handle := range map[string]func(*flow.Job, *flow.Input[parcel], take){
		"OnMessage": oneByOne,
		"concurrent": func(job *flow.Job, in *flow.Input[parcel], take take) {
			job.SetConcurrency(3)
			in.OnMessage(take)
		},
		"OnKey": func(_ *flow.Job, in *flow.Input[parcel], take take) {
			in.OnKey(func(_ *flow.Context, messages []flow.Message[parcel]) error { return each(messages, take) })
		},
		"OnBatch": func(_ *flow.Job, in *flow.Input[parcel], take take) {
			in.OnBatch(func(_ context.Context, messages []flow.Message[parcel]) error { return each(messages, take) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := flowtest.New(t, "", depot(handle), flowtest.DynamicParameters("depot", "{desired_partition_count = 1}"))
			flowtest.Push(p, "parcels", parcelsOf(200, 10)...)
			if dead, good := len(flowtest.Take[causeOf](p, "dead")), len(flowtest.Take[parcelCount](p, "counts")); dead != 20 || good != 180 {
				t.Errorf("%d dead letters and %d counts", dead, good)
			}
			flowtest.Push(p, "parcels", parcelsOf(1, 1)...)
			p.ExpectFailure("21 of the job's last 201 messages would be dead letters")
			flowtest.Expect[causeOf](p, "dead")
		})
	}
}

func TestDeadLettersRefuseOnFailure(t *testing.T) {
	code := depot(func(_ *flow.Job, in *flow.Input[parcel], take func(*flow.Context, parcel) error) {
		in.OnMessage(take).OnFailure(func(*flow.Context, error) error { return nil })
	})
	if got := failuresOf(func(t flowtest.TB) { flowtest.New(t, "", code) }); !strings.Contains(got, "both OnFailure and DeadLetters") {
		t.Errorf("got %q", got)
	}
}

func TestShareIsADynamicParameter(t *testing.T) {
	p := flowtest.New(t, "", depot(oneByOne))
	p.Reconfigure("depot", "{max_dead_letter_share = 10}")
	p.ExpectFailure("must be from 0 to 1")
	p.Reconfigure("depot", "{max_dead_letter_share = 1}")
	flowtest.Push(p, "parcels", parcelsOf(900, 1)...)
	flowtest.Expect(p, "dead", slices.Repeat([]causeOf{{"error"}}, 900)...)
}

func TestOutageOrMistakeIsNoDeadLetter(t *testing.T) {
	p := flowtest.New(t, "", depot(oneByOne))
	flowtest.Push(p, "parcels", parcel{Fate: "later", At: parcelTime})
	p.ExpectFailure("the depot is closed")
	flowtest.Expect[causeOf](p, "dead")

	for want, mistake := range map[string]func(*flow.Context, *flow.Output[parcel]) error{
		"only in the Swift classes": func(ctx *flow.Context, out *flow.Output[parcel]) error {
			out.Emit(ctx, parcel{}, flow.WithPayloadID())
			return nil
		},
		"unsupported protocol scheme": func(*flow.Context, *flow.Output[parcel]) error {
			_, err := http.Get("/route") //nolint:bodyclose // A base URL that is not set sends nothing.
			return err
		},
	} {
		p := flowtest.Alone(t, flow.Transform("route", func(job *flow.Job) error {
			out := flow.NewOutput[parcel](job, "routed")
			flow.NewInput[parcel](job, "parcels").DeadLetters("dead").OnMessage(func(ctx *flow.Context, _ parcel) error { return mistake(ctx, out) })
			return nil
		}))
		flowtest.Push(p, "parcels", parcel{})
		p.ExpectFailure(want)
		flowtest.Expect[causeOf](p, "dead")
	}
}

// backfill reads parcels whose time only the handler knows, and reports those that come late.
func backfill(setAside func(*flow.Job, *flow.Input[parcel]), options ...flow.SourceOption) flow.Component {
	return flow.Bundle(flow.FromQueue[parcel]("parcels", options...), flow.ToQueue("late"), flow.ToQueue("dead"),
		flow.Source("read", func(job *flow.Job) error {
			out := flow.NewOutput[parcel](job, "timed")
			setAside(job, flow.NewInput[parcel](job, "parcels").OnMessage(func(ctx *flow.Context, p parcel) error {
				out.Emit(ctx, p, flow.WithEventTime(time.Unix(p.At, 0)))
				return p.check()
			}))
			return nil
		}),
		flow.Transform("judge", func(job *flow.Job) error {
			late := flow.NewOutput[parcel](job, "late")
			flow.NewInput[parcel](job, "timed").OnMessage(func(ctx *flow.Context, p parcel) error {
				if ctx.EventTime().Before(ctx.Watermark()) {
					late.Emit(ctx, p)
				}
				return nil
			})
			return nil
		}))
}

func standardLetters(_ *flow.Job, in *flow.Input[parcel]) { in.DeadLetters("dead") }

func ownLetters(options ...flow.Option) func(*flow.Job, *flow.Input[parcel]) {
	return func(job *flow.Job, in *flow.Input[parcel]) {
		dead := flow.NewOutput[parcel](job, "dead")
		in.OnFailure(func(ctx *flow.Context, _ error) error {
			dead.Emit(ctx, parcel{}, options...)
			return nil
		})
	}
}

func TestDeadLettersMoveNoWatermark(t *testing.T) {
	ahead := time.Unix(parcelTime+3600, 0)
	for name, c := range map[string]struct {
		code flow.Component
		late int
	}{
		"standard":                   {backfill(standardLetters), 0},
		"standard, with a column":    {backfill(standardLetters, flow.EventTime("at", 0)), 0},
		"OnFailure":                  {backfill(ownLetters()), 0},
		"OnFailure, with a column":   {backfill(ownLetters(), flow.EventTime("at", 0)), 0},
		"OnFailure, with a set time": {backfill(ownLetters(flow.WithEventTime(ahead))), 2},
	} {
		p := flowtest.New(t, "", c.code, flowtest.Chaos(1))
		for i := range int64(2) {
			flowtest.Push(p, "parcels", parcel{Fate: "bad", At: ahead.Unix()})
			flowtest.Push(p, "parcels", parcel{At: parcelTime + i})
		}
		if late, dead := flowtest.Take[parcel](p, "late"), flowtest.Take[map[string]any](p, "dead"); len(late) != c.late || len(dead) != 2 {
			t.Errorf("%s: %d are late, and %d dead", name, len(late), len(dead))
		}
	}
}

func TestCheckFlagsAssignerBesideDeadLetters(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pipeline.yson")
	text := `{spec = {computations = {read = {watermark_strategy = {event_timestamp_assigner = {column = at; format = seconds}}}}}}`
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := spec.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	for severity, code := range map[spec.Severity]flow.Component{spec.SeverityError: backfill(standardLetters), spec.SeverityWarning: backfill(ownLetters())} {
		findings := server.Check(config, spec.CheckOptions{Local: true}, code).Findings
		if !slices.ContainsFunc(findings, func(f spec.Finding) bool {
			return f.Severity == severity && strings.Contains(f.Message, "move the watermark")
		}) {
			t.Errorf("no %v in %v", severity, findings)
		}
	}
}

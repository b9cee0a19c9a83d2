package flowtest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

type (
	person struct {
		ID   int64  `yson:"id"`
		Name string `yson:"name"`
	}
	auction struct {
		ID     int64 `yson:"id"`
		Seller int64 `yson:"seller"`
	}
	sale struct {
		Name    string `yson:"name"`
		Auction int64  `yson:"auction"`
	}
	personKey struct {
		ID int64 `yson:"id"`
	}
)

// joinSellers is keyed by "id", which in an auction is another thing.
func joinSellers(job *flow.Job) error {
	key := flow.KeyBy[personKey](job)
	name, sales := flow.NewState[string](job, "name"), flow.NewOutput[sale](job, "sales")
	flow.NewInput[person](job, "people").OnMessage(func(ctx *flow.Context, p person) error {
		name.Set(ctx, p.Name)
		return nil
	})
	flow.NewInput[auction](job, "auctions").KeyBy("seller").OnMessage(func(ctx *flow.Context, a auction) error {
		seller, _ := name.Get(ctx)
		sales.Emit(ctx, sale{fmt.Sprint(seller, key.Get(ctx).ID, ctx.Row().Columns()), a.ID})
		return nil
	})
	return nil
}

func forwardTo[T any](input, output string) func(*flow.Job) error {
	return func(job *flow.Job) error {
		out := flow.NewOutput[T](job, output)
		flow.NewInput[T](job, input).OnMessage(func(ctx *flow.Context, row T) error {
			out.Emit(ctx, row)
			return nil
		})
		return nil
	}
}

func TestEachInputOfAJoinNamesItsOwnKey(t *testing.T) {
	join := flow.Transform("join", joinSellers)
	whole := flow.Bundle(
		flow.FromQueue[person]("people"), flow.FromQueue[auction]("listed"), flow.Transform("list", forwardTo[flow.Row]("listed", "auctions")),
		join, flow.ToQueue("auctions"), flow.ToQueue("sales"),
	)
	for name, start := range map[string]func(*testing.T) (*flowtest.Pipeline, string){
		"whole": func(t *testing.T) (*flowtest.Pipeline, string) { return flowtest.New(t, "", whole), "listed" },
		"chaos": func(t *testing.T) (*flowtest.Pipeline, string) {
			return flowtest.New(t, "", whole, flowtest.Chaos(3)), "listed"
		},
		"only": func(t *testing.T) (*flowtest.Pipeline, string) {
			return flowtest.New(t, "", whole, flowtest.Only("join")), "auctions"
		},
		"alone": func(t *testing.T) (*flowtest.Pipeline, string) { return flowtest.Alone(t, join), "auctions" },
	} {
		t.Run(name, func(t *testing.T) {
			p, auctions := start(t)
			flowtest.Push(p, "people", person{1, "ann"}, person{2, "bob"})
			flowtest.Push(p, auctions, auction{2, 1}, auction{7, 2})
			flowtest.Expect(p, "sales", sale{"ann1 [id seller]", 2}, sale{"bob2 [id seller]", 7})
			flowtest.ExpectState(p, "name", map[personKey]string{{1}: "ann", {2}: "bob"})
			if auctions == "listed" {
				rows := []map[string]any{{"id": int64(2), "seller": int64(1)}, {"id": int64(7), "seller": int64(2)}}
				flowtest.Expect(p, "list/auctions", rows...)
				flowtest.Expect(p, "auctions", rows...)
			}
		})
	}
}

type numbered struct {
	Key string `yson:"key"`
	N   int64  `yson:"n"`
}

func TestStatelessStepsKeepTheOrderOfTheStepBefore(t *testing.T) {
	type bare struct {
		Text string `yson:"text"`
	}
	count := func(job *flow.Job) error {
		flow.KeyBy[string](job, "key")
		out := flow.NewOutput[bare](job, "counted")
		flow.NewInput[numbered](job, "rows").OnMessage(func(ctx *flow.Context, row numbered) error {
			out.Emit(ctx, bare{fmt.Sprintf("%s %03d", row.Key, row.N)})
			return nil
		})
		return nil
	}
	// Each key of a step runs on a goroutine of its own, so the notes show which messages share a key.
	seen := make(chan string, 1000)
	note := func(job *flow.Job) error {
		job.SetConcurrency(8)
		flow.NewInput[bare](job, "copied").OnMessage(func(_ *flow.Context, row bare) error {
			seen <- row.Text
			return nil
		})
		return nil
	}
	code := flow.Bundle(flow.FromQueue[numbered]("rows"), flow.Transform("count", count),
		flow.Transform("copy", forwardTo[bare]("counted", "copied")), flow.Transform("note", note))
	p := flowtest.New(t, "", code)
	var rows []numbered
	for n := range int64(300) {
		rows = append(rows, numbered{string(rune('a' + n%5)), n})
	}
	flowtest.Push(p, "rows", rows...)
	close(seen)
	byKey := map[byte][]string{}
	for text := range seen {
		byKey[text[0]] = append(byKey[text[0]], text)
	}
	for key, texts := range byKey {
		if len(byKey) != 5 || len(texts) != 60 || !slices.IsSorted(texts) {
			t.Errorf("key %c of %d: %q", key, len(byKey), texts)
		}
	}
}

type stampedRow[T any] struct {
	Key string `yson:"key"`
	At  T      `yson:"at"`
}

// remindAfterAMinute emits a key once the watermark is a minute past its row.
func remindAfterAMinute[T any](job *flow.Job) error {
	key, due := flow.KeyBy[string](job, "key"), flow.NewOutput[numbered](job, "due")
	timer := flow.NewTimer(job, "minute").OnFire(func(ctx *flow.Context, at time.Time) error {
		due.Emit(ctx, numbered{key.Get(ctx), at.Unix()})
		return nil
	})
	flow.NewInput[stampedRow[T]](job, "rows").OnMessage(func(ctx *flow.Context, _ stampedRow[T]) error {
		timer.Set(ctx, ctx.EventTime().Add(time.Minute))
		return nil
	})
	return nil
}

func testEventTime[T any](t *testing.T, option flow.SourceOption, at func(seconds int64) T) {
	t.Helper()
	rest := flow.Bundle(flow.Transform("remind", remindAfterAMinute[T]), flow.ToQueue("due"))
	for source, code := range map[string]flow.Component{
		"rows": flow.Bundle(flow.FromQueue[stampedRow[T]]("rows", option), rest),
		"log":  flow.Bundle(flow.FromQueue[stampedRow[T]]("log", option), flow.Source("parse", forwardTo[stampedRow[T]]("log", "rows")), rest),
	} {
		p := flowtest.New(t, "", code)
		flowtest.Push(p, source, stampedRow[T]{"a", at(1000)}, stampedRow[T]{"b", at(1069)})
		flowtest.Expect[numbered](p, "due")
		flowtest.Push(p, source, stampedRow[T]{"c", at(1070)})
		flowtest.Expect(p, "due", numbered{"a", 1060})
	}
}

func TestEventTimeComesFromAColumnOfAnyKind(t *testing.T) {
	inColumn := flow.EventTime("at", 10*time.Second)
	testEventTime(t, inColumn, func(s int64) time.Time { return time.Unix(s, 999_000) })
	testEventTime(t, inColumn, func(s int64) string { return time.Unix(s, 0).UTC().Format(time.RFC3339) })
	testEventTime(t, inColumn, func(s int64) uint32 { return uint32(s) })
	testEventTime(t, flow.EventTimeMillis("at", 9500*time.Millisecond), func(s int64) int64 { return s*1000 + 999 })
}

func TestRowWithoutAnEventTimeFailsAndMovesNoWatermark(t *testing.T) {
	type row = stampedRow[time.Time]
	option, rest := flow.EventTime("at", 0), flow.Bundle(flow.Transform("remind", remindAfterAMinute[time.Time]), flow.ToQueue("due"))
	p := flowtest.New(t, "", flow.Bundle(flow.FromQueue[row]("rows", option), rest))
	flowtest.Push(p, "rows", row{Key: "a"})
	p.ExpectFailure(`the event time column "at" holds #`)

	parse := func(job *flow.Job) error {
		out, dead := flow.NewOutput[row](job, "rows"), flow.NewOutput[numbered](job, "dead")
		flow.NewInput[row](job, "log").OnMessage(func(ctx *flow.Context, r row) error {
			out.Emit(ctx, r)
			return nil
		}).OnFailure(func(ctx *flow.Context, cause error) error {
			_, undecodable := errors.AsType[*flow.DecodeError](cause)
			dead.Emit(ctx, numbered{Key: fmt.Sprint(undecodable)})
			return nil
		})
		return nil
	}
	p = flowtest.New(t, "", flow.Bundle(flow.FromQueue[row]("log", option), flow.Source("parse", parse), flow.ToQueue("dead"), rest))
	flowtest.Push(p, "log", row{"a", time.Unix(1000, 0)}, row{Key: "b"})
	flowtest.Expect(p, "dead", numbered{Key: "true"})
	flowtest.Expect[numbered](p, "due")
}

func TestTablesAreWrittenJoinedAndVisited(t *testing.T) {
	type named struct {
		Name string `yson:"name"`
	}
	load := func(job *flow.Job) error {
		flow.KeyBy[int64](job, "id")
		names := flow.NewState[named](job, "/names")
		flow.NewVisitor(job, "sweep", time.Hour).OnVisit(func(ctx *flow.Context) error {
			names.Clear(ctx)
			return nil
		})
		flow.NewInput[person](job, "people").OnMessage(func(ctx *flow.Context, p person) error {
			names.Set(ctx, named{p.Name})
			return nil
		})
		return nil
	}
	lookUp := func(job *flow.Job) error {
		names, out := flow.NewJoined[named](job, "/names").By("id"), flow.NewOutput[person](job, "found")
		flow.NewInput[personKey](job, "questions").OnMessage(func(ctx *flow.Context, q personKey) error {
			row, _ := names.Get(ctx)
			out.Emit(ctx, person{q.ID, row.Name})
			return nil
		})
		return nil
	}
	for _, host := range []func(string, func(*flow.Job) error) flow.Component{flow.Source, flow.Transform} {
		p := flowtest.New(t, "", flow.Bundle(flow.FromTable[person]("people"), flow.Transform("load", load),
			flow.FromQueue[personKey]("questions"), host("look_up", lookUp), flow.ToTable("found", "id")))
		flowtest.Push(p, "people", person{1, "ann"})
		flowtest.Push(p, "questions", personKey{1}, personKey{2}, personKey{1})
		flowtest.ExpectState(p, "found", map[int64]named{1: {"ann"}, 2: {}})
		p.AdvanceClock(59 * time.Minute)
		flowtest.ExpectState(p, "load/names", map[int64]named{1: {"ann"}})
		p.AdvanceClock(2 * time.Minute)
		flowtest.ExpectState(p, "load/names", map[int64]named{})
	}
}

func TestWallClockTimerMaySetItself(t *testing.T) {
	tick := func(job *flow.Job) error {
		flow.KeyBy[string](job, "key")
		out, timer := flow.NewOutput[numbered](job, "ticks"), flow.NewTimer(job, "tick").SetClock(flow.WallClock)
		timer.OnFire(func(ctx *flow.Context, due time.Time) error {
			out.Emit(ctx, numbered{N: due.Unix() % 60})
			timer.Set(ctx, due.Add(10*time.Second))
			return nil
		})
		flow.NewInput[numbered](job, "rows").OnMessage(func(ctx *flow.Context, _ numbered) error {
			timer.Set(ctx, ctx.SystemTime().Add(10*time.Second))
			return nil
		})
		return nil
	}
	p := flowtest.New(t, "", flow.Bundle(flow.FromQueue[numbered]("rows"), flow.Transform("tick", tick), flow.ToQueue("ticks")))
	flowtest.Push(p, "rows", numbered{Key: "a"})
	p.AdvanceClock(25 * time.Second)
	flowtest.ExpectInOrder(p, "ticks", numbered{N: 10}, numbered{N: 20})
}

type (
	labelParameters struct {
		Label string `yson:"label"`
	}
	labelContext = flow.ResourceContext[labelParameters, struct{}]
	labeler      interface{ Label() string }
	baseLabel    struct{ label string }
	fullLabel    struct{ baseLabel }
)

func (l *baseLabel) Label() string              { return l.label }
func (*baseLabel) Unload(context.Context) error { return nil }

func (l *baseLabel) Load(_ context.Context, rc *labelContext) error {
	l.label = rc.Static.Label
	return nil
}

func (l *fullLabel) Load(_ context.Context, rc *labelContext) error {
	base, err := flow.Dependency[labeler](rc, "base_label")
	if err == nil {
		l.label = base.Label() + rc.Static.Label
	}
	return err
}

func TestResourcesComeWithWhatTheyNeed(t *testing.T) {
	label := func(job *flow.Job) error {
		full, out := flow.Use[labeler](job, "full_label"), flow.NewOutput[numbered](job, "labeled")
		flow.NewInput[numbered](job, "rows").OnMessage(func(ctx *flow.Context, _ numbered) error {
			out.Emit(ctx, numbered{Key: full.Get(ctx).Label()})
			return nil
		})
		return nil
	}
	bare := flow.Bundle(flow.FromQueue[numbered]("rows"), flow.Source("label", label), flow.ToQueue("labeled"))
	code := flow.Bundle(bare,
		flow.ResourceClass("FullLabel", func() *fullLabel { return new(fullLabel) }, flow.Needs("base_label")),
		flow.ResourceClass("BaseLabel", func() *baseLabel { return new(baseLabel) }))
	config, staging := filepath.Join(t.TempDir(), "pipeline.yson"), filepath.Join(t.TempDir(), "staging.yson")
	err := errors.Join(
		os.WriteFile(config, []byte(`{cluster_url = c; path = "//a/p"; vanilla = {enable = %true; pool = p};
			spec = {resources = {base_label = {parameters = {label = a}}; full_label = {parameters = {label = b}}}}}`), 0o600),
		os.WriteFile(staging, []byte(`{spec = {resources = {full_label = {parameters = {label = c}}}}}`), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	flowtest.Check(t, config, code, flowtest.Overlay(staging))
	for want, p := range map[string]*flowtest.Pipeline{
		"ab": flowtest.New(t, config, code),
		"ac": flowtest.New(t, config, code, flowtest.Overlay(staging)),
		"db": flowtest.New(t, config, code, flowtest.Parameters("base_label", "{label = d}")),
		"eb": flowtest.New(t, config, code, flowtest.Fake("BaseLabel", &baseLabel{"e"})),
		"f":  flowtest.New(t, config, code, flowtest.Fake("full_label", &baseLabel{"f"})),
		"g":  flowtest.New(t, "", bare, flowtest.Fake("full_label", &baseLabel{"g"})),
	} {
		flowtest.Push(p, "rows", numbered{})
		flowtest.Expect(p, "labeled", numbered{Key: want})
	}
}

func TestSourceReadsWhereARowIsInItsQueue(t *testing.T) {
	type placed struct {
		Key string `yson:"key"`
		Row int64  `yson:"$row_index"`
	}
	number := func(job *flow.Job) error {
		out := flow.NewOutput[numbered](job, "numbered")
		flow.NewInput[placed](job, "rows").OnMessage(func(ctx *flow.Context, row placed) error {
			out.Emit(ctx, numbered{row.Key, row.Row})
			return nil
		})
		return nil
	}
	p := flowtest.New(t, "", flow.Bundle(flow.FromQueue[placed]("rows"), flow.Source("number", number), flow.ToQueue("numbered")))
	flowtest.Push(p, "rows", map[string]any{"key": "a"}, map[string]any{"key": "b"})
	flowtest.Expect(p, "numbered", numbered{"a", 0}, numbered{"b", 1})
}

func TestTableOfASinkCanBeJoined(t *testing.T) {
	type named struct {
		Name string `yson:"name"`
	}
	lookUp := func(job *flow.Job) error {
		names, out := flow.NewJoined[named](job, "/names").By("id"), flow.NewOutput[person](job, "found")
		flow.NewInput[personKey](job, "questions").OnMessage(func(ctx *flow.Context, q personKey) error {
			row, _ := names.Get(ctx)
			out.Emit(ctx, person{q.ID, row.Name})
			return nil
		})
		return nil
	}
	p := flowtest.New(t, "", flow.Bundle(flow.FromQueue[person]("people"), flow.Source("copy", forwardTo[person]("people", "names")), flow.ToTable("names", "id"),
		flow.FromQueue[personKey]("questions"), flow.Transform("look_up", lookUp), flow.ToQueue("found")))
	flowtest.Push(p, "people", person{1, "ann"})
	flowtest.Push(p, "questions", personKey{1}, personKey{2})
	flowtest.Expect(p, "found", person{1, "ann"}, person{2, ""})
	flowtest.ExpectState(p, "copy/names", map[int64]named{1: {"ann"}})
}

func TestQueueThatDiffersFromItsStructFailsItsReader(t *testing.T) {
	type row = stampedRow[time.Time]
	type other struct {
		Kee string `yson:"kee"`
		At  int64  `yson:"at"`
	}
	code := flow.Bundle(flow.FromQueue[row]("rows"), flow.Transform("copy", forwardTo[row]("rows", "copies")), flow.ToQueue("copies"))
	stream := flowtest.Schema[row]("rows")
	got := failuresOf(func(t flowtest.TB) { flowtest.New(t, "", code, stream, flowtest.Schema[other]("read_rows/queue")) })
	if want := `has no column "key"; did you mean "kee"?`; !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	p := flowtest.New(t, "", code, stream, flowtest.Schema[stampedRow[uint64]]("read_rows/queue"))
	flowtest.Push(p, "rows", stampedRow[uint64]{"a", 1000})
	p.ExpectFailure("uint64 cannot be copied to timestamp")
}

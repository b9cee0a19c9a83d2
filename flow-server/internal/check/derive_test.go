package check_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

type (
	purchase struct {
		Buyer string    `yson:"buyer"`
		Item  int64     `yson:"item"`
		Price float64   `yson:"price"`
		At    time.Time `yson:"at"`
	}
	refund struct {
		Customer string `yson:"customer"`
		At       int64  `yson:"at"`
	}
	balance struct {
		Customer string `yson:"customer"`
		Cents    int64  `yson:"cents"`
	}
	account struct {
		Cents int64 `yson:"cents"`
	}
	catalog struct{}
	prices  struct{ catalog }
)

func (*catalog) Load(context.Context, *flow.ResourceContext[struct{}, struct{}]) error { return nil }
func (*catalog) Unload(context.Context) error                                          { return nil }

func reads[T any](job *flow.Job, streams ...string) *flow.Input[T] {
	return flow.NewInput[T](job, streams...).OnMessage(func(*flow.Context, T) error { return nil })
}

func ignoreTimer(*flow.Context, time.Time) error { return nil }

// ledger has one of every declaration.
var ledger = []flow.Component{
	flow.FromQueue[purchase]("purchases", flow.EventTime("at", time.Minute), flow.IdleAfter(5*time.Minute)),
	flow.FromQueue[refund]("refund_log", flow.EventTimeMillis("at", 0)),
	flow.FromTable[balance]("opening"),
	flow.Source("parse", func(job *flow.Job) error {
		job.SetDeterministic()
		reads[refund](job, "refund_log")
		flow.NewOutput[refund](job, "refunds")
		return nil
	}),
	flow.Transform("open", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		flow.NewState[account](job, "/openings")
		reads[balance](job, "opening")
		return nil
	}),
	flow.Transform("settle", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		reads[purchase](job, "purchases").KeyBy("buyer")
		reads[refund](job, "refunds")
		flow.NewState[int64](job, "owed")
		flow.NewJoined[account](job, "/items").By("item")
		flow.NewTimer(job, "close").OnFire(ignoreTimer)
		flow.NewTimer(job, "retry").SetClock(flow.WallClock).OnFire(ignoreTimer)
		flow.NewVisitor(job, "sweep", time.Hour).OnVisit(func(*flow.Context) error { return nil })
		flow.Use[*prices](job, "prices")
		flow.NewOutput[balance](job, "balances")
		return nil
	}),
	flow.Transform("tidy", func(job *flow.Job) error {
		job.SetDeterministic()
		reads[flow.Row](job, "balances")
		flow.NewOutput[flow.Row](job, "tidied")
		return nil
	}),
	flow.Transform("report", func(job *flow.Job) error {
		job.SetDeterministic()
		reads[balance](job, "tidied")
		flow.NewOutput[balance](job, "reports")
		return nil
	}),
	flow.ToTable("balances", "customer"),
	flow.ToQueue("reports"),
	flow.ResourceClass("Prices", func() *prices { return new(prices) }, flow.Needs("catalog")),
	flow.ResourceClass("Catalog", func() *catalog { return new(catalog) }),
}

func deployment(more string) string {
	return `{cluster_url = "hume"; path = "//home/shop/ledger"; vanilla = {enable = %true; pool = shop};` + "\n" + more + "}"
}

func derived(t *testing.T, text string, code ...flow.Component) *yson.Node {
	t.Helper()
	report := check.Run(parse(t, text), check.Options{}, code)
	if len(report.Findings) > 0 {
		t.Fatalf("%q", report.Findings)
	}
	return report.Config.Root
}

// A cluster stores these names and keys, so a change of this file breaks live pipelines.
func TestDerivedSpecIsTheRecordedOne(t *testing.T) {
	got, err := yson.MarshalFormat(derived(t, deployment(""), ledger...), yson.FormatPretty)
	if err != nil {
		t.Fatal(err)
	}
	want, err := spec.Load(filepath.Join("testdata", "ledger.yson"))
	if tree, _ := yson.Parse(got); err != nil || !tree.Equal(want.Root) {
		t.Errorf("%v; derived:\n%s", err, got)
	}
}

func TestDerivedSpecStandsAloneAndDependsOnNoOrder(t *testing.T) {
	want := derived(t, deployment(""), ledger...)
	if findings := rules.Check(parse(t, want.String()), rules.Options{Mistakes: finding.Error}); len(findings) > 0 {
		t.Errorf("without the code: %q", findings)
	}
	random, shuffled := rand.New(rand.NewPCG(1, 2)), slices.Clone(ledger)
	for range 10 {
		random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		for _, text := range []string{deployment(""), want.String()} {
			if got := derived(t, text, shuffled...); !got.Equal(want) {
				t.Fatalf("got %v\nwant %v", got, want)
			}
		}
	}
}

// at returns a config with one value, at the end of a path with dots.
func at(path, value string) string {
	keys := strings.Split(path, ".")
	for _, key := range slices.Backward(keys[1:]) {
		value = fmt.Sprintf("{%q = %s}", key, value)
	}
	return keys[0] + " = " + value
}

func TestConfigOverridesEveryDefault(t *testing.T) {
	const settle, queue = "spec.computations.settle.", "spec.computations.read_purchases.source_streams.queue.parameters."
	const sink = "spec.computations.report.sinks.reports."
	for _, c := range []struct{ path, value, atPath, want string }{
		{queue + "queue_path", `"//other/q"`, "", `"<cluster=\"hume\">//other/q"`},
		{queue + "queue_path", `"<cluster=far>//other/q"`, "", ""},
		{queue + "finite", `%true`, "", ""},
		{"spec.computations.read_purchases.watermark_strategy.watermark_generator.out_of_orderness_bound", `"1h"`, "", ""},
		{"spec.computations.read_opening.source_streams.table.parameters.tables_path", `"<cluster=far>//days"`, "spec.computations.read_opening.source_streams.table.parameters.finite", "#"},
		{"spec.computations.tidy.computation_class_name", fmt.Sprintf("%q", spec.Transform), "", ""},
		{"spec.computations.tidy.group_by_schema", `[{name=h;type=uint64;required=%true;expression="farm_hash(cents)"};{name=cents;type=int64}]`,
			"spec.streams.balances.schema", `[{name="customer";type="string"};{name="cents";type="int64"}]`},
		{settle + "timer_streams.close.time_type", "system_time", "", `"system_time"`},
		{settle + "streams_dependency.balances", `["close"]`, "", ""},
		{settle + "required_resource_ids.euro", `{alias = prices}`, "spec.resources.euro.parameters.companion_resource_class", `"Prices"`},
		{sink + "sink_class_name", fmt.Sprintf("%q", spec.AsyncQueueSink), sink + "parameters.producer_path", `"<cluster=\"hume\">//home/shop/ledger_reports_producer"`},
		{"dynamic_spec.computations.settle.key_visitor_streams.sweep.period", `"1m"`, "", ""},
		{"spec.streams.purchases.schema", `[{name=buyer;type=string};{name=item;type=int64};{name=price;type=double};{name=at;type=string}]`,
			"spec.computations.read_purchases.watermark_strategy.event_timestamp_assigner", "#"},
		{"spec.computations.read_opening.computation_class_name", fmt.Sprintf("%q", spec.SwiftPassthroughSource), "spec.computations.read_opening.required_resource_ids", "#"},
		{"proxy_role", "#", "", ""},
		{settle + "sinks.balances.parameters.delete_rows", "%true", settle + "sinks.balances.parameters.column_filter", "[customer]"},
	} {
		if c.atPath == "" {
			c.atPath = c.path
		}
		if c.want == "" {
			c.want = c.value
		}
		got := derived(t, deployment(at(c.path, c.value)), ledger...).Get(strings.Split(c.atPath, ".")...)
		if want, _ := yson.Parse([]byte(c.want)); !got.Equal(want) && (got != nil || c.want != "#") {
			t.Errorf("with %s = %s, %s is %v, want %s", c.path, c.value, c.atPath, got, c.want)
		}
	}
}

func TestClusterNameComesFromItsAlias(t *testing.T) {
	for url, want := range map[string]string{"hume/rpc": "hume", "http://proxy:80": "east", "localhost:8000": "east"} {
		root := derived(t, fmt.Sprintf(`{cluster_url = %q; path = "//a/p"; vanilla = {enable = %%true; pool = p; proxy_url_aliasing_rules = {east = "http://proxy:80"}}}`, url), ledger...)
		if got := root.Get("spec", "computations", "report", "sinks", "reports", "parameters", "queue_path").Text; got != `<cluster="`+want+`">//a/reports` {
			t.Errorf("%s gives %s", url, got)
		}
	}
}

// expectOne wants one error that holds the text, at a line of the config or of this file that holds the mark.
func expectOne(t *testing.T, config string, code []flow.Component, mark, text string) {
	t.Helper()
	findings := check.Run(parse(t, config), check.Options{}, code).Findings
	if len(findings) != 1 || findings[0].Severity != finding.Error || !strings.Contains(findings[0].Message, text) {
		t.Fatalf("got %q, want one error with %q", findings, text)
	}
	source := config
	if findings[0].File != "p.yson" {
		data, err := os.ReadFile(filepath.Join("..", findings[0].File))
		if err != nil {
			t.Fatal(err)
		}
		source = string(data)
	}
	if line := strings.Split(source, "\n")[findings[0].Line-1]; !strings.Contains(line, mark) {
		t.Errorf("%v is at %q, want a line with %q", findings[0], line, mark)
	}
}

func TestConfigMayNotContradictTheCode(t *testing.T) {
	const settle, hash = "spec.computations.settle.", `{name=hash;type=uint64;required=%true;expression="farm_hash(1)"}`
	for _, c := range []struct{ path, value, want string }{
		{"spec.computations.parse.computation_class_name", fmt.Sprintf("%q", spec.SwiftPassthroughSource), "this code would never run"},
		{"spec.computations.read_purchases.computation_class_name", fmt.Sprintf("%q", spec.SwiftPassthroughSource), "a passthrough cannot read an event time"},
		{"spec.computations.open.computation_class_name", fmt.Sprintf("%q", spec.SwiftMap), "needs deterministic code"},
		{settle + "group_by_schema", "[" + hash + "]", "group_by_schema must be left to derivation"},
		{"spec.computations.open.output_stream_ids", "[more]", `"more", which the code does not write`},
		{settle + "timer_streams.retry.time_type", "event_time", "follows current_time in the code"},
		{settle + "timer_streams.clse", "{}", `"clse" has no handler`},
		{settle + "sinks.balances.sink_class_name", fmt.Sprintf("%q", spec.SyncQueueSink), "but the code has"},
		{settle + "sinks.balances.parameters.column_filter", "[cents]", `leaves out "customer", a key column`},
		{settle + "sinks.balanecs.parameters.table_path", `"//t"`, `no sink "balanecs"; did you mean "balances"?`},
		{settle + "external_state_joiners./item.parameters.path", `"//t"`, `no joined state "/item"; did you mean "/items"?`},
		{"spec.computations.read_purchases.watermark_strategy.event_timestamp_assigner.column", "item", "would overwrite the event time"},
		{"spec.computations.read_purchases.source_streams.queu.parameters", "{}", `no source "queu"; did you mean "queue"?`},
		{"spec.computations.setle.parameters", "{}", `no computation "setle"; did you mean "settle"?`},
		{"spec.computations.settle", "7", "must be a map, not 7"},
		{"spec.resources.price.parameters", "{}", `no resource "price"; did you mean "prices"?`},
		{"spec.streams.report.schema", "[]", `no stream "report"; did you mean "reports"?`},
		{settle + "output_stream_ids", "balances", "must be a list"},
		{settle + "output_stream_ids", "[]", `lacks "balances", which the code writes`},
		{settle + "input_stream_ids", "[refunds]", `lacks "purchases", which the code reads`},
		{settle + "input_stream_ids", "[refunds; purchases; opening]", `has "opening", which the code does not read`},
		{settle + "computation_class_name", "5", "must be a string"},
		{settle + "sinks.balances.parameters.column_filter", "[customer]", "needs a column outside"},
		{settle + "sinks.balances.parameters.column_filter", "[customer; cents; flowgo_order]", "a column that flowgo adds"},
		{settle + "sinks.balances.parameters", "{delete_rows = %true; column_filter = [customer; cents]}", "only the table's key"},
		{settle + "sinks.balances.parameters.table_pth", `"//t"`, `did you mean "table_path"?`},
		{settle + "sinks.balances.table_path", `"//t"`, "it goes in the parameters"},
		{"computations", "{}", "it goes in spec"},
		{"dynamic_spec.computations.setle", "{}", `not in spec; did you mean "settle"?`},
		{"spec.streams.purchases.schema", "5", "must be a list of columns"},
		{"spec.streams.purchases.schema", "[{name = item; type = int64}]", `lacks the column "buyer"`},
		{"spec.streams.refunds.schema", "[{name = at; type = int64}]", `lacks the column "customer"`},
		{settle + "parameters.limit", "1", `unknown parameter "limit"`},
		{"spec.computations.report.sinks.reports.parameters.queue_path", `"//home/shop/refund_log"`, "would read its own results"},
		{"spec.computations.report.sinks.reports.parameters.queue_path", `"//home/shop/ledger"`, "the pipeline, which needs a pipeline there"},
	} {
		t.Run(c.want, func(t *testing.T) { expectOne(t, deployment(at(c.path, c.value)), ledger, c.value, c.want) })
	}
}

type placed struct {
	Row int64 `yson:"$row_index"`
}

// step returns a computation that reads a stream, and declares more.
func step(host func(string, func(*flow.Job) error) flow.Component, input string, declare func(*flow.Job)) flow.Component {
	return host("b", func(job *flow.Job) error {
		reads[flow.Row](job, input)
		declare(job)
		return nil
	})
}

func TestMistakesOfTheCodeAreFoundAtTheirLines(t *testing.T) {
	source := flow.FromQueue[purchase]("purchases")
	with := func(declare func(*flow.Job), more ...flow.Component) []flow.Component {
		return append(more, source, flow.Transform("c", func(job *flow.Job) error {
			reads[purchase](job, "purchases")
			declare(job)
			return nil
		}))
	}
	inSource := func(declare func(*flow.Job)) []flow.Component {
		return []flow.Component{source, step(flow.Source, "purchases", declare)}
	}
	type ordered struct {
		Order uint64 `yson:"flowgo_order"`
	}
	nothing, firstError := func(*flow.Job) {}, fmt.Errorf("too early")
	for _, c := range []struct {
		mark, want string
		code       []flow.Component
	}{
		{`flow.Transform("c"`, "needs a key; call flow.KeyBy", with(func(job *flow.Job) {
			flow.NewState[int64](job, "n")
		})},
		{`"byer"`, `stream "purchases": its struct has no key column "byer"; did you mean "buyer"?`, with(func(job *flow.Job) {
			flow.KeyBy[string](job, "byer")
		})},
		{`"price"`, "cannot be hashed", with(func(job *flow.Job) {
			flow.KeyBy[float64](job, "price")
		})},
		{`KeyBy[int64]`, "key: ", with(func(job *flow.Job) {
			flow.KeyBy[int64](job, "buyer")
		})},
		{`KeyBy[string]`, `"refunds": its struct has no key column "buyer"; there are ["customer" "at"]; an input with another name`, with(func(job *flow.Job) {
			flow.KeyBy[string](job, "buyer")
			reads[refund](job, "refunds")
		}, flow.FromQueue[refund]("refunds"))},
		{`KeyBy("at")`, `"at" is int64, but in "purchases" the key is string`, with(func(job *flow.Job) {
			flow.KeyBy[string](job, "buyer")
			flow.NewInput[refund](job, "refunds").KeyBy("at")
		}, flow.FromQueue[refund]("refunds"))},
		{`"purchasse"`, `nothing writes the stream "purchasse"; did you mean "purchases"?`, with(func(job *flow.Job) {
			flow.NewInput[refund](job, "purchasse")
		})},
		{`"lost"`, `nothing reads the stream "lost"`, with(func(job *flow.Job) {
			flow.NewOutput[refund](job, "lost")
		})},
		{`"rows"`, `the stream "rows" has no schema`, with(func(job *flow.Job) {
			flow.NewOutput[map[string]any](job, "rows")
		}, flow.ToQueue("rows"))},
		{`"cache"`, `the resource "cache" needs one class`, with(func(job *flow.Job) {
			flow.Use[*prices](job, "cache")
		})},
		{`Needs("cataloque")`, `no resource class is named like "cataloque"`, with(func(job *flow.Job) { flow.Use[*prices](job, "prices") },
			flow.ResourceClass("Prices", func() *prices { return new(prices) }, flow.Needs("cataloque")))},
		{`"unread"`, `nothing reads the stream "unread"`, with(nothing,
			flow.FromQueue[refund]("unread"))},
		{`ToQueue("bils")`, `a sink takes the stream "bils", which no computation writes`, with(nothing,
			flow.ToQueue("bils"))},
		{`ToQueue("purchases")`, "would read its own results", with(nothing,
			flow.ToQueue("purchases"))},
		{`ToTable("u", "at")`, `the table "u" has the name of the state "/u"`, with(func(job *flow.Job) {
			flow.KeyBy[string](job, "buyer")
			flow.NewState[account](job, "/u")
			flow.NewOutput[refund](job, "u")
		}, flow.ToTable("u", "at"))},
		{`ToTable("t", "id")`, `the key column "id"`, with(func(job *flow.Job) { flow.NewOutput[refund](job, "t") },
			flow.ToTable("t", "id"))},
		{`EventTime("time"`, `the event time column "time" is not in the rows`, with(func(job *flow.Job) { reads[refund](job, "r") },
			flow.FromQueue[refund]("r", flow.EventTime("time", 0)))},
		{`"log"`, `no flow.FromQueue or flow.FromTable declares "log"`, with(nothing, flow.Source("s", func(job *flow.Job) error {
			flow.NewInput[refund](job, "log")
			return nil
		}))},
		{`"twice"`, "registered twice", with(nothing,
			flow.FromQueue[refund]("twice"), flow.FromQueue[refund]("twice"))},
		{`IdleAfter(60)`, "lacks a unit", with(nothing,
			flow.FromQueue[refund]("r", flow.IdleAfter(60)))},
		{`"//home/log"`, "may hold only", with(nothing,
			flow.FromQueue[refund]("//home/log"))},
		{`[*refund]`, "not with a pointer", with(nothing,
			flow.FromQueue[*refund]("r"))},
		{`[string]`, "a source takes a struct", with(nothing,
			flow.FromQueue[string]("r"))},
		{`[placed]`, `only a flow.Source can read the column "$row_index"`, with(nothing,
			flow.FromQueue[placed]("r"))},
		{`[ordered]`, "kept for those that flowgo adds", with(func(job *flow.Job) {
			flow.NewOutput[ordered](job, "o")
		})},
		{`NewOutput[purchase]`, "the name of a source", with(func(job *flow.Job) {
			flow.NewOutput[purchase](job, "purchases")
		})},
		{`NewOutput[refund]`, `computation "c" writes the stream "o" too`, with(func(job *flow.Job) { flow.NewOutput[balance](job, "o") },
			step(flow.Transform, "purchases", func(job *flow.Job) { flow.NewOutput[refund](job, "o") }))},
		{`NewInput[refund]`, "has 0 handlers", with(func(job *flow.Job) {
			flow.NewInput[refund](job, "r")
		}, flow.FromQueue[refund]("r"))},
		{`NewTimer`, "the name of a stream", with(func(job *flow.Job) {
			flow.NewTimer(job, "purchases")
		})},
		{`NewVisitor`, "there is no flow.NewState", with(func(job *flow.Job) {
			flow.NewVisitor(job, "sweep", time.Hour)
		})},
		{`NewState[chan int]`, `state "n"`, with(func(job *flow.Job) {
			flow.KeyBy[string](job, "buyer")
			flow.NewState[chan int](job, "n")
		})},
		{`NewState[int]`, "needs a name", with(func(job *flow.Job) {
			flow.KeyBy[string](job, "buyer")
			flow.NewState[int](job, "")
		})},
		{`flow.Transform("idle"`, "it reads nothing", with(nothing,
			flow.Transform("idle", func(*flow.Job) error { return nil }))},
		{`NewTimer`, "flow.Source cannot have timers", inSource(func(job *flow.Job) { flow.NewTimer(job, "t") })},
		{`KeyBy`, "flow.Source cannot have a key", inSource(func(job *flow.Job) { flow.KeyBy[string](job, "buyer") })},
		{`NewVisitor`, "cannot have a key visitor", inSource(func(job *flow.Job) { flow.NewVisitor(job, "v", time.Hour) })},
		{`NewState`, "cannot have an external state", inSource(func(job *flow.Job) { flow.NewState[account](job, "/a") })},
		{`source := `, `IdleAfter, which would apply to "purchases" too`, append(inSource(func(job *flow.Job) {
			job.SetDeterministic()
			reads[refund](job, "r")
		}), flow.FromQueue[refund]("r", flow.IdleAfter(time.Hour)))},
		{`KeyBy[string]`, `a struct that is written to the stream "o" lacks the key column "customer"`, with(func(job *flow.Job) {
			flow.KeyBy[string](job, "buyer")
			reads[balance](job, "o").KeyBy("customer")
		}, step(flow.Transform, "purchases", func(job *flow.Job) {
			flow.NewOutput[balance](job, "o")
			flow.NewOutput[account](job, "o")
		}))},
		{`flow.Transform("c"`, "KeyBy[string] needs the name of a column", with(func(job *flow.Job) { flow.KeyBy[string](job) },
			step(flow.Transform, "purchases", func(job *flow.Job) { flow.KeyBy[string](job, "byer") }))},
		{`flow.Transform("once"`, "set-up failed: too early", with(nothing, flow.Transform("once", func(job *flow.Job) error {
			reads[purchase](job, "purchases")
			err := firstError
			firstError = nil
			return err
		}))},
		{`flow.Transform("f"`, "set-up failed: no luck", with(nothing, flow.ToQueue("later"),
			flow.Transform("f", func(*flow.Job) error { return fmt.Errorf("no luck") }))},
	} {
		t.Run(c.want, func(t *testing.T) { expectOne(t, deployment(""), c.code, c.mark, c.want) })
	}
}

func TestEveryDeclarationHasItsLine(t *testing.T) {
	spec.Relocate(derived(t, deployment(""), ledger...), func(pos yson.Position) yson.Position {
		if pos.File != "" && pos.File != "check/derive_test.go" || pos.Line == 0 {
			t.Fatalf("a value is at %s:%v", pos.File, pos)
		}
		return pos
	})
}

func TestOneQueueOrTableHasOneSchema(t *testing.T) {
	const path = `parameters.queue_path`
	writeBoth := flow.Transform("c", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		reads[refund](job, "refunds")
		flow.NewOutput[refund](job, "a")
		flow.NewOutput[balance](job, "b")
		flow.NewState[account](job, "/accounts")
		return nil
	})
	code := []flow.Component{flow.FromQueue[refund]("refunds"), writeBoth, flow.ToQueue("a"), flow.ToQueue("b")}
	expectOne(t, deployment(at("spec.computations.c.sinks.b."+path, `"//home/shop/a"`)), code, "//home/shop/a", "a queue cannot have two schemas")

	join := flow.Transform("d", func(job *flow.Job) error {
		reads[purchase](job, "purchases")
		flow.NewJoined[account](job, "/accounts").By("buyer")
		return nil
	})
	code = append(code, flow.FromQueue[purchase]("purchases"), join)
	expectOne(t, deployment(""), code, `By("buyer")`, "a table cannot have both the key")
}

func TestJoinedTableFitsItsWriter(t *testing.T) {
	type misspelt struct {
		Cents int64 `yson:"cetns"`
	}
	type mistyped struct {
		Cents string `yson:"cents"`
	}
	with := func(declare func(*flow.Job)) []flow.Component {
		return append(slices.Clone(ledger), step(flow.Transform, "refunds", declare))
	}
	for want, code := range map[string][]flow.Component{
		`"cetns" is joined but never written; did you mean "cents"?`: with(func(job *flow.Job) { flow.NewJoined[misspelt](job, "/openings").By("customer") }),
		"cannot have two schemas":                                    with(func(job *flow.Job) { flow.NewJoined[mistyped](job, "/openings").By("customer") }),
		"cannot have both the key":                                   with(func(job *flow.Job) { flow.NewJoined[account](job, "/balances").By("at") }),
	} {
		expectOne(t, deployment(""), code, "NewJoined", want)
	}

	code := with(func(job *flow.Job) { flow.NewJoined[account](job, "/opennings").By("customer") })
	findings := check.Run(parse(t, deployment("")), check.Options{}, code).Findings
	if len(findings) != 1 || findings[0].Severity != finding.Warning || !strings.Contains(findings[0].Message, `did you mean "/openings"?`) {
		t.Errorf("got %q", findings)
	}
	derived(t, deployment(at("spec.computations.b.external_state_joiners./opennings.parameters.path", `"//other/table"`)), code...)

	code = with(func(job *flow.Job) {
		flow.KeyBy[string](job, "customer")
		flow.NewState[account](job, "/openings")
	})
	findings = check.Run(parse(t, "{}"), check.Options{Local: true}, code).Findings
	if len(findings) != 1 || !strings.Contains(findings[0].Message, "must be its only writer") {
		t.Errorf("a local run with two writers: %q", findings)
	}
}

func TestRunnerKeys(t *testing.T) {
	for _, path := range []string{"home/shop/ledger", "/home/shop/ledger", "#1-2-3-4"} {
		expectOne(t, strings.Replace(deployment(""), "//home/shop/ledger", path, 1), ledger, path, "//")
	}
	root := derived(t, strings.Replace(deployment(""), "pool = shop", "pool = shop; controller = {cpu_limit = 2}", 1), ledger...)
	if count := root.Get("vanilla", "controller", "count"); count.Int != 1 {
		t.Errorf("there are %v controllers", count)
	}
	lenient := deployment("abort_on_specs_parseability_error = %false;" + at("dynamic_spec.computations.settle.min_rows_per_batch", "1"))
	if findings := check.Run(parse(t, lenient), check.Options{}, ledger).Findings; len(findings) != 1 || finding.HasErrors(findings) {
		t.Errorf("a key of a newer Flow: %q", findings)
	}
}

func TestSourceThatOnlyTheConfigHasGetsNoAddedColumns(t *testing.T) {
	code := []flow.Component{flow.FromQueue[refund]("log"), step(flow.Transform, "log", func(*flow.Job) {})}
	more := fmt.Sprintf(`{source_class_name = %q; parameters = {queue_path = "<cluster=c>//q"; consumer_path = "<cluster=c>//c"}}`, spec.QueueSource)
	whole := derived(t, deployment(at("spec.computations.read_log.source_streams.more", more)), code...)
	if again := derived(t, whole.String(), code...); !again.Equal(whole) {
		t.Errorf("got %v\nwant %v", again, whole)
	}
}

func TestPassthroughTakesTheTimeColumnAndTheDisorder(t *testing.T) {
	config := deployment(at("spec.computations.read_log.computation_class_name", fmt.Sprintf("%q", spec.SwiftPassthroughSource)))
	root := derived(t, config, flow.FromQueue[refund]("log", flow.EventTime("at", 0), flow.Disorder(time.Minute)), step(flow.Transform, "log",
		func(job *flow.Job) { flow.KeyBy[string](job, "customer") }))
	want, _ := yson.Parse([]byte(`{watermark_generator = {out_of_orderness_bound = "60s"}; event_timestamp_assigner = {column = at; format = seconds}}`))
	if got := root.Get("spec", "computations", "read_log", "watermark_strategy"); !got.Equal(want) {
		t.Errorf("got %v", got)
	}
}

// chain returns that many steps, each of which reads the one before it and a source of its own.
func chain(steps int) []flow.Component {
	code := []flow.Component{flow.FromQueue[balance]("s0"), flow.ToQueue(fmt.Sprint("s", steps)), flow.ResourceClass("Catalog", func() *catalog { return new(catalog) })}
	for i := range steps {
		code = append(code, flow.FromQueue[purchase](fmt.Sprint("in", i)), flow.Transform(fmt.Sprint("step", i), func(job *flow.Job) error {
			flow.KeyBy[string](job, "customer")
			reads[balance](job, fmt.Sprint("s", i))
			reads[purchase](job, fmt.Sprint("in", i)).KeyBy("buyer")
			flow.NewState[account](job, fmt.Sprint("/accounts", i))
			flow.NewJoined[account](job, fmt.Sprint("/accounts", i, "/items/of/that/step")).By("item")
			flow.NewTimer(job, "close").OnFire(ignoreTimer)
			flow.Use[*catalog](job, "catalog")
			flow.NewOutput[balance](job, fmt.Sprint("s", i+1))
			return nil
		}))
	}
	return code
}

func BenchmarkDeriveAndCheck(b *testing.B) {
	for _, steps := range []int{25, 50, 100, 200, 400} {
		b.Run(fmt.Sprint(2*steps+1, " computations"), func(b *testing.B) {
			config, code := parse(b, deployment("")), chain(steps)
			for b.Loop() {
				if findings := check.Run(config, check.Options{}, code).Findings; len(findings) > 0 {
					b.Fatal(findings)
				}
			}
		})
	}
}

func TestWithAFullConfigMistakesAreWarnings(t *testing.T) {
	full := derived(t, deployment(""), ledger...)
	full.Get("spec", "computations", "settle").Delete("sinks")
	full.Get("spec", "computations", "report", "sinks", "reports", "parameters").Set("queue_path", &yson.Node{Kind: yson.KindString, Text: "//home/shop/purchases"})
	full.Get("spec", "computations", "tidy").Set("input_stream_ids", &yson.Node{Kind: yson.KindList, Items: []*yson.Node{{Kind: yson.KindString, Text: "refunds"}}})
	full.Get("spec", "computations", "tidy").Set("group_by_schema", full.Get("spec", "computations", "open", "group_by_schema"))
	got := fmt.Sprint(rules.Check(parse(t, full.String()), rules.Options{Mistakes: finding.Warning}))
	if strings.Count(got, "warning") != 2 || strings.Count(got, "p.yson") != 2 || !strings.Contains(got, `nothing reads the stream "balances"`) || !strings.Contains(got, "its own results") {
		t.Error(got)
	}
}

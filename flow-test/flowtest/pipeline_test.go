package flowtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestConfigFitsCode(t *testing.T) { flowtest.Check(t, shopConfig, shop) }

func TestStreamsAndSinksAreReadApart(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop)
	flowtest.Push(p, "reader/queue", Order{"c01", "tea"}, Order{"c02", "cake"})
	flowtest.Expect(p, "orders", Order{"c02", "cake"}, Order{"c01", "tea"})
	flowtest.Expect(p, "bills", Bill{"c01", 3}, Bill{"c02", 5})
	flowtest.Expect[Bill](p, "bills")
	flowtest.Expect(p, "archive", Bill{"c02", 5}, Bill{"c01", 3})
}

func TestMapsServeAsRows(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop)
	flowtest.Push(p, "queue", map[string]any{"customer": "c01", "item": "tea"})
	flowtest.Expect(p, "bills", map[string]any{"customer": "c01", "total": int64(3)})
}

func TestPresetState(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop)
	flowtest.SetState(p, "/account", map[string]Account{"c01": {Spent: 100}, "c02": {Spent: 7}})
	flowtest.SetState(p, "/discount", map[string]Discount{"c01": {Amount: 1}})
	flowtest.Push(p, "queue", Order{"c01", "tea"})
	flowtest.ExpectState(p, "/account", map[string]Account{"c01": {Spent: 102}, "c02": {Spent: 7}})
}

func TestParameters(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop, flowtest.Parameters("bill", `{fee = 10}`), flowtest.DynamicParameters("bill", `{tip = 100}`))
	flowtest.Push(p, "queue", Order{"c01", "tea"})
	p.Reconfigure("bill", `{tip = 200}`)
	flowtest.Push(p, "queue", Order{"c02", "tea"})
	p.Reconfigure("prices", `{prices = {tea = 4}}`)
	flowtest.Push(p, "queue", Order{"c04", "tea"})
	flowtest.Expect(p, "bills", Bill{"c01", 113}, Bill{"c02", 213}, Bill{"c04", 214})

	flowtest.Push(p, "queue", Order{"c04", "cake"})
	p.ExpectFailure(`no price for "cake"`)
}

func TestRefusedParametersLeaveTheOldOnes(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop)
	p.Reconfigure("bill", `{tipp = 1}`)
	p.ExpectFailure("tipp")
	p.Reconfigure("prices", `{prices = 1}`)
	p.ExpectFailure("prices")
	p.Reconfigure("bill", `{tip = 10}`)
	flowtest.Push(p, "queue", Order{"c01", "tea"})
	flowtest.Expect(p, "bills", Bill{"c01", 13})
}

func TestFailedBatchCommitsNothing(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop)
	flowtest.Push(p, "queue", Order{"c01", "tea"}, Order{"c01", "caviar"})
	p.ExpectFailure(`no price for "caviar"`)
	flowtest.Expect[Bill](p, "bills")
	flowtest.ExpectState(p, "/account", map[string]Account{})
}

func TestFailedLoad(t *testing.T) {
	flowtest.New(t, shopConfig, shop, flowtest.Parameters("database", `{down = %true}`)).ExpectFailure("the database is down")
}

func TestFakeNeedsNeitherItsClassNorItsDependencies(t *testing.T) {
	for _, name := range []string{"prices", "PriceList"} {
		code := flow.Bundle(bill, flow.ResourceClassOf(func() *Database { return &Database{} }))
		p := flowtest.New(t, shopConfig, code, flowtest.Parameters("database", `{down = %true}`), flowtest.Fake(name, fixedPrices{"tea": 1}))
		flowtest.Push(p, "queue", Order{"c01", "tea"})
		p.Restart()
		flowtest.Push(p, "queue", Order{"c01", "tea"})
		flowtest.ExpectInOrder(p, "bills", Bill{"c01", 1}, Bill{"c01", 2})
	}
}

func TestOnlyRunsPartOfTheConfig(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop, flowtest.Only("bill"))
	flowtest.PushAt(p, "orders", time.Unix(100, 0), Order{"c01", "tea"})
	messages := flowtest.TakeMessages[Bill](p, "bills")
	if len(messages) != 1 || messages[0].Value != (Bill{"c01", 3}) || messages[0].EventTime.Unix() != 100 || messages[0].ID == "" {
		t.Errorf("got %+v, want one bill of 3 with an id, at second 100", messages)
	}
}

func TestSortedTableSink(t *testing.T) {
	p := flowtest.New(t, shopConfig, shop, flowtest.Schema[Bill]("latest", "customer"), flowtest.Spec("bill", `{sinks = {latest = {
		sink_class_name = "NYT::NFlow::NSortedDynamicTable::TSyncSink"; input_stream_ids = [bills]}}}`))
	flowtest.Push(p, "queue", Order{"c01", "tea"}, Order{"c01", "cake"})
	flowtest.ExpectState(p, "latest", map[string]int64{"c01": 8})
}

func TestSourceSchemaReachesTheStreamOfAPassthrough(t *testing.T) {
	p := flowtest.New(t, shopConfig, flow.Transform("bill", forward), flowtest.Only("reader"),
		flowtest.Fake("prices", 0), flowtest.Fake("database", 0), flowtest.Schema[Order]("queue"), flowtest.Schema[Order]("bills"))
	flowtest.Push(p, "queue", Order{"c01", "tea"})
	flowtest.Expect(p, "orders", Order{"c01", "tea"})
}

func TestChaosKeepsTheResult(t *testing.T) {
	for seed := range uint64(3) {
		p := flowtest.New(t, shopConfig, shop, flowtest.Chaos(seed))
		want := map[string]Account{}
		for i := range 10 {
			customer := fmt.Sprint("customer", i)
			flowtest.Push(p, "queue", Order{customer, "tea"}, Order{customer, "cake"})
			flowtest.ExpectInOrder(p, "bills", Bill{customer, 3}, Bill{customer, 8})
			want[customer] = Account{8}
		}
		flowtest.ExpectState(p, "/account", want)
	}
}

func TestFailuresSayWhatIsWrong(t *testing.T) {
	onShop := func(steps func(*flowtest.Pipeline)) func(flowtest.TB) {
		return func(t flowtest.TB) { steps(flowtest.New(t, shopConfig, shop)) }
	}
	afterTea := func(steps func(*flowtest.Pipeline)) func(flowtest.TB) {
		return onShop(func(p *flowtest.Pipeline) {
			flowtest.Push(p, "queue", Order{"c01", "tea"}, Order{"c01", "tea"})
			steps(p)
		})
	}
	with := func(option flowtest.Option) func(flowtest.TB) {
		return func(t flowtest.TB) { flowtest.New(t, shopConfig, shop, option) }
	}
	for name, c := range map[string]struct {
		test func(flowtest.TB)
		want []string
	}{
		"wrong row": {afterTea(func(p *flowtest.Pipeline) { flowtest.Expect(p, "bills", Bill{"c01", 6}, Bill{"c01", 4}) }), []string{"rows of bills (-want +got)", "4", "3"}},
		"extra row": {afterTea(func(p *flowtest.Pipeline) { flowtest.Expect(p, "bills", Bill{"c01", 3}) }), []string{"Total: 6"}},
		"missing row": {afterTea(func(p *flowtest.Pipeline) {
			flowtest.Expect(p, "bills", Bill{"c01", 3}, Bill{"c01", 3}, Bill{"c01", 6})
		}), []string{"Total: 3"}},
		"wrong order": {afterTea(func(p *flowtest.Pipeline) { flowtest.ExpectInOrder(p, "bills", Bill{"c01", 6}, Bill{"c01", 3}) }), []string{"rows of bills"}},
		"wrong state": {afterTea(func(p *flowtest.Pipeline) { flowtest.ExpectState(p, "account", map[string]Account{"c01": {1}}) }), []string{"state account", "Spent: 6"}},
		"no failure":  {afterTea(func(p *flowtest.Pipeline) { p.ExpectFailure("boom") }), []string{"nothing failed"}},

		"failure at the end": {onShop(func(p *flowtest.Pipeline) { flowtest.Push(p, "queue", Order{"c01", "gin"}) }), []string{"pushing to reader/queue", "no price"}},
		"failure at the next call": {onShop(func(p *flowtest.Pipeline) {
			flowtest.Push(p, "queue", Order{"c01", "gin"})
			flowtest.Take[Bill](p, "bills")
			p.ExpectFailure("no price")
		}), []string{"no price"}},
		"other failure": {onShop(func(p *flowtest.Pipeline) {
			flowtest.Push(p, "queue", Order{"c01", "gin"})
			p.ExpectFailure("boom")
		}), []string{"boom", "no price"}},
		"unknown output":    {onShop(func(p *flowtest.Pipeline) { flowtest.Expect[Bill](p, "bils") }), []string{`did you mean "bills"`}},
		"produced stream":   {onShop(func(p *flowtest.Pipeline) { flowtest.Push(p, "orders", Order{}) }), []string{"reader/queue"}},
		"slice as a row":    {onShop(func(p *flowtest.Pipeline) { flowtest.Push(p, "queue", []Order{{}}) }), []string{"pass its items"}},
		"wrong input type":  {onShop(func(p *flowtest.Pipeline) { flowtest.Push(p, "queue", Bill{}) }), []string{"row 1", "total"}},
		"wrong output type": {onShop(func(p *flowtest.Pipeline) { flowtest.Expect[Order](p, "bills") }), []string{"Order does not fit bills", "item"}},
		"wrong key type":    {onShop(func(p *flowtest.Pipeline) { flowtest.SetState(p, "account", map[int]Account{1: {1}}) }), []string{"key 1", "customer"}},

		"unknown fake":      {with(flowtest.Fake("price", 1)), []string{`did you mean "prices"`}},
		"nil fake":          {with(flowtest.Fake("prices", nil)), []string{"is nil"}},
		"wrong fake":        {with(flowtest.Fake("prices", 1)), []string{"int", "Prices"}},
		"unknown id":        {with(flowtest.Parameters("bil", "{}")), []string{`did you mean "bill"`}},
		"unknown parameter": {with(flowtest.Parameters("bill", "{fees = 1}")), []string{shopConfig + ":33:", "fees"}},
		"no map":            {with(flowtest.Parameters("bill", "[]")), []string{"want a YSON map"}},
		"unknown part":      {with(flowtest.Only("bil")), []string{`did you mean "bill"`}},
		"unknown schema":    {with(flowtest.Schema[Order]("queu")), []string{`did you mean "queue"`}},
		"option of Alone":   {with(flowtest.KeyBy("item")), []string{"flowtest.Alone"}},
		"no file":           {func(t flowtest.TB) { flowtest.New(t, "absent.yson", shop) }, []string{"absent.yson"}},
		"check":             {func(t flowtest.TB) { flowtest.Check(t, shopConfig, bill) }, []string{shopConfig + ":", "PriceList", "Database"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := failuresOf(c.test)
			t.Log(got)
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("the failure lacks %q", want)
				}
			}
		})
	}
}

// BenchmarkCase times a whole test: the check, the start, a push, a comparison and the stop.
func BenchmarkCase(b *testing.B) {
	for _, count := range []int{1, 1000, 10000} {
		orders, bills := make([]Order, count), make([]Bill, count)
		for i := range count {
			customer := fmt.Sprint("customer", i)
			orders[i], bills[i] = Order{customer, "tea"}, Bill{customer, 3}
		}
		b.Run(fmt.Sprint("rows=", count), func(b *testing.B) {
			for b.Loop() {
				if failures := failuresOf(func(t flowtest.TB) {
					p := flowtest.New(t, shopConfig, shop)
					flowtest.Push(p, "queue", orders...)
					flowtest.Expect(p, "bills", bills...)
				}); failures != "" {
					b.Fatal(failures)
				}
			}
		})
	}
}

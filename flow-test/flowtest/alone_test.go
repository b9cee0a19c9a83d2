package flowtest_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

func TestTimerFiresOnceAtItsSecond(t *testing.T) {
	p := flowtest.Alone(t, remind, flowtest.KeyBy("customer"))
	flowtest.PushAt(p, "orders", time.Unix(100, 0), Order{"c01", "tea"})
	flowtest.ExpectTimers(p, "delay", map[string][]time.Time{"c01": {time.Unix(110, 0)}})

	p.AdvanceWatermark(time.Unix(109, 0))
	flowtest.Expect[Reminder](p, "reminders")
	p.AdvanceWatermark(time.Unix(110, 0))
	flowtest.Expect(p, "reminders", Reminder{"c01", "tea"})

	p.AdvanceWatermark(time.Unix(200, 0))
	flowtest.Expect[Reminder](p, "reminders")
	flowtest.ExpectTimers(p, "delay", map[string][]time.Time{})
}

func TestTimerOfTheClock(t *testing.T) {
	p := flowtest.Alone(t, remind, flowtest.KeyBy("customer"), flowtest.StartAt(time.Unix(100, 0)),
		flowtest.Spec("remind", `{timer_streams = {delay = {time_type = current_time}}}`))
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	p.AdvanceClock(9 * time.Second)
	flowtest.Expect[Reminder](p, "reminders")
	p.AdvanceClock(time.Second)
	flowtest.Expect(p, "reminders", Reminder{"c01", "tea"})
	if now := p.Now().Unix(); now != 110 {
		t.Errorf("the clock is at %d, want 110", now)
	}
}

func TestVisit(t *testing.T) {
	p := flowtest.Alone(t, remind, flowtest.KeyBy("customer"))
	flowtest.SetState(p, "last", map[string]string{"c01": "tea", "c02": "cake"})
	p.Visit("visit")
	flowtest.Expect(p, "reminders", Reminder{"c01", "tea"}, Reminder{"c02", "cake"})
}

func TestTimerMaySetItself(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("tick", func(job *flow.Job) error {
		key, ticks := flow.NewKey[Order](job), flow.NewOutput[Order](job, "ticks")
		timer := flow.NewTimer(job, "next")
		timer.OnFire(func(ctx *flow.Context, due time.Time) error {
			ticks.Emit(ctx, key.Get(ctx))
			timer.Set(ctx, due.Add(10*time.Second))
			return nil
		})
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, _ Order) error {
			timer.Set(ctx, ctx.EventTime())
			return nil
		})
		return nil
	}))
	order := Order{"c01", "tea"}
	flowtest.PushAt(p, "input", time.Unix(100, 0), order)
	p.AdvanceWatermark(time.Unix(125, 0), "input")
	flowtest.Expect(p, "ticks", order, order, order)
	flowtest.ExpectTimers(p, "next", map[Order][]time.Time{order: {time.Unix(130, 0)}})
}

func TestAloneWithTablesParametersAndAResource(t *testing.T) {
	p := flowtest.Alone(t, flow.Bundle(bill, flow.ResourceClassOf(newPriceList)), flowtest.KeyBy("customer"),
		flowtest.Parameters("bill", `{fee = 10}`), flowtest.DynamicParameters("prices", `{prices = {tea = 3}}`))
	flowtest.SetState(p, "/discount", map[string]Discount{"c01": {1}})
	flowtest.Push(p, "orders", Order{"c01", "tea"}, Order{"c02", "tea"})
	p.Reconfigure("bill", `{tip = 100}`)
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	flowtest.ExpectInOrder(p, "bills", Bill{"c01", 12}, Bill{"c02", 13}, Bill{"c01", 124})
}

// shout is a state with its own stored form.
type shout struct{ text string }

func (s *shout) MarshalState() ([]byte, error) { return []byte(s.text + "!"), nil }

func (s *shout) UnmarshalState(data []byte) error {
	s.text = strings.TrimSuffix(string(data), "!")
	return nil
}

func TestEveryStoredFormOfState(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("append", func(job *flow.Job) error {
		plain, raw := flow.NewState[[]string](job, "yson"), flow.NewState[[]byte](job, "raw")
		own, message := flow.NewState[shout](job, "own"), flow.NewState[wrapperspb.StringValue](job, "proto")
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, order Order) error {
			*plain.Mutate(ctx) = append(*plain.Mutate(ctx), order.Item)
			*raw.Mutate(ctx) = append(*raw.Mutate(ctx), order.Item...)
			own.Mutate(ctx).text += order.Item
			message.Mutate(ctx).Value += order.Item
			return nil
		})
		return nil
	}), flowtest.KeyBy("customer"))
	flowtest.SetState(p, "yson", map[string][]string{"c01": {"a"}})
	flowtest.SetState(p, "raw", map[string][]byte{"c01": []byte("a")})
	flowtest.SetState(p, "own", map[string]shout{"c01": {"a"}})
	flowtest.SetState(p, "proto", map[string]*wrapperspb.StringValue{"c01": {Value: "a"}})
	flowtest.Push(p, "input", Order{"c01", "b"})
	flowtest.ExpectState(p, "yson", map[string][]string{"c01": {"a", "b"}})
	flowtest.ExpectState(p, "raw", map[string][]byte{"c01": []byte("ab")})
	flowtest.ExpectState(p, "own", map[string]shout{"c01": {"ab"}})
	flowtest.ExpectState(p, "proto", map[string]*wrapperspb.StringValue{"c01": {Value: "ab"}})
}

func forward(job *flow.Job) error {
	out := flow.NewOutput[flow.Row](job, job.Outputs()[0])
	flow.NewInput[flow.Row](job).OnMessage(func(ctx *flow.Context, row flow.Row) error {
		out.Emit(ctx, row)
		return nil
	})
	return nil
}

func TestEveryClassWithSchemaBlindCode(t *testing.T) {
	for name, code := range map[string]flow.Component{
		"transform": flow.Transform("forward", forward),
		"source":    flow.Source("forward", forward),
		"function":  flow.Function("forward", forward),
		"selected":  flow.Bundle(flow.Source("host", nil), flow.Function("forward", forward)),
	} {
		schemas := []flowtest.Option{flowtest.Schema[Order]("input"), flowtest.Schema[Reminder]("output")}
		for class, options := range map[string][]flowtest.Option{"stored": schemas, "swift": append(schemas, flowtest.Swift())} {
			t.Run(name+"/"+class, func(t *testing.T) {
				p := flowtest.Alone(t, code, options...)
				flowtest.Push(p, "input", Order{"c01", "tea"}, Order{"c02", "cake"})
				flowtest.ExpectInOrder(p, "output", Reminder{"c01", "tea"}, Reminder{"c02", "cake"})
			})
		}
	}
}

func TestSourceJoinsByTheKey(t *testing.T) {
	p := flowtest.Alone(t, flow.Source("read", func(job *flow.Job) error {
		discounts, out := flow.NewJoined[Discount](job, "/discount"), flow.NewOutput[Discount](job, "discounts")
		flow.NewInput[Order](job, "queue").OnMessage(func(ctx *flow.Context, _ Order) error {
			discount, _ := discounts.Get(ctx)
			out.Emit(ctx, discount)
			return nil
		})
		return nil
	}), flowtest.KeyBy("item"))
	flowtest.SetState(p, "discount", map[string]Discount{"tea": {2}})
	flowtest.Push(p, "queue", Order{"c01", "tea"}, Order{"c01", "cake"})
	flowtest.ExpectInOrder(p, "discounts", Discount{2}, Discount{0})
}

type Page struct {
	Text string `yson:"text"`
}

var fetch = flow.Transform("fetch", func(job *flow.Job) error {
	client, pages := job.HTTPSClient(), flow.NewOutput[Page](job, "pages")
	flow.NewInput[Order](job, "orders").OnMessage(func(ctx *flow.Context, order Order) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://shop.invalid/items/"+order.Item, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		pages.Emit(ctx, Page{string(body)})
		return err
	})
	return nil
})

func TestHTTP(t *testing.T) {
	catalog := http.NewServeMux()
	catalog.HandleFunc("GET shop.invalid/items/{item}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "fresh ", r.PathValue("item"))
	})
	p := flowtest.Alone(t, fetch, flowtest.HTTP(catalog))
	flowtest.Push(p, "orders", Order{"c01", "tea"})
	flowtest.Expect(p, "pages", Page{"fresh tea"})
}

func TestChaosFindsSwiftCodeThatVaries(t *testing.T) {
	var calls atomic.Int64
	p := flowtest.Alone(t, flow.Transform("number", func(job *flow.Job) error {
		out := flow.NewOutput[Bill](job, "bills")
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, order Order) error {
			out.Emit(ctx, Bill{order.Customer, calls.Add(1)})
			return nil
		})
		return nil
	}), flowtest.Swift(), flowtest.Chaos(1))
	flowtest.Push(p, "input", Order{"c01", "tea"}, Order{"c02", "tea"})
	p.ExpectFailure("number")
}

func TestAloneDeclaresWithTheFunctionsParameters(t *testing.T) {
	forward := flow.Transform("forward", func(job *flow.Job) error {
		var parameters struct {
			To string `yson:"to"`
		}
		if err := job.Parameters(&parameters); err != nil {
			return err
		}
		out := flow.NewOutput[Order](job, parameters.To)
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, order Order) error {
			out.Emit(ctx, order)
			return nil
		})
		return nil
	})
	p := flowtest.Alone(t, forward, flowtest.Spec("forward", `{parameters = {to = hidden}; processing_function_parameters = {to = chosen}}`))
	flowtest.Push(p, "input", Order{"c01", "tea"})
	flowtest.Expect(p, "chosen", Order{"c01", "tea"})
}

func TestAloneSaysWhatItNeeds(t *testing.T) {
	noHandler := flow.Transform("idle", func(job *flow.Job) error {
		flow.NewInput[Order](job, "orders")
		return nil
	})
	failing := flow.Transform("failing", func(*flow.Job) error { return context.Canceled })
	for want, c := range map[string]struct {
		code    flow.Component
		options []flowtest.Option
	}{
		"takes one computation":       {flow.Bundle(bill, remind), nil},
		"flowtest.KeyBy":              {remind, nil},
		`did you mean "customer"`:     {remind, []flowtest.Option{flowtest.KeyBy("custome")}},
		`flowtest.Fake("prices"`:      {bill, nil},
		`flowtest.Schema[T]("input")`: {flow.Transform("forward", forward), nil},
		"flowhttp":                    {fetch, nil},
		"handler":                     {noHandler, nil},
		`"failing": set-up failed`:    {failing, nil},
		"swift":                       {remind, []flowtest.Option{flowtest.KeyBy("customer"), flowtest.Swift()}},
	} {
		got := failuresOf(func(t flowtest.TB) { flowtest.Alone(t, c.code, c.options...) })
		if t.Log(got); !strings.Contains(got, want) {
			t.Errorf("the failure lacks %q", want)
		}
	}
}

func TestRowsAreComparedAsData(t *testing.T) {
	type row struct {
		Name  string     `yson:"name"`
		Tags  []string   `yson:"tags"`
		Score float64    `yson:"score"`
		Seen  *time.Time `yson:"seen"`
	}
	p := flowtest.Alone(t, flow.Transform("forward", forward), flowtest.Schema[row]("input"), flowtest.Schema[row]("output"))
	seen := time.Unix(100, 0).In(time.FixedZone("east", 3600))
	flowtest.Push(p, "input", row{Name: "a"}, row{Name: "b", Score: math.NaN()}, row{Name: "c", Seen: &seen})
	flowtest.Expect(p, "output", row{Name: "c", Seen: &seen}, row{Name: "b", Score: math.NaN()}, row{Name: "a", Tags: []string{}})
}

func TestSourceStateIsKeptByPartition(t *testing.T) {
	type partition struct {
		Index int `yson:"partition"`
	}
	p := flowtest.Alone(t, flow.Source("read", func(job *flow.Job) error {
		rows := flow.NewState[int](job, "rows")
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, _ Order) error {
			*rows.Mutate(ctx)++
			return nil
		})
		return nil
	}))
	flowtest.Push(p, "input", Order{}, Order{})
	flowtest.ExpectState(p, "rows", map[partition]int{{0}: 2})
}

func TestExternalProtobufState(t *testing.T) {
	p := flowtest.Alone(t, flow.Transform("append", func(job *flow.Job) error {
		items := flow.NewState[wrapperspb.StringValue](job, "/items")
		flow.NewInput[Order](job).OnMessage(func(ctx *flow.Context, order Order) error {
			items.Mutate(ctx).Value += order.Item
			return nil
		})
		return nil
	}), flowtest.KeyBy("customer"))
	flowtest.SetState(p, "/items", map[string]*wrapperspb.StringValue{"c01": {Value: "a"}})
	flowtest.Push(p, "input", Order{"c01", "b"})
	flowtest.ExpectState(p, "/items", map[string]*wrapperspb.StringValue{"c01": {Value: "ab"}})
}

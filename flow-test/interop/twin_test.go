//go:build interop

package interop_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

const (
	customerCount = 12
	ordersPerFeed = 75
)

// changes has the dynamic parameter that is set in each round.
var changes = []struct {
	section, id, name string
	value             int64
}{
	{"resources", "euro", "factor", 3},
	{"resources", "tariff", "discount", 20},
	{"computations", "bill", "wait", 90},
	{"resources", "euro", "factor", 1},
}

func TestInteropTwins(t *testing.T) {
	official := func() worker.Companion { return &worker.Process{Command: python(t, "shop.py"), Stderr: t.Output()} }
	ours := func() worker.Companion { return &worker.Process{Command: os.Args[:1]} }
	want := runShop(t, worker.Options{Companion: official()})
	for _, name := range []string{"orders", "charges", "invoices", "audits", "bill/basket", "bill/trail", "bill/spent", "bill/account", "bill/close"} {
		if len(want[name]) < customerCount {
			t.Fatalf("the run is too thin to compare: %s has %d entries", name, len(want[name]))
		}
		t.Logf("%s: %d entries", name, len(want[name]))
	}

	for name, options := range map[string]worker.Options{
		"Go":                 {Companion: ours()},
		"Python then Go":     {Companion: &relay{official(), ours()}},
		"Go then Python":     {Companion: &relay{ours(), official()}},
		"in turn with chaos": {Companion: &relay{ours(), official()}, Chaos: true, Seed: 1},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, runShop(t, options)); diff != "" {
				t.Errorf("(-Python alone +this run):\n%s", diff)
			}
		})
	}
}

// relay changes companions whenever the worker kills one, so each takes over the other's state and timers.
type relay struct{ current, next worker.Companion }

func (r *relay) Start(ctx context.Context, launch worker.Launch) (string, error) {
	return r.current.Start(ctx, launch)
}

func (r *relay) Stop(ctx context.Context) error { return r.current.Stop(ctx) }

func (r *relay) Kill() error {
	r.current, r.next = r.next, r.current
	return r.next.Kill()
}

// transcript has, by the name of each stream, state and timer stream, all that a run put there.
type transcript map[string][]string

func (tr transcript) add(name, format string, args ...any) {
	tr[name] = append(tr[name], fmt.Sprintf(format, args...))
}

// runShop feeds the shop rounds of orders. In each it changes a dynamic parameter and restarts the companion.
func runShop(t *testing.T, options worker.Options) transcript {
	ctx, seen := t.Context(), transcript{}
	schema := func(text string) *table.Schema { return must(table.ParseSchema([]byte(text)))(t) }
	queue := schema(`[{name=customer;type=string};{name=item;type=string};{name=cents;type=int64};{name=time;type=int64}]`)
	options.Sources = map[string]*table.Schema{"read/queue": queue}
	options.Tables = map[string]*table.Schema{
		"bill/account": schema(`[{name=note;type=string};{name=largest;type=int64};{name=invoices;type=uint64}]`),
		"bill/profile": schema(`[{name=title;type=utf8}]`),
	}
	options.OnMessage = func(m worker.Message) error {
		seen.add(m.Stream, "%s event=%d system=%d %q", m.ID, m.EventTime.Unix(), m.SystemTime.Unix(), m.Payload)
		return nil
	}
	w := must(worker.New(must(spec.Load("testdata/shop.yson"))(t), options))(t)
	defer func() { check(t, w.Close(ctx)) }()
	for i := 0; i < customerCount; i += 2 {
		put(t, w.Table("bill", "/profile"), customer(i), map[string]any{"title": fmt.Sprint("Café №", i)})
		put(t, w.Table("bill", "/account"), customer(i), map[string]any{"note": "kept"})
	}

	g, now := newGenerator(6), int64(worker.DefaultStart)
	feed := func() {
		for range ordersPerFeed {
			now += g.Int64N(4)
			item := pick(g, "tea", "чай", `a "b"\n`, "\x00\x011", "%true", "🍵")
			cents := pick(g, 0, g.Int64N(400), g.Int64N(400), g.Int64N(4000)-500, 1<<40)
			row := queued{order{customer(g.IntN(customerCount)), line{item, cents}}, now - g.Int64N(15)}
			check(t, w.Push("read/queue", 0, worker.Row{Data: must(queue.Encode(row))(t)}))
		}
		check(t, w.Settle(ctx))
		check(t, w.Visit(ctx, "bill/audit"))
		seen.addStored(t, w)
	}
	for _, change := range changes {
		feed()
		dynamic := w.DynamicSpec()
		dynamic.Get(change.section, change.id, "parameters").Set(change.name, &yson.Node{Kind: yson.KindInt, Int: change.value})
		check(t, w.Reconfigure(ctx, dynamic))
		feed()
		check(t, w.Restart(ctx))
	}
	must(w.Finish(ctx))(t)
	seen.addStored(t, w)
	return seen
}

func customer(i int) string { return fmt.Sprint("customer-", i) }

func put(t *testing.T, into *worker.Table, key string, row map[string]any) {
	check(t, into.Put(must(into.PlainKey().Encode(key))(t), must(into.Value.Encode(row))(t)))
}

// addStored notes every state and pending timer, byte for byte except for YSON, which Python stores as text.
func (tr transcript) addStored(t *testing.T, w *worker.Worker) {
	for _, state := range w.Tables() {
		for key, value := range state.All() {
			if state.Name == "bill/basket" {
				var decoded any
				check(t, yson.Unmarshal(value, &decoded))
				value = must(yson.Marshal(decoded))(t)
			}
			tr.add(state.Name, "%s %q", table.FormatRow(key), value)
		}
	}
	for _, timer := range w.Timers() {
		tr.add(timer.Stream, "%s due=%d event=%d", table.FormatRow(timer.Key), timer.Trigger.Unix(), timer.EventTime.Unix())
	}
}

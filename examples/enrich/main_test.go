package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/examples/enrich/demo"
	"github.com/flowgo/flowgo/examples/enrich/enrich"
	"github.com/flowgo/flowgo/flow-core/refdata"
	"github.com/flowgo/flowgo/flow-core/service"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// The test binary doubles as the companion when a worker spawns it.
func TestMain(m *testing.M) {
	if os.Getenv("YT_FLOW_MODE") != "" {
		main()
	}
	m.Run()
}

// directory serves a handler on loopback, and returns the option that points the pipeline at it.
func directory(t testing.TB, handler http.Handler) flowtest.Option {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return flowtest.Parameters("directory", fmt.Sprintf("{url = %q}", server.URL))
}

func ordersOf(customers int) (orders []enrich.Order) {
	for id := range int64(customers) {
		orders = append(orders, enrich.Order{ID: id, CustomerID: id + 1, Cents: 100})
	}
	return orders
}

func TestConfigFitsTheCode(t *testing.T) {
	flowtest.Check(t, "pipeline.yson", companion)
}

func TestPricesOrders(t *testing.T) {
	for _, options := range [][]flowtest.Option{nil, {flowtest.Chaos(1)}} {
		p := flowtest.New(t, "pipeline.yson", companion, append(options, directory(t, demo.Directory(0)))...)
		flowtest.Push(p, "orders",
			enrich.Order{ID: 1, CustomerID: 3, Cents: 1000},
			enrich.Order{ID: 2, CustomerID: 1, Cents: 2500},
			enrich.Order{ID: 3, CustomerID: 3, Cents: 499},
			enrich.Order{ID: 4, CustomerID: demo.Customers + 1, Cents: 800},
		)
		flowtest.Expect(p, "priced",
			enrich.PricedOrder{ID: 1, Customer: new("Customer 3"), DueCents: 800},
			enrich.PricedOrder{ID: 2, Customer: new("Customer 1"), DueCents: 2500},
			enrich.PricedOrder{ID: 3, Customer: new("Customer 3"), DueCents: 400},
			enrich.PricedOrder{ID: 4, DueCents: 800},
		)
	}
}

func TestWithFakes(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", companion,
		flowtest.Fake("directory", service.Fake(func(service.Request) (any, error) { return enrich.Customer{Plan: "gold"}, nil })),
		flowtest.Fake("discounts", refdata.Fixed(enrich.Discounts{"gold": 50})),
	)
	flowtest.Push(p, "orders", enrich.Order{ID: 1, CustomerID: 3, Cents: 1000})
	flowtest.Expect(p, "priced", enrich.PricedOrder{ID: 1, DueCents: 500})
}

func TestFlakyDirectoryFailsNoBatch(t *testing.T) {
	var requests atomic.Int32
	p := flowtest.New(t, "pipeline.yson", companion, directory(t, onLookup(func(*http.Request) bool { return requests.Add(1) > 5 })))
	flowtest.Push(p, "orders", ordersOf(20)...)
	if priced := flowtest.Take[enrich.PricedOrder](p, "priced"); len(priced) != 20 || requests.Load() != 25 {
		t.Errorf("%d orders from %d requests", len(priced), requests.Load())
	}
}

// onLookup runs a function before each look-up of a customer, and fails the request on false.
func onLookup(allow func(*http.Request) bool) http.Handler {
	healthy, mux := demo.Directory(0), http.NewServeMux()
	mux.Handle("/", healthy)
	mux.HandleFunc("/customers/", func(w http.ResponseWriter, r *http.Request) {
		if allow(r) {
			healthy.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	return mux
}

var onePartition = flowtest.DynamicParameters("enrich", "{desired_partition_count = 1}")

func TestCustomersAreLookedUpAtOnce(t *testing.T) {
	const customers = 8
	var arrived atomic.Int32
	together := make(chan struct{})
	p := flowtest.New(t, "pipeline.yson", companion, onePartition, directory(t, onLookup(func(r *http.Request) bool {
		if arrived.Add(1) == customers {
			close(together)
		}
		select {
		case <-together:
		case <-r.Context().Done():
		}
		return true
	})))
	flowtest.Push(p, "orders", append(ordersOf(customers), ordersOf(customers)...)...)
	if priced := flowtest.Take[enrich.PricedOrder](p, "priced"); len(priced) != 2*customers || arrived.Load() != customers {
		t.Errorf("%d orders from %d requests", len(priced), arrived.Load())
	}
}

func TestOutageFailsTheBatch(t *testing.T) {
	p := flowtest.New(t, "pipeline.yson", companion, directory(t, onLookup(func(*http.Request) bool { return false })),
		flowtest.DynamicParameters("directory", "{max_attempts = 1}"))
	flowtest.Push(p, "orders", ordersOf(1)...)
	p.ExpectFailure("the service answered 503")
	flowtest.Expect[enrich.PricedOrder](p, "priced")
}

// BenchmarkConcurrentKeys times a batch of 1,000 keys, 64 at once, against a service that takes
// 10 ms, and reports how many times faster that is than one key at a time.
func BenchmarkConcurrentKeys(b *testing.B) {
	for _, clients := range []string{"pooled", "unpooled"} {
		b.Run(clients, func(b *testing.B) {
			config := editedConfig(b, func(root *yson.Node) {
				root.Get("spec", "resources", "CompanionManager", "parameters").Set("timeout", &yson.Node{Kind: yson.KindString, Text: "1m"})
				root.Get("dynamic_spec").Delete("resources") // the cache
				if clients == "unpooled" {
					root.MapAt("vanilla", "node_config", "companion", "http_client_config").Set("max_idle_connections", &yson.Node{Kind: yson.KindInt})
				}
			})
			p := flowtest.New(b, config, companion, onePartition, directory(b, demo.Directory(10*time.Millisecond)))
			orders := ordersOf(1000)
			batch := func() {
				flowtest.Push(p, "orders", orders...)
				if priced := flowtest.Take[enrich.PricedOrder](p, "priced"); len(priced) != len(orders) {
					b.Fatalf("%d orders were priced", len(priced))
				}
			}
			p.Reconfigure("enrich", "{concurrency = 1}")
			start := time.Now()
			batch()
			serial := time.Since(start)

			p.Reconfigure("enrich", "{concurrency = 64}")
			for b.Loop() {
				batch()
			}
			b.ReportMetric(float64(serial)*float64(b.N)/float64(b.Elapsed()), "x-serial")
		})
	}
}

// editedConfig returns the path of a changed copy of pipeline.yson.
func editedConfig(t testing.TB, edit func(root *yson.Node)) string {
	config, err := spec.Load("pipeline.yson")
	must(t, err)
	edit(config.Root)
	text, err := yson.Marshal(config.Root)
	must(t, err)
	path := filepath.Join(t.TempDir(), "pipeline.yson")
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

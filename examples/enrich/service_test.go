package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flowgo/flowgo/examples/enrich/enrich"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/operator"
	"github.com/flowgo/flowgo/flow-core/service"
	"github.com/flowgo/flowgo/flow-http/flowhttp"
	"github.com/flowgo/flowgo/flow-http/httpservice"
	"github.com/flowgo/flowgo/flow-test/flowtest"
)

// These tests try a service inside the real runtime, which flow-http itself cannot import.

var charging = flow.Bundle(httpservice.Class("Bank"), flow.Transform("charge", func(job *flow.Job) error {
	bank := flow.Use[service.Client](job, "bank")
	charged := flow.NewOutput[enrich.Order](job, "charged")
	flow.NewInput[enrich.Order](job, "orders").DeadLetters("dead").OnMessage(func(ctx *flow.Context, order enrich.Order) error {
		_, err := service.Post[struct{}](ctx, bank.Get(ctx), "charges", order, service.Idempotent(ctx))
		charged.Emit(ctx, order)
		return err
	})
	return nil
}))

func startCharging(t *testing.T, bank http.HandlerFunc, options ...flowtest.Option) *flowtest.Pipeline {
	t.Setenv("BANK", secret)
	return flowtest.Alone(t, charging, append(options, flowtest.HTTP(bank),
		flowtest.Parameters("bank", `{url = "https://bank.example"; token_env = BANK}`),
		flowtest.DynamicParameters("bank", "{max_attempts = 2; min_backoff = 1}"))...)
}

func TestEachOrderKeepsItsKeyThroughRetries(t *testing.T) {
	var mu sync.Mutex
	var requests int
	orderOf := map[string]int64{}
	p := startCharging(t, func(w http.ResponseWriter, r *http.Request) {
		var order enrich.Order
		err := json.NewDecoder(r.Body).Decode(&order)
		mu.Lock()
		defer mu.Unlock()
		requests++
		orderOf[r.Header.Get(service.IdempotencyHeader)] = order.ID
		switch {
		case err != nil, requests > 10 && requests < 20:
			w.WriteHeader(http.StatusServiceUnavailable)
		case order.ID == 7:
			http.Error(w, "no such card for "+r.Header.Get("Authorization")+", "+secret, http.StatusUnprocessableEntity)
		}
	}, flowtest.Chaos(3))
	flowtest.Push(p, "orders", ordersOf(30)...)

	charged, dead := flowtest.Take[enrich.Order](p, "charged"), flowtest.Take[flow.DeadLetter](p, "dead")
	if len(charged) != 29 || len(orderOf) != 30 || requests < 39 {
		t.Errorf("%d orders were charged, with %d keys in %d requests", len(charged), len(orderOf), requests)
	}
	if len(dead) != 1 || !strings.Contains(dead[0].Error, "422") || strings.Contains(dead[0].Error, secret) {
		t.Errorf("dead letters: %+v", dead)
	}
}

func TestWrongConfigSetsNothingAside(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
		p := startCharging(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
		flowtest.Push(p, "orders", ordersOf(10)...)
		p.ExpectFailure(fmt.Sprint("the service answered ", code))
		flowtest.Expect[flow.DeadLetter](p, "dead")
	}
}

func TestMissingEntryAtTheStartIsSetAside(t *testing.T) {
	p := startCharging(t, func(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) })
	flowtest.Push(p, "orders", ordersOf(1)...)
	if dead := flowtest.Take[flow.DeadLetter](p, "dead"); len(dead) != 1 {
		t.Errorf("dead letters: %+v", dead)
	}
}

func TestRetryAfterPassesWithTheSkippedPauses(t *testing.T) {
	var asked atomic.Bool
	p := startCharging(t, func(w http.ResponseWriter, _ *http.Request) {
		if !asked.Swap(true) {
			w.Header().Set("Retry-After", "60")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}, flowtest.Overlay(shortTimeout(t)))
	flowtest.Push(p, "orders", ordersOf(1)...)
	flowtest.Expect(p, "charged", ordersOf(1)...)
}

// shortTimeout returns an overlay under which no call may really wait for more than a second.
func shortTimeout(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "short.yson")
	must(t, os.WriteFile(path, []byte(`{spec = {resources = {CompanionManager = {parameters = {timeout = "1s"}}}}}`), 0o600))
	return path
}

// poster returns a computation that gives each order to a handler, which gets a function that posts a body.
func poster(id string, handle func(job *flow.Job, in *flow.Input[enrich.Order], post func(*flow.Context, int) error)) flow.Component {
	return flow.Transform(id, func(job *flow.Job) error {
		flow.KeyBy[int64](job, "id")
		bank := flow.Use[service.Client](job, "bank")
		handle(job, flow.NewInput[enrich.Order](job, "orders"), func(ctx *flow.Context, body int) error {
			_, err := service.Post[struct{}](ctx, bank.Get(ctx), "charges", body, service.Idempotent(ctx))
			return err
		})
		return nil
	})
}

func postOnce(_ *flow.Job, in *flow.Input[enrich.Order], post func(*flow.Context, int) error) {
	in.OnMessage(func(ctx *flow.Context, _ enrich.Order) error { return post(ctx, 1) })
}

// postOneOrder runs the computations on one order, and returns the idempotency keys that the bank has seen.
func postOneOrder(t *testing.T, computations ...flow.Component) (*flowtest.Pipeline, map[string]bool) {
	var mu sync.Mutex
	keys := map[string]bool{}
	bank := service.Fake(func(request service.Request) (any, error) {
		mu.Lock()
		defer mu.Unlock()
		keys[request.Header.Get(service.IdempotencyHeader)] = true
		return nil, nil
	})
	code := flow.Bundle(append(computations, flow.FromQueue[enrich.Order]("orders"))...)
	p := flowtest.New(t, "", code, flowtest.Fake("bank", bank))
	flowtest.Push(p, "orders", ordersOf(1)...)
	return p, keys
}

func TestEachComputationHasItsOwnKeys(t *testing.T) {
	if _, keys := postOneOrder(t, poster("charge", postOnce), poster("tip", postOnce)); len(keys) != 2 {
		t.Errorf("the keys are %v", keys)
	}
}

func TestOneKeyNeverCoversTwoRequests(t *testing.T) {
	// A join gives each pair such a context.
	p, _ := postOneOrder(t, poster("charge", func(_ *flow.Job, in *flow.Input[enrich.Order], post func(*flow.Context, int) error) {
		in.OnMessage(func(ctx *flow.Context, _ enrich.Order) error {
			return errors.Join(post(ctx.At(ctx.EventTime()), 1), post(ctx.At(ctx.EventTime()), 2))
		})
	}))
	p.ExpectFailure("another body with the same idempotency key")

	p, _ = postOneOrder(t, poster("charge", func(job *flow.Job, in *flow.Input[enrich.Order], post func(*flow.Context, int) error) {
		ordered := operator.NewOrdered[int](job, "ordered").OnNext(post)
		in.OnMessage(func(ctx *flow.Context, _ enrich.Order) error {
			ordered.Add(ctx, 1)
			return nil
		})
	}))
	p.Finish()
	p.ExpectFailure("an operator's callback")
}

func TestConnectionsAreKeptWithoutAVanillaBlock(t *testing.T) {
	var peers sync.Map
	bank := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { peers.Store(r.RemoteAddr, true) }))
	defer bank.Close()
	p := flowtest.Alone(t, flow.Bundle(charging, flowhttp.Module()), flowtest.Parameters("bank", fmt.Sprintf("{url = %q}", bank.URL)))
	flowtest.Push(p, "orders", ordersOf(50)...)
	var connections int
	for range peers.Range {
		connections++
	}
	if connections == 0 || connections > 10 {
		t.Errorf("50 requests took %d connections", connections)
	}
}

func TestPoliciesChangeLive(t *testing.T) {
	p := startCharging(t, func(http.ResponseWriter, *http.Request) {})
	flowtest.Push(p, "orders", ordersOf(5)...)
	if charged := flowtest.Take[enrich.Order](p, "charged"); len(charged) != 5 {
		t.Errorf("%d orders were charged", len(charged))
	}
	p.Reconfigure("bank", "{rate_limit = 0.001}")
	flowtest.Push(p, "orders", ordersOf(5)...)
	p.ExpectFailure("waiting for the rate_limit")
	flowtest.Expect[flow.DeadLetter](p, "dead")
}

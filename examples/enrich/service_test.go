package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/flowgo/flowgo/examples/enrich/enrich"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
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
		flowtest.DynamicParameters("bank", "{max_attempts = 2; min_backoff = 1; breaker_failures = 0}"))...)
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
		flowtest.Push(p, "orders", ordersOf(1)...)
		p.ExpectFailure(fmt.Sprint("the service answered ", code))
		flowtest.Expect[flow.DeadLetter](p, "dead")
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

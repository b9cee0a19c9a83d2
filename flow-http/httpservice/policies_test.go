package httpservice_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/service"
)

func TestSlowFlakyThrottlingAndThenDown(t *testing.T) {
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch n {
		case 1:
			<-r.Context().Done()
		case 3:
			w.WriteHeader(http.StatusBadGateway)
		case 4:
			panic(http.ErrAbortHandler)
		case 5:
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "1")
		case 7:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			ok(n, w, r)
		}
	})
	const breaker = `breaker_failures = 5; breaker_pause = 200; `
	r := load(t, s.URL, breaker+`timeout = 500`)
	must(t, r.get("slow"))
	r.expectMetric("requests timeout", 1)

	r.reconfigure(breaker + `timeout = "1m"`)
	must(t, r.get("flaky"))
	s.expectRequests(t, 6)
	r.expectMetric("requests 502", 1)

	must(t, r.get("throttling"))
	r.expectMetric("requests 429", 1)
	r.expectMetric("wait_seconds retry_after", 1)
	r.expectMetric("requests 200", 3)
	if r.metric("retries") < 4 || r.metric("retries") != r.metric("wait_seconds backoff") {
		t.Errorf("%d retries after %d pauses", r.metric("retries"), r.metric("wait_seconds backoff"))
	}

	address := s.Listener.Addr().String()
	s.Close()
	wantTemporary(t, r.get("down"), "connection refused")
	r.expectMetric("breaker_open", 1)

	listener, err := net.Listen("tcp", address)
	must(t, err)
	again := &httptest.Server{Listener: listener, Config: &http.Server{Handler: s.Config.Handler}}
	again.Start()
	defer again.Close()
	for err := r.get("back"); err != nil; err = r.get("back") {
		wantTemporary(t, err, "circuit breaker is open")
		time.Sleep(10 * time.Millisecond)
	}
	r.expectMetric("breaker_open", 0)
}

func TestPostIsRetriedOnlyWithAKey(t *testing.T) {
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch {
		case n <= 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case n == 3:
			w.WriteHeader(http.StatusConflict)
		default:
			fmt.Fprintf(w, `"%s %d"`, r.Header.Get("Idempotency-Key"), r.ContentLength)
		}
	})
	r := load(t, s.URL, "")
	_, err := service.Post[string](t.Context(), r, "charge", 100)
	wantTemporary(t, err, "503")
	s.expectRequests(t, 1)

	got, err := service.Post[string](t.Context(), r, "charge", 100, service.Header(service.IdempotencyHeader, "p-1"))
	if got != "p-1 3" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	s.expectRequests(t, 4)
}

func TestAttemptsAreLimited(t *testing.T) {
	s := serve(t, status(http.StatusInternalServerError))
	wantTemporary(t, load(t, s.URL, "max_attempts = 3").get("x"), `service "scoring": GET x: after 3 attempts: the service answered 500`)
	s.expectRequests(t, 3)
}

func TestHangUpIsNamed(t *testing.T) {
	s := serve(t, func(int64, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	wantTemporary(t, load(t, s.URL, "").get("x"), "closed without an answer")
}

// Each wait below would outlast the context, and so must be refused while that is still alive.
func TestWaitingFitsTheDeadline(t *testing.T) {
	throttling := func(retryAfter string) func(int64, http.ResponseWriter, *http.Request) {
		return func(_ int64, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	for _, c := range []struct {
		handle                func(int64, http.ResponseWriter, *http.Request)
		dynamic, want, policy string
		requests              int64
	}{
		{throttling("99999999999999999999"), quick, "Retry-After", "retry_after", 1},
		{throttling(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), quick, "Retry-After", "retry_after", 1},
		{status(503), quick + "rate_limit = 0.001", "rate_limit", "rate_limit", 1},
		{status(503), quick + `breaker_failures = 2; breaker_pause = "1h"`, "breaker is open (its last failure: the service answered 503", "breaker", 2},
		{status(503), `min_backoff = "1h"; max_backoff = "1h"`, "503", "", 2},
	} {
		s := serve(t, c.handle)
		r, err := tryLoad(t, fmt.Sprintf("url = %q", s.URL), c.dynamic)
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		for range 2 {
			_, err := service.Get[int](ctx, r, "x")
			wantTemporary(t, err, c.want)
		}
		must(t, ctx.Err())
		cancel()
		s.expectRequests(t, c.requests)
		if c.policy != "" {
			r.expectMetric("refusals "+c.policy, 2)
		}
	}
}

func TestDeadlineCutsARequestShort(t *testing.T) {
	s := serve(t, func(_ int64, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	r := load(t, s.URL, `timeout = "1h"; breaker_failures = 1`)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := service.Get[int](ctx, r, "x")
	wantTemporary(t, err, "no answer while the batch lasted")
	r.expectMetric("breaker_open", 0)
}

func TestRateLimitWaitsAndChangesLive(t *testing.T) {
	s := serve(t, ok)
	r := load(t, s.URL, "rate_limit = 0.001; rate_burst = 3")
	together(t, 3, func(int) error { return r.get("x") })
	wantTemporary(t, r.get("x"), "rate_limit")

	r.reconfigure("rate_limit = 100; rate_burst = 1")
	together(t, 30, func(int) error { return r.get("x") })
	waits := r.metric("wait_seconds rate_limit")
	if waits == 0 {
		t.Error("no call has waited")
	}
	r.reconfigure("")
	together(t, 30, func(int) error { return r.get("x") })
	r.expectMetric("wait_seconds rate_limit", waits)
	s.expectRequests(t, 63)
}

func TestCallsWaitForTheBreakersProbe(t *testing.T) {
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if n == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		time.Sleep(20 * time.Millisecond)
		ok(n, w, r)
	})
	r := load(t, s.URL, "max_attempts = 1; breaker_failures = 1; breaker_pause = 1")
	wantTemporary(t, r.get("x"), "503")
	r.expectMetric("breaker_open", 1)
	time.Sleep(2 * time.Millisecond)
	together(t, 32, func(int) error { return r.get("x") })
	r.expectMetric("breaker_open", 0)
}

func TestQuickFailuresAmongSlowAnswersLeaveTheBreakerClosed(t *testing.T) {
	const calls, failures = 40, 15
	arrived, retried := make(chan struct{}), make(chan struct{})
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch n {
		case calls:
			close(arrived)
		case calls + failures:
			close(retried)
		}
		<-arrived
		if n <= failures {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		select {
		case <-retried:
			ok(n, w, r)
		case <-r.Context().Done():
		}
	})
	r := load(t, s.URL, `timeout = "20s"`)
	together(t, calls, func(int) error { return r.get("x") })
}

func TestCache(t *testing.T) {
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/private":
			w.Header().Set("Cache-Control", "no-store")
		case "/bad":
			w.WriteHeader(http.StatusBadRequest)
		}
		ok(n, w, r)
	})
	r := load(t, s.URL, `cache_ttl = "1h"`)
	for range 2 {
		must(t, r.get("a"))
		must(t, r.get("a", service.Query("q", 1)))
		must(t, r.get("a", service.Header("X-Tenant", 1)))
		r.reconfigure(`cache_ttl = "1h"; max_attempts = 2`)
	}
	s.expectRequests(t, 3)
	r.expectMetric("cache_lookups hit", 3)
	r.expectMetric("cache_lookups miss", 3)

	for range 2 {
		must(t, r.get("private"))
		wantLasting(t, r.get("bad"), "400")
		_, err := service.Post[int](t.Context(), r, "a", nil)
		must(t, err)
	}
	s.expectRequests(t, 9)

	r.reconfigure("cache_ttl = 1")
	must(t, r.get("a"))
	time.Sleep(2 * time.Millisecond)
	must(t, r.get("a"))
	s.expectRequests(t, 11)
}

func TestCacheIsBounded(t *testing.T) {
	s := serve(t, func(_ int64, w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, 1, strings.Repeat(" ", 10_000)) })
	r := load(t, s.URL, `cache_ttl = "1h"; max_cache_bytes = 100000`)
	for i := range 200 {
		must(t, r.get("{id}", service.Param("id", i%100)))
	}
	if size := r.metric("cache_bytes"); size == 0 || size > 100_000 || s.requests.Load() < 150 {
		t.Errorf("%d bytes are cached after %d requests", size, s.requests.Load())
	}
}

func TestSingleFlightOutlivesItsFirstCaller(t *testing.T) {
	arrived := make(chan struct{})
	s := serve(t, func(n int64, w http.ResponseWriter, r *http.Request) {
		if n == 1 {
			close(arrived)
			<-r.Context().Done()
			return
		}
		time.Sleep(20 * time.Millisecond)
		ok(n, w, r)
	})
	r := load(t, s.URL, `cache_ttl = "1h"; timeout = "1h"`)
	first, leave := context.WithCancel(t.Context())
	defer leave()
	var joined atomic.Int64
	together(t, 21, func(i int) error {
		if i == 0 {
			_, err := service.Get[int](first, r, "x")
			wantTemporary(t, err, "no answer")
			return nil
		}
		<-arrived
		if joined.Add(1) == 20 {
			leave()
		}
		return r.get("x")
	})
	s.expectRequests(t, 2)
	if spared := r.metric("cache_lookups shared") + r.metric("cache_lookups hit"); spared != 19 {
		t.Errorf("%d calls were spared a request", spared)
	}
}

func TestRateLimitAgainstDemand(t *testing.T) {
	class := load(t, "http://127.0.0.1", "").class
	demand := driver.Demand{Computations: []string{"decide"}, Jobs: 3, Calls: 3000, Deadline: 10 * time.Second}
	for dynamic, want := range map[string]string{"": "<nil>", "rate_limit = 400": "<nil>", "rate_limit = 100": "max_rows_per_batch to at most 270"} {
		_, warning := parameters(t, class.ReadDynamic, dynamic).Value.(driver.DemandChecker).CheckDemand(demand)
		if !strings.Contains(fmt.Sprint(warning), want) {
			t.Errorf("%s: got %v, want %q", dynamic, warning, want)
		}
	}
}

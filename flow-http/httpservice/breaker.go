package httpservice

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/flowgo/flowgo/flow-core/service"
)

// breaker stops the requests to a service that is down. After a pause it lets one through, the
// probe, whose success closes it again. A nil breaker lets everything through.
type breaker struct {
	circuit *gobreaker.CircuitBreaker[service.Response]
	metrics *metrics
	now     clock
	// pauseEnd is when the latest pause ends. The library would time that only by the real clock.
	pauseEnd atomic.Pointer[time.Time]
	// probe holds a token while the probe is under way.
	probe chan struct{}
	// lastFailure tells the refused calls why the breaker is open.
	lastFailure atomic.Pointer[string]
}

func newBreaker(failures int, pause time.Duration, now clock, metrics *metrics, logger *slog.Logger) *breaker {
	metrics.breakerOpen.Set(0)
	if failures == 0 {
		return nil
	}
	b := &breaker{metrics: metrics, now: now, probe: make(chan struct{}, 1)}
	b.lastFailure.Store(new("a panic"))
	b.circuit = gobreaker.NewCircuitBreaker[service.Response](gobreaker.Settings{
		Timeout:      time.Nanosecond,
		IsSuccessful: func(err error) bool { return !isOutage(err) },
		IsExcluded:   provesNothing,
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			// Failures often come back sooner than answers. With many requests under way, a run of them says little.
			underWay := counts.Requests - counts.TotalSuccesses - counts.TotalFailures - counts.TotalExclusions
			return int(counts.ConsecutiveFailures) >= max(failures, int(underWay))
		},
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if to == gobreaker.StateOpen {
				b.pauseEnd.Store(new(now().Add(pause)))
			}
			switch {
			case from == gobreaker.StateClosed:
				metrics.breakerOpen.Set(1)
				logger.Warn("the service's circuit breaker has opened")
			case to == gobreaker.StateClosed:
				metrics.breakerOpen.Set(0)
				logger.Info("the service's circuit breaker has closed")
			}
		},
	})
	return b
}

func isOutage(err error) bool {
	if code := service.Status(err); code != 0 {
		return code >= http.StatusInternalServerError || code == http.StatusRequestTimeout
	}
	return err != nil && !errors.Is(err, errTooLarge)
}

// provesNothing holds for a request that the service has throttled, or that its own caller has given up.
func provesNothing(err error) bool {
	return service.Status(err) == http.StatusTooManyRequests || errors.Is(err, errGivenUp)
}

// state is the circuit's, which counts as open until the pause has ended.
func (b *breaker) state() gobreaker.State {
	state := b.circuit.State()
	if state == gobreaker.StateClosed {
		return state
	}
	if b.now().Before(*b.pauseEnd.Load()) {
		return gobreaker.StateOpen
	}
	return gobreaker.StateHalfOpen
}

// enter refuses while the breaker is open. While a probe is under way, it waits for the outcome: to
// refuse then would fail the batch and cancel the probe with it, so the breaker would never close.
func (b *breaker) enter(ctx context.Context) (leave func(), err error) {
	for b != nil {
		switch b.state() {
		case gobreaker.StateClosed:
			return func() {}, nil
		case gobreaker.StateOpen:
			return nil, b.refuse()
		}
		select {
		case b.probe <- struct{}{}:
		case <-ctx.Done():
			return nil, b.refuse()
		}
		if b.state() == gobreaker.StateHalfOpen {
			return func() { <-b.probe }, nil
		}
		<-b.probe
	}
	return func() {}, nil
}

// watch counts the outcome of a request. It refuses if the breaker has opened since enter.
func (b *breaker) watch(send func() (service.Response, error)) (service.Response, error) {
	if b == nil {
		return send()
	}
	if b.state() == gobreaker.StateOpen {
		return service.Response{}, b.refuse()
	}
	response, err := b.circuit.Execute(send)
	switch {
	case errors.Is(err, gobreaker.ErrOpenState), errors.Is(err, gobreaker.ErrTooManyRequests):
		return response, b.refuse()
	case isOutage(err) && !provesNothing(err):
		b.lastFailure.Store(new(err.Error()))
	}
	return response, err
}

func (b *breaker) refuse() error {
	b.metrics.refused("breaker")
	return refusal{fmt.Errorf("the circuit breaker is open (its last failure: %s)", *b.lastFailure.Load())}
}

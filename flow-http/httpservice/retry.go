package httpservice

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

// refusal is the error of a policy that has kept a request from being sent.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// retry makes attempts until one succeeds, another would not help, or the time is up.
func (c *client) retry(ctx context.Context, p *policies, request service.Request) (service.Response, error) {
	var sent int
	var failure error
	attempt := func() (service.Response, error) {
		response, err := c.attempt(ctx, p, request)
		if _, refused := errors.AsType[refusal](err); refused {
			failure = withCause(err, failure)
			return response, backoff.Permanent(err)
		}
		if sent > 0 {
			c.metrics.retries.Add(1)
		}
		sent++
		failure = err
		if err != nil && (!mayRepeat(request) || !mayPassSoon(request, err)) {
			return response, backoff.Permanent(err)
		}
		return response, err
	}
	response, err := backoff.Retry(ctx, attempt,
		backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: p.MinBackoff, MaxInterval: p.MaxBackoff, Multiplier: 2, RandomizationFactor: 0.5}),
		backoff.WithMaxTries(uint(p.MaxAttempts)),
		backoff.WithMaxElapsedTime(max(timeToWait(ctx), time.Nanosecond)), // 0 would mean no limit
		backoff.WithNotify(func(_ error, pause time.Duration) { c.metrics.waited("backoff", pause) }))
	switch {
	case err == nil:
		return response, nil
	case sent > 1:
		return response, fmt.Errorf("after %d attempts: %w", sent, failure)
	}
	return response, failure
}

// withCause adds to a refusal what the attempt before it met, if there was one.
func withCause(refused, earlier error) error {
	if earlier == nil {
		return refused
	}
	return fmt.Errorf("%w; then %w", earlier, refused)
}

// attempt sends the request once, when the policies let it.
func (c *client) attempt(ctx context.Context, p *policies, request service.Request) (service.Response, error) {
	leave, err := p.breaker.enter(ctx)
	if err != nil {
		return service.Response{}, err
	}
	defer leave()
	if err := c.throttle.wait(ctx); err != nil {
		return service.Response{}, err
	}
	response, err := p.breaker.watch(func() (service.Response, error) { return c.endpoint.send(ctx, p, request) })
	if mayPassSoon(request, err) {
		c.throttle.obey(response.Header.Get("Retry-After"))
	}
	return response, err
}

// mayRepeat reports whether the service would take a second request for the same one.
func mayRepeat(request service.Request) bool {
	switch request.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPut, http.MethodDelete:
		return true
	}
	return hasKey(request)
}

func hasKey(request service.Request) bool { return request.Header.Get(service.IdempotencyHeader) != "" }

// mayPassSoon reports whether it is worth trying again before anyone has changed the config.
func mayPassSoon(request service.Request, err error) bool {
	switch code := service.Status(err); code {
	case 0:
		return flow.IsTemporary(err)
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return true
	case http.StatusConflict:
		return hasKey(request) // That is how a service says that it is still working on the first request with this key.
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	default:
		return code >= http.StatusInternalServerError
	}
}

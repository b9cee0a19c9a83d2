package httpservice

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

type resourceContext = flow.ResourceContext[staticParameters, dynamicParameters]

// client is one instance of the resource.
type client struct {
	id       string
	logger   *slog.Logger
	metrics  *metrics
	now      clock
	endpoint *endpoint
	throttle *throttle
	missing  missing
	policies atomic.Pointer[policies]
}

// policies are what a change of the dynamic parameters replaces. A call keeps those that it began with.
type policies struct {
	dynamicParameters
	// Each of these is nil if it is turned off.
	breaker *breaker
	cache   *cache
}

var _ service.Client = (*client)(nil)

// clock times the pauses that outlast a batch's attempt. It is the real one, except in flowtest.
type clock func() time.Time

func clockOf(load context.Context) clock {
	if now, ok := load.Value(driver.ClockKey{}).(func() time.Time); ok {
		return now
	}
	return time.Now
}

// Load sends nothing, so a pipeline can start while its service is down.
func (c *client) Load(ctx context.Context, rc *resourceContext) (err error) {
	c.id, c.logger, c.metrics = rc.ID(), rc.Logger(), newMetrics(rc)
	c.now = clockOf(ctx)
	c.throttle = newThrottle(c.metrics, c.now)
	c.policies.Store(&policies{})
	c.endpoint, err = newEndpoint(rc, c.metrics)
	if err != nil {
		return err
	}
	return c.Reconfigure(ctx, rc)
}

// Reconfigure keeps the breaker and the cache, with what they have learned, unless their own parameters change.
func (c *client) Reconfigure(_ context.Context, rc *resourceContext) error {
	old := c.policies.Load()
	next := &policies{rc.Dynamic, old.breaker, old.cache}
	if next.BreakerFailures != old.BreakerFailures || next.BreakerPause != old.BreakerPause {
		next.breaker = newBreaker(next.BreakerFailures, next.BreakerPause, c.now, c.metrics, c.logger)
	}
	if next.CacheTTL != old.CacheTTL || next.MaxCacheBytes != old.MaxCacheBytes {
		old.cache.close()
		next.cache = newCache(next.CacheTTL, uint64(next.MaxCacheBytes), c.metrics)
	}
	c.throttle.setRate(next.RateLimit, next.burst())
	c.policies.Store(next)
	return nil
}

// Unload leaves the connections alone, since they belong to the shared client.
func (c *client) Unload(context.Context) error {
	if p := c.policies.Load(); p != nil {
		p.cache.close()
	}
	return nil
}

// Do implements [service.Client].
func (c *client) Do(ctx context.Context, request service.Request) (service.Response, error) {
	if request.Method == "" {
		request.Method = http.MethodGet
	}
	response, err := c.do(ctx, request)
	if err != nil {
		return service.Response{}, c.endpoint.secrets.Error(fmt.Errorf("service %q: %v: %w", c.id, request, err))
	}
	return response, nil
}

func (c *client) do(ctx context.Context, request service.Request) (service.Response, error) {
	if err := checkRequest(request); err != nil {
		return service.Response{}, err
	}
	p := c.policies.Load()
	fetch := func(ctx context.Context) (service.Response, error) {
		ctx, cancel := endEarly(ctx)
		defer cancel()
		response, err := c.retry(ctx, p, request)
		if err != nil {
			return response, c.blame(ctx, p, request, err)
		}
		return response, nil
	}
	if p.cache != nil && request.Method == http.MethodGet && len(request.Body) == 0 {
		return p.cache.get(ctx, request, fetch)
	}
	return fetch(ctx)
}

// endEarly returns a context that ends a little before the batch's deadline. The worker then hears
// what the service did, and not only that the batch was late.
func endEarly(ctx context.Context) (context.Context, context.CancelFunc) {
	const maxMargin = 100 * time.Millisecond
	deadline, ok := ctx.Deadline()
	if !ok {
		return ctx, func() {}
	}
	margin := min(maxMargin, time.Until(deadline)/10)
	return context.WithDeadline(ctx, deadline.Add(-margin))
}

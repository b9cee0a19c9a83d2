package httpservice

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

// A missing entry and a wrong base URL both give 404, and until a request has succeeded no single answer
// tells them apart. But a wrong URL gives it to every request. So the first 404 of a request fails its
// batch, which lets other jobs show what they get. If it comes again and only a few requests have had
// one, the entry is taken for missing. A wrong URL then costs at most maxMissing dead letters.
const maxMissing = 5

// missing holds the requests that have had a 404 before any succeeded.
type missing struct {
	mu       sync.Mutex
	requests map[[sha256.Size]byte]bool
}

// add reports whether the request has had a 404 before, and whether too many have.
func (m *missing) add(request service.Request) (again, tooMany bool) {
	identity := cacheKey(request)
	if !hasKey(request) {
		identity += "\n\n" + string(request.Body)
	}
	digest := sha256.Sum256([]byte(identity))

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.requests == nil {
		m.requests = map[[sha256.Size]byte]bool{}
	}
	again = m.requests[digest]
	if len(m.requests) <= maxMissing {
		m.requests[digest] = true
	}
	return again, len(m.requests) > maxMissing
}

// blameNotFound judges a 404 from a service that has not yet answered anything else.
func (c *client) blameNotFound(ctx context.Context, p *policies, request service.Request, notFound error) error {
	if p.HealthPath != "" {
		return c.askHealthPath(ctx, p, notFound)
	}
	again, tooMany := c.missing.add(request)
	if again && !tooMany {
		return fmt.Errorf("%w; no request has succeeded yet, so check the url too", notFound)
	}
	if c.confirmedByOthers(ctx, p.Timeout) {
		return notFound
	}
	return flow.Temporary(fmt.Errorf("%w; no request has succeeded yet, so the url may be wrong (if it is right, set health_path)", notFound))
}

// confirmedByOthers waits for the requests that are under way. A 404 often comes sooner than an answer,
// and to fail the batch would cancel the very requests that show the URL to be right.
func (c *client) confirmedByOthers(ctx context.Context, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	e := c.endpoint
	// One lull lets all waiting calls go, however soon the first of them sends again.
	lulls := e.lulls.Load()
	for e.underWay.Load() > 0 && e.lulls.Load() == lulls && !e.confirmed.Load() && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return e.confirmed.Load()
}

func (c *client) askHealthPath(ctx context.Context, p *policies, notFound error) error {
	_, err := c.retry(ctx, p, service.Request{Method: http.MethodGet, Path: p.HealthPath})
	if c.endpoint.confirmed.Load() {
		return notFound
	}
	//nolint:errorlint // Code that expects a 404 must not take this for a missing entry.
	return flow.Temporary(fmt.Errorf("%v; health_path fails too, so the url may be wrong: %v", notFound, err))
}

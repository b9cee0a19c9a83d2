package httpservice

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/service"
)

// entryOverhead is about what the cache's node and the map of headers add to an entry.
const entryOverhead = 640

// cache keeps successful answers for a time, and lets equal requests share one that is under way.
type cache struct {
	answers *otter.Cache[string, service.Response]
	// The cache's own loader would not let a caller stop waiting at its deadline.
	flights singleflight.Group
	metrics *metrics
}

type fetcher func(context.Context) (service.Response, error)

// flight is the outcome of one fetch.
type flight struct {
	response service.Response
	err      error
	// givenUp says that the caller who started it has left, so its error is nobody else's.
	givenUp bool
	// panicked is what a middleware has panicked with. On the flight's goroutine that would end the process.
	panicked any
}

// newCache returns nil if ttl is 0.
func newCache(ttl time.Duration, maxBytes uint64, metrics *metrics) *cache {
	metrics.cacheBytes.Set(0)
	if ttl == 0 {
		return nil
	}
	return &cache{metrics: metrics, answers: otter.Must(&otter.Options[string, service.Response]{
		MaximumWeight: maxBytes,
		Weigher: func(key string, response service.Response) uint32 {
			return uint32(min(entryOverhead+len(key)+sizeOf(response.Header)+cap(response.Body), math.MaxInt32))
		},
		ExpiryCalculator: otter.ExpiryWriting[string, service.Response](ttl),
	})}
}

// close takes a nil cache too. Calls that are under way may go on using it.
func (c *cache) close() {
	if c != nil {
		c.answers.StopAllGoroutines()
	}
}

func (c *cache) get(ctx context.Context, request service.Request, fetch fetcher) (service.Response, error) {
	key := cacheKey(request)
	if response, ok := c.answers.GetIfPresent(key); ok {
		c.metrics.cacheLookups.With("hit").Add(1)
		return response, nil
	}
	for {
		started := false
		landed := c.flights.DoChan(key, func() (any, error) {
			started = true
			return c.fly(ctx, key, request, fetch), nil
		})
		var f flight
		select {
		case result := <-landed:
			f = result.Val.(flight)
		case <-ctx.Done():
			return service.Response{}, flow.Temporary(fmt.Errorf("%w: %w", errGivenUp, ctx.Err()))
		}
		switch {
		case f.panicked != nil:
			panic(f.panicked)
		case started:
		case f.givenUp:
			continue
		default:
			c.metrics.cacheLookups.With("shared").Add(1)
		}
		return f.response, f.err
	}
}

func (c *cache) fly(ctx context.Context, key string, request service.Request, fetch fetcher) (f flight) {
	defer func() { f.panicked = recover() }()
	// Another flight may have landed since the caller looked.
	if response, ok := c.answers.GetIfPresent(key); ok {
		c.metrics.cacheLookups.With("hit").Add(1)
		return flight{response: response}
	}
	c.metrics.cacheLookups.With("miss").Add(1)
	response, err := fetch(ctx)
	if err != nil {
		return flight{err: err, givenUp: ctx.Err() != nil || errors.Is(err, errGivenUp) || errors.Is(err, errNoTime)}
	}
	if mayKeep(request, response) {
		c.answers.Set(key, response)
		c.metrics.cacheBytes.Set(float64(c.answers.WeightedSize()))
	}
	return flight{response: response}
}

// mayKeep refuses what is not the JSON that was asked for, such as a proxy's page during an outage. That
// would go on failing the batch's retries until it expired.
func mayKeep(request service.Request, response service.Response) bool {
	if strings.Contains(strings.ToLower(response.Header.Get("Cache-Control")), "no-store") {
		return false
	}
	if request.Header.Get("Accept") != "application/json" || response.Code == http.StatusNoContent {
		return true
	}
	return json.Valid(bytes.TrimPrefix(response.Body, []byte("\uFEFF")))
}

// cacheKey has the headers too, since they may choose a tenant or a language. No part holds a line break.
func cacheKey(request service.Request) string {
	key := make([]byte, 0, 256)
	key = append(key, request.Path...)
	key = append(key, '?')
	key = append(key, request.Query.Encode()...)
	for _, name := range slices.Sorted(maps.Keys(request.Header)) {
		for _, value := range request.Header[name] {
			key = append(key, "\n"+name+":"+value...)
		}
	}
	return string(key)
}

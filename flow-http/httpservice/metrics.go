package httpservice

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

var secondBounds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// metrics are the series of one service.
type metrics struct {
	requests       *flow.Vec[flow.Counter]
	requestSeconds *flow.Histogram
	retries        *flow.Counter
	waitSeconds    *flow.Vec[flow.Histogram]
	refusals       *flow.Vec[flow.Counter]
	breakerOpen    *flow.Gauge
	cacheLookups   *flow.Vec[flow.Counter]
	cacheBytes     *flow.Gauge
}

func newMetrics(owner flow.Owner) *metrics {
	return &metrics{
		requests:       flow.NewCounterVec(owner, "service.requests", "outcome"),
		requestSeconds: flow.NewHistogram(owner, "service.request_seconds", secondBounds),
		retries:        flow.NewCounter(owner, "service.retries"),
		waitSeconds:    flow.NewHistogramVec(owner, "service.wait_seconds", secondBounds, "policy"),
		refusals:       flow.NewCounterVec(owner, "service.refusals", "policy"),
		breakerOpen:    flow.NewGauge(owner, "service.breaker_open"),
		cacheLookups:   flow.NewCounterVec(owner, "service.cache_lookups", "result"),
		cacheBytes:     flow.NewGauge(owner, "service.cache_bytes"),
	}
}

func (m *metrics) waited(policy string, pause time.Duration) {
	m.waitSeconds.With(policy).Observe(pause.Seconds())
}

func (m *metrics) refused(policy string) { m.refusals.With(policy).Add(1) }

package flow

import "github.com/flowgo/flowgo/flow-core/driver"

// Owner is a [*Job] or a [*ResourceContext]. Its id labels the metrics that it declares. Jobs of
// one computation share a series. A metric that the worker could not scrape fails the set-up or
// the hook that declares it.
type Owner interface{ host() driver.Host }

// Label tells apart series of one name.
type Label struct{ Name, Value string }

// Counter is a running total. It is safe for concurrent use.
type Counter struct{ series driver.Instrument }

// NewCounter declares a counter.
func NewCounter(owner Owner, name string, labels ...Label) *Counter {
	return &Counter{declare(owner, driver.Metric{Kind: driver.Counter, Name: name}, labels)}
}

// Add counts n more. A batch that is retried counts again.
func (c *Counter) Add(n uint64) { c.series.Add(float64(n)) }

// Gauge is a value that goes up and down. It is safe for concurrent use.
type Gauge struct{ series driver.Instrument }

// NewGauge declares a gauge.
func NewGauge(owner Owner, name string, labels ...Label) *Gauge {
	return &Gauge{declare(owner, driver.Metric{Kind: driver.Gauge, Name: name}, labels)}
}

// Set replaces the value.
func (g *Gauge) Set(value float64) { g.series.Record(value) }

// Add changes the value by delta.
func (g *Gauge) Add(delta float64) { g.series.Add(delta) }

// Histogram counts values in buckets. It is safe for concurrent use.
type Histogram struct{ series driver.Instrument }

// NewHistogram declares a histogram with 1 to 50 ascending, inclusive upper bounds.
func NewHistogram(owner Owner, name string, bounds []float64, labels ...Label) *Histogram {
	return &Histogram{declare(owner, driver.Metric{Kind: driver.Histogram, Name: name, Bounds: bounds}, labels)}
}

// Observe counts one value.
func (h *Histogram) Observe(value float64) { h.series.Record(value) }

func declare(owner Owner, metric driver.Metric, labels []Label) driver.Instrument {
	for _, label := range labels {
		metric.Labels = append(metric.Labels, driver.Label(label))
	}
	return owner.host().Instrument(metric)
}

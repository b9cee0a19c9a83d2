package driver

import (
	"log/slog"
	"net/http"
)

// Host is what the process offers a job or a resource. A request that cannot be met returns a
// harmless stand-in and fails the set-up or the hook that made it.
type Host interface {
	Logger() *slog.Logger
	HTTPClient() *http.Client
	HTTPSClient() *http.Client
	Instrument(Metric) Instrument
}

// MetricKind says how the values of a metric combine.
type MetricKind uint8

// The kinds of metric.
const (
	Counter MetricKind = iota
	Gauge
	Histogram
)

// Metric is a user's series.
type Metric struct {
	Kind   MetricKind
	Name   string
	Labels []Label
	// Bounds are a histogram's inclusive upper bounds.
	Bounds []float64
}

// Label tells apart series of one name.
type Label struct{ Name, Value string }

// Instrument records one series. It is safe for concurrent use.
type Instrument interface {
	// Add adds to a counter or a gauge.
	Add(delta float64)
	// Record sets a gauge, or counts a value in a histogram.
	Record(value float64)
}

package flow

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Vec is a metric whose labels get their values at run time. M is [Counter], [Gauge] or [Histogram].
// It is safe for concurrent use.
type Vec[M any] struct {
	name   string
	labels []string
	vector driver.Vector
	wrap   func(driver.Instrument) *M

	mu    sync.RWMutex
	known map[string]*M
}

// NewCounterVec declares a counter with the names of its labels.
func NewCounterVec(owner Owner, name string, labels ...string) *Vec[Counter] {
	metric := driver.Metric{Kind: driver.Counter, Name: name}
	return newVec(owner, metric, labels, func(series driver.Instrument) *Counter { return &Counter{series} })
}

// NewGaugeVec declares a gauge with the names of its labels.
func NewGaugeVec(owner Owner, name string, labels ...string) *Vec[Gauge] {
	metric := driver.Metric{Kind: driver.Gauge, Name: name}
	return newVec(owner, metric, labels, func(series driver.Instrument) *Gauge { return &Gauge{series} })
}

// NewHistogramVec declares a histogram with its bounds, as for [NewHistogram], and the names of its labels.
func NewHistogramVec(owner Owner, name string, bounds []float64, labels ...string) *Vec[Histogram] {
	metric := driver.Metric{Kind: driver.Histogram, Name: name, Bounds: bounds}
	return newVec(owner, metric, labels, func(series driver.Instrument) *Histogram { return &Histogram{series} })
}

func newVec[M any](owner Owner, metric driver.Metric, labels []string, wrap func(driver.Instrument) *M) *Vec[M] {
	for _, label := range labels {
		metric.Labels = append(metric.Labels, driver.Label{Name: label, Value: driver.OtherLabelValue})
	}
	return &Vec[M]{
		name:   metric.Name,
		labels: slices.Clone(labels),
		vector: declareVector(owner.host(), metric),
		wrap:   wrap,
		known:  map[string]*M{},
	}
}

func declareVector(host driver.Host, metric driver.Metric) driver.Vector {
	switch host := host.(type) {
	case driver.VectorHost:
		return host.Vector(metric)
	case detachedHost:
	default:
		host.Logger().Warn("this flow-server keeps one series for all values of a metric's labels; upgrade that module", "metric", metric.Name)
	}
	return singleSeries{host.Instrument(metric)}
}

// With returns the series that has these values, one for each label. It may be kept.
//
// Any text will do: an empty value becomes "-", and a long one is cut. A process has a limited number
// of series, so keep ids out of labels. Values that find no room share a series whose labels are "_other".
func (v *Vec[M]) With(values ...string) *M {
	if len(values) != len(v.labels) {
		panic(fmt.Sprintf("flow: the metric %q takes a value for each of the labels %q, and got %d", v.name, v.labels, len(values)))
	}
	key := make([]byte, 0, 128)
	for _, value := range values {
		key = binary.AppendUvarint(key, uint64(len(value)))
		key = append(key, value...)
	}
	v.mu.RLock()
	metric := v.known[string(key)]
	v.mu.RUnlock()
	if metric != nil {
		return metric
	}

	// The copy lets the caller's slice stay on its stack.
	series, exact := v.vector.Series(slices.Clone(values))
	metric = v.wrap(series)
	if exact {
		v.mu.Lock()
		v.known[string(key)] = metric
		v.mu.Unlock()
	}
	return metric
}

// singleSeries stands in for the vector of a host that has none.
type singleSeries struct{ series driver.Instrument }

func (s singleSeries) Series([]string) (driver.Instrument, bool) { return s.series, false }

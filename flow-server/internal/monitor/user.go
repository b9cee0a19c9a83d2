package monitor

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Owner is the computation or the resource that declares a metric.
type Owner struct{ prefix, label, id string }

// ComputationOwner returns the owner of a computation's metrics.
func ComputationOwner(id string) Owner {
	return Owner{"yt.flow.worker.computation.", computationLabel, labelValue(id)}
}

// ResourceOwner returns the owner of a resource's metrics.
func ResourceOwner(id string) Owner {
	return Owner{"yt.flow.worker.resource.", resourceLabel, labelValue(id)}
}

// Declare returns a user's series, which is new unless the owner has declared it before. It
// refuses any that a collector could not take.
func (m *Metrics) Declare(owner Owner, metric driver.Metric) (driver.Instrument, error) {
	series, err := m.declare(owner, metric)
	if err != nil {
		return nil, err
	}
	m.user.mu.Lock()
	defer m.user.mu.Unlock()
	series.shown = true
	return series, nil
}

func (m *Metrics) declare(owner Owner, metric driver.Metric) (*instrument, error) {
	m.user.mu.Lock()
	defer m.user.mu.Unlock()
	var series *instrument
	err := checkMetric(metric, m.common)
	if err == nil {
		series, err = m.user.declare(owner, metric)
	}
	if err != nil {
		return nil, fmt.Errorf("metric %.60q: %w", metric.Name, err)
	}
	return series, nil
}

var kindNames = [...]string{driver.Counter: "counter", driver.Gauge: "gauge", driver.Histogram: "histogram"}

// userSeries is one collector for all users' series, because a registry would demand the same
// label names and bounds from unrelated computations that happen to share a metric's name.
type userSeries struct {
	mu sync.Mutex
	// families holds who writes each name of the Prometheus text format.
	families map[string]family
	series   map[string]*instrument
}

type family struct {
	name string
	kind driver.MetricKind
}

// declare needs the lock.
func (u *userSeries) declare(owner Owner, metric driver.Metric) (*instrument, error) {
	labels := prometheus.Labels{owner.label: owner.id}
	for _, label := range metric.Labels {
		labels[label.Name] = label.Value
	}
	name := owner.prefix + metric.Name
	key := fmt.Sprintf("%s%q", name, labels)
	claim, spellings := family{metric.Name, metric.Kind}, textNames(name, metric.Kind)

	for _, spelling := range spellings {
		switch holder, taken := u.families[spelling]; {
		case !taken && workerNames.MatchString(spelling):
			return nil, fmt.Errorf("clashes with the worker's own series, which Prometheus spells %s; choose another name", spelling)
		case !taken || holder == claim:
		case holder.name == claim.name:
			return nil, fmt.Errorf("already declared as a %s", kindNames[holder.kind])
		default:
			return nil, fmt.Errorf("clashes with the %s %q: Prometheus spells both %s", kindNames[holder.kind], holder.name, spelling)
		}
	}
	if known := u.series[key]; known != nil {
		if !slices.Equal(known.bounds, metric.Bounds) {
			return nil, fmt.Errorf("already declared with the bounds %v", known.bounds)
		}
		return known, nil
	}
	if len(u.series) >= maxUserSeries {
		return nil, fmt.Errorf("the companion already has %d declared series; keep ids and keys out of names and labels", maxUserSeries)
	}
	for _, spelling := range spellings {
		u.families[spelling] = claim
	}
	u.series[key] = newInstrument(name, labels, metric)
	return u.series[key], nil
}

// Describe sends no descriptions. The registry then accepts any series that Collect sends later.
func (*userSeries) Describe(chan<- *prometheus.Desc) {}

// Collect sends every declared series.
func (u *userSeries) Collect(out chan<- prometheus.Metric) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, series := range u.series {
		if series.shown {
			out <- series.metric
		}
	}
}

type instrument struct {
	metric      prometheus.Metric
	bounds      []float64
	add, record func(float64)
	// shown is false for a vector's series of other values, until it is needed.
	shown bool
	// vectors are those whose other values it takes.
	vectors []*vector
}

func newInstrument(name string, labels prometheus.Labels, metric driver.Metric) *instrument {
	const help = "Declared by the pipeline's code."
	ignore := func(float64) {}
	switch metric.Kind {
	case driver.Counter:
		counter := prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels})
		return &instrument{metric: counter, add: counter.Add, record: ignore}
	case driver.Gauge:
		gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels})
		return &instrument{metric: gauge, add: gauge.Add, record: gauge.Set}
	default:
		bounds := slices.Clone(metric.Bounds)
		histogram := prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, ConstLabels: labels, Buckets: bounds})
		return &instrument{metric: histogram, bounds: bounds, add: ignore, record: func(value float64) {
			if !math.IsNaN(value) { // One NaN would spoil the sum for good.
				histogram.Observe(value)
			}
		}}
	}
}

func (i *instrument) Add(delta float64)    { i.add(delta) }
func (i *instrument) Record(value float64) { i.record(value) }

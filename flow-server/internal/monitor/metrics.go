// Package monitor keeps a companion's metrics and latest errors, and serves them on the monitoring
// port together with profiles and a status page.
//
// [Metrics] is one Prometheus registry. It holds the built-in series of batches (batch.go) and of
// resources (resource.go), and those that user code declares (user.go), once rules.go
// has found that they cannot spoil a scrape. [Listen] opens the port, and routes.go lists what it
// serves: the series as text or as the worker's spack (spack.go), the status page (status.go) and profiles.
package monitor

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const builtinPrefix = "yt.flow.companion."

// Options are the parts of the companion's config that concern metrics.
type Options struct {
	// Cluster and Pipeline are cluster_url and pipeline_path. They label every series.
	Cluster, Pipeline string
	// InstanceTags are more labels for every series.
	InstanceTags map[string]string
	// Disabled turns /metrics off. The status page and the profiles stay.
	Disabled bool
}

// Metrics holds every series of a companion. It is safe for concurrent use.
type Metrics struct {
	options     Options
	common      prometheus.Labels
	droppedTags []string
	registry    *prometheus.Registry
	builtin     builder

	jobs      prometheus.Gauge
	resources resourceSeries
	user      userSeries

	mu           sync.Mutex
	computations map[string]*Computation
	errors       []errorRecord // newest first
}

// NewMetrics returns the metrics of one companion.
func NewMetrics(options Options) *Metrics {
	m := &Metrics{options: options, registry: prometheus.NewRegistry(), computations: map[string]*Computation{}}
	m.common, m.droppedTags = commonLabels(options)
	m.builtin = builder{m.registry}.with(m.common)
	m.jobs = m.builtin.gauge("job.count", "Jobs that the companion holds.").WithLabelValues()
	m.resources = newResourceSeries(m.builtin)
	m.user.series, m.user.families = map[string]*instrument{}, map[string]family{}
	m.builtin.MustRegister(&m.user, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// SetJobCount records how many jobs the companion holds.
func (m *Metrics) SetJobCount(n int) { m.jobs.Set(float64(n)) }

// builtinLabels are taken by some built-in series, so no common label may have their names.
var builtinLabels = []string{"request_type", "status", "direction", "state_type", "state_name", "command", "hook", "version"}

// commonLabels returns the labels of every series, and the instance tags that cannot be labels.
func commonLabels(options Options) (labels prometheus.Labels, dropped []string) {
	labels = prometheus.Labels{}
	for _, name := range slices.Sorted(maps.Keys(options.InstanceTags)) {
		value := options.InstanceTags[name]
		switch {
		case value == "":
		case name == clusterLabel, name == pipelineLabel, checkLabelName(name) == nil && !slices.Contains(builtinLabels, name):
			labels[name] = labelValue(value)
		default:
			dropped = append(dropped, name)
		}
	}
	for name, value := range map[string]string{clusterLabel: options.Cluster, pipelineLabel: options.Pipeline, processLabel: "companion"} {
		if value != "" {
			labels[name] = labelValue(value)
		}
	}
	return labels, dropped
}

// labelValue makes a name that came from the worker safe to send back to it.
func labelValue(text string) string {
	if text == "" {
		return "-"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// builder declares built-in series.
type builder struct{ prometheus.Registerer }

func (b builder) with(labels prometheus.Labels) builder {
	return builder{prometheus.WrapRegistererWith(labels, b.Registerer)}
}

func (b builder) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.With(b).NewCounterVec(prometheus.CounterOpts{Name: builtinPrefix + name, Help: help}, labels)
}

func (b builder) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.With(b).NewGaugeVec(prometheus.GaugeOpts{Name: builtinPrefix + name, Help: help}, labels)
}

func (b builder) histogram(name, help string, bounds []float64, labels ...string) *prometheus.HistogramVec {
	return promauto.With(b).NewHistogramVec(prometheus.HistogramOpts{Name: builtinPrefix + name, Help: help, Buckets: bounds}, labels)
}

var (
	secondBounds = []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}
	byteBounds   = prometheus.ExponentialBuckets(256, 4, 12)
	countBounds  = []float64{0, 1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 1e6}
)

package monitor

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type resourceSeries struct {
	commands, hooks, leases *prometheus.CounterVec
	hookDuration            *prometheus.HistogramVec
	activeLeases            *prometheus.GaugeVec
}

func newResourceSeries(b builder) resourceSeries {
	return resourceSeries{
		commands:     b.counter("resource.execute.count", "Resource commands of the worker.", "command", "status"),
		hooks:        b.counter("resource.hook.count", "Calls of a resource's hooks.", resourceLabel, "hook", "status"),
		hookDuration: b.histogram("resource.hook.duration", "Seconds taken by a resource's hook.", secondBounds, resourceLabel, "hook"),
		leases:       b.counter("resource.lease.count", "Leases taken on a resource.", resourceLabel),
		activeLeases: b.gauge("resource.lease.active", "Leases held on a resource now.", resourceLabel),
	}
}

// ObserveResourceCommand counts a command of the worker, "init" or "unload", with its status, such
// as "ok", "error" or "resource_not_found".
func (m *Metrics) ObserveResourceCommand(command, status string) {
	m.resources.commands.WithLabelValues(labelValue(command), labelValue(status)).Inc()
}

// ObserveHook records a call of a resource's hook. The host's RunHook does so for every hook it runs.
func (m *Metrics) ObserveHook(resourceID, hook string, duration time.Duration, err error) {
	status := "ok"
	if err != nil {
		status = "error"
	}
	resourceID = labelValue(resourceID)
	m.resources.hooks.WithLabelValues(resourceID, hook, status).Inc()
	m.resources.hookDuration.WithLabelValues(resourceID, hook).Observe(duration.Seconds())
}

// Leases records the leases on one resource, without locking or allocating.
type Leases struct {
	taken  prometheus.Counter
	active prometheus.Gauge
}

// Leases looks up a resource's lease series. Call it once per instance.
func (m *Metrics) Leases(resourceID string) *Leases {
	resourceID = labelValue(resourceID)
	return &Leases{m.resources.leases.WithLabelValues(resourceID), m.resources.activeLeases.WithLabelValues(resourceID)}
}

// Acquired records a new lease.
func (l *Leases) Acquired() {
	l.taken.Inc()
	l.active.Inc()
}

// Released records the end of a lease.
func (l *Leases) Released() { l.active.Dec() }

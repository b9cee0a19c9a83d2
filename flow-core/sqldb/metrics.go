package sqldb

import (
	"database/sql"

	"github.com/flowgo/flowgo/flow-core/flow"
)

// poolMetrics records a pool's statistics. It adds changes even to its gauges, because an instance
// shares its series with the one that it replaces, and the two may overlap.
type poolMetrics struct {
	inUse, idle, maxOpen    *flow.Gauge
	waits, waitMilliseconds *flow.Counter
	last                    sql.DBStats
}

func newPoolMetrics(owner flow.Owner) *poolMetrics {
	return &poolMetrics{
		inUse:            flow.NewGauge(owner, "sql.connections", flow.Label{Name: "state", Value: "in_use"}),
		idle:             flow.NewGauge(owner, "sql.connections", flow.Label{Name: "state", Value: "idle"}),
		maxOpen:          flow.NewGauge(owner, "sql.max_open"),
		waits:            flow.NewCounter(owner, "sql.waits"),
		waitMilliseconds: flow.NewCounter(owner, "sql.wait_milliseconds"),
	}
}

func (m *poolMetrics) record(now sql.DBStats) {
	m.inUse.Add(float64(now.InUse - m.last.InUse))
	m.idle.Add(float64(now.Idle - m.last.Idle))
	m.maxOpen.Add(float64(now.MaxOpenConnections - m.last.MaxOpenConnections))
	m.waits.Add(uint64(now.WaitCount - m.last.WaitCount))
	m.waitMilliseconds.Add(uint64(now.WaitDuration.Milliseconds() - m.last.WaitDuration.Milliseconds()))
	m.last = now
}

// end records the last waits, and takes the pool out of the gauges.
func (m *poolMetrics) end(now sql.DBStats) {
	m.record(sql.DBStats{WaitCount: now.WaitCount, WaitDuration: now.WaitDuration})
}

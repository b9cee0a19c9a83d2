package monitor

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/flowgo/flowgo/flow-server/internal/order"
)

// Progress is what a batch says about event time.
type Progress struct {
	// Watermark is that of the inputs, or 0 if there is none yet. Now is the worker's clock. Both are Unix seconds.
	Watermark, Now int64
	// Late counts the messages before the watermark.
	Late int
}

// progress holds a computation's figures for both the metrics and the status page.
type progress struct {
	lateSeries prometheus.Counter
	// lagSeries makes the series when it is first set, since a lag of 0 would claim that all is well.
	lagSeries            func() prometheus.Gauge
	watermark, lag, late atomic.Int64
}

func newProgress(b builder) *progress {
	lag := b.gauge("request.watermark_lag", "Seconds by which the latest batch's input watermark was behind the clock.")
	return &progress{
		lateSeries: b.counter("request.late_message.count", "Messages before the input watermark.").WithLabelValues(),
		lagSeries:  sync.OnceValue(func() prometheus.Gauge { return lag.WithLabelValues() }),
	}
}

func (p *progress) observe(batch Progress) {
	if batch.Watermark == 0 {
		return
	}
	lag := max(batch.Now-batch.Watermark, 0)
	p.watermark.Store(batch.Watermark)
	p.lag.Store(lag)
	p.lagSeries().Set(float64(lag))
	if batch.Late > 0 {
		p.late.Add(int64(batch.Late))
		p.lateSeries.Add(float64(batch.Late))
	}
}

// computationStatus is a computation's line on the status page.
type computationStatus struct {
	ID         string    `json:"id"`
	Watermark  time.Time `json:"watermark,omitzero"`
	LagSeconds *int64    `json:"watermark_lag_seconds,omitempty"`
	LateRows   int64     `json:"late_rows"`
}

// Lag is for the page's template, and needs a watermark.
func (s computationStatus) Lag() time.Duration { return time.Duration(*s.LagSeconds) * time.Second }

func (m *Metrics) computationStatus() []computationStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := []computationStatus{}
	for id, c := range order.ByKey(m.computations) {
		status := computationStatus{ID: id, LateRows: c.progress.late.Load()}
		if watermark := c.progress.watermark.Load(); watermark != 0 {
			status.Watermark, status.LagSeconds = time.Unix(watermark, 0).UTC(), new(c.progress.lag.Load())
		}
		all = append(all, status)
	}
	return all
}

package host

import (
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// talliedBy has the counters that local runs report, each with the label that they are reported by.
// A metric also counts the batches whose answers were lost, so these are kept for each batch as well.
var talliedBy = map[string]string{"late_rows": "operator", "dead_letters": "cause"}

// Tallied names a counter, with the value of its label.
type Tallied struct{ Name, Label string }

// tally holds what a job has counted since its last batch.
type tally struct {
	mu     sync.Mutex
	counts map[Tallied]uint64
}

// TakeTally returns what the job has counted since the last call. It is nil if that is nothing.
func (h *Host) TakeTally() map[Tallied]uint64 {
	h.tally.mu.Lock()
	defer h.tally.mu.Unlock()
	counts := h.tally.counts
	h.tally.counts = nil
	return counts
}

// Tally counts what only a local run reports, and no metric does.
func (h *Host) Tally(name string) { h.tally.add(Tallied{Name: name}, 1) }

func (t *tally) add(as Tallied, count uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[Tallied]uint64{}
	}
	t.counts[as] += count
}

// talliedLabel returns the position of the label that a metric is reported by, or -1 if it is not tallied.
func talliedLabel(metric driver.Metric) int {
	name, tallied := talliedBy[metric.Name]
	if !tallied || metric.Kind != driver.Counter {
		return -1
	}
	return slices.IndexFunc(metric.Labels, func(label driver.Label) bool { return label.Name == name })
}

type talliedSeries struct {
	driver.Instrument
	tally *tally
	as    Tallied
}

func (s talliedSeries) Add(delta float64) {
	s.Instrument.Add(delta)
	s.tally.add(s.as, uint64(delta))
}

type talliedVector struct {
	driver.Vector
	tally *tally
	name  string
	label int
}

func (v talliedVector) Series(values []string) (driver.Instrument, bool) {
	series, exact := v.Vector.Series(values)
	as := Tallied{v.name, driver.OtherLabelValue}
	if exact {
		as.Label = values[v.label]
	}
	return talliedSeries{series, v.tally, as}, exact
}

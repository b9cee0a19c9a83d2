package monitor

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
)

// vectorHost lets package flow declare vectors of the computation "a".
type vectorHost struct {
	driver.Host
	t       testing.TB
	metrics *Metrics
}

func (h vectorHost) Vector(metric driver.Metric) driver.Vector {
	vector, err := h.metrics.DeclareVector(ComputationOwner("a"), metric)
	if err != nil {
		h.t.Fatal(err)
	}
	return vector
}

func inSetup[T any](t testing.TB, m *Metrics, declare func(*flow.Job) T) (declared T) {
	var registry driver.Registry
	flow.Transform("a", func(job *flow.Job) error {
		declared = declare(job)
		return nil
	}).Register(&registry)
	err := registry.Computations[0].Setup(driver.Environment{Host: vectorHost{t: t, metrics: m}}, &driver.Declarations{})
	if err != nil {
		t.Fatal(err)
	}
	return declared
}

func counterVec(t testing.TB, m *Metrics, name string, labels ...string) *flow.Vec[flow.Counter] {
	return inSetup(t, m, func(job *flow.Job) *flow.Vec[flow.Counter] { return flow.NewCounterVec(job, name, labels...) })
}

func expectValues(t *testing.T, m *Metrics, want map[string]string) {
	t.Helper()
	all := scrape(t, m)
	for query, want := range want {
		if got := value(all, "yt.flow.worker.computation."+query); got != want {
			t.Errorf("%.80s = %s, want %s", query, got, want)
		}
	}
}

func TestLabelsAtRunTime(t *testing.T) {
	m := NewMetrics(Options{})
	hits := counterVec(t, m, "hits", "x", "y")
	hits.With("a", "bc").Add(1)
	hits.With("ab", "c").Add(2)
	counterVec(t, m, "hits", "x", "y").With("a", "bc").Add(10)
	counterVec(t, m, "hits", "y", "x").With("bc", "a").Add(100)
	hits.With("", "\xff\x00").Add(3)
	hits.With("long", "a"+strings.Repeat("é", 1<<20)).Add(4)
	inSetup(t, m, func(job *flow.Job) bool {
		flow.NewGaugeVec(job, "depth", "queue").With("q").Set(7)
		flow.NewHistogramVec(job, "size", []float64{1}, "kind").With("k").Observe(2)
		return true
	})
	expectValues(t, m, map[string]string{
		"hits x=a y=bc": "111", "hits x=ab y=c": "2", "hits x=- y=\uFFFD\uFFFD": "3", "hits x=_other": "absent",
		"hits y=a" + strings.Repeat("é", 99): "4", "depth queue=q": "7", "size kind=k": "1",
	})

	x := strconv.Itoa(1234)
	if allocations := testing.AllocsPerRun(100, func() { hits.With(x, "y").Add(1) }); allocations != 0 {
		t.Errorf("a known series costs %v allocations", allocations)
	}
	_, err := m.DeclareVector(ComputationOwner("a"), driver.Metric{Name: "bad", Labels: []driver.Label{{Name: "le", Value: driver.OtherLabelValue}}})
	if err == nil || !strings.Contains(err.Error(), "reserved") {
		t.Errorf("a reserved label: %v", err)
	}
}

func TestRunawayLabelLeavesRoom(t *testing.T) {
	m := NewMetrics(Options{})
	var jobs sync.WaitGroup
	for range 2 {
		byUser := counterVec(t, m, "by_user", "user")
		jobs.Go(func() {
			for user := range 2 * maxUserSeries {
				byUser.With(strconv.Itoa(user)).Add(1)
			}
		})
	}
	jobs.Wait()
	counterVec(t, m, "by_cause", "cause").With("decode").Add(1)
	declare(t, m, ComputationOwner("a"), driver.Metric{Name: "later"}).Add(1)
	expectValues(t, m, map[string]string{
		"by_user user=4999": "2", "by_user user=5000": "absent", "by_user user=_other": "30000", "by_cause cause=decode": "1", "later": "1",
	})
}

func BenchmarkVecWith(b *testing.B) {
	hits := counterVec(b, NewMetrics(Options{}), "hits", "country", "verdict")
	for b.Loop() {
		hits.With("NL", "approved").Add(1)
	}
}

package monitor

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// scrape returns the spack series, having checked that our Prometheus text and the worker's are sound too.
func scrape(t testing.TB, m *Metrics) []series {
	t.Helper()
	families, err := m.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	encoder := expfmt.NewEncoder(&text, expfmt.NewFormat(expfmt.TypeTextPlain))
	for _, family := range families {
		if err := encoder.Encode(family); err != nil {
			t.Fatal(err)
		}
	}
	all := decodeSpack(t, encodeSpack(families))
	for _, page := range []string{text.String(), workerPage(t, all)} {
		parser := expfmt.NewTextParser(model.LegacyValidation)
		if _, err := parser.TextToMetricFamilies(strings.NewReader(page)); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

// workerPage has the names and types of the Prometheus text that a worker makes of the series.
func workerPage(t testing.TB, all []series) string {
	t.Helper()
	var page strings.Builder
	typed := map[string]bool{}
	for i, s := range all {
		sensor := s.label("sensor")
		name := strings.ReplaceAll(sensor, ".", "_")
		if !typed[sensor] {
			fmt.Fprintln(&page, "# TYPE", name, map[string]string{"gauge": "gauge", "rate": "counter", "hist_rate": "histogram"}[s.Type])
		} else if all[i-1].label("sensor") != sensor {
			t.Fatalf("the series of %s are not together", sensor)
		}
		typed[sensor] = true
		if s.Type == "hist_rate" {
			fmt.Fprintf(&page, "%s_bucket{n=\"%d\",le=\"+Inf\"} 1\n", name, i)
			name += "_count"
		}
		fmt.Fprintf(&page, "%s{n=\"%d\"} 1\n", name, i)
	}
	return page.String()
}

// value finds a series by "sensor label=value ...". A histogram's value is its count.
func value(all []series, query string) string {
	words := strings.Fields("sensor=" + query)
	for _, s := range all {
		if slices.ContainsFunc(words, func(word string) bool {
			name, value, _ := strings.Cut(word, "=")
			return s.label(name) != value
		}) {
			continue
		}
		if s.Type != "hist_rate" {
			return s.Points[0].Value.String()
		}
		var total int64
		for _, count := range s.Points[0].Counts {
			n, _ := count.Int64()
			total += n
		}
		return fmt.Sprint(total)
	}
	return "absent"
}

func TestBuiltinSeries(t *testing.T) {
	m := NewMetrics(Options{Cluster: "c", Pipeline: "//p", InstanceTags: map[string]string{
		"dc": "east", "pipeline_path": "old", "flow_process": "worker", "status": "x", "le": "1", "bad-name": "x", "empty": "",
	}})
	c := m.Computation("count")
	c.ObserveBatch(BatchStats{RequestBytes: 100, Duration: time.Second, CPU: 3 * time.Second, Messages: 10, Timers: 2, Visits: 4, HasJobInfo: true,
		Progress: Progress{Watermark: 100, Now: 160, Late: 3}})
	m.Computation("count").ObserveBatch(BatchStats{Status: BatchError, FailedMessages: 5})
	c.State("seen", JoinedState, Response).Observe(70, 7)
	m.Computation("\xff\x00").ObserveBatch(BatchStats{Status: BatchJobNotFound})
	m.SetJobCount(3)
	m.ObserveResourceCommand("init", "ok")
	m.ObserveHook("db", "load", time.Second/2, errors.New("no"))
	leases := m.Leases("db")
	leases.Acquired()
	leases.Acquired()
	leases.Released()

	all := scrape(t, m)
	for query, want := range map[string]string{
		"request.count computation_id=count request_type=process_batch yt_aggr=sum":              "2",
		"request.response.count computation_id=count status=RS_ERROR":                            "1",
		"request.response.count computation_id=\uFFFD\uFFFD status=RS_JOB_NOT_FOUND":             "1",
		"request.size computation_id=count":                                                      "2",
		"request.size.sum_of_values computation_id=count":                                        "100",
		"request.duration.sum_of_values computation_id=count":                                    "1",
		"request.cpu_time computation_id=count":                                                  "3",
		"request.message_count.sum_of_values computation_id=count":                               "10",
		"request.timer_count.sum_of_values computation_id=count":                                 "2",
		"request.visit_count.sum_of_values computation_id=count":                                 "4",
		"request.failed_message.count computation_id=count":                                      "5",
		"job.recreation.count computation_id=count":                                              "1",
		"state.size.sum_of_values state_name=seen state_type=joined_external direction=response": "70",
		"state.item_count.sum_of_values state_name=seen":                                         "7",
		"request.late_message.count computation_id=count":                                        "3",
		"request.watermark_lag computation_id=count":                                             "60",
		"request.watermark_lag computation_id=\uFFFD\uFFFD":                                      "absent",
		"job.count": "3",
		"resource.execute.count command=init status=ok":                 "1",
		"resource.hook.count resource_id=db hook=load status=error":     "1",
		"resource.hook.duration.sum_of_values resource_id=db hook=load": "0.5",
		"resource.lease.count resource_id=db":                           "2",
		"resource.lease.active resource_id=db":                          "1",
	} {
		if got := value(all, builtinPrefix+query); got != want {
			t.Errorf("%s = %s, want %s", query, got, want)
		}
	}
	if value(all, "go_goroutines") == "absent" {
		t.Error("no runtime series")
	}
	for _, s := range all {
		if value([]series{s}, s.label("sensor")+" dc=east pipeline_cluster=c pipeline_path=//p flow_process=companion") == "absent" {
			t.Errorf("common labels are missing from %v", s.Labels)
		}
	}
	if want := []string{"bad-name", "flow_process", "le", "status"}; !slices.Equal(m.droppedTags, want) {
		t.Errorf("dropped tags: %v, want %v", m.droppedTags, want)
	}
}

func declare(t testing.TB, m *Metrics, owner Owner, metric driver.Metric) driver.Instrument {
	t.Helper()
	instrument, err := m.Declare(owner, metric)
	if err != nil {
		t.Fatal(err)
	}
	return instrument
}

func ascending(n int) (bounds []float64) {
	for i := range n {
		bounds = append(bounds, float64(i))
	}
	return bounds
}

func TestUserSeries(t *testing.T) {
	m, a := NewMetrics(Options{}), ComputationOwner("a")
	x, y := driver.Label{Name: "x", Value: "1"}, driver.Label{Name: "y", Value: "é\"\n"}
	declare(t, m, a, driver.Metric{Name: "hits", Labels: []driver.Label{x, y}}).Add(1)
	declare(t, m, a, driver.Metric{Name: "hits", Labels: []driver.Label{y, x}}).Add(2)
	declare(t, m, ComputationOwner("b"), driver.Metric{Name: "hits"}).Add(7)
	gauge := declare(t, m, ResourceOwner("db"), driver.Metric{Kind: driver.Gauge, Name: "hits"})
	gauge.Record(5)
	gauge.Add(-1.5)
	declare(t, m, a, driver.Metric{Kind: driver.Gauge, Name: "nan"}).Record(math.NaN())
	declare(t, m, a, driver.Metric{Kind: driver.Histogram, Name: "widest", Bounds: ascending(maxBounds)}).Record(math.Inf(1))
	histogram := declare(t, m, a, driver.Metric{Kind: driver.Histogram, Name: "size", Bounds: []float64{1, 10}})
	for _, v := range []float64{0, 1, 5, 11, 12, 13, math.NaN()} {
		histogram.Record(v)
	}

	all := scrape(t, m)
	for query, want := range map[string]string{
		"computation.hits computation_id=a x=1": "3", "computation.hits computation_id=b": "7", "resource.hits resource_id=db": "3.5",
		"computation.nan": "absent", "computation.widest": "1", "computation.size.sum_of_values": "42",
	} {
		if got := value(all, "yt.flow.worker."+query); got != want {
			t.Errorf("%s = %s, want %s", query, got, want)
		}
	}
	size := all[slices.IndexFunc(all, func(s series) bool { return s.label("sensor") == "yt.flow.worker.computation.size" })]
	if counts := size.Points[0].Counts; !slices.Equal(counts, []json.Number{"2", "1", "3"}) {
		t.Errorf("buckets: %v", counts)
	}
}

func TestRefusedMetrics(t *testing.T) {
	m, owner := NewMetrics(Options{InstanceTags: map[string]string{"dc": "east"}}), ComputationOwner("a")
	histogram := func(name string, bounds ...float64) driver.Metric {
		return driver.Metric{Kind: driver.Histogram, Name: name, Bounds: bounds}
	}
	labelled := func(name, value string) driver.Metric {
		return driver.Metric{Name: "m", Labels: []driver.Label{{Name: "first", Value: "1"}, {Name: name, Value: value}}}
	}
	declare(t, m, owner, driver.Metric{Name: "taken.count"})
	declare(t, m, owner, histogram("size", 1))
	for _, free := range []string{"epochs", "sink.errors", "event_lag", "cpu_time.own"} {
		declare(t, m, owner, histogram(free, 1))
	}
	for want, metrics := range map[string][]driver.Metric{
		"a name is":             {{}, {Name: "a b"}, {Name: "a\n"}, {Name: "1a"}, {Name: strings.Repeat("a", 201)}, labelled("", "v"), labelled("a.b", "v")},
		"reserved":              {labelled("le", "v"), labelled("sensor", "v"), labelled("__name__", "v"), labelled("computation_id", "v")},
		"newer than":            {{Kind: driver.Histogram + 1, Name: "m"}},
		"instance tag":          {labelled("dc", "v")},
		"given twice":           {labelled("first", "2")},
		"a value is":            {labelled("l", ""), labelled("l", "\x00"), labelled("l", "\xff")},
		"the limit is 16":       {{Name: "m", Labels: make([]driver.Label, 17)}},
		"takes 1 to 50":         {histogram("h"), histogram("h", ascending(51)...)},
		"not finite":            {histogram("h", math.NaN()), histogram("h", math.Inf(1)), histogram("h", math.MaxFloat64)},
		"must ascend":           {histogram("h", 1, 1), histogram("h", 2, 1)},
		"declared as a counter": {{Kind: driver.Gauge, Name: "taken.count"}},
		"with the bounds [1]":   {histogram("size", 2)},
		"clashes":               {{Name: "taken_count"}, histogram("taken", 1), {Name: "size.sum"}, {Name: "size_bucket"}},
		"size_sum_of_values":    {{Name: "size.sum_of_values"}, {Name: "size_sum.of.values"}, histogram("size.sum_of_values", 1)},
		"the worker's own":      {{Name: "cpu.time"}, {Name: "memory_usage"}, histogram("epoch_time", 1), {Name: "timer_streams.registered_count"}},
	} {
		for _, metric := range metrics {
			if _, err := m.Declare(owner, metric); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: got %v, want %q", metric, err, want)
			}
		}
	}
	scrape(t, m)
}

func TestSeriesLimit(t *testing.T) {
	m, owner := NewMetrics(Options{}), ComputationOwner("a")
	for i := range maxUserSeries {
		declare(t, m, owner, driver.Metric{Name: fmt.Sprint("m", i)})
	}
	declare(t, m, owner, driver.Metric{Name: "m0"})
	if _, err := m.Declare(owner, driver.Metric{Name: "more"}); err == nil {
		t.Error("a series past the limit was accepted")
	}
}

// Whatever is accepted, both formats stay sound.
func FuzzDeclare(f *testing.F) {
	f.Add("a", "a.sum", "l", "v", uint8(2), 1.0)
	f.Add("a.sum_of.values", "a", "l", "v", uint8(6), 1.0)
	f.Add("a.b", "a_b", "version", "\\", uint8(4), math.Inf(-1))
	f.Fuzz(func(t *testing.T, first, second, label, text string, kinds uint8, number float64) {
		m := NewMetrics(Options{Pipeline: text, InstanceTags: map[string]string{second: text}})
		m.Computation(text).State(text, InternalState, Request).Observe(1, 1)
		for _, metric := range []driver.Metric{
			{Kind: driver.MetricKind(kinds % 3), Name: first, Bounds: []float64{number}, Labels: []driver.Label{{Name: label, Value: text}}},
			{Kind: driver.MetricKind(kinds / 3 % 3), Name: second, Bounds: []float64{0, number}},
		} {
			if instrument, err := m.Declare(ComputationOwner(text), metric); err == nil {
				instrument.Record(number)
			}
		}
		scrape(t, m)
	})
}

func observer() func() {
	m := NewMetrics(Options{})
	c := m.Computation("count")
	in, out := c.State("seen", InternalState, Request), c.State("seen", InternalState, Response)
	return func() {
		c.ObserveBatch(BatchStats{RequestBytes: 2000, Duration: 25 * time.Microsecond, CPU: 20 * time.Microsecond, Messages: 10})
		in.Observe(300, 10)
		out.Observe(300, 10)
	}
}

func TestBatchesDoNotAllocate(t *testing.T) {
	if allocations := testing.AllocsPerRun(100, observer()); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkBatchWithOneState(b *testing.B) {
	observe := observer()
	for b.Loop() {
		observe()
	}
}

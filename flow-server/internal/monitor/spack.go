package monitor

import (
	"encoding/binary"
	"math"
	"strconv"

	dto "github.com/prometheus/client_model/go"
)

const spackContentType = "application/x-solomon-spack"

// The spack types in use. Rates are running totals, from which the collector derives the rate.
const (
	spackGauge         = 1
	spackRate          = 3
	spackRateHistogram = 6
)

// encodeSpack writes the series in the only format that the worker reads.
func encodeSpack(families []*dto.MetricFamily) []byte {
	var w spackWriter
	for _, family := range families {
		w.family(family)
	}
	return w.finish()
}

// family keeps the series of each name together, as Prometheus text demands: the worker writes
// them in the order in which it reads them.
func (w *spackWriter) family(family *dto.MetricFamily) {
	name, metrics := family.GetName(), family.GetMetric()
	switch family.GetType() {
	case dto.MetricType_COUNTER:
		for _, m := range metrics {
			w.rate(name, summedLabels(m), uint64(m.GetCounter().GetValue()))
		}
	case dto.MetricType_GAUGE:
		for _, m := range metrics {
			w.gauge(name, summedLabels(m), m.GetGauge().GetValue())
		}
	case dto.MetricType_HISTOGRAM:
		for _, m := range metrics {
			bounds, counts := spackBuckets(m.GetHistogram())
			w.histogram(name, summedLabels(m), bounds, counts)
		}
		for _, m := range metrics {
			w.gauge(name+sumSuffix, summedLabels(m), m.GetHistogram().GetSampleSum())
		}
	case dto.MetricType_SUMMARY:
		// The runtime's one summary has one series. It goes as gauges, whose names claim no suffix.
		for _, m := range metrics {
			for _, q := range m.GetSummary().GetQuantile() {
				w.gauge(name, labelsWith(m, quantileLabel, strconv.FormatFloat(q.GetQuantile(), 'g', -1, 64)), q.GetValue())
			}
			w.rate(name+".count", summedLabels(m), m.GetSummary().GetSampleCount())
			w.gauge(name+".sum", summedLabels(m), m.GetSummary().GetSampleSum())
		}
	}
}

// summedLabels also tells the collector to add the series up across workers.
func summedLabels(metric *dto.Metric) []string { return labelsWith(metric, aggregateLabel, "sum") }

// labelsWith returns a series's labels and one more, as names and values in turn.
func labelsWith(metric *dto.Metric, name, value string) []string {
	labels := make([]string, 0, 2*len(metric.GetLabel())+2)
	for _, label := range metric.GetLabel() {
		labels = append(labels, label.GetName(), label.GetValue())
	}
	return append(labels, name, value)
}

// spackBuckets undoes the cumulative counts of Prometheus and spells out the last bucket.
func spackBuckets(histogram *dto.Histogram) (bounds []float64, counts []uint64) {
	var below uint64
	for _, bucket := range histogram.GetBucket() {
		bounds, counts = append(bounds, bucket.GetUpperBound()), append(counts, bucket.GetCumulativeCount()-below)
		below = bucket.GetCumulativeCount()
	}
	return append(bounds, math.MaxFloat64), append(counts, histogram.GetSampleCount()-below)
}

// spackWriter builds a spack 1.1 body of series with one timeless point each. Labels are given as
// names and values in turn.
type spackWriter struct {
	names, values stringPool
	body          []byte
	count         uint32
}

func (w *spackWriter) begin(seriesType byte, sensor string, labels []string) {
	const oneValue = 1
	w.count++
	w.body = append(w.body, seriesType<<2|oneValue, 0)
	w.body = binary.AppendUvarint(w.body, uint64(1+len(labels)/2))
	w.label(sensorLabel, sensor)
	for i := 0; i < len(labels); i += 2 {
		w.label(labels[i], labels[i+1])
	}
}

func (w *spackWriter) label(name, value string) {
	w.body = binary.AppendUvarint(w.body, w.names.intern(name))
	w.body = binary.AppendUvarint(w.body, w.values.intern(value))
}

func (w *spackWriter) word(value uint64) { w.body = binary.LittleEndian.AppendUint64(w.body, value) }

func (w *spackWriter) rate(sensor string, labels []string, total uint64) {
	w.begin(spackRate, sensor, labels)
	w.word(total)
}

// gauge leaves out a value that is not finite, which the worker's JSON has no number for.
func (w *spackWriter) gauge(sensor string, labels []string, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	w.begin(spackGauge, sensor, labels)
	w.word(math.Float64bits(value))
}

func (w *spackWriter) histogram(sensor string, labels []string, bounds []float64, counts []uint64) {
	w.begin(spackRateHistogram, sensor, labels)
	w.body = binary.AppendUvarint(w.body, uint64(len(bounds)))
	for _, bound := range bounds {
		w.word(math.Float64bits(bound))
	}
	for _, count := range counts {
		w.word(count)
	}
}

func (w *spackWriter) finish() []byte {
	const headerSize = 24
	out := []byte{'S', 'P', 1, 1, headerSize, 0, 0, 0}
	for _, field := range []uint32{uint32(len(w.names.bytes)), uint32(len(w.values.bytes)), w.count, w.count} {
		out = binary.LittleEndian.AppendUint32(out, field)
	}
	out = append(append(out, w.names.bytes...), w.values.bytes...)
	// No common time and no common labels: the worker would apply them to its own series.
	out = append(out, 0, 0, 0, 0, 0)
	return append(out, w.body...)
}

type stringPool struct {
	indexes map[string]uint64
	bytes   []byte
}

func (p *stringPool) intern(text string) uint64 {
	index, known := p.indexes[text]
	if !known {
		if p.indexes == nil {
			p.indexes = map[string]uint64{}
		}
		index = uint64(len(p.indexes))
		p.indexes[text] = index
		p.bytes = append(append(p.bytes, text...), 0)
	}
	return index
}

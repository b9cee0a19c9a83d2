package monitor

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver"
)

const (
	sensorLabel      = "sensor"
	aggregateLabel   = "yt_aggr"
	processLabel     = "flow_process"
	clusterLabel     = "pipeline_cluster"
	pipelineLabel    = "pipeline_path"
	computationLabel = "computation_id"
	resourceLabel    = "resource_id"
	quantileLabel    = "quantile"
)

const (
	// maxBounds leaves room for the infinite bucket in the 51 that the worker can decode.
	maxBounds     = 50
	maxLabels     = 16
	maxTextBytes  = 200
	maxUserSeries = 10_000
)

var (
	reservedLabels = []string{
		sensorLabel, aggregateLabel, processLabel, clusterLabel, pipelineLabel, computationLabel, resourceLabel, quantileLabel, "le",
	}
	metricNamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)
	labelNamePattern  = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// checkMetric refuses what would spoil a scrape, the worker's own series included.
func checkMetric(metric driver.Metric, common map[string]string) error {
	if int(metric.Kind) >= len(kindNames) {
		return fmt.Errorf("its kind %d is newer than this flow-server; upgrade that module", metric.Kind)
	}
	if len(metric.Name) > maxTextBytes || !metricNamePattern.MatchString(metric.Name) {
		return fmt.Errorf("a name is 1 to %d ASCII letters, digits, dots and underscores, and starts with a letter or an underscore", maxTextBytes)
	}
	if len(metric.Labels) > maxLabels {
		return fmt.Errorf("%d labels, and the limit is %d", len(metric.Labels), maxLabels)
	}
	seen := map[string]bool{}
	for _, label := range metric.Labels {
		err := checkLabelName(label.Name)
		switch {
		case err != nil:
		case seen[label.Name]:
			err = errors.New("given twice")
		case common[label.Name] != "":
			err = errors.New("the name is taken by an instance tag of the worker")
		case label.Value == "" || len(label.Value) > maxTextBytes || !utf8.ValidString(label.Value) || strings.Contains(label.Value, "\x00"):
			err = fmt.Errorf("a value is 1 to %d bytes of UTF-8 without NUL", maxTextBytes)
		}
		if err != nil {
			return fmt.Errorf("label %.60q: %w", label.Name, err)
		}
		seen[label.Name] = true
	}
	if metric.Kind == driver.Histogram {
		return checkBounds(metric.Bounds)
	}
	return nil
}

func checkLabelName(name string) error {
	if len(name) > maxTextBytes || !labelNamePattern.MatchString(name) {
		return fmt.Errorf("a name is 1 to %d ASCII letters, digits and underscores, and does not start with a digit", maxTextBytes)
	}
	if strings.HasPrefix(name, "__") || slices.Contains(reservedLabels, name) {
		return errors.New("the name is reserved")
	}
	return nil
}

func checkBounds(bounds []float64) error {
	if len(bounds) == 0 || len(bounds) > maxBounds {
		return fmt.Errorf("%d bounds, and a histogram takes 1 to %d", len(bounds), maxBounds)
	}
	for i, bound := range bounds {
		if math.IsNaN(bound) || math.Abs(bound) >= math.MaxFloat64 {
			return fmt.Errorf("bound %v is not finite; the bucket for larger values is implied", bound)
		}
		if i > 0 && bound <= bounds[i-1] {
			return fmt.Errorf("bounds must ascend, but %v follows %v", bound, bounds[i-1])
		}
	}
	return nil
}

// The worker decodes the companion's spack and writes it out with its own series. For Prometheus it
// spells dots as underscores, and gives each distinct name a TYPE line. If two names then fall into
// one family, a strict parser rejects the whole page.

// sumSuffix names the gauge that carries a histogram's sum, which spack has no field for. Prometheus
// would count ".sum" as a part of the histogram.
const sumSuffix = ".sum_of_values"

// textNames lists the names that a metric takes in Prometheus text, be it ours or the worker's.
func textNames(name string, kind driver.MetricKind) []string {
	names := []string{name}
	if kind == driver.Histogram {
		names = append(names, name+"_bucket", name+"_count", name+"_sum", name+sumSuffix)
	}
	for i := range names {
		names[i] = strings.ReplaceAll(names[i], ".", "_")
	}
	return names
}

// workerNames matches the Prometheus names of the series that the worker itself keeps under the
// prefixes of users' metrics. A timer has one of several suffixes, as the exporter is configured.
var workerNames = regexp.MustCompile(`^yt_flow_worker_(` +
	`computation_(cpu_time|epoch|epoch_parts_time|memory_usage|throttlers_(consumed|released))|` +
	`computation_(epoch_time|epoch_parts_time_distribution|message_processing_time|throttlers_wait_time)(_(avg|count|last|max|min|sum))?|` +
	`computation_(event_lag_(in|out)put|sink_event_lag|tables_(erase|lookup|select|update|write)|transaction_manager)_.+|` +
	`computation_((input|key_visitor|output|source|timer)_streams|input_store|job_state_cache)_.+|` +
	`computation_(static_table_key_visitor_joiner|watermark_generator|watermark_info)_.+|` +
	`resource_(companion_manager_.+|revision_instance_count)` +
	`)$`)

package monitor

import (
	"regexp"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
)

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

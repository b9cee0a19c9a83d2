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

package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// homes says where the keys go that people most often write at another level.
var homes = map[string]string{
	"computations":                           "spec",
	"resources":                              "spec",
	"streams":                                "spec",
	"dynamic_spec":                           "the outermost map, beside spec",
	"vanilla":                                "the outermost map, beside spec",
	"sinks":                                  "a computation",
	"source_streams":                         "a computation",
	"timer_streams":                          "a computation",
	"internal_states":                        "a computation's parameters",
	"allow_batching_with_relaxed_guarantees": "a computation's parameters",
	"watermark_strategy":                     "a computation",
	"event_timestamp_assigner":               "a computation's watermark_strategy",
	"watermark_generator":                    "a computation's watermark_strategy",
	"out_of_orderness_bound":                 "a computation's watermark_strategy.watermark_generator",
	"idle_partitions":                        "a computation's watermark_strategy.watermark_generator",
	"key_schema_override":                    "a joiner's join_on",
	"queue_path":                             "the parameters of a queue's source or sink",
	"consumer_path":                          "the parameters of a queue's source",
	"table_path":                             "the parameters of a table's sink",
	"companion_resource_class":               "a resource's parameters",
	"entrypoint":                             "the companion manager's parameters",
	"max_rows_per_batch":                     "dynamic_spec.computations.ID",
	"max_bytes_per_batch":                    "dynamic_spec.computations.ID",
	"batch_duration":                         "dynamic_spec.computations.ID",
	"desired_partition_count":                "dynamic_spec.computations.ID.parameters",
}

// shortestStem keeps a few letters from passing for the start of a key.
const shortestStem = 4

// keyHint guesses what an unknown key stands for: a slip, a key of another level, or the start of a known key.
func keyHint(key string, known []string) string {
	if hint := suggest.Hint(key, known); hint != "" {
		return hint
	}
	if home, found := homes[key]; found {
		return "; it goes in " + home
	}
	stem := strings.TrimSuffix(key, "s")
	longer := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !strings.HasPrefix(name, stem+"_") })
	slices.Sort(longer)
	if len(stem) < shortestStem || len(longer) == 0 {
		return ""
	}
	return "; did you mean " + quoted(slices.Compact(longer), " or ") + "?"
}

// classHint names the stock class that is nearest to an unknown one, or else all of them.
func classHint(class string, stock []string) string {
	if hint := suggest.Hint(class, stock); hint != "" || len(stock) == 0 {
		return hint
	}
	if slices.Contains(stock, CompanionResource) && !strings.Contains(class, "::") {
		return fmt.Sprintf("; for a class of your program, write %q here and companion_resource_class = %q in parameters", CompanionResource, class)
	}
	return ", which has " + strings.Join(stock, ", ")
}

// outputsBehind maps the names of computations and sources to the streams that carry their messages.
func (c *checker) outputsBehind() map[string][]string {
	outputs := map[string][]string{}
	for p, computation := range c.computations() {
		outputs[p.key] = computation.Outputs
		for source := range computation.Sources {
			outputs[source] = computation.Outputs
		}
	}
	return outputs
}

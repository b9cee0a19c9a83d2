package worker

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/limits"
)

// maxPartitions is the most that a cluster gives one computation by default.
const maxPartitions = 20_000

// refuse reports the settings that are in use.
func (f *faults) refuse(place string, inUse map[string]bool) {
	for _, setting := range slices.Sorted(maps.Keys(inUse)) {
		if inUse[setting] {
			f.unmodelled(place, setting)
		}
	}
}

// hasContent reports whether a setting is there and is not an empty map or list.
func hasContent(n *yson.Node) bool {
	return isSet(n) && (n.Kind != yson.KindMap && n.Kind != yson.KindList || len(n.Pairs)+len(n.Items) > 0)
}

// refuseStatic reports what the spec asks for and the embedded worker does not do.
func refuseStatic(f *faults, config *spec.Config) {
	static := config.Root.Get("spec")
	f.refuse("spec", map[string]bool{"failure_handler": isOn(static.Get("failure_handler", "enabled"))})
	for id, r := range order.ByKey(config.Resources) {
		f.refuse(fmt.Sprintf("resource %q", id), map[string]bool{
			"file_providers": r.Class == spec.CompanionResource && hasContent(r.Node.Get("file_providers")),
		})
	}
	for name, c := range order.ByKey(config.Computations) {
		place := fmt.Sprintf("computation %q", name)
		refuseComputation(f, place, c)
		refuseConnectors(f, place, c)
		refuseShape(f, place, c)
	}
}

func refuseComputation(f *faults, place string, c *spec.Computation) {
	strategy, priorities := c.Watermarks, c.Ordering.Priorities
	outranks := func(input string) bool { return priorities[input] != priorities[c.Inputs[0]] }
	f.refuse(place, map[string]bool{
		fmt.Sprintf("the class %q", c.Class):       !c.Class.IsCompanion() && !c.Class.IsPassthrough(),
		"input_ordering.stream_priorities":         slices.ContainsFunc(c.Inputs, outranks),
		"process_function_graph":                   hasContent(c.Node.Get("process_function_graph")),
		"a watermark_percentile below 100":         strategy.Percentile < 100,
		"watermark_alignment.read_delays":          strategy.Alignment != nil && len(strategy.Alignment.ReadDelays) > 0,
		"watermark_generator.late_data_partitions": isSet(strategy.Node.Get("watermark_generator", "late_data_partitions")),
	})
	for name, timer := range order.ByKey(c.Timers) {
		f.refuse(fmt.Sprintf("%s: timer stream %q", place, name), map[string]bool{"delay": timer.Delay != 0, "swift": timer.Swift})
	}
	for name, visitor := range order.ByKey(c.Visitors) {
		f.refuse(fmt.Sprintf("%s: key visitor %q", place, name), map[string]bool{"weak_external_names": len(visitor.WeakExternalNames) > 0})
	}
	for name, manager := range order.ByKey(c.Managers) {
		f.refuse(fmt.Sprintf("%s: state %q", place, name), map[string]bool{"auto_preload = %false": !manager.AutoPreload})
	}
	for name, joiner := range order.ByKey(c.Joiners) {
		f.refuse(fmt.Sprintf("%s: state %q", place, name), map[string]bool{"auto_preload = %false": !joiner.AutoPreload})
	}
}

func refuseConnectors(f *faults, place string, c *spec.Computation) {
	for name, source := range order.ByKey(c.Sources) {
		known := []string{spec.QueueSource, spec.StaticTableSource, spec.RandomSource}
		f.refuse(fmt.Sprintf("%s: source %q", place, name), map[string]bool{
			fmt.Sprintf("the class %q", source.Class): !slices.Contains(known, source.Class),
			"event_timestamp_locator":                 hasContent(source.Parameters.Get("event_timestamp_locator")),
			"system_timestamp_locator":                hasContent(source.Parameters.Get("system_timestamp_locator")),
			"use_planned_timestamps":                  isOn(source.Parameters.Get("use_planned_timestamps")),
		})
	}
	for name, sink := range order.ByKey(c.Sinks) {
		f.refuse(fmt.Sprintf("%s: sink %q", place, name), map[string]bool{
			fmt.Sprintf("the class %q", sink.Class): !isQueueSink(sink) && !isTableSink(sink),
			"aggregate_columns":                     hasContent(sink.Parameters.Get("aggregate_columns")),
		})
	}
}

// refuseShape reports the combinations that no worker can run.
func refuseShape(f *faults, place string, c *spec.Computation) {
	for problem, found := range order.ByKey(map[string]bool{
		"a passthrough needs exactly one output stream":         c.Class.IsPassthrough() && len(c.Outputs) != 1,
		"a source computation cannot have input streams":        c.Class.IsSource() && len(c.Inputs) > 0,
		"only a source computation can have source streams":     !c.Class.IsSource() && len(c.Sources) > 0,
		"only a transform in a companion can have key visitors": c.Class != spec.Transform && len(c.Visitors) > 0,
		"a source computation cannot have a state manager":      c.Class.IsSource() && len(c.Managers) > 0,
		"input streams and key visitors need a group_by_schema": len(c.Inputs)+len(c.Visitors) > 0 && len(c.GroupBy.Columns) == 0,
	}) {
		if found {
			f.addf("%s: %s", place, problem)
		}
	}
}

// refuseDynamic does the same for the dynamic spec.
func refuseDynamic(f *faults, config *spec.Config) {
	if state := config.Root.Get("dynamic_spec", "target_state"); isSet(state) && !slices.Contains([]string{"completed", "working"}, strings.ToLower(state.Text)) {
		f.unmodelled("dynamic_spec", fmt.Sprintf("target_state %q", state.Text))
	}
	for name, d := range order.ByKey(config.Dynamic) {
		place := fmt.Sprintf("dynamic_spec of computation %q", name)
		f.refuse(place, map[string]bool{"skip_if_expression": d.SkipIf != "", "draining": isOn(d.Node.Get("draining"))})
		if d.MaxRows < 1 || d.MaxBytes < 1 {
			f.addf("%s: max_rows_per_batch and max_bytes_per_batch must be positive", place)
		}
		if count := partitionCount(d); count < 1 || count > maxPartitions {
			f.addf("%s: the partition count %d is not between 1 and %d", place, count, maxPartitions)
		}
		for source, settings := range order.ByKey(d.Sources) {
			at := fmt.Sprintf("%s: source %q", place, source)
			f.refuse(at, map[string]bool{
				"draining":            isOn(d.Node.Get("source_streams", source, "draining")),
				"min_event_timestamp": isSet(settings.Parameters.Get("min_event_timestamp")),
				"max_event_timestamp": isSet(settings.Parameters.Get("max_event_timestamp")),
			})
			if settings.Partitions > maxPartitions || settings.MessageSizeMean > limits.MaxMessageSize {
				f.addf("%s: partition_count may be at most %d, and message_size_mean at most %d", at, maxPartitions, limits.MaxMessageSize)
			}
		}
		for visitor, settings := range order.ByKey(d.Visitors) {
			f.refuse(fmt.Sprintf("%s: key visitor %q", place, visitor), map[string]bool{"full_final_pass = %false": !settings.FullFinalPass})
		}
		for _, joiner := range pairsOf(d.Node.Get("external_state_joiners")) {
			f.refuse(fmt.Sprintf("%s: state %q", place, joiner.Key), map[string]bool{
				"cache.ttl on a table that the pipeline writes": isSet(joiner.Value.Get("parameters", "cache", "ttl")) &&
					isWritten(config, config.Computations[name].Joiners[joiner.Key].Path),
			})
		}
	}
}

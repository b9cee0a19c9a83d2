package worker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/query"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	publicspec "github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/limits"
)

// This file lists what a cluster would run and the embedded worker does not model.
// What no worker can run is a matter for package rules.

// maxPartitions is the most that a cluster gives one computation by default.
const maxPartitions = 20_000

// Unmodelled reports the settings of a config that the worker does not model, as far as they show without any schema.
// [New] reports them too. This is for a caller whose own check has failed, and who would give all errors at once.
func Unmodelled(pipeline *publicspec.Config) error {
	config := spec.FromNode(pipeline.File, pipeline.Root)
	places := config.NewPlaces()
	refuseUnmodelled(config, places)
	return places.Root.Err()
}

// refuseIf reports a setting that is in use.
func refuseIf(inUse bool, p *place.Place, setting string) {
	if inUse {
		p.Errorf("%s would change the results, and the embedded worker does not model it", setting)
	}
}

// refuseKeys reports each of the keys that holds something.
func refuseKeys(p *place.Place, keys ...string) {
	for _, key := range keys {
		refuseIf(p.At(key).HasContent(), p.At(key), key)
	}
}

// refuseSwitch reports a switch that is in the given position.
func refuseSwitch(p *place.Place, position bool) {
	refuseIf(p.Flag(!position) == position, p, fmt.Sprintf("%s = %%%v", p.Key, position))
}

func refuseClass(modelled bool, p *place.Place, class string) {
	refuseIf(!modelled && class != "", p, fmt.Sprintf("the class %q", class)) // The rules report a missing one.
}

// refuseExpression reports a part of the query language that is not evaluated here.
func refuseExpression(p *place.Place, text string) {
	p.Fail(fmt.Sprintf("%s %.200q: ", p.Key, text), unsupportedIn(text))
}

func unsupportedIn(expression string) error {
	e, err := query.Parse(expression)
	if err != nil {
		return nil // It is empty, or the rules report it.
	}
	return e.Unsupported()
}

func refuseUnmodelled(config *spec.Config, places spec.Places) {
	refuseIf(places.Static.At("failure_handler", "enabled").Flag(false), places.Static.At("failure_handler"), "failure_handler")
	for p, r := range place.Each(places.Static.At("resources"), "resource", config.Resources) {
		if r.Class == spec.CompanionResource {
			refuseKeys(p, "file_providers")
		}
	}
	for p, c := range place.Each(places.Static.At("computations"), "computation", config.Computations) {
		refuseComputation(p, c)
		refuseStates(p, c)
		refuseConnectors(p, c)
	}
	state := places.Dynamic.At("target_state")
	running := state.Node == nil || strings.EqualFold(state.Node.Text, "completed") || strings.EqualFold(state.Node.Text, "working")
	refuseIf(!running, state, "target_state "+state.String())
	for p, d := range place.Each(places.Dynamic.At("computations"), "computation", config.Dynamic) {
		refuseDynamic(p, d, config)
	}
}

func refuseComputation(p *place.Place, c *spec.Computation) {
	refuseClass(c.Class.IsStock(), p.At("computation_class_name"), string(c.Class))
	refuseKeys(p, "process_function_graph")
	for _, column := range c.GroupBy.Columns {
		refuseExpression(p.At("group_by_schema"), column.Expression)
	}

	strategy := p.At("watermark_strategy")
	refuseIf(c.Watermarks.Percentile < spec.PrecisePercentile, strategy.At("watermark_percentile"), "a watermark_percentile below 100")
	late := strategy.At("watermark_generator", "late_data_partitions")
	refuseIf(late.Node != nil, late, late.Key)
	for entry, timer := range place.Each(p.At("timer_streams"), "timer stream", c.Timers) {
		refuseIf(timer.Delay != 0, entry.At("delay"), "delay")
		refuseSwitch(entry.At("swift"), true)
	}
}

func refuseStates(p *place.Place, c *spec.Computation) {
	for _, entry := range p.At("external_state_managers").Entries("state manager") {
		refuseSwitch(entry.At("auto_preload"), false)
	}
	for _, entry := range p.At("external_state_joiners").Entries("joiner") {
		refuseSwitch(entry.At("auto_preload"), false)
	}
	for _, entry := range p.At("key_visitor_streams").Entries("key visitor") {
		refuseIf(c.Class.IsSwift(), entry, "a key visitor in a swift computation")
		for name, at := range entry.At("external_names").Names() {
			refuseIf(c.Joiners[name].KeyOverride != nil && c.Joiners[name].Class != spec.SimpleJoiner, at, "covering a joiner with a key_schema_override")
		}
	}
}

func refuseConnectors(p *place.Place, c *spec.Computation) {
	for entry, source := range place.Each(p.At("source_streams"), "source", c.Sources) {
		refuseClass(slices.Contains([]string{spec.QueueSource, spec.StaticTableSource, spec.RandomSource}, source.Class), entry, source.Class)
		checkLocator(entry.At("parameters", "event_timestamp_locator"), source.EventTime)
		checkLocator(entry.At("parameters", "system_timestamp_locator"), source.SystemTime)
		refuseSwitch(entry.At("parameters", "use_planned_timestamps"), true)
	}
	for entry, sink := range place.Each(p.At("sinks"), "sink", c.Sinks) {
		refuseClass(sink.IsQueue() || sink.IsTable(), entry, sink.Class)
	}
}

// refuseDynamic goes through the dynamic spec of one computation.
func refuseDynamic(p *place.Place, d *spec.Dynamic, config *spec.Config) {
	refuseSwitch(p.At("draining"), true)
	refuseExpression(p.At("skip_if_expression"), d.SkipIf)
	checkAtMost(p.At("parameters"), "the partition count", d.StartPartitions(), maxPartitions)
	for entry, source := range place.Each(p.At("source_streams"), "source", d.Sources) {
		refuseSwitch(entry.At("draining"), true)
		refuseKeys(entry.At("parameters"), "min_event_timestamp", "max_event_timestamp")
		checkAtMost(entry, "partition_count", source.Partitions, maxPartitions)
		checkAtMost(entry, "message_size_mean", source.MessageSizeMean, limits.MaxMessageSize)
	}
	for _, entry := range p.At("key_visitor_streams").Entries("key visitor") {
		refuseSwitch(entry.At("full_final_pass"), false)
	}
	for entry, joiner := range place.Each(p.At("external_state_joiners"), "joiner", config.Computations[p.Key].Joiners) {
		ttl := entry.At("parameters", "cache", "ttl")
		refuseIf(ttl.Node != nil && slices.Contains(writtenPaths(config), joiner.Path.Name), ttl, "cache.ttl on a table that the pipeline writes")
	}
}

func checkAtMost(p *place.Place, what string, value, limit int) {
	if value > limit {
		p.Errorf("%s is %d, but the embedded worker takes at most %d", what, value, limit)
	}
}

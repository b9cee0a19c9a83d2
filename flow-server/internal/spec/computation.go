package spec

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Computation is the static spec of one computation.
type Computation struct {
	Node  *yson.Node
	Class Class
	// GroupBy is the schema of keys. It is never nil, and has no columns where there is no key.
	GroupBy         *table.Schema
	Inputs, Outputs []string
	Sources         map[string]Source
	Sinks           map[string]Sink
	Timers          map[string]Timer
	Visitors        map[string]Visitor
	// Dependencies lists the streams that the items of a stream may derive from. Every output and timer stream has an entry.
	Dependencies map[string][]string

	// Parameters holds the worker's keys and the user's own. It is nil if absent.
	Parameters *yson.Node
	// Function is the processing_function, if any.
	Function       string
	FunctionIDs    []string
	InternalStates []string
	// RelaxedBatching lets an output of a swift map have several parents.
	RelaxedBatching bool
	// MaxMessageSize is the most bytes that an output may take in the worker's memory.
	MaxMessageSize int

	Managers     map[string]Manager
	Joiners      map[string]Joiner
	StateJoiners map[string]StateJoiner
	// Resources holds the required resources, by id.
	Resources  map[string]Requirement
	Watermarks Watermarks
	Ordering   Ordering

	timerSelfDependency, nonUintKey, compactInput, pagedTimers, localOutputs bool
}

// TimeType names one of the clocks of a pipeline.
type TimeType string

// The clocks that timers and input ordering can follow.
const (
	EventTime   TimeType = "event_time"
	SystemTime  TimeType = "system_time"
	CurrentTime TimeType = "current_time"
)

// Timer is a timer stream.
type Timer struct {
	Node     *yson.Node
	TimeType TimeType
	// Watched holds the streams whose watermarks make a timer due, each with its delay.
	// Unless the spec names them, they are the timer stream's dependencies.
	Watched map[string]time.Duration
	// Deduplicate collapses the pending timers of a key that have the same trigger.
	Deduplicate bool
	Delay       time.Duration
	Swift       bool
}

// Visitor is a key visitor stream. Its lists are nil if the spec omits them.
type Visitor struct {
	Node *yson.Node
	// Names are the internal states to cover, each with a leading slash.
	Names                            []string
	ExternalNames, WeakExternalNames []string
	// Upstream lists the streams whose end starts the final pass: by default, all inputs and sources.
	Upstream []string
}

// Ordering is a computation's preference between its input streams.
type Ordering struct {
	TimeType   TimeType
	Delays     map[string]time.Duration
	Priorities map[string]int
}

// ParseComputation reads the spec of one computation as a worker sends it to a companion. It ignores unknown keys,
// and leaves at their defaults the settings that only a worker acts on: the parameters of sources, sinks and state
// tables, the input ordering, and all of the watermark strategy but the assigner.
func ParseComputation(n *yson.Node) (*Computation, error) {
	log := &faultLog{trusted: true}
	log.nowhere = rootPlace(log, nil)
	p := rootPlace(log, n)
	p.key = "the computation spec"
	p.is(yson.KindMap, "a map")
	c := readComputation(p)
	if c.Class == "" && len(log.faults) == 0 {
		p.errorf("computation_class_name is missing")
	}
	var errs []error
	for _, fault := range log.faults {
		errs = append(errs, errors.New(fault.Message))
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return c, nil
}

// forWorker returns the map under key, or nothing where a companion is reading.
func (p *place) forWorker(key string) *place {
	if p.log.trusted {
		return p.log.nowhere
	}
	return p.block(key)
}

func readComputation(p *place) *Computation {
	c := &Computation{
		Node:         p.node,
		Class:        Class(p.required("computation_class_name").text("")),
		GroupBy:      p.at("group_by_schema").schema(),
		Inputs:       p.at("input_stream_ids").set(),
		Outputs:      p.at("output_stream_ids").set(),
		Sources:      blocksOf(p.at("source_streams"), "source", readSource),
		Sinks:        blocksOf(p.at("sinks"), "sink", readSink),
		Timers:       blocksOf(p.at("timer_streams"), "timer stream", readTimer),
		Visitors:     blocksOf(p.at("key_visitor_streams"), "key visitor", readVisitor),
		Dependencies: mapOf(p.at("streams_dependency"), "streams_dependency of", (*place).set),
		Function:     p.at("processing_function").text(""),
		Managers:     blocksOf(p.at("external_state_managers"), "state manager", readManager),
		Joiners:      blocksOf(p.at("external_state_joiners"), "joiner", readJoiner),
		StateJoiners: blocksOf(p.at("state_joiners"), "state joiner", readStateJoiner),
		Resources:    blocksOf(p.at("required_resource_ids"), "required resource", readRequirement),
		Watermarks:   readWatermarks(p.block("watermark_strategy")),
		Ordering:     readOrdering(p.forWorker("input_ordering")),
	}
	if c.GroupBy == nil {
		c.GroupBy = &table.Schema{}
	}
	c.MaxMessageSize = int(max(p.at("max_local_message_byte_size").size(0), table.MaxValueSize))
	p.block("processing_function_parameters")
	c.readParameters(p.block("parameters"))
	c.fillDependencies()
	if !p.log.trusted {
		c.readTuning(p)
	}
	return c
}

func (c *Computation) readParameters(p *place) {
	c.Parameters = p.mapNode()
	if !c.Class.IsCompanion() && !c.Class.IsPassthrough() {
		return
	}
	c.FunctionIDs = p.at("function_ids").list()
	c.InternalStates = p.at("internal_states").set()
	c.RelaxedBatching = p.at("allow_batching_with_relaxed_guarantees").flag(false)
	choice(p.at("processing_mode"), "", "exactly_once", "at_least_once_consistent")
}

// readTuning reads the settings that matter only to the check.
func (c *Computation) readTuning(p *place) {
	c.timerSelfDependency = p.at("allow_timer_self_dependency").flag(false)
	c.nonUintKey = p.at("experimental_enable_non_uint_key").flag(false)
	c.compactInput = p.at("use_compact_input_messages").flag(false)
	c.pagedTimers = strings.EqualFold(p.at("timer_store_backend").text(""), "paged")
	c.localOutputs = p.at("max_local_message_byte_size").node != nil
	p.finish("distribution_ordering", "timer_page_size", "heavy_hitters", "pivot_finder", "worker_group", "process_function_graph")
}

// fillDependencies gives the streams that the spec leaves out their default parents.
func (c *Computation) fillDependencies() {
	upstream := slices.Concat(c.Inputs, sortedKeys(c.Sources))
	timers := sortedKeys(c.Timers)
	if c.Dependencies == nil {
		c.Dependencies = make(map[string][]string, len(timers)+len(c.Outputs))
	}
	fill := func(streams, parents []string) {
		for _, stream := range streams {
			if _, given := c.Dependencies[stream]; !given {
				c.Dependencies[stream] = slices.Clip(parents)
			}
		}
	}
	fill(timers, upstream)
	fill(c.Outputs, slices.Concat(upstream, timers))

	for name, timer := range c.Timers {
		if timer.Watched == nil {
			timer.Watched = withoutDelay(c.Dependencies[name])
			c.Timers[name] = timer
		}
	}
	for name, visitor := range c.Visitors {
		if visitor.Upstream == nil {
			visitor.Upstream = slices.Clip(upstream)
			c.Visitors[name] = visitor
		}
	}
}

func sortedKeys[T any](m map[string]T) []string {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

func withoutDelay(streams []string) map[string]time.Duration {
	delays := make(map[string]time.Duration, len(streams))
	for _, stream := range streams {
		delays[stream] = 0
	}
	return delays
}

func readTimeType(p *place) TimeType {
	return choice(p.at("time_type"), EventTime, EventTime, SystemTime, CurrentTime)
}

func readTimer(p *place) Timer {
	timer := Timer{
		Node:        p.node,
		TimeType:    readTimeType(p),
		Watched:     durations(p.at("streams_with_delays")),
		Deduplicate: p.at("deduplicate_equal_timestamps").flag(true),
		Delay:       p.at("delay").duration(0),
		Swift:       p.at("swift").flag(false),
	}
	if streams := p.at("streams").set(); timer.Watched == nil && streams != nil {
		timer.Watched = withoutDelay(streams)
	}
	p.finish()
	return timer
}

func readVisitor(p *place) Visitor {
	defer p.finish()
	positive(p.at("bucket_count"), 0)
	return Visitor{
		Node:              p.node,
		Names:             p.at("names").set(),
		ExternalNames:     p.at("external_names").set(),
		WeakExternalNames: p.at("weak_external_names").set(),
		Upstream:          p.at("upstream_streams").set(),
	}
}

func readOrdering(p *place) Ordering {
	defer p.finish()
	return Ordering{
		TimeType:   readTimeType(p),
		Delays:     durations(p.at("stream_delays")),
		Priorities: mapOf(p.at("stream_priorities"), "priority of", func(entry *place) int { return within(entry, 0, -15, 15) }),
	}
}

package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Computation is the static spec of one computation.
type Computation struct {
	Node  *yson.Node
	Class Class
	// FlowVersion is that of the config. A job's own spec does not tell it.
	FlowVersion FlowVersion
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
	// CopiedColumns says, for each output stream, which column each added key column is a copy of.
	CopiedColumns map[string]map[string]string
	// PassesUntimed has a source's reader pass on a row without a sound event time, for the dead letters of the next step.
	PassesUntimed bool
	// MaxMessageSize is the most bytes that an output may take in the worker's memory.
	MaxMessageSize int

	Managers     map[string]Manager
	Joiners      map[string]Joiner
	StateJoiners map[string]StateJoiner
	// Resources holds the required resources, by id.
	Resources  map[string]Requirement
	Watermarks Watermarks
	Ordering   Ordering

	// TimerSelfDependency, NonUintKey and CompactInput are allow_timer_self_dependency,
	// experimental_enable_non_uint_key and use_compact_input_messages.
	TimerSelfDependency, NonUintKey, CompactInput bool
	// PagedTimers is set for the paged timer store.
	PagedTimers bool
	// LocalOutputs is set where max_local_message_byte_size keeps the outputs for the computation's own sinks.
	LocalOutputs bool
}

// maxLocalMessageSize is the most that max_local_message_byte_size can allow.
const maxLocalMessageSize = 128 << 20

// maxStreamDelay is the most that input_ordering can delay a stream by.
const maxStreamDelay = 36525 * 24 * time.Hour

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
	p := place.TrustedRoot("the computation spec", n)
	p.Map()
	c := readComputation(p)
	if err := p.Err(); err != nil {
		return nil, err
	}
	if c.Class == "" {
		return nil, errors.New("computation_class_name is missing")
	}
	return c, nil
}

func readComputation(p *place.Place) *Computation {
	p.AllowNull("processing_function", "experimental_enable_non_uint_key", "use_compact_input_messages",
		"max_local_message_byte_size", "timer_store_backend")
	c := &Computation{
		Node:         p.Node,
		Class:        Class(p.At("computation_class_name").Require().Text("")),
		GroupBy:      cmp.Or(readSchema(p.At("group_by_schema")), &table.Schema{}),
		Inputs:       p.At("input_stream_ids").Set(),
		Outputs:      p.At("output_stream_ids").Set(),
		Sources:      place.BlocksOf(p.At("source_streams"), "source", readSource),
		Sinks:        place.BlocksOf(p.At("sinks"), "sink", readSink),
		Timers:       place.BlocksOf(p.At("timer_streams"), "timer stream", readTimer),
		Visitors:     place.BlocksOf(p.At("key_visitor_streams"), "key visitor", readVisitor),
		Dependencies: place.MapOf(p.At("streams_dependency"), "streams_dependency of", (*place.Place).Set),
		Function:     p.At("processing_function").Text(""),
		Managers:     place.BlocksOf(p.At("external_state_managers"), "state manager", readManager),
		Joiners:      place.BlocksOf(p.At("external_state_joiners"), "joiner", readJoiner),
		StateJoiners: place.BlocksOf(p.At("state_joiners"), "state joiner", readStateJoiner),
		Resources:    place.BlocksOf(p.At("required_resource_ids"), "required resource", readRequirement),
		Watermarks:   readWatermarks(p.Block("watermark_strategy")),
		Ordering:     readOrdering(p.WorkerBlock("input_ordering")),
	}
	c.MaxMessageSize = max(p.At("max_local_message_byte_size").SizeWithin(0, table.MaxValueSize, maxLocalMessageSize), table.MaxValueSize)
	p.Allow(place.Map, "processing_function_parameters")
	c.CopiedColumns = readCopies(p)
	c.PassesUntimed = p.At("processing_function_parameters", PassUntimedKey).Flag(false)
	c.readParameters(p.Block("parameters"))
	c.fillDependencies()
	if !p.Trusted() {
		c.readTuning(p)
	}
	return c
}

func (c *Computation) readParameters(p *place.Place) {
	c.Parameters = p.Map()
	if !c.Class.IsStock() {
		return
	}
	p.AllowNull("function_ids", "internal_states")
	c.FunctionIDs = p.At("function_ids").List()
	c.InternalStates = p.At("internal_states").Set()
	c.RelaxedBatching = p.At("allow_batching_with_relaxed_guarantees").Flag(false)
	place.Choice(p.At("processing_mode"), "", "exactly_once", "at_least_once_consistent")
}

// readTuning reads the settings that matter only to the check.
func (c *Computation) readTuning(p *place.Place) {
	c.TimerSelfDependency = p.At("allow_timer_self_dependency").Flag(false)
	c.NonUintKey = p.At("experimental_enable_non_uint_key").Flag(false)
	c.CompactInput = p.At("use_compact_input_messages").Flag(false)
	c.PagedTimers = strings.EqualFold(p.At("timer_store_backend").Text(""), "paged")
	c.LocalOutputs = p.At("max_local_message_byte_size").Node != nil
	p.AllowKeys(computationTuning)
	if c.Class.IsStock() {
		p.At("parameters").AllowKeys(parameterTuning)
	}
}

// fillDependencies gives the streams that the spec leaves out their default parents.
func (c *Computation) fillDependencies() {
	upstream := slices.Concat(c.Inputs, order.Keys(c.Sources))
	timers := order.Keys(c.Timers)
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

// IsPrivate reports whether the name is that of a source, a timer stream or a key visitor of the computation.
func (c *Computation) IsPrivate(stream string) bool {
	_, source := c.Sources[stream]
	_, timer := c.Timers[stream]
	_, visitor := c.Visitors[stream]
	return source || timer || visitor
}

func withoutDelay(streams []string) map[string]time.Duration {
	delays := make(map[string]time.Duration, len(streams))
	for _, stream := range streams {
		delays[stream] = 0
	}
	return delays
}

func readTimeType(p *place.Place) TimeType {
	return place.Choice(p.At("time_type"), EventTime, EventTime, SystemTime, CurrentTime)
}

func readTimer(p *place.Place) Timer {
	p.AllowNull("streams", "streams_with_delays")
	timer := Timer{
		TimeType:    readTimeType(p),
		Watched:     readDurations(p.At("streams_with_delays")),
		Deduplicate: p.At("deduplicate_equal_timestamps").Flag(true),
		Delay:       p.At("delay").Duration(0),
		Swift:       p.At("swift").Flag(false),
	}
	if streams := p.At("streams").Set(); timer.Watched == nil && streams != nil {
		timer.Watched = withoutDelay(streams)
	}
	return timer
}

func readVisitor(p *place.Place) Visitor {
	p.AllowNull("names", "external_names", "weak_external_names", "upstream_streams")
	if !p.Trusted() {
		p.Allow(place.PositiveInt, "bucket_count")
	}
	return Visitor{
		Names:             p.At("names").Set(),
		ExternalNames:     p.At("external_names").Set(),
		WeakExternalNames: p.At("weak_external_names").Set(),
		Upstream:          p.At("upstream_streams").Set(),
	}
}

func readOrdering(p *place.Place) Ordering {
	defer p.Finish()
	for _, delay := range p.At("stream_delays").Entries("stream_delays of") {
		if delay.Duration(0) > maxStreamDelay {
			delay.Refusef("the value must be at most 100 years, not %s", delay)
		}
	}
	return Ordering{
		TimeType:   readTimeType(p),
		Delays:     readDurations(p.At("stream_delays")),
		Priorities: place.MapOf(p.At("stream_priorities"), "priority of", func(entry *place.Place) int { return place.Within(entry, 0, -15, 15) }),
	}
}

func readDurations(p *place.Place) map[string]time.Duration {
	return place.MapOf(p, p.Key+" of", func(entry *place.Place) time.Duration { return entry.Duration(0) })
}

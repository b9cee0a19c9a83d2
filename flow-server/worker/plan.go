package worker

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/limits"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// computation is one node of the pipeline.
type computation struct {
	name      string
	spec      *spec.Computation
	specBytes []byte
	dynamic   *spec.Dynamic
	filter    filter

	local                                  map[string]*stream
	inputs                                 []*reader
	outputs, sources, timers, visitors     []*stream
	keyers                                 map[*stream]*keyer
	copies                                 map[*stream]*logical.Projection // of a passthrough; nil where rows fit as they are
	internal, external, joined, sinkTables []*state
	resources                              []client.Dependency
	delays                                 []readDelay

	jobs []*job
	stepSpace
	stats, shownStats Stats
	lags              lags
	tally             map[counterName]uint64
	skipped           uint64 // messages that the filter has dropped
	duplicated        int    // outputs that chaos has published a second time
	unlimited         bool   // some batch had result.unlimited set
}

// blame names the computation in an error.
func (c *computation) blame(err error) error { return client.Blame("computation", c.name, err) }

// planner builds a worker from a config. It relies on package rules, so it meets no unknown name and
// no cycle. It reports only what the worker does not model, and what the options lack or get wrong.
type planner struct {
	*Worker
	places  spec.Places
	missing []error
	claimed map[*Table]*SavedTable // of Options.Resume
}

func (w *Worker) plan() error {
	p := &planner{Worker: w, places: w.config.Places(), claimed: map[*Table]*SavedTable{}}
	p.inferSchemas()
	if !p.check(w.config, p.places) {
		return p.err()
	}
	for name, s := range order.ByKey(w.config.Computations) {
		w.addComputation(name, s)
	}
	w.streams = order.ByDependency(w.streams, (*stream).otherParents)
	p.planCompanion()
	p.planTables()
	w.planResources()
	// The rest needs only the schemas, so its refusals join those so far wherever they are known.
	p.planSchemas()
	for _, c := range w.computations {
		if p.hasSchemas(c) {
			p.planComputation(c)
		}
	}
	if err := p.err(); err != nil {
		return err
	}
	for _, c := range w.computations {
		c.repartition()
	}
	w.computations = order.ByDependency(w.computations, (*computation).upstream)
	if w.options.Resume == nil {
		return nil
	}
	return p.restore(w.options.Resume)
}

func (p *planner) err() error { return errors.Join(p.places.Root.Err(), errors.Join(p.missing...)) }

// inferSchemas completes the schemas that the options give.
func (p *planner) inferSchemas() {
	given := infer.Schemas{Streams: opaque.UnwrapAll(p.options.Streams), Sources: opaque.UnwrapAll(p.options.Sources)}
	p.schemas = infer.Run(p.config, p.places, given, nil)
	for _, c := range p.config.Computations {
		for _, name := range slices.Concat(c.Inputs, c.Outputs) {
			if p.schemas.Stream(p.config, name) == nil {
				p.schemas.Streams[name] = nil // With a nil entry, the rules do not report the stream too.
			}
		}
	}
	for name, schema := range order.ByKey(p.schemas.Streams) {
		if schema == nil {
			p.missing = append(p.missing, &MissingSchemaError{"stream", name})
		}
	}
}

// check reports what is wrong with a config and what of it is not modelled. It returns whether the config obeys the rules.
func (w *Worker) check(config *spec.Config, places spec.Places) (sound bool) {
	rules.Apply(config, places, rules.Options{Embedded: true, Schemas: w.schemas})
	sound = places.Root.Err() == nil
	refuseUnmodelled(config, places)
	return sound
}

func (w *Worker) addComputation(name string, s *spec.Computation) {
	c := &computation{name: name, spec: s, dynamic: w.config.Dynamic[name], local: map[string]*stream{}, tally: map[counterName]uint64{}}
	c.stats.Computation, c.shownStats.Computation = name, name
	w.computations = append(w.computations, c)
	add := func(global, local string) *stream {
		if w.byName[global] == nil {
			w.byName[global] = &stream{name: global, local: local, specID: firstSpecID + int64(len(w.streams))}
			w.streams = append(w.streams, w.byName[global])
		}
		c.local[local] = w.byName[global]
		return c.local[local]
	}
	own := func(list *[]*stream, global, local string) *stream {
		owned := add(global, local)
		owned.owner = c
		*list = append(*list, owned)
		return owned
	}
	for _, input := range s.Inputs {
		r := &reader{computation: c, stream: add(input, input), event: infinity, system: infinity}
		c.inputs = append(c.inputs, r)
		r.stream.readers = append(r.stream.readers, r)
	}
	for _, output := range s.Outputs {
		own(&c.outputs, output, output)
	}
	for local, settings := range order.ByKey(s.Sources) {
		w.addSource(own(&c.sources, name+"/"+local, local), settings)
	}
	for local, settings := range order.ByKey(s.Timers) {
		own(&c.timers, name+"/"+local, local).timers = newTimerStore(local, settings, c.spec.FlowVersion)
	}
	for local := range order.ByKey(s.Visitors) {
		own(&c.visitors, name+"/"+local, local).visitor = newVisitor(local, w.clock)
	}
	for _, derived := range slices.Concat(c.outputs, c.timers, c.visitors) {
		derived.parents = c.lookUp(s.Dependencies[derived.local])
	}
}

// lookUp finds streams of the computation by their local names.
func (c *computation) lookUp(names []string) []*stream {
	var streams []*stream
	for _, name := range names {
		streams = append(streams, c.local[name])
	}
	return streams
}

func (p *planner) planCompanion() {
	for _, c := range p.computations {
		switch {
		case !c.spec.Class.IsCompanion() || p.client != nil:
		case p.options.Companion == nil:
			p.places.Computation(c.name).Errorf("it runs in a companion, and there is none")
		default:
			p.client = newClient(p.config, p.options.Companion)
		}
	}
}

// upstream lists the computations that write what c reads.
func (c *computation) upstream() []*computation {
	var writers []*computation
	for _, r := range c.inputs {
		writers = append(writers, r.stream.owner)
	}
	for _, s := range c.joined {
		writers = append(writers, s.table.writer)
	}
	return slices.DeleteFunc(writers, func(writer *computation) bool { return writer == nil })
}

// planSchemas gives each stream of rows its schema. A source that has none cannot be fed.
func (p *planner) planSchemas() {
	for _, s := range p.streams {
		switch {
		case s.source == nil:
			s.schema = p.schemas.Stream(p.config, s.name)
		case p.hasSchemas(s.owner):
			p.planSourceSchema(s.source)
		}
		if s.schema != nil {
			s.jsonColumns = limits.JSONColumns(s.schema)
			var err error
			s.schemaBytes, err = s.schema.MarshalYSON()
			p.places.Static.At("streams", s.name).Named("stream").Fail("", err)
		}
	}
}

// hasSchemas reports whether the schemas of a computation's inputs, outputs and sorted-table sinks are known.
func (p *planner) hasSchemas(c *computation) bool {
	return !slices.ContainsFunc(slices.Concat(c.spec.Inputs, c.spec.Outputs), func(name string) bool { return p.schemas.Stream(p.config, name) == nil }) &&
		!slices.ContainsFunc(c.sinkTables, func(s *state) bool { return len(s.table.key.Columns) == 0 })
}

// rowStreams lists the inputs, and the sources that can be fed.
func (c *computation) rowStreams() []*stream {
	var streams []*stream
	for _, r := range c.inputs {
		streams = append(streams, r.stream)
	}
	return slices.DeleteFunc(append(streams, c.sources...), func(s *stream) bool { return s.schema == nil })
}

// planComputation prepares all that the worker itself does with the computation's rows.
func (p *planner) planComputation(c *computation) {
	at := p.places.Computation(c.name)
	c.keyers, c.copies = map[*stream]*keyer{}, map[*stream]*logical.Projection{}
	isKeyRefused := slices.ContainsFunc(c.spec.GroupBy.Columns, func(column table.Column) bool { return unsupportedIn(column.Expression) != nil })
	var err error
	for _, s := range c.rowStreams() {
		if s.source == nil && !isKeyRefused {
			c.keyers[s] = &keyer{}
			c.keyers[s].Builder, err = rowkey.NewBuilder(s.schema, c.spec.GroupBy)
			at.At("group_by_schema").Fail("group_by_schema: ", err)
		}
		if c.spec.Class.IsPassthrough() && !s.schema.Equal(c.outputs[0].schema) {
			c.copies[s], err = logical.NewProjection(s.schema, c.outputs[0].schema)
			at.Fail(fmt.Sprintf("stream %q cannot be copied to %q: ", s.local, c.outputs[0].name), err)
		}
	}
	p.planDelays(at, c)
	c.filter = c.planFilter(p.places, c.dynamic)
	for _, s := range c.joined {
		s.planJoin(at.At("external_state_joiners", s.name).Named("joiner"), c)
	}
	for name := range order.ByKey(c.spec.Sinks) {
		p.planSink(at.At("sinks", name).Named("sink"), c, name)
	}
	c.specBytes, err = yson.MarshalFormat(c.specAsSent(), yson.FormatBinary)
	at.Fail("", err)
}

package worker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/limits"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// computation is one node of the pipeline.
type computation struct {
	name      string
	spec      *spec.Computation
	specBytes []byte
	dynamic   *spec.Dynamic

	local                                  map[string]*stream
	inputs                                 []*reader
	outputs, sources, timers, visitors     []*stream
	keyers                                 map[*stream]*rowkey.Builder
	copies                                 map[*stream]*logical.Projection // of a passthrough; nil where rows fit as they are
	assigner                               *assigner
	maxMessageSize                         int
	internal, external, joined, sinkTables []*state
	resources                              []client.Dependency

	jobs              []*job
	inbox             []*message
	keyBuffer         []byte
	scratch           rowkey.Scratch
	stats, shownStats Stats
	unlimited         bool // as in a result
}

func (c *computation) place() string { return fmt.Sprintf("computation %q", c.name) }

// blame names the computation in an error.
func (c *computation) blame(err error) error {
	if err == nil {
		return nil
	}
	if strings.HasPrefix(err.Error(), c.place()) { // a Go companion names it too
		return err
	}
	return fmt.Errorf("%s: %w", c.place(), err)
}

func (w *Worker) plan(f *faults) {
	refuseStatic(f, w.config)
	refuseDynamic(f, w.config)
	for name, s := range order.ByKey(w.config.Computations) {
		w.addComputation(f, name, s)
	}
	for _, c := range w.computations {
		w.link(f, c)
	}
	var cyclic []*stream
	w.streams, cyclic = order.ByDependency(w.streams, (*stream).otherParents)
	for _, s := range cyclic {
		f.addf("stream %q derives from itself: narrow streams_dependency to break the cycle", s.name)
	}
	w.planSchemas(f)
	w.planTables(f)
	w.planResources(f)
	if len(*f) > 0 {
		return
	}
	for _, c := range w.computations {
		c.planRows(f)
		w.planSinks(f, c)
		w.planVisitors(f, c)
		var err error
		c.specBytes, err = yson.MarshalFormat(c.specAsSent(), yson.FormatBinary)
		f.check(c.place(), err)
		c.repartition()
	}
	w.computations, _ = order.ByDependency(w.computations, (*computation).upstream)
}

func (w *Worker) addComputation(f *faults, name string, s *spec.Computation) {
	c := &computation{name: name, spec: s, dynamic: w.config.Dynamic[name], local: map[string]*stream{}}
	c.stats.Computation, c.shownStats.Computation = name, name
	w.computations = append(w.computations, c)
	add := func(global, local string) *stream {
		if c.local[local] != nil {
			f.addf("%s: the stream name %q is used twice", c.place(), local)
		}
		if w.byName[global] == nil {
			w.byName[global] = &stream{name: global, local: local, specID: firstSpecID + int64(len(w.streams))}
			w.streams = append(w.streams, w.byName[global])
		}
		c.local[local] = w.byName[global]
		return c.local[local]
	}
	own := func(list *[]*stream, global, local string) *stream {
		owned := add(global, local)
		if owned.owner != nil {
			f.addf("%s: stream %q already has the producer %q", c.place(), local, owned.owner.name)
		}
		owned.owner, *list = c, append(*list, owned)
		return owned
	}
	for _, input := range s.Inputs {
		r := &reader{computation: c, stream: add(input, input), event: infinity, system: infinity}
		r.order, r.delay = s.Ordering.TimeType, seconds(s.Ordering.Delays[input])
		c.inputs, r.stream.readers = append(c.inputs, r), append(r.stream.readers, r)
	}
	for _, output := range s.Outputs {
		own(&c.outputs, output, output)
	}
	for local, settings := range order.ByKey(s.Sources) {
		w.addSource(own(&c.sources, name+"/"+local, local), settings)
	}
	for local, settings := range order.ByKey(s.Timers) {
		own(&c.timers, name+"/"+local, local).timers = newTimerStore(settings)
	}
	for local := range order.ByKey(s.Visitors) {
		own(&c.visitors, name+"/"+local, local).visitor = &visitor{lastPass: w.instant()}
	}
}

// lookUp finds streams of the computation by their local names.
func (c *computation) lookUp(f *faults, setting string, names []string) []*stream {
	var streams []*stream
	for _, name := range names {
		if s := c.local[name]; s != nil {
			streams = append(streams, s)
		} else {
			f.addf("%s: %s names %q, which is none of its streams", c.place(), setting, name)
		}
	}
	return streams
}

func (w *Worker) link(f *faults, c *computation) {
	for _, s := range slices.Concat(c.outputs, c.timers, c.visitors) {
		s.parents = c.lookUp(f, "streams_dependency", c.spec.Dependencies[s.local])
	}
	for _, s := range c.timers {
		delays := s.timers.spec.Watched
		for _, watched := range c.lookUp(f, fmt.Sprintf("timer stream %q", s.local), slices.Sorted(maps.Keys(delays))) {
			s.timers.watched = append(s.timers.watched, watch{watched, seconds(delays[watched.local])})
		}
	}
	switch {
	case !c.spec.Class.IsCompanion() || w.client != nil:
	case w.options.Companion == nil:
		f.addf("%s runs in a companion, and there is none", c.place())
	default:
		w.client = newClient(w.config, w.options.Companion)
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

func (w *Worker) planSchemas(f *faults) {
	for _, s := range w.streams {
		if s.source != nil || s.timers != nil || s.visitor != nil {
			continue
		}
		s.schema = cmp.Or(w.config.Streams[s.name], opaque.Unwrap(w.options.Streams[s.name]))
		if s.schema == nil && s.owner != nil && s.owner.spec.Class.IsPassthrough() && len(s.parents) > 0 {
			s.schema = opaque.Unwrap(w.Schema(s.parents[0].name))
		}
		if s.schema == nil {
			*f = append(*f, &MissingSchemaError{"stream", s.name})
		}
	}
	for _, source := range w.sources {
		source.planSchema(f)
	}
	for _, s := range w.streams {
		if s.schema != nil {
			s.jsonColumns = limits.JSONColumns(s.schema)
			var err error
			s.schemaBytes, err = s.schema.MarshalYSON()
			f.check(fmt.Sprintf("stream %q", s.name), err)
		}
	}
}

// rowStreams lists the inputs, and the sources that can be fed.
func (c *computation) rowStreams() []*stream {
	var streams []*stream
	for _, r := range c.inputs {
		streams = append(streams, r.stream)
	}
	return slices.DeleteFunc(append(streams, c.sources...), func(s *stream) bool { return s.schema == nil })
}

// planRows prepares all that the worker itself does with the computation's rows.
func (c *computation) planRows(f *faults) {
	c.keyers, c.copies = map[*stream]*rowkey.Builder{}, map[*stream]*logical.Projection{}
	for _, s := range c.rowStreams() {
		place := fmt.Sprintf("%s: stream %q", c.place(), s.local)
		var err error
		if s.source == nil {
			c.keyers[s], err = rowkey.NewBuilder(s.schema, c.spec.GroupBy)
			f.check(place+": group_by_schema", err)
		}
		if c.spec.Class.IsPassthrough() && !s.schema.Equal(c.outputs[0].schema) {
			c.copies[s], err = logical.NewProjection(s.schema, c.outputs[0].schema)
			f.check(fmt.Sprintf("%s cannot be copied to %q", place, c.outputs[0].name), err)
		}
	}
	for _, s := range c.joined {
		s.planJoin(f, c)
	}
	c.assigner = newAssigner(f, c)
	limit := yson.Size(limits.MaxMessageSize)
	_, err := c.spec.Node.Get("max_local_message_byte_size").Decode(&limit)
	f.check(c.place(), err)
	c.maxMessageSize = max(limits.MaxMessageSize, int(limit))
}

package infer

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// solver finds the schema of each stream between computations.
type solver struct {
	config *spec.Config
	places spec.Places
	given  Schemas
	code   map[string]*Code

	producer map[string]string
	readers  map[string][]string
	// solved has an entry for each stream that has been started on, so that a cycle ends.
	solved map[string]solution
	// unneeded holds the streams of which nothing downstream names a column, so that a chain of them is walked once.
	unneeded         map[string]bool
	fromReadersAlone map[string]bool
}

// solution is settled if it has a schema, and also if it has none because of a fault that is already reported.
type solution struct {
	schema  *table.Schema
	settled bool
}

func newSolver(config *spec.Config) *solver {
	s := &solver{
		config: config, producer: map[string]string{}, readers: map[string][]string{},
		solved: map[string]solution{}, unneeded: map[string]bool{}, fromReadersAlone: map[string]bool{},
	}
	for id, computation := range order.ByKey(config.Computations) {
		for _, stream := range computation.Outputs {
			s.producer[stream] = cmp.Or(s.producer[stream], id)
		}
		for _, stream := range computation.Inputs {
			s.readers[stream] = append(s.readers[stream], id)
		}
	}
	return s
}

// solve tries each origin of a stream's schema in turn.
func (s *solver) solve(stream string) (schema *table.Schema, settled bool) {
	if known, started := s.solved[stream]; started {
		return known.schema, known.settled
	}
	s.solved[stream] = solution{}
	schema, settled = s.stated(stream)
	_, produced := s.producer[stream]
	for _, origin := range []func(string) (*table.Schema, bool){s.fromProducer, s.fromPassthrough, s.fromReaders} {
		if produced && !settled {
			schema, settled = origin(stream)
		}
	}
	s.solved[stream] = solution{schema, settled}
	return schema, settled
}

// stated returns the schema that the config or the caller states. One that does not parse is settled, but nil.
func (s *solver) stated(stream string) (schema *table.Schema, settled bool) {
	if schema := s.given.Stream(s.config, stream); schema != nil {
		return schema, true
	}
	node := s.config.Root.Get("spec", "streams", stream, "schema")
	return nil, node != nil && node.Kind != yson.KindEntity
}

func (s *solver) fromProducer(stream string) (*table.Schema, bool) {
	id := s.producer[stream]
	code := s.code[id]
	if code == nil {
		return nil, false
	}
	var written requirements
	for _, t := range code.Outputs[stream] {
		written.addStruct(s.outputPlace(stream), id, stream, t)
	}
	if len(written.shares) == 0 {
		return nil, written.unsure || code.Incomplete
	}
	schema := s.unite(stream, written.shares)
	if schema != nil {
		// A key column that the producer does not write would be null in every row, so none is added.
		adoptKeyTypes(schema, s.requirementsOf(stream).keys)
	}
	return schema, true
}

func (s *solver) fromPassthrough(stream string) (*table.Schema, bool) {
	id := s.producer[stream]
	computation := s.config.Computations[id]
	if code := s.code[id]; !computation.Class.IsPassthrough() && (code == nil || !code.Forwards[stream]) {
		return nil, false
	}
	var shares []Share
	for _, input := range computation.Inputs {
		if schema, settled := s.solve(input); schema != nil {
			shares = append(shares, Share{named("stream", input), schema.WithoutAdded().Columns})
		} else if settled {
			return nil, true
		}
	}
	for _, name := range order.Keys(computation.Sources) {
		if schema := s.given.Source(s.config, id, name); schema != nil {
			shares = append(shares, Share{named("source", name), schema.Columns})
		}
	}
	if len(shares) == 0 {
		return nil, false
	}
	return s.unite(stream, shares), true
}

func (s *solver) fromReaders(stream string) (*table.Schema, bool) {
	if s.unneeded[stream] {
		return nil, false
	}
	r := s.requirementsOf(stream)
	for _, read := range r.readings {
		s.addReading(r, read)
	}
	if r.unsure {
		return nil, true
	}
	if len(r.shares) == 0 {
		for walked := range r.streams {
			s.unneeded[walked] = true
		}
		return nil, false
	}
	schema := s.unite(stream, r.shares)
	if schema == nil {
		return nil, true
	}
	addKeys(schema, r.keys)
	s.fromReadersAlone[stream] = true
	for _, taker := range r.takers {
		s.outputPlace(stream).Warnf("stream %q has only the columns that its readers name, %q, so %s gets no others; declare the schema in spec.streams",
			stream, schema.Names(), taker)
	}
	return schema, true
}

// outputPlace is where findings about a derived schema go.
func (s *solver) outputPlace(stream string) *place.Place {
	return s.places.Computation(s.producer[stream]).At("output_stream_ids", stream)
}

// unite returns the union of the shares, or nil once it has reported why there is none.
func (s *solver) unite(stream string, shares []Share) *table.Schema {
	schema, err := Unite(shares...)
	s.outputPlace(stream).Fail(named("stream", stream)+": ", err)
	return schema
}

// requirements are the columns that a stream's readers expect it to have, also through passthroughs.
type requirements struct {
	// streams are the stream itself, and the copies of it that were followed.
	streams  map[string]bool
	readings []reading
	shares   []Share
	// keys are the columns that the config names with a type.
	keys []table.Column
	// takers are the readers and sinks that take whatever columns there are.
	takers []string
	// unsure is set if some requirement cannot be known.
	unsure bool
}

// reading is a computation's use of a stream as its input.
type reading struct{ id, stream string }

// requirementsOf collects what the config requires of a stream. What the code requires is left to addReading.
func (s *solver) requirementsOf(stream string) *requirements {
	r := &requirements{streams: map[string]bool{stream: true}}
	for queue := []string{stream}; len(queue) > 0; queue = queue[1:] {
		r.addProducer(s.config.Computations[s.producer[queue[0]]], queue[0])
		for _, id := range s.readers[queue[0]] {
			reader := s.config.Computations[id]
			r.keys = append(r.keys, keyColumns(reader, queue[0])...)
			if reader.Class.IsPassthrough() {
				queue = append(queue, s.followCopies(r, reader.Outputs)...)
			} else {
				r.readings = append(r.readings, reading{id, queue[0]})
			}
		}
	}
	return r
}

// followCopies adds the stated schemas of a passthrough's outputs, and returns the new outputs that have none.
func (s *solver) followCopies(r *requirements, outputs []string) (unstated []string) {
	for _, output := range outputs {
		switch schema, settled := s.stated(output); {
		case r.streams[output]:
		case !settled:
			unstated = append(unstated, output)
			r.streams[output] = true
		case schema == nil:
			r.unsure = true
		default:
			r.shares = append(r.shares, Share{named("stream", output), schema.Columns})
		}
	}
	return unstated
}

// addProducer adds what the worker does with a stream as it leaves its computation.
func (r *requirements) addProducer(producer *spec.Computation, stream string) {
	// A count of seconds may be signed or not, so only text has a type that is sure.
	if assigner := producer.Watermarks.Assigner; assigner.Column != "" && assigner.Format == spec.ISO8601 {
		r.keys = append(r.keys, table.Column{Name: assigner.Column, Type: table.OptionalOf(table.Type{Kind: table.String})})
	}
	for name, sink := range producer.Sinks {
		if slices.Contains(sink.Inputs, stream) && sink.Columns == nil {
			r.takers = append(r.takers, named("sink", name))
		}
	}
}

// addReading adds what a reader's code requires. A caller that sees no code cannot know that.
func (s *solver) addReading(r *requirements, read reading) {
	code := s.code[read.id]
	if code == nil {
		r.unsure = r.unsure || s.code == nil
		return
	}
	t := code.Inputs[read.stream]
	r.unsure = r.unsure || t == nil
	if takesAllColumns(t) {
		r.takers = append(r.takers, named("computation", read.id))
	}
	r.addStruct(s.places.Computation(read.id).At("input_stream_ids", read.stream), read.id, read.stream, t)
}

// addStruct adds the columns of the type in which computation id reads or writes a stream.
func (r *requirements) addStruct(p *place.Place, id, stream string, t reflect.Type) {
	if !NamesColumns(t) {
		return
	}
	if schema := Derive(p, named("stream", stream), t); schema != nil {
		r.shares = append(r.shares, Share{fmt.Sprintf("%v of computation %q", t, id), schema.Columns})
	} else {
		r.unsure = true
	}
}

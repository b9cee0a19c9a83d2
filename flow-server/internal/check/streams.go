package check

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// streams finds the schema of each stream between computations. It is that of the first of: the
// config, the hosted producer's struct, a passthrough's input, the union of the readers' structs.
type streams struct {
	*checker
	producer map[string]string
	readers  map[string][]string
	// found has no entry for a stream that nothing gives a schema, and nil where another finding is the cause.
	found   map[string]*table.Schema
	visited map[string]bool
	// unneeded holds the streams of which nothing downstream names a column, so that a chain of them is walked once.
	unneeded map[string]bool
}

func (c *checker) deriveStreams() *streams {
	s := &streams{
		checker: c, producer: map[string]string{}, readers: map[string][]string{},
		found: map[string]*table.Schema{}, visited: map[string]bool{}, unneeded: map[string]bool{},
	}
	for _, id := range sortedKeys(c.config.Computations) {
		for _, stream := range c.config.Computations[id].Outputs {
			s.producer[stream] = cmp.Or(s.producer[stream], id)
		}
		for _, stream := range c.config.Computations[id].Inputs {
			s.readers[stream] = append(s.readers[stream], id)
		}
	}
	for _, stream := range sortedKeys(s.producer) {
		s.schemaOf(stream)
	}
	return s
}

// undeclared returns the schemas that the config lacks.
func (s *streams) undeclared() map[string]*table.Schema {
	schemas := maps.Clone(s.found)
	maps.DeleteFunc(schemas, func(stream string, _ *table.Schema) bool { return s.config.Streams[stream] != nil })
	return schemas
}

// given returns a schema that the config or the caller states. One that does not parse is stated, but nil.
func (s *streams) given(stream string) (schema *table.Schema, stated bool) {
	schema = cmp.Or(s.config.Streams[stream], s.options.Streams[stream])
	node := s.config.Root.Get("spec", "streams", stream, "schema")
	return schema, schema != nil || node != nil && node.Kind != yson.KindEntity
}

// schemaOf returns the schema of a stream, or nil if it has none.
func (s *streams) schemaOf(stream string) *table.Schema {
	if s.visited[stream] {
		return s.found[stream]
	}
	s.visited[stream] = true
	schema, settled := s.given(stream)
	if _, produced := s.producer[stream]; produced {
		for _, rule := range []func(string) (*table.Schema, bool){s.fromProducer, s.fromPassthrough, s.fromReaders} {
			if !settled {
				schema, settled = rule(stream)
			}
		}
	}
	if settled {
		s.found[stream] = schema
	}
	return schema
}

// origin is where findings about a derived schema go.
func (s *streams) origin(stream string) place {
	return placeOf("spec", "computation", s.producer[stream]).at("output_stream_ids", stream)
}

func (s *streams) fromProducer(stream string) (*table.Schema, bool) {
	draft := s.drafts[s.producer[stream]]
	if draft == nil {
		return nil, false
	}
	var n needs
	for _, t := range draft.Outputs[stream] {
		s.addStruct(&n, s.origin(stream), stream, t)
	}
	if len(n.shares) == 0 {
		return nil, n.unsure || len(draft.Faults) > 0
	}
	schema := s.unite(s.origin(stream), named("stream", stream), n.shares)
	if schema != nil {
		// A key column that the producer does not write would be null in every row, so it is not added.
		adoptKeys(schema, s.needsOf(stream, false).keys, false)
	}
	return schema, true
}

func (s *streams) fromPassthrough(stream string) (*table.Schema, bool) {
	id := s.producer[stream]
	computation := s.config.Computations[id]
	if !computation.Class.IsPassthrough() {
		return nil, false
	}
	var shares []share
	for _, input := range computation.Inputs {
		if schema := s.schemaOf(input); schema != nil {
			shares = append(shares, share{named("stream", input), schema.Columns})
		} else if _, blamed := s.found[input]; blamed {
			return nil, true
		}
	}
	for _, name := range sortedKeys(computation.Sources) {
		if schema := s.knownSource(id, name); schema != nil {
			shares = append(shares, share{named("source", name), schema.Columns})
		}
	}
	if len(shares) == 0 {
		return nil, false
	}
	return s.unite(s.origin(stream), named("stream", stream), shares), true
}

func (s *streams) fromReaders(stream string) (*table.Schema, bool) {
	if s.unneeded[stream] {
		return nil, false
	}
	n := s.needsOf(stream, true)
	if n.unsure {
		return nil, true
	}
	if len(n.shares) == 0 {
		for _, walked := range n.streams {
			s.unneeded[walked] = true
		}
		return nil, false
	}
	schema := s.unite(s.origin(stream), named("stream", stream), n.shares)
	if schema == nil {
		return nil, true
	}
	adoptKeys(schema, n.keys, true)
	for _, taker := range n.takers {
		s.warnf(s.origin(stream), "stream %q has only the columns that its readers name, %q, so %s gets no others; declare the schema in spec.streams",
			stream, schema.Names(), taker)
	}
	return schema, true
}

// needs is what lies downstream asks of a stream, through any passthroughs.
type needs struct {
	// streams are the stream itself, and the copies of it that were followed.
	streams []string
	shares  []share
	// keys are the columns that the config names with a type.
	keys []table.Column
	// takers are the readers and sinks that take whatever columns there are.
	takers []string
	// unsure is set if a fault that is already reported may hide a share.
	unsure bool
}

// needsOf collects the needs of a stream. Without structs, it leaves out those of the readers' types.
func (s *streams) needsOf(stream string, structs bool) *needs {
	n, seen := &needs{}, map[string]bool{stream: true}
	for queue := []string{stream}; len(queue) > 0; queue = queue[1:] {
		n.streams = append(n.streams, queue[0])
		s.addProducerNeeds(n, queue[0])
		for _, id := range s.readers[queue[0]] {
			reader := s.config.Computations[id]
			n.keys = append(n.keys, keyColumns(reader, queue[0])...)
			if structs && s.drafts[id] != nil {
				s.addReader(n, id, queue[0])
			}
			for _, output := range reader.Outputs {
				if !reader.Class.IsPassthrough() || seen[output] {
					continue
				}
				seen[output] = true
				if schema, stated := s.given(output); !stated {
					queue = append(queue, output)
				} else if n.unsure = n.unsure || schema == nil; schema != nil {
					n.shares = append(n.shares, share{named("stream", output), schema.Columns})
				}
			}
		}
	}
	return n
}

// addProducerNeeds adds what the worker does with a stream as it leaves its computation.
func (s *streams) addProducerNeeds(n *needs, stream string) {
	producer := s.config.Computations[s.producer[stream]]
	// A count of seconds may be signed or not, so only text has a type that is sure.
	if assigner := producer.Watermarks.Assigner; assigner.Column != "" && assigner.Format == spec.ISO8601 {
		n.keys = append(n.keys, table.Column{Name: assigner.Column, Type: table.OptionalOf(table.Type{Kind: table.String})})
	}
	for name, sink := range producer.Sinks {
		if slices.Contains(sink.Inputs, stream) && sink.Columns == nil {
			n.takers = append(n.takers, named("sink", name))
		}
	}
}

func (s *streams) addReader(n *needs, id, stream string) {
	t := s.drafts[id].Inputs[stream]
	n.unsure = n.unsure || t == nil
	if takesAllColumns(t) {
		n.takers = append(n.takers, named("computation", id))
	}
	s.addStruct(n, placeOf("spec", "computation", id).at("input_stream_ids", stream), stream, t)
}

func (s *streams) addStruct(n *needs, p place, stream string, t reflect.Type) {
	if !namesColumns(t) {
		return
	}
	if schema := s.derive(p, named("stream", stream), t); schema != nil {
		n.shares = append(n.shares, share{fmt.Sprintf("%v of %s", t, p.owner), schema.Columns})
	} else {
		n.unsure = true
	}
}

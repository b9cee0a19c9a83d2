// Package infer finds the schemas that a config leaves out, for the check and the embedded worker alike.
//
// A stream has the first of these schemas that exists:
//
//  1. the one that the config declares, or that the caller gives;
//  2. that of the struct that its producer writes;
//  3. that of the input of the passthrough that produces it;
//  4. the union of what is required downstream: the readers' structs, their keys and the declared schemas.
//
// A source has the schema that its class or the caller gives, or else the columns that its computation
// needs. A sink writes the columns of its streams that pass its filter.
package infer

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Schemas holds the schemas that a config does not declare.
type Schemas struct {
	// Streams goes by name. A nil schema marks a stream that has none because of a fault that is already reported.
	Streams map[string]*table.Schema
	// Sources goes by "computation/source". The real queue or table may have more columns.
	Sources map[string]*table.Schema
	// FromReaders marks the streams of which nothing is known but what their readers expect.
	FromReaders map[string]bool
}

// Code holds the Go types in which one computation reads and writes rows, by stream.
type Code struct {
	Inputs  map[string]reflect.Type
	Outputs map[string][]reflect.Type
	// Forwards marks the outputs that get whole input rows, and so have the schema of the inputs unless a struct gives one.
	Forwards map[string]bool
	// Incomplete is set if the set-up has faults, so that a type may be lacking.
	Incomplete bool
}

// Run adds to the given schemas all that follow from them, from the config and from the code of its computations.
// It reports types that disagree at the caller's places. Code is nil for a caller that cannot see any.
func Run(config *spec.Config, places spec.Places, given Schemas, code map[string]*Code) Schemas {
	s := newSolver(config)
	s.places, s.given, s.code = places, given, code
	result := Schemas{Streams: map[string]*table.Schema{}, Sources: map[string]*table.Schema{}, FromReaders: s.fromReadersAlone}
	for _, stream := range slices.Concat(order.Keys(s.producer), order.Keys(s.readers)) {
		if schema, settled := s.solve(stream); settled && config.Streams[stream] == nil {
			result.Streams[stream] = schema
		}
	}
	for id, computation := range config.Computations {
		for name := range computation.Sources {
			if schema := s.sourceSchema(id, name); schema != nil {
				result.Sources[id+"/"+name] = schema
			}
		}
	}
	return result
}

// Stream returns the schema of a stream, declared or not, or nil if it is unknown.
func (s Schemas) Stream(config *spec.Config, name string) *table.Schema {
	return cmp.Or(config.Streams[name], s.Streams[name])
}

// Source returns the schema of a source's rows, or nil if it is unknown.
func (s Schemas) Source(config *spec.Config, id, name string) *table.Schema {
	return cmp.Or(config.Computations[id].Sources[name].Schema(), s.Sources[id+"/"+name])
}

// Sink returns the columns that a sink writes, or nil if those of a stream are unknown. It fails if its streams disagree.
func (s Schemas) Sink(config *spec.Config, sink spec.Sink) (*table.Schema, error) {
	var shares []Share
	for _, stream := range sink.Inputs {
		schema := s.Stream(config, stream)
		if schema == nil {
			return nil, nil
		}
		columns := slices.DeleteFunc(slices.Clone(schema.Columns), func(column table.Column) bool {
			return sink.Columns != nil && !slices.Contains(sink.Columns, column.Name)
		})
		shares = append(shares, Share{named("stream", stream), columns})
	}
	return Unite(shares...)
}

// Keys tells the types that a config's keys give to columns. A tool that guesses types from data takes these instead.
type Keys struct{ solver *solver }

// NewKeys returns the keys of a config.
func NewKeys(config *spec.Config) Keys { return Keys{newSolver(config)} }

// Of returns the columns by which a computation's output is grouped or joined downstream, also through passthroughs.
func (k Keys) Of(stream string) *table.Schema {
	schema := &table.Schema{}
	addKeys(schema, k.solver.requirementsOf(stream).keys)
	return schema
}

// sourceSchema returns the columns that a queue or table must have, or nil.
func (s *solver) sourceSchema(id, name string) *table.Schema {
	computation, code := s.config.Computations[id], s.code[id]
	schema := s.given.Source(s.config, id, name)
	switch {
	case schema != nil:
	case computation.Class.IsPassthrough() && len(computation.Outputs) > 0:
		schema, _ = s.solve(computation.Outputs[0])
	case code != nil && NamesColumns(code.Inputs[name]):
		schema = Derive(s.places.Computation(id).At("source_streams", name), named("source", name), code.Inputs[name])
		if schema != nil {
			addKeys(schema, keyColumns(computation, name))
		}
	}
	return schema
}

func named(noun, name string) string { return fmt.Sprintf("%s %q", noun, name) }

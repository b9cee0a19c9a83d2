package derive

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// connectStreams finds the producer of each stream. A source is never guessed, so that a typo stays an error.
func (d *deriver) connectStreams() {
	d.producers = map[string]string{}
	for _, pair := range d.root.pairs("spec", "computations") {
		for _, stream := range (entry{node: pair.Value}).list("output_stream_ids") {
			d.producers[stream] = pair.Key
		}
	}
	d.eachStep(d.refuseSecondProducer)
	d.eachStep(d.refuseUnwritten)
	d.eachStep(d.refusePrivateNamesakes)
}

// refuseSecondProducer blames the code that writes a stream, rather than the reader of a source with that name.
func (d *deriver) refuseSecondProducer(s *step) {
	for _, output := range s.written() {
		switch other := d.producers[output]; {
		case d.isDeclared(output) && (slices.Contains(s.inputs, output) || d.steps[spec.ReaderOf(output)] != nil):
			d.errorf(s.outputSite(output), "%s%q is the name of a source; give the output another", s.label, output)
		case other != s.id:
			d.errorf(s.outputSite(output), "%scomputation %q writes the stream %q too; give each its own, and read both with one flow.NewInput", s.label, other, output)
		}
	}
}

func (d *deriver) refuseUnwritten(s *step) {
	for _, input := range s.inputs {
		if _, written := d.producers[input]; !written && !s.isSource && !d.isDeclared(input) {
			d.errorf(s.inputSite(input), "%snothing writes the stream %q%s", s.label, input, d.adviseOnStream(input))
		}
	}
}

// refusePrivateNamesakes is for timers and visitors, which Flow counts among the streams.
func (d *deriver) refusePrivateNamesakes(s *step) {
	refuse := func(site, name string) {
		if _, taken := d.producers[name]; taken {
			s.from(site).errorf("%q is the name of a stream; a timer or a visitor needs one of its own", name)
		}
	}
	for _, timer := range s.Timers {
		refuse(timer.Site, timer.Stream)
	}
	for _, visitor := range s.Visitors {
		refuse(visitor.Site, visitor.Stream)
	}
}

func (d *deriver) isDeclared(source string) bool {
	return slices.ContainsFunc(d.catalog.Sources, func(s driver.Source) bool { return s.Name == source })
}

func (d *deriver) adviseOnStream(name string) string {
	return cmp.Or(suggest.Hint(name, order.Keys(d.producers)), "; a queue is declared with flow.FromQueue")
}

// inferSchemas finds the schemas as the check does, before any column is added and with each reader as a passthrough.
func (d *deriver) inferSchemas() {
	sketch := spec.FromNode(d.file, d.root.node)
	places := sketch.NewPlaces()
	given := infer.Schemas{Sources: map[string]*table.Schema{}}
	code := map[string]*infer.Code{}
	for id, s := range d.steps {
		for stream, source := range s.sources {
			given.Sources[id+"/"+stream] = d.declaredRows(source, places.Computation(id).At("source_streams", stream))
		}
		switch model := sketch.Computations[id]; {
		case s.reads != nil:
			model.Class = spec.SwiftPassthroughSource
		case s.isSource:
			model.Class, code[id] = spec.TransformSource, s.rowTypes()
		default:
			model.Class, code[id] = spec.Transform, s.rowTypes()
		}
	}
	maps.Copy(given.Sources, d.Sources)
	inferred := infer.Run(sketch, places, given, code)
	d.result.Findings = append(d.result.Findings, places.Root.Findings(false)...)

	d.streams, d.result.Sources = map[string]*table.Schema{}, inferred.Sources
	for name, schema := range inferred.Sources {
		inferred.Sources[name] = schema.WithoutAdded()
	}
	for stream := range d.producers {
		if schema := inferred.Stream(sketch, stream); schema != nil {
			d.streams[stream] = schema.WithoutAdded()
		}
	}
	// Readers come first, since a source without a schema leaves what follows it without one.
	for _, ofReaders := range []bool{true, false} {
		d.eachStep(func(s *step) {
			if (s.reads != nil) == ofReaders {
				d.settleSchemas(s)
			}
		})
	}
}

// declaredRows returns nil for a type that names no columns.
func (d *deriver) declaredRows(source driver.Source, p *place.Place) *table.Schema {
	if !infer.NamesColumns(source.Type) {
		return nil
	}
	return infer.Derive(p, fmt.Sprintf("source %q", source.Name), source.Type)
}

func (s *step) rowTypes() *infer.Code {
	code := &infer.Code{Inputs: map[string]reflect.Type{}, Outputs: map[string][]reflect.Type{}, Forwards: map[string]bool{}}
	for _, input := range s.inputs {
		code.Inputs[input] = s.inputOf(input).Type
	}
	for _, out := range s.Outputs {
		code.Outputs[out.Stream] = append(code.Outputs[out.Stream], out.Type)
		code.Forwards[out.Stream] = code.Forwards[out.Stream] || out.Type == plan.RowType
	}
	return code
}

// settleSchemas reports a step's outputs that have no schema. A reader's source has the schema of its stream, which the config may state.
func (d *deriver) settleSchemas(s *step) {
	for _, output := range s.outputs {
		schema := d.streams[output]
		s.refuseLackingColumn(output)
		switch {
		case schema == nil && !finding.HasErrors(d.result.Findings):
			advice := "give it a struct, or declare spec.streams." + output + ".schema"
			if d.Alone != nil {
				advice = fmt.Sprintf("give it with the option flowtest.Schema[T](%q)", output)
			}
			d.errorf(s.outputSite(output), "the stream %q has no schema; %s", output, advice)
		case schema != nil && s.reads != nil && d.Sources[s.id+"/"+s.inputs[0]] == nil:
			d.result.Sources[s.id+"/"+s.inputs[0]] = schema.WithoutAdded()
		}
	}
}

// refuseLackingColumn reports a schema in the config that lacks a column of the structs that fill its stream.
func (s *step) refuseLackingColumn(stream string) {
	schema := s.d.streams[stream]
	if schema == nil || s.d.Alone != nil || !s.d.root.has("spec", "streams", stream, "schema") {
		return
	}
	types := s.rowTypes().Outputs[stream]
	if s.reads != nil {
		types = []reflect.Type{s.reads.Type}
	}
	for _, t := range slices.DeleteFunc(types, func(t reflect.Type) bool { return !infer.NamesColumns(t) }) {
		for _, field := range gotypes.YSON.Fields(t) {
			if schema.Index(field.Name) < 0 && !field.Has("optional") {
				stated := s.d.root.at("spec", "streams", stream)
				stated.site = s.outputSite(stream)
				stated.contradicted("schema", "the schema of the stream %q lacks the column %q of %v", stream, field.Name, t)
				return
			}
		}
	}
}

// rowsOf returns the columns that a step sees in one of its inputs, or nil if they are unknown.
func (s *step) rowsOf(input string) *table.Schema {
	if s.isSource {
		return s.d.result.Sources[s.id+"/"+input]
	}
	if schema := s.d.streams[input]; schema != nil {
		return schema.WithoutAdded()
	}
	return nil
}

// writeSchemas puts every stream's schema into the config, and the added columns after those that it states.
func (d *deriver) writeSchemas() {
	for stream, schema := range order.ByKey(d.streams) {
		e := d.root
		if producer := d.steps[d.producers[stream]]; producer != nil {
			e.site = producer.outputSite(stream)
		}
		e = e.at("spec", "streams", stream)
		declared := len(schema.WithoutAdded().Columns)
		slices.SortFunc(schema.Columns[declared:], func(a, b table.Column) int { return cmp.Compare(a.Name, b.Name) })
		stated := e.get("schema")
		e.set("schema", schemaNode(schema))
		if stated != nil {
			stated.Items = slices.DeleteFunc(stated.Items, func(column *yson.Node) bool { return table.IsAdded(entry{node: column}.text("name")) })
			stated.Items = append(stated.Items, e.get("schema").Items[declared:]...)
			e.node.Set("schema", stated)
		}
	}
}

// schemaNode spells a schema as people do: without type_v3 and required, wherever it reads back the same.
func schemaNode(schema *table.Schema) *yson.Node {
	columns := &yson.Node{Kind: yson.KindList, Items: schema.Node().Items}
	for i, column := range columns.Items {
		short := column.Clone()
		short.Delete("type_v3")
		if !schema.Columns[i].Required() {
			short.Delete("required")
		}
		read, err := table.SchemaFromNode(&yson.Node{Kind: yson.KindList, Items: []*yson.Node{short}})
		if err == nil && read.Columns[0].Type.Equal(schema.Columns[i].Type) {
			columns.Items[i] = short
		}
	}
	return columns
}

package derive

import (
	"reflect"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// sources returns the declared ones. Alone, a computation has one for each input.
func (d *deriver) sources() []driver.Source {
	sources := slices.Clone(d.catalog.Sources)
	if d.Alone == nil {
		return sources
	}
	for _, s := range d.steps {
		for _, input := range s.inputs {
			if !slices.ContainsFunc(sources, func(source driver.Source) bool { return source.Name == input }) {
				sources = append(sources, driver.Source{Name: input, Site: s.inputOf(input).Site})
			}
		}
	}
	return sources
}

// addSources leaves each step with the declarations of the sources that it reads.
func (d *deriver) addSources() {
	sources := d.sources()
	direct, readers := d.readersByInput()
	for _, source := range sources {
		s, stream := direct[source.Name], source.Name
		delete(direct, source.Name)
		if other := readers[source.Name]; s != nil && other != nil && !slices.Contains(s.outputs, stream) {
			d.errorf(other.inputSite(stream), "%sthe flow.Source %q has the source %q to itself; to share it, make that a flow.Transform", other.label, s.id, stream)
		}
		if s == nil {
			s, stream = d.addReader(source)
		}
		if s != nil {
			s.addSource(stream, source)
		}
	}
	d.refuseUndeclared(direct, sources)
}

// readersByInput returns the source computation that reads each name, and some transform that does.
func (d *deriver) readersByInput() (sources, transforms map[string]*step) {
	sources, transforms = map[string]*step{}, map[string]*step{}
	for _, s := range order.ByKey(d.steps) {
		for _, input := range s.inputs {
			switch other := sources[input]; {
			case !s.isSource:
				transforms[input] = s
			case other != nil:
				d.errorf(s.inputSite(input), "%scomputation %q reads the source %q too; to share it, make both a flow.Transform", s.label, other.id, input)
			default:
				sources[input] = s
			}
		}
	}
	return sources, transforms
}

// refuseUndeclared reports the inputs of source computations that neither the code nor the config describes.
func (d *deriver) refuseUndeclared(inputs map[string]*step, sources []driver.Source) {
	var names []string
	for _, source := range sources {
		names = append(names, source.Name)
	}
	for input, s := range order.ByKey(inputs) {
		if !s.has("source_streams", input, "source_class_name") {
			d.errorf(s.inputSite(input), "%sa flow.Source reads queues and tables, and no flow.FromQueue or flow.FromTable declares %q%s",
				s.label, input, plan.Choices(input, distinct(names)))
		}
	}
}

// addReader returns a step that copies a source to the stream of its name, and the name that the source has there.
func (d *deriver) addReader(source driver.Source) (s *step, stream string) {
	id := spec.ReaderOf(source.Name)
	for d.Alone != nil && d.steps[id] != nil { // This one never runs, so its id does not matter.
		id += "_"
	}
	if taken := d.steps[id]; taken != nil {
		taken.errorf("the reader of the source %q needs this id; choose another", source.Name)
		return nil, ""
	}
	stream = "queue"
	if source.Static {
		stream = "table"
	}
	if stream == source.Name { // One computation cannot use a name twice.
		stream = "source"
	}
	d.result.Readers[id] = source.Name
	s = d.newStep(id, source.Site)
	s.isSource, s.reads = true, &source
	s.inputs, s.outputs = []string{stream}, []string{source.Name}
	s.insistOnStreams("output_stream_ids", "write", s.outputs, s.outputSite)
	if column := queueColumnOf(source.Type); column != "" && d.Alone == nil {
		d.errorf(s.site, "source %q: only a flow.Source can read the column %q", source.Name, column)
	}
	return s, stream
}

// queueColumnOf returns a column of a struct that only the rows straight from a queue have, or "".
func queueColumnOf(t reflect.Type) string {
	if !infer.NamesColumns(t) {
		return ""
	}
	for _, field := range gotypes.YSON.Fields(t) {
		if slices.Contains(infer.QueueColumns, field.Name) {
			return field.Name
		}
	}
	return ""
}

func (s *step) addSource(stream string, source driver.Source) {
	if s.sources == nil {
		s.sources = map[string]driver.Source{}
	}
	s.sources[stream] = source
	e := s.from(source.Site).at("source_streams", stream)
	class, other := spec.QueueSource, spec.StaticTableSource
	if source.Static {
		class, other = other, class
	}
	e.fill("source_class_name", class)
	switch e.text("source_class_name") {
	case other:
		e.insist("source_class_name", class)
	case spec.QueueSource:
		parameters := e.at("parameters")
		parameters.fillPath("queue_path", s.d.paths.beside(source.Name))
		parameters.fillPath("consumer_path", s.d.paths.own(source.Name, "consumer"))
	case spec.StaticTableSource:
		addStaticTable(e.at("parameters"), source.Name)
	}
}

// addStaticTable reads one table once, unless the config names a folder of them.
func addStaticTable(parameters entry, name string) {
	paths := parameters.d.paths
	if parameters.has("tables_path") {
		paths.addCluster(parameters.get("tables_path"))
		return
	}
	parameters.fill("tables", []string{paths.beside(name)})
	for _, path := range parameters.get("tables").Items {
		paths.addCluster(path)
	}
	// A source that has not ended holds the watermark. By default a table's time is parsed from its name.
	parameters.fill("finite", true)
	parameters.at("event_timestamp_locator").fill("attribute", "creation_time")
}

// addWatermarks always writes the bound, whose default differs between versions of Flow.
func (s *step) addWatermarks() {
	var disorder, idle time.Duration
	for _, source := range s.sources {
		disorder, idle = max(disorder, source.Disorder), max(idle, source.IdleAfter)
	}
	// Flow has one setting for all of a computation's sources. A longer wait is safe, but one without an end cannot be had.
	for _, source := range order.ByKey(s.sources) {
		if source.IdleAfter == 0 && idle > 0 {
			s.from(source.Site).errorf("its other sources have flow.IdleAfter, which would apply to %q too; add it here, or read them apart", source.Name)
		}
	}
	generator := s.at("watermark_strategy", "watermark_generator")
	generator.fill("out_of_orderness_bound", seconds(disorder))
	if idle > 0 {
		// Flow's own ratio would excuse none of one or two partitions.
		generator.at("idle_partitions").fill("duration", seconds(idle))
		generator.at("idle_partitions").fill("max_ratio", 1.0)
	}
}

// addEventTime reports whether it takes the SDK's code to read some source's event time.
func (s *step) addEventTime() (needsCode bool) {
	for stream, source := range order.ByKey(s.sources) {
		rows := s.rowsOf(stream)
		if source.TimeColumn == "" || rows == nil {
			continue
		}
		declaration := s.from(source.Site)
		column, err := plan.TimeColumnOf(source, rows)
		if err != nil {
			s.d.errorf(declaration.site, "source %q: %v", source.Name, err)
			continue
		}
		if s.isPassthrough() && column.Format != "" {
			assigner := declaration.at("watermark_strategy", "event_timestamp_assigner")
			assigner.insist("column", column.Name)
			assigner.insist("format", string(column.Format))
			continue
		}
		needsCode = true
		if given := s.get("watermark_strategy", "event_timestamp_assigner", "column"); given != nil {
			declaration.at("watermark_strategy", "event_timestamp_assigner").
				contradicted("column", "an assigner would overwrite the event time that the code takes from %q", column.Name)
		}
	}
	return needsCode
}

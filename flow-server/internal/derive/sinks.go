package derive

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func (d *deriver) addSinks() {
	for _, sink := range d.catalog.Sinks {
		id, written := d.producers[sink.Stream]
		if !written {
			d.root.from(sink.Site).errorf("a sink takes the stream %q, which no computation writes%s", sink.Stream, plan.Choices(sink.Stream, order.Keys(d.producers)))
			continue
		}
		e := d.root.from(sink.Site).named("spec", "computation", id).at("sinks", sink.Stream)
		addSink(e, sink)
		if rows := d.streams[sink.Stream]; rows != nil && sink.Sorted {
			refuseNamesake(e, d.steps[id], sink.Stream)
			d.result.Tables[id+"/"+sink.Stream] = sortedTable(e, sink, rows.WithoutAdded())
		}
	}
	d.eachStep(d.hideAddedColumns)
}

// refuseNamesake reports a state table with a sorted sink's name. Tests and tools know both as "computation/name".
func refuseNamesake(e entry, producer *step, name string) {
	if producer != nil && slices.ContainsFunc(producer.States, func(state *driver.State) bool { return state.Name == "/"+name }) {
		e.errorf("the table %q has the name of the state %q; rename one", name, "/"+name)
	}
}

// addSink takes the synchronous class, which writes exactly once. The config may choose another of the same kind.
func addSink(e entry, sink driver.Sink) {
	class := spec.SyncQueueSink
	if sink.Sorted {
		class = spec.SyncTableSink
	}
	e.fill("sink_class_name", class)
	e.fill("input_stream_ids", []string{sink.Stream})
	if !slices.Equal(e.list("input_stream_ids"), []string{sink.Stream}) {
		e.contradicted("input_stream_ids", "the sink %q takes only the stream of that name", sink.Stream)
	}
	path := e.d.paths.beside(sink.Stream)
	switch chosen := (spec.Sink{Class: e.text("sink_class_name")}); {
	case chosen.IsQueue() && sink.Sorted, chosen.IsTable() && !sink.Sorted:
		e.insist("sink_class_name", class)
	case chosen.IsTable():
		e.at("parameters").fillPath("table_path", path)
	case chosen.Class == spec.AsyncQueueSink:
		e.at("parameters").fillPath("producer_path", e.d.paths.own(sink.Stream, "producer"))
		fallthrough
	case chosen.IsQueue():
		e.at("parameters").fillPath("queue_path", path)
	}
}

// sortedTable returns the schema of a sink's table, with the key first.
func sortedTable(e entry, sink driver.Sink, rows *table.Schema) *table.Schema {
	sorted, filter := &table.Schema{}, e.list("parameters", "column_filter")
	for _, name := range sink.KeyColumns {
		i := rows.Index(name)
		if i < 0 {
			e.errorf("the table %q has the key column %q, which is not among the stream's other columns%s", sink.Stream, name, plan.Choices(name, rows.Names()))
			return nil
		}
		if filter != nil && !slices.Contains(filter, name) {
			e.at("parameters").contradicted("column_filter", "column_filter leaves out %q, a key column of the table %q", name, sink.Stream)
		}
		column := rows.Columns[i]
		column.SortOrder = "ascending"
		sorted.Columns, rows.Columns = append(sorted.Columns, column), slices.Delete(rows.Columns, i, i+1)
	}
	if filter != nil {
		rows.Columns = slices.DeleteFunc(rows.Columns, func(column table.Column) bool { return !slices.Contains(filter, column.Name) })
	}
	if len(sorted.Columns) == 0 || len(rows.Columns) == 0 && !e.has("parameters", "delete_rows") {
		e.errorf("the table %q needs a key column and a column outside its key, but flow.ToTable names %q", sink.Stream, sink.KeyColumns)
	}
	sorted.Columns = append(sorted.Columns, rows.Columns...)
	return sorted
}

// hideAddedColumns keeps the added columns out of every sink, also one that only the config has.
func (d *deriver) hideAddedColumns(s *step) {
	for _, name := range s.keys("sinks") {
		for _, stream := range s.list("sinks", name, "input_stream_ids") {
			if rows := d.streams[stream]; rows != nil && slices.ContainsFunc(rows.Names(), table.IsAdded) {
				s.at("sinks", name, "parameters").fill("column_filter", rows.WithoutAdded().Names())
			}
		}
	}
}

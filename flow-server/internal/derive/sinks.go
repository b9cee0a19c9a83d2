package derive

import (
	"cmp"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func (d *deriver) addSinks() {
	for _, sink := range slices.Concat(d.catalog.Sinks, d.deadLetterSinks()) {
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
	if len(sorted.Columns) == 0 || len(rows.Columns) == 0 && !deletesRows(e) {
		e.errorf("the table %q needs a key column and a column outside its key, but flow.ToTable names %q", sink.Stream, sink.KeyColumns)
	}
	sorted.Columns = append(sorted.Columns, filterColumns(e, sink, rows.Columns)...)
	return sorted
}

func deletesRows(sink entry) (deletes bool) {
	_, _ = sink.get("parameters", "delete_rows").Decode(&deletes) // Reading the config reports another value.
	return deletes
}

// filterColumns returns the columns outside the key that a sink's table has. Flow fails every commit
// unless the sink writes the whole key, and then nothing else if it deletes rows, and something else if not.
func filterColumns(e entry, sink driver.Sink, values []table.Column) []table.Column {
	parameters := e.at("parameters")
	if deletesRows(e) {
		parameters.fill("column_filter", sink.KeyColumns)
	}
	if !parameters.has("column_filter") {
		return values
	}
	filter := parameters.list("column_filter")
	others := slices.DeleteFunc(slices.Clone(filter), func(name string) bool { return slices.Contains(sink.KeyColumns, name) })
	switch {
	case deletesRows(e) && len(others) > 0:
		parameters.contradicted("column_filter", "with delete_rows, column_filter must have only the table's key, %q", sink.KeyColumns)
	case deletesRows(e):
		return values
	case len(others) == 0:
		parameters.contradicted("column_filter", "column_filter needs a column outside the table's key, %q", sink.KeyColumns)
	}
	return slices.DeleteFunc(values, func(column table.Column) bool { return !slices.Contains(others, column.Name) })
}

// hashJoinedSinks gives the table of a sink the hash by which a joiner looks its rows up. The cluster computes that column.
func (d *deriver) hashJoinedSinks() {
	keys := map[string]*table.Schema{}
	d.eachStep(func(s *step) {
		for _, name := range s.keys("external_state_joiners") {
			key := cmp.Or(s.get("external_state_joiners", name, "join_on", "key_schema_override"), s.get("group_by_schema"), &yson.Node{})
			keys[s.text("external_state_joiners", name, "parameters", "path")], _ = table.SchemaFromNode(key) // A malformed one has its finding.
		}
	})
	for _, sink := range d.catalog.Sinks {
		id := d.producers[sink.Stream]
		key := keys[d.root.text("spec", "computations", id, "sinks", sink.Stream, "parameters", "table_path")]
		sorted := d.result.Tables[id+"/"+sink.Stream]
		if key == nil || sorted == nil || !slices.Equal(key.PlainNames(), sink.KeyColumns) {
			continue
		}
		for i, column := range key.Columns {
			if column.Expression != "" && sorted.Index(column.Name) < 0 {
				column.SortOrder = "ascending"
				sorted.Columns = slices.Insert(sorted.Columns, min(i, len(sorted.Columns)), column)
			}
		}
	}
}

// hideAddedColumns keeps the added columns out of every sink, also one that only the config has.
func (d *deriver) hideAddedColumns(s *step) {
	for _, name := range s.keys("sinks") {
		if slices.ContainsFunc(s.list("sinks", name, "parameters", "column_filter"), table.IsAdded) {
			s.at("sinks", name, "parameters").contradicted("column_filter", "column_filter names a column that flowgo adds, which no sink gets")
		}
		for _, stream := range s.list("sinks", name, "input_stream_ids") {
			if rows := d.streams[stream]; rows != nil && slices.ContainsFunc(rows.Names(), table.IsAdded) {
				s.at("sinks", name, "parameters").fill("column_filter", rows.WithoutAdded().Names())
			}
		}
	}
}

package worker

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// Sink is a queue sink.
type Sink struct {
	Name   string         // "computation/sink"
	Schema *public.Schema // of the rows written
}

// Sinks returns the queue sinks, sorted by name. Sorted-table sinks are among the [Worker.Tables].
func (w *Worker) Sinks() []*Sink {
	return slices.SortedFunc(slices.Values(w.sinks), func(a, b *Sink) int { return strings.Compare(a.Name, b.Name) })
}

// sinkWriter writes one stream to a queue or a table.
type sinkWriter struct {
	queue *Sink
	table *Table
	keyer *rowkey.Builder
	// from holds the stream's column, or -1, for each column written. It is nil where rows go to a queue as they are.
	from       []int
	merges     []merge // for each column of a table
	meta       bool    // the queue's last column takes the queue meta
	deleteRows bool
	scratch    rowkey.Scratch
}

func (w *Worker) planSink(at *place.Place, c *computation, name string) {
	settings := c.spec.Sinks[name]
	if !settings.IsTable() && !settings.IsQueue() {
		return // The class has been refused.
	}
	written, _ := w.schemas.Sink(w.config, settings) // the rules allow one stream, which agrees with itself
	if settings.IsTable() {
		t := findState(c.sinkTables, name).table
		merges, err := planMerges(t, written, settings.Aggregates)
		at.At("parameters", "aggregate_columns").Fail("", err)
		at.Fail("", planTableSink(t, written, c.lookUp(settings.Inputs), merges, settings.DeleteRows))
		return
	}
	for _, s := range c.lookUp(settings.Inputs) {
		if settings.Class == spec.AsyncQueueSink && !settings.AtMostOnce {
			s.orderedSink = name
		}
	}
	w.planQueueSink(c.name+"/"+name, written, c.lookUp(settings.Inputs), settings.MetaColumn)
}

func (w *Worker) planQueueSink(name string, written *table.Schema, inputs []*stream, metaColumn string) {
	if metaColumn != "" {
		written = selectColumns(written, func(c table.Column) bool { return c.Name != metaColumn })
		written.Columns = append(written.Columns, optional(metaColumn, table.Any))
	}
	sink := &Sink{name, opaque.Wrap(written)}
	w.sinks = append(w.sinks, sink)
	for _, s := range inputs {
		writer := &sinkWriter{queue: sink, meta: metaColumn != ""}
		if writer.meta || !slices.Equal(s.schema.Names(), written.Names()) {
			writer.from = rowkey.Positions(s.schema, written)
		}
		s.sinks = append(s.sinks, writer)
	}
}

// planTableSink fails if the written columns do not fit the table that the options describe.
func planTableSink(t *Table, written *table.Schema, inputs []*stream, merges []merge, deleteRows bool) error {
	if err := rules.CheckTableSink(written, t.key, deleteRows); err != nil {
		return err
	}
	for _, column := range written.Columns {
		switch at := t.value.Index(column.Name); {
		case t.key.Index(column.Name) >= 0:
		case at < 0:
			return fmt.Errorf("column %q is not in the table; add it, or leave it out with column_filter", column.Name)
		case t.value.Columns[at].Type.ValueType() != column.Type.ValueType():
			return fmt.Errorf("column %q is %v, but the table has %v", column.Name, column.Type, t.value.Columns[at].Type)
		}
	}
	for _, s := range inputs {
		keyer, err := rowkey.NewBuilder(s.schema, t.key)
		if err != nil {
			return err
		}
		from := rowkey.Positions(s.schema, t.value)
		for i, column := range t.value.Columns {
			if written.Index(column.Name) < 0 {
				from[i] = -1
			}
		}
		s.sinks = append(s.sinks, &sinkWriter{table: t, keyer: keyer, from: from, merges: merges, deleteRows: deleteRows})
	}
	return nil
}

func (s *sinkWriter) write(m *message, onSink func(*Sink, []byte) error) error {
	switch {
	case s.table != nil:
		return s.writeTable(m)
	case onSink == nil:
		return nil
	case s.from == nil:
		return onSink(s.queue, m.payload)
	}
	s.scratch.Row = rowkey.Cells(s.scratch.Row[:0], m.payload)
	row := rowkey.Pick(s.scratch.Key[:0], s.scratch.Row, s.from)
	s.scratch.Key = row
	if s.meta {
		meta, err := yson.MarshalFormat(map[string]uint64{"event_timestamp": m.event}, yson.FormatBinary)
		if err != nil {
			return err
		}
		row[len(row)-1] = table.Value{Type: table.ValueAny, Bytes: meta}
	}
	return onSink(s.queue, table.AppendRow(nil, row))
}

// writeTable changes one row. Columns that the sink does not write keep their values.
func (s *sinkWriter) writeTable(m *message) error {
	key, err := s.keyer.Append(nil, m.payload, &s.scratch)
	if err != nil {
		return err
	}
	change := write{table: s.table, key: key, value: s.table.nullRow, erase: s.deleteRows}
	if !change.erase {
		if stored, present := s.table.find(string(key)); present {
			change.value = stored
		}
		s.scratch.Row = rowkey.Cells(s.scratch.Row[:0], m.payload)
		row := rowkey.Cells(nil, change.value)
		for i, from := range s.from {
			if from >= 0 {
				row[i] = s.merges[i](row[i], s.scratch.Row[from])
			}
		}
		change.value = table.AppendRow(nil, row)
		if err := logical.Validate(s.table.value, change.value); err != nil {
			return fmt.Errorf("sink %q: key %s: %w", s.table.Name, table.FormatRow(key), err)
		}
	}
	change.apply()
	return nil
}

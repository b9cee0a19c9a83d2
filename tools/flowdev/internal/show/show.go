// Package show writes the rows, keys and states of a running pipeline as JSON, for people to read.
package show

import (
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// Shower knows the schemas of one pipeline. It is safe for concurrent use.
type Shower struct {
	rows, keys        map[string]layout // by stream, and by computation
	tableKeys, values map[*worker.Table]layout
}

// layout is a schema with the name to show for each column, or "" for one that is left out.
type layout struct {
	schema *table.Schema
	names  []string
}

// New returns a Shower for a pipeline.
func New(outline worker.Outline) *Shower {
	s := &Shower{map[string]layout{}, map[string]layout{}, map[*worker.Table]layout{}, map[*worker.Table]layout{}}
	for _, stream := range outline.Streams {
		s.rows[stream.Name] = rowLayout(stream.Schema, stream.IsSource)
	}
	for _, node := range outline.Nodes {
		s.keys[node.Name] = keyLayout(node.Key)
		for _, t := range slices.Concat(node.States, node.Joined) {
			s.tableKeys[t], s.values[t] = keyLayout(t.Key), rowLayout(t.Value, false)
		}
	}
	return s
}

// rowLayout leaves out the columns that a derived spec adds, and a queue's own.
func rowLayout(schema *table.Schema, isSource bool) layout {
	if schema == nil {
		return layout{}
	}
	names, declared := schema.Names(), schema.WithoutAdded().Names()
	for i, name := range names {
		if !slices.Contains(declared, name) || isSource && strings.HasPrefix(name, "$") {
			names[i] = ""
		}
	}
	return layout{schema, names}
}

func keyLayout(schema *table.Schema) layout {
	if schema == nil {
		return layout{}
	}
	names, plain := schema.WithDeclaredNames().Names(), schema.WithoutComputed().Names()
	for i, name := range schema.Names() {
		if !slices.Contains(plain, name) {
			names[i] = ""
		}
	}
	return layout{schema, names}
}

// Row returns the row of a message as an object. A timer or a visit has null.
func (s *Shower) Row(item worker.Item) string { return s.rows[item.Stream].format(item.Row) }

// Key returns a key of a computation as an object.
func (s *Shower) Key(computation, key string) string { return s.keys[computation].format([]byte(key)) }

// TableKey returns a key of a state as an object.
func (s *Shower) TableKey(t *worker.Table, key string) string {
	return s.tableKeys[t].format([]byte(key))
}

// Value returns the value of a state, or null if it is absent. One that is neither a row nor YSON is a string.
func (s *Shower) Value(t *worker.Table, value []byte) string {
	if value == nil || t.Value != nil {
		return s.values[t].format(value)
	}
	if n, err := yson.Parse(value); err == nil && t.ProtoType == "" {
		return string(rowjson.AppendNode(nil, n, rowjson.Plain))
	}
	return string(rowjson.AppendString(nil, value))
}

// format gives a row that does not fit its schema as a string.
func (l layout) format(row []byte) string {
	if l.schema == nil || len(row) == 0 {
		return "null"
	}
	values, err := l.schema.ToValues(nil, row, false)
	if err != nil {
		return string(rowjson.AppendString(nil, table.FormatRow(row)))
	}
	text := []byte{'{'}
	for i, name := range l.names {
		if name != "" {
			text = rowjson.AppendNode(rowjson.AppendKey(text, name), &values[i], rowjson.Plain)
		}
	}
	return string(append(text, '}'))
}

package rowjson

import (
	"fmt"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
)

// UnknownColumnError reports a value for which the schema has no column.
type UnknownColumnError struct {
	Name  string
	Known []string
}

// Error names the column and, for a near miss, the likely one.
func (e *UnknownColumnError) Error() string {
	return fmt.Sprintf("column %.256q is not in the schema%s", e.Name, spec.Suggest(e.Name, e.Known))
}

// Builder makes rows of one schema from maps of columns, read from JSON or from YSON.
type Builder struct {
	// Adapt, if set, may rewrite the values of each row, which it gets by column.
	Adapt func(values []*yson.Node) error
	// Unknown, if set, is asked once about each column that the schema lacks. Unless it objects, the column is dropped.
	Unknown func(column string) error

	schema    *table.Schema
	names     []string
	positions map[string]int // -1 for a column to skip
	values    []*yson.Node   // by column
	row       []byte
	rows      raw.Arena
}

// NewBuilder returns a Builder that also accepts, and drops, the skipped columns.
func NewBuilder(schema *table.Schema, skipped ...string) *Builder {
	b := &Builder{schema: schema, names: schema.Names(), positions: map[string]int{}}
	for _, name := range skipped {
		b.positions[name] = -1
	}
	for i, name := range b.names {
		b.positions[name] = i
		b.values = append(b.values, nil)
	}
	return b
}

// Row returns a new row that is valid in the schema.
func (b *Builder) Row(columns *yson.Node) (row []byte, err error) {
	clear(b.values)
	next := 0
	for _, pair := range columns.Pairs {
		// Rows mostly have their columns in the schema's order, which needs no search.
		i := next
		if i == len(b.names) || b.names[i] != pair.Key {
			if i, err = b.find(pair); err != nil {
				return nil, err
			}
		}
		if i >= 0 {
			b.values[i], next = pair.Value, i+1
		}
	}
	if b.Adapt != nil {
		if err := b.Adapt(b.values); err != nil {
			return nil, err
		}
	}
	if b.row, err = b.schema.FromValues(b.row[:0], b.values); err != nil {
		return nil, err
	}
	return b.rows.Bytes(b.row), nil
}

// find returns the position of a value's column, or -1 to drop it.
func (b *Builder) find(pair yson.Pair) (int, error) {
	switch i, ok := b.positions[pair.Key]; {
	case ok:
		return i, nil
	case b.Unknown != nil:
		b.positions[strings.Clone(pair.Key)] = -1
		return -1, b.Unknown(pair.Key)
	case pair.Value.Kind == yson.KindEntity:
		return -1, nil
	}
	return 0, &UnknownColumnError{pair.Key, b.schema.Names()}
}

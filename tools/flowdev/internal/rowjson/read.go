package rowjson

import (
	"fmt"
	"slices"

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

	schema    *table.Schema
	positions map[string]int // -1 for a column to skip
	values    []*yson.Node   // by column
	row       []byte
}

// NewBuilder returns a Builder that also accepts, and drops, the skipped columns.
func NewBuilder(schema *table.Schema, skipped ...string) *Builder {
	b := &Builder{schema: schema, positions: map[string]int{}}
	for _, name := range skipped {
		b.positions[name] = -1
	}
	for i, name := range schema.Names() {
		b.positions[name] = i
		b.values = append(b.values, nil)
	}
	return b
}

// Row returns a new row that is valid in the schema.
func (b *Builder) Row(columns *yson.Node) (row []byte, err error) {
	clear(b.values)
	for _, pair := range columns.Pairs {
		switch i, ok := b.positions[pair.Key]; {
		case i < 0, !ok && pair.Value.Kind == yson.KindEntity:
		case !ok:
			return nil, &UnknownColumnError{pair.Key, b.schema.Names()}
		default:
			b.values[i] = pair.Value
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
	return slices.Clone(b.row), nil
}

// Package table gives tests and tools the schemas of streams and tables, and reads and writes their
// rows. Business code has no use for it.
//
// A row is a byte slice in the format that a worker sends. [Schema.Encode] and [Schema.Decode]
// convert it from and to Go values, by the same rules as a running pipeline, and [FormatRow] shows it.
// [EncodeState] and [DecodeState] do the same for the values of a state.
// A schema comes from the embedded worker, from YSON through [ParseSchema], or from a struct through [Derive].
//
// The rest is for tools that meet rows without a Go type: [Schema.FromValues] and [Schema.ToValues]
// convert rows from and to YSON nodes, and a [Survey] finds a schema that fits such data.
package table

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Schema lists the columns of a stream, a key or a table. It is opaque, never changes, and is safe
// for concurrent use. The zero value has no columns.
type Schema rowcodec.Converter

func (s *Schema) converter() *rowcodec.Converter { return (*rowcodec.Converter)(s) }

func (s *Schema) model() *table.Schema { return s.converter().Schema() }

func ofColumns(columns []table.Column) *Schema {
	return (*Schema)(rowcodec.NewConverter(&table.Schema{Columns: columns}))
}

func wrap(model *table.Schema, err error) (*Schema, error) {
	if err != nil {
		return nil, err
	}
	return (*Schema)(rowcodec.NewConverter(model)), nil
}

// ParseSchema reads a schema from text or binary YSON, such as [{name=word;type=string}].
func ParseSchema(data []byte) (*Schema, error) { return wrap(table.ParseSchema(data)) }

// SchemaFromNode is [ParseSchema] for YSON that has been parsed.
func SchemaFromNode(n *yson.Node) (*Schema, error) { return wrap(table.SchemaFromNode(n)) }

// Derive returns the schema of a stream of the struct t: an optional column for each field, in order.
func Derive(t reflect.Type) (*Schema, error) { return wrap(rowcodec.Derive(t)) }

// Concat returns the columns of the schemas one after another. It passes over a nil schema.
func Concat(schemas ...*Schema) *Schema {
	var columns []table.Column
	for _, s := range schemas {
		if s != nil {
			columns = append(columns, s.model().Columns...)
		}
	}
	return ofColumns(columns)
}

// Select returns the named columns in the order given. It passes over a name that s lacks.
func (s *Schema) Select(names ...string) *Schema {
	var columns []table.Column
	positions := s.model().Positions()
	for _, name := range names {
		if i, ok := positions[name]; ok {
			columns = append(columns, s.model().Columns[i])
		}
	}
	return ofColumns(columns)
}

// WithoutComputed returns the columns that have no expression.
func (s *Schema) WithoutComputed() *Schema {
	return ofColumns(slices.DeleteFunc(slices.Clone(s.model().Columns), func(c table.Column) bool { return c.Expression != "" }))
}

// WithoutAdded returns a stream's columns without those that a derived spec adds for the keys of
// its readers. If there are none, it returns s.
func (s *Schema) WithoutAdded() *Schema { return s.ifAdded((*table.Schema).WithoutAdded) }

// WithDeclaredNames returns a key's columns under the names that the code gave them, where a derived spec has others.
func (s *Schema) WithDeclaredNames() *Schema { return s.ifAdded((*table.Schema).WithDeclaredNames) }

func (s *Schema) ifAdded(change func(*table.Schema) *table.Schema) *Schema {
	if !slices.ContainsFunc(s.model().Columns, func(c table.Column) bool { return table.IsAdded(c.Name) }) {
		return s
	}
	return ofColumns(change(s.model()).Columns)
}

// Names returns the names of the columns in order.
func (s *Schema) Names() []string { return s.model().Names() }

// StoredAs returns the physical type of the i-th column's cells: int64, uint64, double, boolean,
// string, any, composite or null.
func (s *Schema) StoredAs(i int) string { return s.model().Columns[i].Type.ValueType().String() }

// String returns the columns for people to read, such as (word: optional<string>, count: int64).
func (s *Schema) String() string { return s.model().String() }

// Node returns the schema as a worker writes it: a list with a map for each column, which has its
// type under both "type" and "type_v3".
func (s *Schema) Node() *yson.Node { return s.model().Node() }

// MarshalText returns [Schema.Node] as text YSON, which is how a schema appears in JSON.
func (s *Schema) MarshalText() ([]byte, error) { return s.model().MarshalText() }

// UnmarshalText reads what [Schema.MarshalText] returns into a new, unused Schema.
func (s *Schema) UnmarshalText(text []byte) error { return s.model().UnmarshalText(text) }

// Encode returns a value as a row. The value is a struct whose yson tags name columns, a pointer to
// one, a map[string]any, or the value of the only column. An error names the column.
func (s *Schema) Encode(v any) ([]byte, error) { return s.converter().Encode(v) }

// Decode replaces what dst points to with a row. It takes the types that [Schema.Encode] takes.
// An empty row gives the zero value, so it tells whether a type fits the schema.
func (s *Schema) Decode(row []byte, dst any) error { return s.converter().Decode(row, dst) }

// FormatRow returns a row as one short line, such as [42u;"word"]. It needs no schema, and cuts long rows and values.
func FormatRow(row []byte) string { return table.FormatRow(row) }

// SplitRow returns the first n cells of a row, and the others, as two rows.
func SplitRow(row []byte, n int) (head, tail []byte, err error) {
	cells, err := table.DecodeRow(make([]table.Value, 0, 8), row)
	if err != nil {
		return nil, nil, err
	}
	if n < 0 || n > len(cells) {
		return nil, nil, fmt.Errorf("a row of %d cells cannot be split after %d", len(cells), n)
	}
	const secondHeader = 2 // bytes, as a rule
	both := table.AppendRow(make([]byte, 0, len(row)+secondHeader), cells[:n])
	cut := len(both)
	both = table.AppendRow(both, cells[n:])
	return both[:cut:cut], both[cut:], nil
}

// ToValues appends a node for each column of a row, in a form that people read and that JSON can hold.
// Times, intervals, decimals, UUIDs and numbers that are not finite are text, and a struct is a map.
// With exact, a float has all the digits of the double that it is stored as.
func (s *Schema) ToValues(dst []yson.Node, row []byte, exact bool) ([]yson.Node, error) {
	return rownode.ToValues(dst, s.model(), row, exact)
}

// FromValues appends the row that has one value for each column, where nil is null. It takes what
// [Schema.ToValues] gives, and any other spelling that a column holds without loss, such as 5.0 or "5" for an integer.
func (s *Schema) FromValues(dst []byte, values []*yson.Node) ([]byte, error) {
	return rownode.FromValues(dst, s.model(), values)
}

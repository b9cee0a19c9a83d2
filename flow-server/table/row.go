package table

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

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
	cells, err := table.DecodeRow(nil, row)
	if err != nil {
		return nil, nil, err
	}
	if n < 0 || n > len(cells) {
		return nil, nil, fmt.Errorf("a row of %d cells cannot be split after %d", len(cells), n)
	}
	return table.AppendRow(nil, cells[:n]), table.AppendRow(nil, cells[n:]), nil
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

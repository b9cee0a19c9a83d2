// Package deadletter has the parts of dead letters that need no batch: which errors may be set aside
// (cause.go), how any row is fitted into a column and read back (columns.go), and how many of a job's
// messages may be set aside (window.go).
package deadletter

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// keptOfColumn is how many bytes are left of a column that is cut.
const keptOfColumn = 1 << 10

// Columns returns some columns of a row as a YSON map of at most limit bytes. If they do not fit, the
// large ones are cut, and if that is not enough, the map is nil. A value that is malformed or nested too deeply is always cut.
func Columns(columns []table.Column, cells []table.Value, limit int) (whole yson.RawValue, cut bool) {
	values := make([][]byte, len(columns))
	for i := range columns {
		values[i] = valueOf(columns[i], cells[i], limit)
	}
	isNil := func(value []byte) bool { return value == nil }
	if !slices.ContainsFunc(values, isNil) && mapSize(columns, values) <= limit {
		return mapOf(columns, values), false
	}
	for i, value := range values {
		if value == nil || len(value) > keptOfColumn {
			values[i] = yson.AppendString(nil, startOf(cells[i]))
		}
	}
	if mapSize(columns, values) > limit {
		return nil, true
	}
	return mapOf(columns, values), true
}

// valueOf returns a cell as binary YSON, or nil if it cannot stand whole in a dead letter.
func valueOf(column table.Column, cell table.Value, limit int) []byte {
	if len(cell.Bytes) > limit {
		return nil
	}
	var value any = yson.RawValue(cell.Bytes) // A tree of a large value would take a hundred times its size.
	if cell.Type != table.ValueAny {
		schema := &table.Schema{Columns: []table.Column{column}}
		nodes, err := rownode.ToValues(nil, schema, table.AppendRow(nil, []table.Value{cell}), true)
		if err != nil {
			return nil
		}
		value = &nodes[0]
	}
	encoded, err := yson.MarshalFormat(value, yson.FormatBinary)
	if err != nil || cell.Type > table.ValueString && !leavesRoomToNest(encoded) {
		return nil
	}
	return encoded
}

// leavesRoomToNest reports whether a value can be three levels deeper: in the message's map, in a row of
// a file, and with the object that JSON puts around bytes which are not UTF-8.
func leavesRoomToNest(value []byte) bool {
	return yson.Valid(slices.Concat([]byte("[[["), value, []byte("]]]"))) == nil
}

func startOf(cell table.Value) string {
	if cell.Type < table.ValueString {
		return cell.String()
	}
	start := string(cell.Bytes[:min(len(cell.Bytes), 2*keptOfColumn)])
	if cell.Type != table.ValueString {
		start = strconv.Quote(start) // It may be binary YSON.
		start = start[1 : len(start)-1]
	}
	return host.Truncate(start, keptOfColumn)
}

// mapSize is at least the size of what mapOf returns.
func mapSize(columns []table.Column, values [][]byte) int {
	const punctuation = 8 // and the length of a name
	size := punctuation
	for i, value := range values {
		size += len(columns[i].Name) + len(value) + punctuation
	}
	return size
}

func mapOf(columns []table.Column, values [][]byte) yson.RawValue {
	whole := append(make([]byte, 0, mapSize(columns, values)), '{')
	for i, value := range values {
		whole = append(yson.AppendString(whole, columns[i].Name), '=')
		whole = append(append(whole, value...), ';')
	}
	return append(whole, '}')
}

// converters holds a *rowcodec.Converter for each struct that Decode has met.
var converters sync.Map

// Decode reads what [Columns] returned into a struct, by the rules for a row of that struct's own schema.
func Decode(message []byte, dst any) error {
	converter, err := converterFor(reflect.TypeOf(dst))
	if err != nil {
		return err
	}
	columns, err := yson.Parse(message)
	if err != nil || columns.Kind != yson.KindMap {
		return errors.New("the dead letter's message is no map of columns")
	}
	var values []*yson.Node
	for _, column := range converter.Schema().Columns {
		values = append(values, columns.Get(column.Name))
	}
	row, err := rownode.FromValues(nil, converter.Schema(), values)
	if err != nil {
		return err
	}
	return converter.Decode(row, dst)
}

func converterFor(pointer reflect.Type) (*rowcodec.Converter, error) {
	if pointer == nil || pointer.Kind() != reflect.Pointer {
		return nil, errors.New("a dead letter's message is decoded into a pointer to a struct")
	}
	if known, ok := converters.Load(pointer); ok {
		return known.(*rowcodec.Converter), nil
	}
	schema, err := rowcodec.Derive(pointer.Elem())
	if err != nil {
		return nil, err
	}
	converter := rowcodec.NewConverter(schema)
	converters.Store(pointer, converter)
	return converter, nil
}

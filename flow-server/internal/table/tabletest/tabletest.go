// Package tabletest spells schemas and rows shortly, for the tests of the packages that work on them.
// Its functions panic on text that does not parse.
package tabletest

import (
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// SchemaOf parses a schema.
func SchemaOf(text string) *table.Schema { return must(table.ParseSchema([]byte(text))) }

// Column returns a schema whose only column, c, has the given type_v3.
func Column(typ string) *table.Schema { return Columns("c " + typ) }

// Columns returns a schema from pairs such as "id int64".
func Columns(specs ...string) *table.Schema {
	text := ""
	for _, spec := range specs {
		name, typ, _ := strings.Cut(spec, " ")
		text += `{name="` + name + `";type_v3=` + typ + "};"
	}
	return SchemaOf("[" + text + "]")
}

// Optional returns the type_v3 of an optional item.
func Optional(item string) string { return "{type_name=optional;item=" + item + "}" }

// List returns the type_v3 of a list.
func List(item string) string { return "{type_name=list;item=" + item + "}" }

// Decimal returns the type_v3 of a decimal.
func Decimal(precision, scale string) string {
	return "{type_name=decimal;precision=" + precision + ";scale=" + scale + "}"
}

// Composite returns a struct, tuple or variant of members such as "a int64", or " int64" without a name.
func Composite(kind string, members ...string) string {
	key, text := "members", ""
	for _, member := range members {
		name, typ, _ := strings.Cut(member, " ")
		text += "{type=" + typ
		if name == "" {
			key = "elements"
		} else {
			text += ";name=" + name
		}
		text += "};"
	}
	return "{type_name=" + kind + ";" + key + "=[" + text + "]}"
}

// Row encodes cells.
func Row(values ...table.Value) []byte { return table.AppendRow(nil, values) }

// Null is a cell without a value.
var Null = table.Value{Type: table.ValueNull}

// Signed returns an int64 cell.
func Signed(n int64) table.Value { return table.Value{Type: table.ValueInt64, Bits: uint64(n)} }

// Unsigned returns a uint64 cell.
func Unsigned(n uint64) table.Value { return table.Value{Type: table.ValueUint64, Bits: n} }

// Text returns a string cell.
func Text(s string) table.Value { return table.Value{Type: table.ValueString, Bytes: []byte(s)} }

// BinaryYSON respells text YSON.
func BinaryYSON(s string) []byte {
	return must(yson.MarshalFormat(yson.RawValue(s), yson.FormatBinary))
}

// AnyCell returns an any cell with the value of text YSON.
func AnyCell(s string) table.Value { return table.Value{Type: table.ValueAny, Bytes: BinaryYSON(s)} }

// CompositeCell is [AnyCell] for a composite cell.
func CompositeCell(s string) table.Value {
	return table.Value{Type: table.ValueComposite, Bytes: BinaryYSON(s)}
}

// WantError fails the test unless the error holds each part.
func WantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// WantRow fails the test unless the row has just these cells.
func WantRow(t *testing.T, got []byte, want ...table.Value) {
	t.Helper()
	if string(got) != string(Row(want...)) {
		t.Errorf("got the row %s (%x), want %s (%x)", table.FormatRow(got), got, table.FormatRow(Row(want...)), Row(want...))
	}
}

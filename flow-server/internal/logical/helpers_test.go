package logical_test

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

func schemaOf(text string) *table.Schema { return must(table.ParseSchema([]byte(text))) }

// column returns a schema whose only column, c, has the given type_v3.
func column(typ string) *table.Schema { return schemaOf("[{name=c;type_v3=" + typ + "}]") }

// columns returns a schema from pairs such as "id int64".
func columns(specs ...string) *table.Schema {
	text := ""
	for _, spec := range specs {
		name, typ, _ := strings.Cut(spec, " ")
		text += `{name="` + name + `";type_v3=` + typ + "};"
	}
	return schemaOf("[" + text + "]")
}

func optional(item string) string { return "{type_name=optional;item=" + item + "}" }
func list(item string) string     { return "{type_name=list;item=" + item + "}" }

func decimal(precision, scale string) string {
	return "{type_name=decimal;precision=" + precision + ";scale=" + scale + "}"
}

func row(values ...table.Value) []byte { return table.AppendRow(nil, values) }

var null = table.Value{Type: table.ValueNull}

func signed(n int64) table.Value    { return table.Value{Type: table.ValueInt64, Bits: uint64(n)} }
func unsigned(n uint64) table.Value { return table.Value{Type: table.ValueUint64, Bits: n} }
func text(s string) table.Value     { return table.Value{Type: table.ValueString, Bytes: []byte(s)} }

func binaryYSON(s string) []byte {
	return must(yson.MarshalFormat(yson.RawValue(s), yson.FormatBinary))
}

func anyCell(s string) table.Value { return table.Value{Type: table.ValueAny, Bytes: binaryYSON(s)} }

func compositeCell(s string) table.Value {
	return table.Value{Type: table.ValueComposite, Bytes: binaryYSON(s)}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func wantRow(t *testing.T, got []byte, want ...table.Value) {
	t.Helper()
	if string(got) != string(row(want...)) {
		t.Errorf("got the row %s (%x), want %s (%x)", table.FormatRow(got), got, table.FormatRow(row(want...)), row(want...))
	}
}

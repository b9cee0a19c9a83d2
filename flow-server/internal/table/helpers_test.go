package table_test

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

func decimal(precision, scale string) string {
	return "{type_name=decimal;precision=" + precision + ";scale=" + scale + "}"
}

// composite returns a struct, tuple or variant of members such as "a int64", or " int64" without a name.
func composite(kind string, members ...string) string {
	key, text := "members", ""
	for _, member := range members {
		name, typ, _ := strings.Cut(member, " ")
		if text += "{type=" + typ; name == "" {
			key = "elements"
		} else {
			text += ";name=" + name
		}
		text += "};"
	}
	return "{type_name=" + kind + ";" + key + "=[" + text + "]}"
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

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

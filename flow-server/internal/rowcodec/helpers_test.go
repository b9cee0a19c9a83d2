package rowcodec_test

import (
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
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
func dict(k, v string) string     { return "{type_name=dict;key=" + k + ";value=" + v + "}" }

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

func compositeCell(s string) table.Value {
	return table.Value{Type: table.ValueComposite, Bytes: binaryYSON(s)}
}

func node(s string) *yson.Node { return must(yson.Parse([]byte(s))) }

// asField returns the type of a struct whose one field, for the column c, has the given type.
func asField(t reflect.Type) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "C", Type: t, Tag: `yson:"c"`}})
}

// encodeField writes value into the column c.
func encodeField(s *table.Schema, value any) ([]byte, error) {
	holder := reflect.New(asField(reflect.TypeOf(value)))
	holder.Elem().Field(0).Set(reflect.ValueOf(value))
	return encode(s, holder.Interface())
}

// decodeField reads the column c as the type of like.
func decodeField(s *table.Schema, data []byte, like any) (any, error) {
	dst := reflect.New(reflect.TypeOf(like))
	err := decodeColumn(s, data, "c", dst.Interface())
	return dst.Elem().Interface(), err
}

func decode[T any](s *table.Schema, data []byte) (v T, err error) {
	d, err := rowcodec.NewDecoder(s, reflect.TypeFor[T]())
	if err == nil {
		err = d.Decode(data, raw.To(&v), new(raw.Arena))
	}
	return v, err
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

var converters sync.Map

// converterOf shares one converter between all users of a schema, as a job does.
func converterOf(s *table.Schema) *rowcodec.Converter {
	c, _ := converters.LoadOrStore(s, rowcodec.NewConverter(s))
	return c.(*rowcodec.Converter)
}

func encode(s *table.Schema, v any) ([]byte, error) { return converterOf(s).Encode(v) }

func decodeInto(s *table.Schema, data []byte, dst any) error { return converterOf(s).Decode(data, dst) }

func decodeColumn(s *table.Schema, data []byte, name string, dst any) error {
	return converterOf(s).DecodeColumn(data, name, dst)
}

// fromNode writes the row that a map by column name describes.
func fromNode(s *table.Schema, n *yson.Node) ([]byte, error) {
	var values []*yson.Node
	for _, name := range s.Names() {
		values = append(values, n.Get(name))
	}
	return rownode.FromValues(nil, s, values)
}

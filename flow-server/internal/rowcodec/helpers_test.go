package rowcodec_test

import (
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/table/tabletest"
)

// The tables of cases read better with short names.
var (
	schemaOf      = tabletest.SchemaOf
	column        = tabletest.Column
	columns       = tabletest.Columns
	optional      = tabletest.Optional
	list          = tabletest.List
	decimal       = tabletest.Decimal
	composite     = tabletest.Composite
	row           = tabletest.Row
	null          = tabletest.Null
	signed        = tabletest.Signed
	unsigned      = tabletest.Unsigned
	text          = tabletest.Text
	binaryYSON    = tabletest.BinaryYSON
	anyCell       = tabletest.AnyCell
	compositeCell = tabletest.CompositeCell
	wantError     = tabletest.WantError
	wantRow       = tabletest.WantRow
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func dict(k, v string) string { return "{type_name=dict;key=" + k + ";value=" + v + "}" }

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

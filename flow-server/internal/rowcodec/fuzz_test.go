package rowcodec_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func FuzzRow(f *testing.F) {
	f.Add(must(encode(eventSchema, someEvent)))
	f.Add(row(null, signed(-1), compositeCell("[1]")))
	f.Fuzz(func(t *testing.T, data []byte) {
		table.FormatRow(data)
		var e event
		if decodeInto(eventSchema, data, &e) != nil && logical.Validate(eventSchema, data) == nil {
			// Only the any column has values that a valid row may hold and its field cannot.
			if decodeColumn(eventSchema, data, "tags", &e.Tags) == nil {
				t.Error("a valid row was not read")
			}
		}
		values, err := table.DecodeRow(nil, data)
		if err != nil {
			if table.IsNullRow(data) || logical.Validate(eventSchema, data) == nil {
				t.Error("a malformed row was accepted")
			}
			return
		}
		if again := must(table.DecodeRow(nil, row(values...))); !reflect.DeepEqual(values, again) {
			t.Errorf("%v became %v", values, again)
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add([]byte(`<strict=%false>[{name=a;type=uint64;required=true;expression="f(b)";sort_order=ascending};{name=b;type=x;type_v3=y}]`))
	for _, typ := range []string{pointType, choiceType, pairType, nested, money, dict("utf8", list("yson"))} {
		f.Add([]byte("[{name=c;type_v3=" + typ + "}]"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := table.ParseSchema(data)
		if err != nil {
			return
		}
		if written, err := s.MarshalYSON(); err == nil && !s.Equal(schemaOf(string(written))) {
			t.Errorf("%v does not read back equal", s)
		}
		must(rowcodec.NewDecoder(s, reflect.TypeFor[map[string]any]()))
	})
}

// FuzzDecoder holds that whatever is read from a row is written as a valid one, or refused.
func FuzzDecoder(f *testing.F) {
	schemas := make([]*table.Schema, len(mappings))
	for i, m := range mappings {
		schemas[i] = column(m.typ)
		if len(m.cell.Bytes) < 100 {
			f.Add(uint8(i), row(m.cell))
		}
	}
	f.Fuzz(func(t *testing.T, pick uint8, data []byte) {
		i := int(pick) % len(mappings)
		s := schemas[i]
		check := func(written []byte, err error) {
			if err == nil && logical.Validate(s, written) != nil {
				t.Errorf("%v: %x was written as %x: %v", s, data, written, logical.Validate(s, written))
			}
		}
		for _, g := range []reflect.Type{asField(reflect.TypeOf(mappings[i].value)), reflect.TypeFor[map[string]any]()} {
			if dst := reflect.New(g); decodeInto(s, data, dst.Interface()) == nil {
				check(encode(s, dst.Elem().Interface()))
			}
		}
		if n, err := rownode.ToNode(s, data); err == nil {
			check(fromNode(s, n))
		}
		if n, err := yson.Parse(bytes.Join([][]byte{[]byte("{c="), data, []byte("}")}, nil)); err == nil {
			check(fromNode(s, n))
		}
	})
}

package table_test

import (
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestSchemaFaults(t *testing.T) {
	for input, want := range map[string]string{
		"[{name=a;type=bool}]":                                               `column "a": unknown type "bool" in "type"; did you mean "boolean"?`,
		"[{name=a;type_v3=any}]":                                             `did you mean "yson"?`,
		"[{name=a;type=list}]":                                               "write type_v3={type_name=list;...}",
		"[{name=a;type={type_name=list}}]":                                   `goes in "type_v3"`,
		"[{name=a;type_v3={type_name=list}}]":                                `"item" is missing`,
		"[{name=a;type=int64};{name=a;type=int64}]":                          "two columns",
		"[{name=a;type=int64;sort_order=up}]":                                "ascending or descending",
		"[{name=a;type=int64;required=maybe}]":                               "%true or %false",
		"[{name=a;type=int64;type_v3=utf8}]":                                 `"type" must be utf8`,
		"[{name=a;type_v3=" + decimal("5", "6") + "}]":                       "from 0 to 5",
		"[{name=a;type_v3=" + decimal("77", "0") + "}]":                      "from 1 to 76",
		"[{name=a;type_v3={type_name=variant}}]":                             `"members" is missing`,
		"[a]":                                                                "must be a map",
		"[{name=xxx;type=default":                                            "';' or '}'",
		"[{name=a;type_v3=" + composite("struct", "x bool", "x bool") + "}]": "two members",
	} {
		_, err := table.ParseSchema([]byte(input))
		wantError(t, err, want)
	}
}

func TestSchemaFaultsComeTogetherWithPositions(t *testing.T) {
	_, err := table.ParseSchema([]byte("[\n{name=a;type=int};\n{name=b}]"))
	wantError(t, err, `column "a"`, `column "b"`)
	if fault, ok := errors.AsType[*table.SchemaError](err); !ok || fault.Pos.String() != "2:14" {
		t.Errorf("got %#v", fault)
	}
}

func TestSchemaInsideJSONAndYSON(t *testing.T) {
	type report struct{ Schema *table.Schema }
	s, _ := everyColumn()
	var fromJSON, fromYSON report
	err := errors.Join(json.Unmarshal(must(json.Marshal(report{s})), &fromJSON), yson.Unmarshal(must(yson.Marshal(report{s})), &fromYSON))
	if err != nil || !s.Equal(fromJSON.Schema) || !s.Equal(fromYSON.Schema) {
		t.Errorf("the schema does not come back equal: %v", err)
	}
	if column(list("int64")).Equal(column(list("int32"))) || column(money).Equal(column(decimal("5", "1"))) {
		t.Error("different schemas are equal")
	}
}

func TestDerive(t *testing.T) {
	type message struct {
		At       time.Time
		Took     *time.Duration
		Name     name
		Blob     []byte
		Address  netip.Addr
		Level    level
		Document json.RawMessage
		Small    int8
		Count    uint
		Ratio    float32
		On       bool
		Tags     []string
		Point    point
		Raw      yson.RawValue
		Anything any
		Index    int64 `yson:"$row_index,optional"`
	}
	var specs []string
	for _, c := range [][2]string{{"At", "timestamp"}, {"Took", "interval"}, {"Name", "string"}, {"Blob", "string"},
		{"Address", "string"}, {"Level", "string"}, {"Document", "json"}, {"Small", "int8"}, {"Count", "uint64"}, {"Ratio", "float"},
		{"On", "bool"}, {"Tags", "yson"}, {"Point", "yson"}, {"Raw", "yson"}, {"Anything", "yson"}} {
		specs = append(specs, c[0]+" "+optional(c[1]))
	}
	s := must(table.Derive(reflect.TypeFor[message]()))
	if want := columns(specs...); !s.Equal(want) {
		t.Fatalf("got %v\nwant %v", s, want)
	}
	want := message{At: instant, Blob: []byte{1}}
	data := must(s.Encode(want))
	if got := must(decode[message](s, data)); !reflect.DeepEqual(got, want) || must(table.DecodeRow(nil, data))[0].Bits != 1700000000123456 {
		t.Errorf("%s reads back as %+v", table.FormatRow(data), got)
	}
	_, err := table.Derive(reflect.TypeFor[struct{ C chan int }]())
	wantError(t, err, "field C")
	_, err = table.Derive(reflect.TypeFor[time.Time]())
	wantError(t, err, "only from a struct")
}

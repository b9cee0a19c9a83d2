package rowcodec_test

import (
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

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
	s := must(rowcodec.Derive(reflect.TypeFor[message]()))
	if want := columns(specs...); !s.Equal(want) {
		t.Fatalf("got %v\nwant %v", s, want)
	}
	want := message{At: instant, Blob: []byte{1}}
	data := must(encode(s, want))
	if got := must(decode[message](s, data)); !reflect.DeepEqual(got, want) || must(table.DecodeRow(nil, data))[0].Bits != 1700000000123456 {
		t.Errorf("%s reads back as %+v", table.FormatRow(data), got)
	}
	_, err := rowcodec.Derive(reflect.TypeFor[struct{ C chan int }]())
	wantError(t, err, "field C")
	_, err = rowcodec.Derive(reflect.TypeFor[time.Time]())
	wantError(t, err, "only from a struct")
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

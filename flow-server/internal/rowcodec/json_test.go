package rowcodec_test

import (
	"encoding/json"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestJSONDepthIsCappedOnEveryPath(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + `"[\"["` + strings.Repeat("]", depth) }
	must(encodeField(column("json"), nested(255)))
	for _, deep := range []string{nested(256), nested(20_000)} {
		inList := yson.RawValue(must(yson.Marshal([]string{deep})))
		for typ, values := range map[string][]any{
			"json":                 {deep, []byte(deep), json.RawMessage(deep)},
			list("json"):           {[]string{deep}, []any{deep}, inList},
			dict("string", "json"): {map[string]string{"a": deep}},
		} {
			for _, value := range values {
				_, err := encodeField(column(typ), value)
				wantError(t, err, "limit of 255 levels")
			}
		}
		for typ, cell := range map[string]table.Value{"json": text(deep), list("json"): compositeCell(string(inList))} {
			_, err := must(logical.NewProjection(column(typ), column(typ))).Append(nil, row(cell))
			wantError(t, err, "limit of 255 levels")
		}
	}
}

func TestWideJSONNumbersKeepTheirDigits(t *testing.T) {
	type document struct {
		Rest  map[string]any
		Items []struct{ V any }
		Plain float64
	}
	const stored = `{"Rest":{"a":[9007199254740993,-1152921504606846976,18446744073709551615],"b":0.1,"c":1e-400,"d":0.1234567890123456789,"e":7},` +
		`"Items":[{"V":123456789012345678901234567890}],"Plain":1.5}`
	got := must(decodeField(column("json"), row(text(stored)), document{})).(document)
	want := map[string]any{
		"a": []any{int64(9007199254740993), int64(-1 << 60), uint64(1<<64 - 1)},
		"b": 0.1, "c": json.Number("1e-400"), "d": json.Number("0.1234567890123456789"), "e": 7.0,
	}
	if !reflect.DeepEqual(got.Rest, want) {
		t.Errorf("%#v", got.Rest)
	}
	wantRow(t, must(encodeField(column("json"), got)), text(stored))

	doubles := must(decodeField(column("json"), row(text(`[0.10000000000000001,1e21,9007199254740992,0.0e5]`)), []any{}))
	if !reflect.DeepEqual(doubles, []any{0.1, 1e21, float64(1 << 53), 0.0}) {
		t.Errorf("%#v", doubles)
	}
}

func TestNoCellDropsAPartOfItsValue(t *testing.T) {
	type stamped struct {
		time.Time
		Count int
	}
	type half struct{ Name, hidden string }
	type a struct{ ID int }
	type b struct{ ID int }
	for _, test := range []struct {
		column string
		value  any
		says   string
	}{
		{"json", stamped{}, "field Count would be lost"},
		{"string", stamped{}, "field Count would be lost"},
		{optional("yson"), []*stamped{}, "field Count would be lost"},
		{composite("struct", "Count int64"), stamped{}, "embedded time.Time"},
		{"json", half{hidden: "x"}, "tag it `json:\"-\"`"},
		{optional("yson"), half{}, "tag it `yson:\"-\"`"},
		{composite("struct", "Name string"), half{}, "field hidden"},
		{"json", map[string]any{"a": []any{half{}}}, "field hidden"},
		{optional("yson"), map[string]any{"a": []any{stamped{}}}, "field Count would be lost"},
		{"json", map[string]big.Int{}, "use a *big.Int"},
		{"json", []string{"\xff"}, "not valid UTF-8"},
		{"json", struct {
			a
			b
		}{}, `both have the JSON name "ID"`},
	} {
		_, err := encodeField(column(test.column), test.value)
		wantError(t, err, test.says)
	}
	must(encodeField(column("json"), map[string]any{"a": json.RawMessage(`"\ufffd"`), "b": "\ufffd", "c": time.Time{}, "d": big.NewInt(1)}))
}

package rowcodec_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rownode"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

type (
	score   float64
	name    string
	flag    bool
	level   int
	shouted string
	id      [16]byte

	point struct {
		A int64   `yson:"a"`
		B *string `yson:"b"`
	}
	choice struct {
		Number *int64  `yson:"number"`
		Word   *string `yson:"word"`
	}
	entry struct {
		Key   string
		Value int
	}
)

func (l level) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "level %d", int(l)), nil }

func (l *level) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "level %d", (*int)(l))
	return err
}

func (s *shouted) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(*s))), nil }

func (s *shouted) UnmarshalText(text []byte) error {
	*s = shouted(strings.ToLower(string(text)))
	return nil
}

const (
	uuidText  = "00112233-4455-6677-8899-aabbccddeeff"
	uuidBytes = "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"
)

var (
	instant    = time.Date(2023, 11, 14, 22, 13, 20, 123456000, time.UTC)
	moscow     = time.FixedZone("MSK", 3*3600)
	zoneOne    = time.FixedZone("#1", 0)
	pointType  = composite("struct", "a int64", "b "+optional("string"))
	choiceType = composite("variant", "number int64", "word utf8")
	pairType   = composite("tuple", " string", " int64")
	nested     = optional(optional("int64"))
	money      = decimal("5", "2")

	sameValue = cmp.Options{
		cmp.Comparer(func(a, b time.Time) bool { return a.Equal(b) && a.Location().String() == b.Location().String() }),
		cmp.Comparer(func(a, b yson.Time) bool { return time.Time(a).Equal(time.Time(b)) }),
		cmp.Comparer(func(a, b big.Rat) bool { return a.Cmp(&b) == 0 }),
		cmp.Comparer(func(a, b big.Int) bool { return a.Cmp(&b) == 0 }),
		cmp.Comparer(func(a, b netip.Addr) bool { return a == b }),
	}
)

func double(f float64) table.Value {
	return table.Value{Type: table.ValueDouble, Bits: math.Float64bits(f)}
}

// mappings are Go values with the cell that each is written as, and read back from.
var mappings = []struct {
	typ   string
	value any
	cell  table.Value
}{
	{"int8", int8(-128), signed(-128)},
	{"int16", int16(-300), signed(-300)},
	{"int32", int32(math.MinInt32), signed(math.MinInt32)},
	{"int64", math.MinInt64, signed(math.MinInt64)},
	{"int64", uint32(math.MaxUint32), signed(math.MaxUint32)},
	{"int64", level(3), signed(3)},
	{"int64", time.Second, signed(1e9)},
	{"uint8", uint8(255), unsigned(255)},
	{"uint16", uint16(65535), unsigned(65535)},
	{"uint32", 7, unsigned(7)},
	{"uint64", uint64(math.MaxUint64), unsigned(math.MaxUint64)},
	{"double", score(0.1), double(0.1)},
	{"double", float32(1.5), double(1.5)},
	{"float", float32(0.1), double(float64(float32(0.1)))},
	{"float", math.Inf(-1), double(math.Inf(-1))},
	{"bool", flag(true), table.Value{Type: table.ValueBool, Bits: 1}},
	{"bool", false, table.Value{Type: table.ValueBool}},

	{"string", "\xff", text("\xff")},
	{"string", []byte{}, text("")},
	{"string", [2]byte{1, 2}, text("\x01\x02")},
	{"string", level(3), text("level 3")},
	{"string", *must(url.Parse("https://example.com/a")), text("https://example.com/a")},
	{"utf8", name("é"), text("é")},
	{"utf8", []byte(strings.Repeat("x", 100)), text(strings.Repeat("x", 100))},
	{"utf8", shouted(strings.Repeat("x", 20_000)), text(strings.Repeat("X", 20_000))},
	{"utf8", netip.MustParseAddr("192.0.2.1"), text("192.0.2.1")},
	{"utf8", instant, text("2023-11-14T22:13:20.123456Z")},
	{"json", `{"a": "\ud83d\ude00\\", "b": -1e308}`, text(`{"a": "\ud83d\ude00\\", "b": -1e308}`)},
	{"json", json.RawMessage("[1]"), text("[1]")},
	{"json", entry{"a", 1}, text(`{"Key":"a","Value":1}`)},
	{"uuid", uuidText, text(uuidBytes)},
	{"uuid", id([]byte(uuidBytes)), text(uuidBytes)},
	{"uuid", []byte(uuidBytes), text(uuidBytes)},
	{"uuid", shouted(uuidText), text(uuidBytes)},
	{money, "-0.05", text("\x7f\xff\xff\xfb")},
	{money, *big.NewRat(157, 50), text("\x80\x00\x01\x3a")},
	{money, big.NewRat(0, 1), text("\x80\x00\x00\x00")},
	{money, []byte("\x80\x00\x01\x3a"), text("\x80\x00\x01\x3a")},
	{decimal("18", "0"), big.NewInt(256), text("\x80\x00\x00\x00\x00\x00\x01\x00")},

	{"date", time.Date(2023, 11, 14, 0, 0, 0, 0, time.UTC), unsigned(19675)},
	{"date", uint16(19675), unsigned(19675)},
	{"datetime", instant.Truncate(time.Second), unsigned(1700000000)},
	{"timestamp", instant, unsigned(1700000000123456)},
	{"timestamp", yson.Time(instant), unsigned(1700000000123456)},
	{"timestamp", int64(1700000000123456), unsigned(1700000000123456)},
	{"date32", time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC), signed(-1)},
	{"datetime64", time.Time{}, signed(-62135596800)},
	{"timestamp64", time.UnixMicro(-4611669897600000000).UTC(), signed(-4611669897600000000)},
	{"timestamp64", time.UnixMicro(4611669811199999999).UTC(), signed(4611669811199999999)},
	{"interval", -1500 * time.Microsecond, signed(-1500)},
	{"interval", yson.Duration(time.Second), signed(1e6)},
	{"interval64", time.Hour, signed(3600e6)},
	{"interval64", int64(5), signed(5)},
	{"tz_datetime", time.Unix(258, 0).In(zoneOne), text("\x00\x00\x01\x02\x00\x01")},
	{"tz_datetime", "1970-01-01T00:04:18Z[#1]", text("\x00\x00\x01\x02\x00\x01")},
	{"tz_timestamp", time.UnixMicro(1).In(zoneOne), text("\x00\x00\x00\x00\x00\x00\x00\x01\x00\x01")},
	{"tz_date", time.Date(1970, 1, 2, 0, 0, 0, 0, zoneOne), text("\x00\x01\x00\x01")},
	{"tz_date32", time.Date(1969, 12, 31, 0, 0, 0, 0, zoneOne), text("\x7f\xff\xff\xff\x00\x01")},
	{"tz_datetime64", time.Unix(-1, 0).In(zoneOne), text("\x7f\xff\xff\xff\xff\xff\xff\xff\x00\x01")},
	{"tz_timestamp64", time.UnixMicro(1).In(zoneOne), text("\x80\x00\x00\x00\x00\x00\x00\x01\x00\x01")},

	{optional("int64"), new(int64(42)), signed(42)},
	{optional("int64"), new(int64(0)), signed(0)},
	{optional("int64"), (*int64)(nil), null},
	{optional("int64"), 0, signed(0)},
	{optional("string"), new(""), text("")},
	{optional("string"), (*string)(nil), null},
	{optional("string"), new([]byte("x")), text("x")},
	{optional("interval"), new(time.Second), signed(1e6)},
	{optional("bool"), new(new(true)), table.Value{Type: table.ValueBool, Bits: 1}},
	{optional("double"), new(0.0), double(0)},
	{optional("timestamp"), time.Time{}, null},
	{optional("timestamp"), &instant, unsigned(1700000000123456)},
	{optional("tz_date"), time.Time{}, null},
	{optional("json"), "", null},
	{optional("uuid"), shouted(""), null},
	{optional(money), "", null},
	{optional(choiceType), choice{}, null},
	{optional(pointType), (*point)(nil), null},
	{"int64", new(new(5)), signed(5)},
	{"null", struct{}{}, null},
	{"void", (*int)(nil), null},
	{"{type_name=tagged;tag=url;item=" + optional("utf8") + "}", new("x"), text("x")},

	{optional("yson"), []int64{1, 2}, anyCell("[1;2]")},
	{optional("yson"), []string{strings.Repeat("x", 200)}, anyCell("[" + strings.Repeat("x", 200) + "]")},
	{optional("yson"), point{A: 1}, anyCell("{a=1;b=#}")},
	{optional("yson"), &point{A: 1}, anyCell("{a=1;b=#}")},
	{optional("yson"), map[string]int{"b": 2, "a": 1}, anyCell("{a=1;b=2}")},
	{optional("yson"), 5, anyCell("5")},
	{optional("yson"), []byte("x"), anyCell("x")},
	{optional("yson"), []byte(nil), null},
	{optional("yson"), new(any("x")), anyCell("x")},
	{optional("yson"), yson.RawValue(binaryYSON("[<a=1>2]")), anyCell("[<a=1>2]")},
	{optional("yson"), yson.RawValue("#"), anyCell("#")},
	{optional("yson"), yson.RawValue(nil), null},

	{list("int64"), []int{1, 2, 3, 4, 5, 6, 7, 8, 9}, compositeCell("[1;2;3;4;5;6;7;8;9]")},
	{list("uint8"), []byte{1, 2, 3, 4, 5}, compositeCell("[1u;2u;3u;4u;5u]")},
	{list("double"), [2]float64{1, 2}, compositeCell("[1.;2.]")},
	{list("bool"), []bool{true, false}, compositeCell("[%true;%false]")},
	{list("utf8"), []string{}, compositeCell("[]")},
	{list("utf8"), []name{"a", "b", "c", "d", "e"}, compositeCell("[a;b;c;d;e]")},
	{list("string"), []shouted{"a"}, compositeCell("[A]")},
	{list("null"), []struct{}{{}, {}}, compositeCell("[#;#]")},
	{list(optional("timestamp")), []time.Time{instant, {}}, compositeCell("[1700000000123456u;#]")},
	{list(list("utf8")), [][]string{{"a"}, {}}, compositeCell("[[a];[]]")},
	{list(optional("yson")), []any{map[string]any{"a": "b"}, nil}, compositeCell("[{a=b};#]")},
	{list(pointType), []*point{{1, new("x")}}, compositeCell("[[1;x]]")},
	{list(pointType), []yson.RawValue{binaryYSON("[1]")}, compositeCell("[[1]]")},
	{list("int64"), yson.RawValue(binaryYSON("[1]")), compositeCell("[1]")},
	{pointType, point{1, new("x")}, compositeCell("[1;x]")},
	{pointType, map[string]any{"a": int64(1), "b": nil}, compositeCell("[1;#]")},
	{composite("struct", "b "+optional("string"), "x "+optional(list("int8")), "a int8"), point{A: 1}, compositeCell("[#;#;1]")},
	{pairType, entry{"a", 1}, compositeCell("[a;1]")},
	{pairType, []any{"a", int64(1)}, compositeCell("[a;1]")},
	{composite("tuple", " int8", " uint8"), [2]int{1, 2}, compositeCell("[1;2u]")},
	{composite("tuple", " int8", " uint8"), []int{1, 2}, compositeCell("[1;2u]")},
	{dict("string", "int64"), map[string]int{"b": 2, "a": 1}, compositeCell("[[a;1];[b;2]]")},
	{dict("string", "int64"), []entry{{"b", 1}, {"b", 2}}, compositeCell("[[b;1];[b;2]]")},
	{dict("int64", list("utf8")), map[int][]string{1: {"a"}, 2: {}}, compositeCell("[[1;[a]];[2;[]]]")},
	{dict(pairType, optional("bool")), map[entry]*bool{{"a", 1}: nil}, compositeCell("[[[a;1];#]]")},
	{choiceType, choice{Word: new("x")}, compositeCell("[1;x]")},
	{choiceType, map[string]any{"number": int64(0)}, compositeCell("[0;0]")},
	{composite("variant", " int64", " utf8"), choice{Number: new(int64(0))}, compositeCell("[0;0]")},
	{composite("variant", "none void", "some "+optional("int8")), struct {
		None *struct{} `yson:"none"`
		Some **int     `yson:"some"`
	}{Some: new((*int)(nil))}, compositeCell("[1;#]")},
	{nested, (**int)(nil), null},
	{nested, new((*int)(nil)), compositeCell("[#]")},
	{nested, new(new(1)), compositeCell("[1]")},
	{nested, new(1), compositeCell("[1]")},
	{nested, 1, compositeCell("[1]")},
	{optional(nested), new(new((*int)(nil))), compositeCell("[[#]]")},
	{optional("null"), &struct{}{}, compositeCell("[#]")},
}

func TestEveryTypeBothWays(t *testing.T) {
	for _, m := range mappings {
		s := column(m.typ)
		t.Run(fmt.Sprintf("%v as %T", s.Columns[0].Type, m.value), func(t *testing.T) {
			data := must(encodeField(s, m.value))
			wantRow(t, data, m.cell)
			if err := logical.Validate(s, data); err != nil {
				t.Error(err)
			}
			got := must(decodeField(s, data, m.value))
			clear(data)
			if diff := cmp.Diff(m.value, got, sameValue); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEveryTypeInsideAComposite(t *testing.T) {
	for _, m := range mappings {
		if reflect.DeepEqual(m.value, yson.RawValue("#")) {
			continue // Only a cell tells the entity from null.
		}
		s, want := column(list(m.typ)), reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(m.value)), 6, 6)
		for i := range want.Len() {
			want.Index(i).Set(reflect.ValueOf(m.value))
		}
		data, err := encodeField(s, want.Interface())
		if err == nil {
			err = logical.Validate(s, data)
		}
		got, readErr := decodeField(s, data, want.Interface())
		clear(data)
		if diff := cmp.Diff(want.Interface(), got, sameValue); err != nil || readErr != nil || diff != "" {
			t.Errorf("%v as %T: %v, %v\n%s", s, m.value, err, readErr, diff)
		}
	}
}

func TestEveryTypeSurvivesCodeWithoutASchema(t *testing.T) {
	for _, m := range mappings {
		s, data := column(m.typ), row(m.cell)
		if _, isRaw := m.value.([]yson.RawValue); isRaw || m.cell.String() == "#" && m.cell.Type != table.ValueNull {
			continue // These are not in the form that an encoder chooses.
		}
		if again, err := fromNode(s, must(rownode.ToNode(s, data))); err != nil || string(again) != string(data) {
			t.Errorf("%v %v through a node: got %s, %v", s, m.cell, table.FormatRow(again), err)
		}
		if _, repeatsKeys := m.value.([]entry); repeatsKeys {
			continue
		}
		if again, err := encode(s, must(decode[map[string]any](s, data))); err != nil || string(again) != string(data) {
			t.Errorf("%v %v through a map: got %s, %v", s, m.cell, table.FormatRow(again), err)
		}
	}
}

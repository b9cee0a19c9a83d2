package rowcodec_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func TestValuesThatAColumnCannotHold(t *testing.T) {
	var cycle any
	cycle = &cycle
	huge := strings.Repeat("x", table.MaxValueSize+1)
	deep := yson.RawValue(strings.Repeat("[", yson.MaxDepth) + strings.Repeat("]", yson.MaxDepth))
	for _, c := range []struct {
		typ   string
		value any
		want  string
	}{
		{"int8", 128, "128 is outside the range of int8, -128 to 127"},
		{"int8", int16(-129), "-129 is outside"},
		{"uint64", int8(-1), "-1 is outside"},
		{"int64", uint64(math.MaxUint64), "18446744073709551615 is outside"},
		{"float", 1e39, "outside the range of float"},
		{"int64", (*int64)(nil), "required"},
		{"date", 49673, "outside the range of date"},
		{"timestamp", time.Time{}, "outside the range of timestamp, 1970-01-01 to 2105-12-31"},
		{"timestamp", time.Unix(0, -1), "outside"},
		{"timestamp64", time.Unix(1<<60, 0), "outside"},
		{"interval", time.Duration(math.MaxInt64), "outside"},
		{"tz_datetime", instant.In(time.FixedZone("", 3600)), `"+01:00" is not a time zone id`},
		{"tz_datetime", "2020-01-01T00:00:00Z[Mars/Tharsis]", "not a time zone"},
		{"tz_date", []byte("\x00\x00\x02\x4a"), "586 is not the id of a time zone"},
		{"utf8", "\xff", "UTF-8"},
		{"utf8", []byte("\xff"), "UTF-8"},
		{"json", "{a=1}", "not valid JSON"},
		{"json", "\"\xff\"", "not valid JSON"},
		{"json", `"\ud800x"`, "surrogate"},
		{"json", "[1e999]", "too large"},
		{"json", "0e999", "too large"},
		{"uuid", "1-2-3-4", "not a uuid"},
		{"uuid", []byte("short"), "16 bytes"},
		{money, "1000", "too large"},
		{money, "0.001", "after the point"},
		{money, "1,5", "not a decimal"},
		{money, big.NewRat(1, 3), "no exact decimal form"},
		{"null", 1, "nothing but null"},
		{"string", huge, "the limit is 16777216"},
		{"string", shouted(huge), "the limit is"},
		{optional("yson"), huge, "the limit is"},
		{list("string"), []string{huge}, "the limit is"},
		{optional("yson"), yson.RawValue("<a=1>2"), "attributes"},
		{optional("yson"), yson.ValueWithAttrs{Attrs: map[string]any{"a": 1}, Value: 2}, "attributes"},
		{optional("yson"), yson.RawValue("[1;"), "expected"},
		{list("yson"), []any{nil}, "item 0: a yson value that is not optional"},
		{optional(list("yson")), []any{nil}, "item 0"},
		{list("yson"), []yson.RawValue{deep}, "deeper"},
		{composite("tuple", " yson"), []yson.RawValue{deep}, "deeper"},
		{list("int64"), yson.RawValue("[1u]"), "item 0: int64 is stored as int64, but the value is uint64"},
		{list("int64"), []any{cycle}, "cannot be written"},
		{list("int64"), []any{"x"}, "item 0: int64 does not go with the Go type string"},
		{list("utf8"), []string{"a", "\xff"}, "item 1"},
		{list("int8"), []int{1, 300}, "item 1: 300 is outside"},
		{list(composite("struct", "a int8", "b "+optional("utf8"))), []point{{}, {A: 300}}, `item 1: member "a": 300`},
		{dict("string", "int8"), map[string]int{"k": 300}, `key "k"`},
		{pointType, map[string]any{"a": 1, "z": 2}, `the key "z"`},
		{pointType, map[string]any{}, `member "a": a value is required`},
		{pairType, []any{"a"}, "2 elements"},
		{choiceType, choice{}, "exactly one"},
		{choiceType, choice{new(int64(1)), new("x")}, "exactly one"},
	} {
		data, err := encodeField(column(c.typ), c.value)
		if wantError(t, err, `column "c"`, c.want); len(data) > 0 {
			t.Errorf("%s: a part of the row was left", c.typ)
		}
	}
}

func TestValuesThatAFieldCannotHold(t *testing.T) {
	for _, c := range []struct {
		typ  string
		cell table.Value
		like any
		want string
	}{
		{"int64", signed(300), int8(0), "300 is outside the range of int8"},
		{"int64", signed(-1), new(uint(0)), "-1 is outside"},
		{"uint64", unsigned(1 << 63), 0, "outside"},
		{"double", double(1e300), float32(0), "float32"},
		{"interval64", signed(1 << 60), time.Second, "use an int64"},
		{"timestamp", unsigned(1 << 63), instant, "outside"},
		{"string", text("abc"), [2]byte{}, "3 bytes"},
		{"string", text("abc"), level(0), "input"},
		{money, text("\xff\xff\xff\xff"), big.Rat{}, "nan"},
		{"int64", text("1"), 0, "the value is string"},
		{"string", anyCell("x"), "", "the value is any"},
		{optional("yson"), signed(1), 0, "the value is int64"},
		{optional("yson"), anyCell("x"), 0, "string"},
		{list("int64"), compositeCell("[1;2;3]"), [2]int{}, "room for only 2"},
		{list("int64"), compositeCell("[1]"), [2]int{}, "has 1 items"},
		{list("int64"), compositeCell("[1;300]"), []int8{}, "item 1: 300"},
		{list("string"), compositeCell("[a;1]"), []string{}, "item 1"},
		{list(pointType), compositeCell("[<a=b>[1]]"), []point{}, "attributes"},
		{pointType, compositeCell("{a=1}"), point{}, "map"},
		{pointType, compositeCell("[]"), point{}, `member "a": it is missing`},
		{pointType, compositeCell("[1;x;2]"), point{}, "too many"},
		{dict("string", "int64"), compositeCell("[[a;1];[a;2]]"), map[string]int{}, "repeats"},
		{choiceType, compositeCell("[2;x]"), choice{}, "from 0 to 1"},
		{composite("variant", "number int64", "word utf8", "other bool"), compositeCell("[2;%true]"), choice{}, "no field"},
	} {
		_, err := decodeField(column(c.typ), row(c.cell), c.like)
		wantError(t, err, `column "c"`, c.want)
	}
}

func TestMismatchesAreFoundWhenPlanning(t *testing.T) {
	type loop *loop
	for _, c := range []struct {
		typ  string
		like any
		want string
	}{
		{"int64", "", "use an integer"},
		{"int64", 1.5, "use an integer"},
		{"int64", instant, "use an integer"},
		{optional("int64"), loop(nil), "use an integer"},
		{"double", 1, "float64"},
		{"bool", 1, "bool"},
		{"string", 1, "a string"},
		{"timestamp", time.Second, "time.Time"},
		{"interval", instant, "time.Duration"},
		{"tz_date", 1, "time.Time"},
		{money, 1.5, "big.Rat"},
		{"uuid", [4]byte{}, "[16]byte"},
		{"json", func() {}, "encoding/json"},
		{optional("yson"), make(chan int), "chan"},
		{list("int64"), []string{}, "use an integer"},
		{list("int64"), map[string]int{}, "slice"},
		{dict("string", "int64"), 1, "map"},
		{pointType, instant, "use a struct"},
		{pointType, entry{}, `field entry.Key has no member "Key"`},
		{pairType, [3]int{}, "has 2 elements"},
		{choiceType, entry{}, "must be a pointer"},
	} {
		s, g := column(c.typ), asField(reflect.TypeOf(c.like))
		_, err := rowcodec.NewDecoder(s, g)
		wantError(t, err, `column "c": field C`, c.want)
		_, err = rowcodec.NewEncoder(s, g)
		wantError(t, err, `column "c": field C`, c.want)
	}
	_, err := rowcodec.NewDecoder(column(dict(list("int8"), "int8")), asField(reflect.TypeFor[map[any]int]()))
	wantError(t, err, "concrete type")
	_, err = rowcodec.NewEncoder(column(composite("struct", "a int64", "b string", "z bool")), asField(reflect.TypeFor[point]()))
	wantError(t, err, `member "z": it is required`)
}

func TestStatedLossesOnWriting(t *testing.T) {
	late := time.Date(2023, 11, 15, 1, 30, 0, 999_999_999, moscow)
	for _, c := range []struct {
		typ   string
		value any
		cell  table.Value
	}{
		{"timestamp", late, unsigned(1700001000999999)},
		{"datetime", late, unsigned(1700001000)},
		{"date", late, unsigned(19676)},
		{"date", late.UTC(), unsigned(19675)},
		{"date32", time.Unix(-1, 0).UTC(), signed(-1)},
		{"timestamp64", time.Unix(0, -1), signed(-1)},
		{"interval", -1999 * time.Nanosecond, signed(-1)},
		{money, "+31.400e-1", text("\x80\x00\x01\x3a")},
		{"uuid", strings.ToUpper(uuidText), text(uuidBytes)},
		{optional("string"), []byte(nil), text("")},
		{optional(list("int8")), []int(nil), compositeCell("[]")},
		{optional("yson"), yson.RawValue("[1;2]"), anyCell("[1;2]")},
		{list("int64"), yson.RawValue("[1; 2]"), compositeCell("[1;2]")},
	} {
		wantRow(t, must(encodeField(column(c.typ), c.value)), c.cell)
	}
	now := time.Now()
	for _, typ := range []string{"timestamp", "tz_timestamp"} {
		s := column(typ)
		if got := must(decode[time.Time](s, must(encode(s, now)))); !got.Equal(now.Truncate(time.Microsecond)) {
			t.Errorf("%v reads back from %s as %v", now, typ, got)
		}
	}
}

func TestStructCellsFollowTheSchemasNames(t *testing.T) {
	type reversed struct {
		B     *string `yson:"b"`
		A     int64   `yson:"a"`
		Later int     `yson:"later,optional"`
	}
	s := column(pointType)
	for stored, want := range map[string]reversed{`[1;"x"]`: {A: 1, B: new("x")}, "[1]": {A: 1}} {
		got := must(decodeField(s, row(table.Value{Type: table.ValueComposite, Bytes: []byte(stored)}), want))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	wantRow(t, must(encodeField(s, reversed{A: 1})), compositeCell("[1;#]"))
}

func TestEveryNullReadsAsNil(t *testing.T) {
	for typ, cell := range map[string]table.Value{
		nested:                     compositeCell("[#]"),
		optional("yson"):           anyCell("#"),
		optional("uint8"):          null,
		optional(optional(nested)): {Type: table.ValueComposite, Bytes: []byte(" # ")},
	} {
		if got := must(decode[*int](column(typ), row(cell))); got != nil {
			t.Errorf("%v in %s reads as %d", cell, typ, *got)
		}
		if got := must(decode[int](column(typ), row(cell))); got != 0 {
			t.Errorf("%v in %s reads as %d", cell, typ, got)
		}
	}
}

func TestEqualMapsGiveEqualBytes(t *testing.T) {
	m := map[string]int{}
	for i := range 20 {
		m[fmt.Sprint("key", i)] = i
	}
	for _, s := range []*table.Schema{column(dict("string", "int64")), column(optional("yson"))} {
		first := must(encode(s, m))
		for range 100 {
			if again := must(encode(s, m)); string(again) != string(first) {
				t.Fatalf("%v: %x, then %x", s, first, again)
			}
		}
	}
}

func TestDecimalsAgreeWithBigInt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		precision := 1 + random.IntN(76)
		scale, n := random.IntN(precision+1), new(big.Int)
		for range random.IntN(precision + 1) {
			n.Add(n.Mul(n, big.NewInt(10)), big.NewInt(max(0, random.Int64N(20)-10)))
		}
		if random.IntN(2) == 0 {
			n.Neg(n)
		}
		want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		s := column(decimal(strconv.Itoa(precision), strconv.Itoa(scale)))
		data := must(encode(s, want))
		stored := must(decode[[]byte](s, data))
		biased := n.Add(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored)-1)))
		if got := must(decode[string](s, data)); got != want || biased.Cmp(new(big.Int).SetBytes(stored)) != 0 {
			t.Fatalf("%s in %v is stored as %x and reads back as %s", want, s, stored, got)
		}
		// String shows a fraction that is not in lowest terms.
		exact, _ := new(big.Rat).SetString(want)
		if got := must(decode[*big.Rat](s, data)); got.String() != exact.String() || string(must(encodeField(s, exact))) != string(data) {
			t.Fatalf("%s in %v reads as %v and is written as %x, not %x", exact, s, got, must(encodeField(s, exact)), data)
		}
		limit, _ := new(big.Rat).SetString("1e" + strconv.Itoa(precision-scale))
		for _, large := range []*big.Rat{limit, new(big.Rat).Neg(limit)} {
			_, err := encodeField(s, large)
			wantError(t, err, "too large")
		}
	}
}

func TestEveryZoneKeepsItsDatesAndTimes(t *testing.T) {
	known := 0
	for id := range 700 {
		for typ, value := range map[string]string{"tz_date": "\x45\xaf", "tz_datetime": "\x65\x53\xf1\x00"} {
			s, data := column(typ), row(text(value+string([]byte{byte(id >> 8), byte(id)})))
			if logical.Validate(s, data) != nil {
				continue
			}
			known++
			if again := must(encode(s, must(decode[string](s, data)))); string(again) != string(data) {
				t.Errorf("%s: %x became %x", must(decode[string](s, data)), data, again)
			}
			if again := must(encode(s, must(decode[time.Time](s, data)))); string(again) != string(data) {
				t.Errorf("as a time.Time, %x became %x", data, again)
			}
		}
	}
	if known != 2*598 {
		t.Errorf("%d zones are known, want 598", known/2)
	}
}

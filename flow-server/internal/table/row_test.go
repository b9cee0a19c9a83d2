package table_test

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

type event struct {
	ID     uint64   `yson:"id"`
	User   string   `yson:"user"`
	URL    string   `yson:"url"`
	Score  float64  `yson:"score"`
	Mobile bool     `yson:"mobile"`
	Clicks int32    `yson:"clicks"`
	Note   *string  `yson:"note"`
	Tags   []string `yson:"tags"`
}

var (
	eventSchema = columns("id "+optional("uint64"), "user "+optional("string"), "url "+optional("string"), "score "+optional("double"),
		"mobile "+optional("bool"), "clicks "+optional("int32"), "note "+optional("utf8"), "tags "+optional("yson"))
	someEvent = event{3_000_000_000, "user123", "https://example.com/" + strings.Repeat("p", 40), 0.25, true, 7,
		new("from a friend"), []string{"news", "sport"}}
)

// wideSchema has string and integer columns by turns, named c0, c1 and so on, and a row for it.
func wideSchema(width int) (*table.Schema, []byte) {
	s, cells := &table.Schema{}, []table.Value{}
	for i := range width {
		kind, cell := table.String, text(fmt.Sprint("value ", i))
		if i%2 == 1 {
			kind, cell = table.Int64, signed(int64(i))
		}
		s.Columns = append(s.Columns, table.Column{Name: fmt.Sprint("c", i), Type: table.OptionalOf(table.Type{Kind: kind})})
		cells = append(cells, cell)
	}
	return s, row(cells...)
}

// wideStruct has a field for every nth column of wideSchema, the last included.
func wideStruct(width, step int) reflect.Type {
	var fields []reflect.StructField
	for i := width - 1; i >= 0; i -= step {
		t := []reflect.Type{reflect.TypeFor[string](), reflect.TypeFor[int64]()}[i%2]
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("C", i), Type: t, Tag: reflect.StructTag(fmt.Sprintf(`yson:"c%d"`, i))})
	}
	return reflect.StructOf(fields)
}

func TestWideRows(t *testing.T) {
	s, data := wideSchema(300)
	all := reflect.New(wideStruct(300, 1)).Interface()
	if err := s.Decode(data, all); err != nil || string(must(s.Encode(all))) != string(data) {
		t.Errorf("300 columns do not come back equal: %v", err)
	}
	// Beyond this width, a column's id takes three bytes.
	s, data = wideSchema(1<<14 + 2)
	type few struct {
		Near int    `yson:"c129"`
		Far  string `yson:"c16384"`
	}
	want := few{129, "value 16384"}
	for _, data := range [][]byte{data, must(s.Encode(want))} {
		if got := must(decode[few](s, data)); got != want || s.Validate(data) != nil {
			t.Errorf("got %v, %v", got, s.Validate(data))
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	data := must(eventSchema.Encode(someEvent))
	for size := 1; size < len(data); size++ {
		if _, err := decode[event](eventSchema, data[:size:size]); err == nil || eventSchema.Validate(data[:size]) == nil {
			t.Errorf("the first %d bytes were accepted", size)
		}
	}
}

func TestCellsAreFoundByID(t *testing.T) {
	type pair struct{ A, B int }
	s := columns("A int64", "B int64", "C int64")
	for data, want := range map[string]pair{
		"":                     {},
		"\x00\x00":             {},
		"\x00\x01\x00\x03\x02": {1, 0},
		"\x00\x03\x09\x02\x01\x03\x04\x00\x03\x02": {1, 2},
	} {
		if got := must(decode[pair](s, []byte(data))); got != want {
			t.Errorf("%x reads as %v, want %v", data, got, want)
		}
	}
	_, err := decode[pair](s, []byte("\x00\x02\x00\x03\x02\x00\x03\x02"))
	wantError(t, err, `column "A"`, "two cells")
}

func TestColumnsOfUnknownTypes(t *testing.T) {
	s := schemaOf(`[{name=new;type=int128;type_v3=int128;required=%true};
		{name=vectors;type=any;type_v3={type_name=list;item={type_name=vector;size=2}}};{name=N;type=int64}]`)
	data := row(text("big"), compositeCell("[[1;2]]"), signed(5))
	if got := must(decode[struct{ N int }](s, data)); got.N != 5 || s.Validate(data) != nil || !s.Equal(schemaOf(string(must(s.MarshalYSON())))) {
		t.Errorf("got %v, %v", got, s.Validate(data))
	}
	want := map[string]any{"new": "big", "vectors": []any{[]any{int64(1), int64(2)}}, "N": int64(5)}
	if diff := cmp.Diff(want, must(decode[map[string]any](s, data))); diff != "" {
		t.Error(diff)
	}
	wantError(t, s.DecodeColumn(data, "new", new(string)), `column "new"`, "int128 is not known")
}

func TestAllFaultsOfAPlanAreReported(t *testing.T) {
	type wrong struct {
		UserID  string
		Clicks  string `yson:"clicks"`
		Extra   int    `yson:"extra,optional"`
		Skipped int    `yson:"-"`
	}
	_, err := table.NewEncoder(columns("user_id "+optional("string"), "clicks int64", "id uint64"), reflect.TypeFor[wrong]())
	wantError(t, err, `field wrong.UserID has no column "UserID"; did you mean "user_id"?`,
		`column "clicks": field wrong.Clicks: int64 does not go with the Go type string`, `column "id": it is required`)
	if lines := strings.Count(err.Error(), "\n") + 1; lines != 3 {
		t.Errorf("got %d faults, want 3", lines)
	}
	_, err = decode[*event](eventSchema, nil)
	wantError(t, err, "not with a pointer")
	_, err = eventSchema.Encode(map[string]any{"nope": 1})
	wantError(t, err, `"nope"`, "no such column")
}

func TestAScalarTakesTheOnlyPlainColumn(t *testing.T) {
	s := schemaOf(`[{name=hash;type=uint64;required=%true;expression="farm_hash(at)"};{name="$row_index";type=int64};{name=at;type=timestamp}]`)
	if got := must(decode[time.Time](s, row(unsigned(1), signed(2), unsigned(1700000000123456)))); !got.Equal(instant) {
		t.Errorf("got %v", got)
	}
	_, err := decode[string](eventSchema, nil)
	wantError(t, err, "takes one column, but the schema has 8")
}

func TestEmbeddedStructs(t *testing.T) {
	type Origin struct{ Host string }
	type stamp struct{ At int }
	type message struct {
		stamp
		*Origin
	}
	s := must(table.Derive(reflect.TypeFor[message]()))
	for _, want := range []message{{stamp{1}, nil}, {stamp{1}, &Origin{"a"}}} {
		if got := must(decode[message](s, must(s.Encode(want)))); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAppendOverKeepsOtherColumns(t *testing.T) {
	type visits struct {
		Count *int `yson:"count"`
	}
	s, stored := columns("count "+optional("int64"), "name utf8", "tags "+optional("yson")), row(signed(1), text("kept"), anyCell("[a]"))
	e := must(table.NewPartialEncoder(s, reflect.TypeFor[visits]()))
	wantRow(t, must(e.AppendOver(nil, raw.To(&visits{new(2)}), stored)), signed(2), text("kept"), anyCell("[a]"))
	wantRow(t, must(e.AppendOver(nil, raw.To(&visits{}), stored)), null, text("kept"), anyCell("[a]"))
	for base, want := range map[string]string{"": "required", string(row(null, signed(1))): "the value is int64", "\x00\x05": "malformed"} {
		got, err := e.AppendOver([]byte("before"), raw.To(&visits{}), []byte(base))
		if wantError(t, err, want); string(got) != "before" {
			t.Errorf("dst became %q", got)
		}
	}
	e = must(table.NewEncoder(s, reflect.TypeFor[map[string]any]()))
	wantRow(t, must(e.AppendOver(nil, raw.To(&map[string]any{"count": 5, "tags": nil}), stored)), signed(5), text("kept"), null)
}

func TestRowsShareNoMemoryWithValues(t *testing.T) {
	s, blob := column("string"), []byte("first")
	data := must(s.Encode(blob))
	read := must(decode[[]byte](s, data))
	copy(blob, "other")
	wantRow(t, data, text("first"))
	if clear(data); string(read) != "first" {
		t.Errorf("the value became %q", read)
	}
}

func TestDecodeReplacesItsDestination(t *testing.T) {
	got := someEvent
	if err := eventSchema.Decode(row(unsigned(1)), &got); err != nil || !reflect.DeepEqual(got, event{ID: 1}) {
		t.Errorf("got %v, %v", got, err)
	}
	wantError(t, eventSchema.Decode(nil, got), "needs a pointer")
	wantError(t, eventSchema.DecodeColumn(nil, "URL", new(string)), `no column "URL"; did you mean "url"?`)
}

func TestColumnsWithoutFieldsAreSkipped(t *testing.T) {
	s, data := everyColumn()
	for name, want := range must(decode[map[string]any](s, data)) {
		var got any
		if err := s.DecodeColumn(data, name, &got); err != nil || !cmp.Equal(want, got, sameValue) {
			t.Errorf("%s alone reads as %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestPlansAreSharedBetweenGoroutines(t *testing.T) {
	s, data := everyColumn()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 5 {
				var m map[string]any
				if err := s.Decode(data, &m); err != nil || string(must(s.Encode(m))) != string(data) {
					t.Errorf("the row changed: %v", err)
				}
			}
		})
	}
	group.Wait()
}

// everyColumn returns a schema with a column for each of the mappings that an any can hold, and a row for it.
func everyColumn() (*table.Schema, []byte) {
	var specs []string
	var cells []table.Value
	for i, m := range mappings {
		switch m.value.(type) {
		case []entry, yson.RawValue, []yson.RawValue:
		default:
			specs, cells = append(specs, fmt.Sprintf("c%d %s", i, m.typ)), append(cells, m.cell)
		}
	}
	return columns(specs...), row(cells...)
}

func TestValidateChecksTheLayout(t *testing.T) {
	s := columns("a int64", "b "+optional("int64"))
	wantError(t, s.Validate(nil), "null")
	wantError(t, s.Validate(row(signed(1))), "1 cells", "2 columns")
	wantError(t, s.Validate([]byte("\x00\x02\x00\x03\x02\x05\x02")), `column "b"`, "id 5")
	wantError(t, s.Validate(append(row(signed(1), null), 0)), "bytes follow")
}

func TestFormatRow(t *testing.T) {
	long := strings.Repeat("x", 48)
	_, wide := wideSchema(100)
	for data, want := range map[string]string{
		string(row(unsigned(1), signed(-1), text("é\n"), null, anyCell("[1]"))): `[1u;-1;"é\n";#;[1;]]`,
		string(row(text(long + "y"))):                                           `["` + long + `"...]`,
		string(wide):                                                            `["value 0";1;"value 2";3;"value 4";5;"value 6";7;...]`,
		"":                                                                      "[]",
		"\x01":                                                                  `malformed row "\x01"`,
	} {
		if got := table.FormatRow([]byte(data)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestProjection(t *testing.T) {
	from := columns("n "+optional("int64"), "gone bool", "s string", "l "+list("int8"))
	p := must(table.NewProjection(from, columns("l "+optional(list("int8")), "s utf8", "added "+optional("bool"), "n uint8")))
	if diff := cmp.Diff([]string{"gone"}, p.Dropped()); diff != "" {
		t.Error(diff)
	}
	items := compositeCell("[1]")
	wantRow(t, must(p.Append(nil, row(signed(5), null, text("x"), items))), items, text("x"), null, unsigned(5))
	for want, cells := range map[string][]table.Value{
		`column "n": -1 is outside`:       {signed(-1), null, text("x"), items},
		`column "n": a value is required`: {null, null, text("x"), items},
		`column "s": "\xff" is not valid`: {signed(1), null, text("\xff"), items},
	} {
		_, err := p.Append(nil, row(cells...))
		wantError(t, err, want)
	}
	p = must(table.NewProjection(columns("n "+optional("int64")), columns("n int64")))
	wantRow(t, must(p.Append(nil, row(signed(1)))), signed(1))
	for _, data := range [][]byte{nil, row(null), row(text("x")), append(row(signed(1)), 0)} {
		if _, err := p.Append(nil, data); err == nil {
			t.Errorf("%x was copied", data)
		}
	}
	_, err := table.NewProjection(columns("t datetime", "n int64"), columns("t timestamp", "n string", "r bool"))
	wantError(t, err, "datetime cannot be copied to timestamp", "int64 cannot be copied to string", `column "r": it is required`)
}

func TestRowsFromNodes(t *testing.T) {
	for _, c := range []struct{ typ, input, shown string }{
		{"uint8", "5", "5u"},
		{"int8", "5.", "5"},
		{"double", "5", "5."},
		{"timestamp", `"2023-11-15 01:13:20.123456+03:00"`, "1700000000123456u"},
		{"date", `"1970-01-03"`, "2u"},
		{"interval", `"1.5s"`, "1500000"},
		{"tz_date", `"2024-05-01[#7]"`, `"2024-05-01T00:00:00Z[#7]"`},
		{"json", "{a=[1u;#;%true]}", `"{\"a\":[1,null,true]}"`},
		{money, "3.1", `"3.10"`},
		{money, "3u", `"3.00"`},
		{pointType, "[1]", "{a=1;b=#}"},
		{list(pointType), "[{b=x;a=1u}]", "[{a=1;b=x}]"},
		{choiceType, "{word=x}", "[word;x]"},
		{choiceType, "[0;1]", "[number;1]"},
		{dict("utf8", "uint8"), "[[a;1]]", "{a=1u}"},
		{dict("utf8", "uint8"), "[[a;1];[a;2]]", "[[a;1u];[a;2u]]"},
	} {
		s := column(c.typ)
		if got := must(s.RowToNode(must(s.RowFromNode(nil, node("{c="+c.input+"}"))))).Get("c"); !got.Equal(node(c.shown)) {
			t.Errorf("%s in %s is shown as %v, want %s", c.input, c.typ, got, c.shown)
		}
	}
	for _, c := range []struct{ typ, input, want string }{
		{"int8", "{}", "required"},
		{"int8", "{C=1}", `did you mean "c"`},
		{"int8", "[]", "must be a map"},
		{"int8", "{c=1.5}", "does not take"},
		{"int8", "{c=300}", "outside"},
		{"double", "{c=9007199254740993}", "does not take"},
		{"string", "{c=1}", "does not take"},
		{"int8", "{c=one}", `does not take the string "one"`},
		{"timestamp", "{c=yesterday}", "not a time"},
		{decimal("30", "2"), "{c=12345678901234567.89}", "as a string"},
		{optional("yson"), "{c=<a=1>2}", "attributes"},
		{pointType, "{c={a=1;z=2}}", `no member "z"`},
		{list(pointType), "{c=[{b=x}]}", `item 0: member "a"`},
		{choiceType, "{c=[other;1]}", "no alternative"},
	} {
		_, err := column(c.typ).RowFromNode(nil, node(c.input))
		wantError(t, err, c.want)
	}
}

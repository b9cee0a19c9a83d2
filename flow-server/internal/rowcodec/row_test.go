package rowcodec_test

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
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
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
	if err := decodeInto(s, data, all); err != nil || string(must(encode(s, all))) != string(data) {
		t.Errorf("300 columns do not come back equal: %v", err)
	}
	// Beyond this width, a column's id takes three bytes.
	s, data = wideSchema(1<<14 + 2)
	type few struct {
		Near int    `yson:"c129"`
		Far  string `yson:"c16384"`
	}
	want := few{129, "value 16384"}
	for _, data := range [][]byte{data, must(encode(s, want))} {
		if got := must(decode[few](s, data)); got != want || logical.Validate(s, data) != nil {
			t.Errorf("got %v, %v", got, logical.Validate(s, data))
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	data := must(encode(eventSchema, someEvent))
	for size := 1; size < len(data); size++ {
		if _, err := decode[event](eventSchema, data[:size:size]); err == nil || logical.Validate(eventSchema, data[:size]) == nil {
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
	if got := must(decode[struct{ N int }](s, data)); got.N != 5 || logical.Validate(s, data) != nil || !s.Equal(schemaOf(string(must(s.MarshalYSON())))) {
		t.Errorf("got %v, %v", got, logical.Validate(s, data))
	}
	want := map[string]any{"new": "big", "vectors": []any{[]any{int64(1), int64(2)}}, "N": int64(5)}
	if diff := cmp.Diff(want, must(decode[map[string]any](s, data))); diff != "" {
		t.Error(diff)
	}
	wantError(t, decodeColumn(s, data, "new", new(string)), `column "new"`, "int128 is not known")
}

func TestAllFaultsOfAPlanAreReported(t *testing.T) {
	type wrong struct {
		UserID  string
		Clicks  string `yson:"clicks"`
		Extra   int    `yson:"extra,optional"`
		Skipped int    `yson:"-"`
	}
	_, err := rowcodec.NewEncoder(columns("user_id "+optional("string"), "clicks int64", "id uint64"), reflect.TypeFor[wrong]())
	wantError(t, err, `field wrong.UserID has no column "UserID"; did you mean "user_id"?`,
		`column "clicks": field wrong.Clicks: int64 does not go with the Go type string`, `column "id": it is required`)
	if lines := strings.Count(err.Error(), "\n") + 1; lines != 3 {
		t.Errorf("got %d faults, want 3", lines)
	}
	_, err = decode[*event](eventSchema, nil)
	wantError(t, err, "not with a pointer")
	_, err = encode(eventSchema, map[string]any{"nope": 1})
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
	s := must(rowcodec.Derive(reflect.TypeFor[message]()))
	for _, want := range []message{{stamp{1}, nil}, {stamp{1}, &Origin{"a"}}} {
		if got := must(decode[message](s, must(encode(s, want)))); !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAppendOverKeepsOtherColumns(t *testing.T) {
	type visits struct {
		Count *int `yson:"count"`
	}
	s, stored := columns("count "+optional("int64"), "name utf8", "tags "+optional("yson")), row(signed(1), text("kept"), anyCell("[a]"))
	e := must(rowcodec.NewPartialEncoder(s, reflect.TypeFor[visits]()))
	wantRow(t, must(e.AppendOver(nil, raw.To(&visits{new(2)}), stored)), signed(2), text("kept"), anyCell("[a]"))
	wantRow(t, must(e.AppendOver(nil, raw.To(&visits{}), stored)), null, text("kept"), anyCell("[a]"))
	for base, want := range map[string]string{"": "required", string(row(null, signed(1))): "the value is int64", "\x00\x05": "malformed"} {
		got, err := e.AppendOver([]byte("before"), raw.To(&visits{}), []byte(base))
		if wantError(t, err, want); string(got) != "before" {
			t.Errorf("dst became %q", got)
		}
	}
	e = must(rowcodec.NewEncoder(s, reflect.TypeFor[map[string]any]()))
	wantRow(t, must(e.AppendOver(nil, raw.To(&map[string]any{"count": 5, "tags": nil}), stored)), signed(5), text("kept"), null)
}

func TestRowsShareNoMemoryWithValues(t *testing.T) {
	s, blob := column("string"), []byte("first")
	data := must(encode(s, blob))
	read := must(decode[[]byte](s, data))
	copy(blob, "other")
	wantRow(t, data, text("first"))
	if clear(data); string(read) != "first" {
		t.Errorf("the value became %q", read)
	}
}

func TestDecodeReplacesItsDestination(t *testing.T) {
	got := someEvent
	if err := decodeInto(eventSchema, row(unsigned(1)), &got); err != nil || !reflect.DeepEqual(got, event{ID: 1}) {
		t.Errorf("got %v, %v", got, err)
	}
	wantError(t, decodeInto(eventSchema, nil, got), "needs a pointer")
	wantError(t, decodeColumn(eventSchema, nil, "URL", new(string)), `no column "URL"; did you mean "url"?`)
}

func TestColumnsWithoutFieldsAreSkipped(t *testing.T) {
	s, data := everyColumn()
	for name, want := range must(decode[map[string]any](s, data)) {
		var got any
		if err := decodeColumn(s, data, name, &got); err != nil || !cmp.Equal(want, got, sameValue) {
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
				if err := decodeInto(s, data, &m); err != nil || string(must(encode(s, m))) != string(data) {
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

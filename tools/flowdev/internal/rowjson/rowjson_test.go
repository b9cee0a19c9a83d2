package rowjson_test

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

func schemaOf(t testing.TB, typ string) *table.Schema {
	t.Helper()
	schema, err := table.ParseSchema([]byte("[{name=v;type_v3={type_name=optional;item=" + typ + "}}]"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func read(schema *table.Schema, line string) ([]byte, error) {
	n, err := new(rowjson.Parser).Parse([]byte(line))
	if err != nil {
		return nil, err
	}
	return rowjson.NewBuilder(schema).Row(n)
}

func write(t testing.TB, schema *table.Schema, style rowjson.Style, row []byte) string {
	t.Helper()
	line, err := rowjson.NewWriter(schema, style).Members([]byte("{"), row)
	if err != nil {
		t.Fatal(err)
	}
	return string(line) + "}"
}

const (
	decimalType = "{type_name=decimal;precision=30;scale=2}"
	structType  = "{type_name=struct;members=[{name=at;type=date};{name=n;type={type_name=optional;item=double}}]}"
	variantType = "{type_name=variant;members=[{name=id;type=uint64};{name=at;type=datetime}]}"
	dictType    = "{type_name=dict;key=string;value=interval}"
)

var forms = []struct{ typ, given, written string }{
	{"int64", `-9223372036854775808`, ""},
	{"int64", `"9007199254740993"`, `9007199254740993`},
	{"int32", `3.0`, `3`},
	{"uint64", `18446744073709551615`, ""},
	{"uint8", `7`, ""},
	{"double", `3`, `3.0`},
	{"double", `-0.0`, ""},
	{"double", `1e+300`, ""},
	{"double", `"nan"`, ""},
	{"double", `"Infinity"`, `"inf"`},
	{"double", `"-inf"`, ""},
	{"bool", `"true"`, `true`},
	{"string", `null`, ""},
	{"string", `""`, ""},
	{"string", `"tab\t \"é\" \u0000 <b>"`, ""},
	{"string", `{"$base64":"/wBh"}`, ""},
	{"json", `"{\"a\":1}"`, ""},
	{"uuid", `"123e4567-e89b-12d3-a456-426614174000"`, ""},
	{"date", `"2025-05-01"`, ""},
	{"datetime", `"2025-05-01 14:00:00+02:00"`, `"2025-05-01T12:00:00Z"`},
	{"datetime", `"2025-05-01T14:00:00+0200"`, `"2025-05-01T12:00:00Z"`},
	{"datetime", `"2025-05-01 14:00:00+02"`, `"2025-05-01T12:00:00Z"`},
	{"timestamp", `1`, `"1970-01-01T00:00:00.000001Z"`},
	{"date32", `"1901-02-03"`, ""},
	{"datetime64", `-4611669897600`, ""},
	{"interval", `"1h30m0s"`, ""},
	{"interval64", `9223339708800000000`, ""},
	{"tz_datetime", `"2025-05-01T12:00:00Z[#1]"`, ""},
	{decimalType, `1234567890123456789012345.67`, `"1234567890123456789012345.67"`},
	{"{type_name=list;item=" + decimalType + "}", `[1,123456789012345678.91]`, `["1.00","123456789012345678.91"]`},
	{structType, `{"n":"nan","at":"2025-05-01"}`, `{"at":"2025-05-01","n":"nan"}`},
	{variantType, `{"at":60}`, `["at","1970-01-01T00:01:00Z"]`},
	{variantType, `["id",5]`, ""},
	{dictType, `{"a":"1s"}`, ""},
	{dictType, `[["a","1s"],["a","2s"]]`, ""},
	{dictType, `[["$yson","1s"]]`, `{"$yson":"{\"$yson\"=\"1s\";}"}`},
	{"{type_name=optional;item=date}", `["2025-05-01"]`, ""},
	{"{type_name=optional;item=date}", `[null]`, ""},
	{"yson", `{"a":[1,-1.0,18446744073709551615,null,true,{"$base64":"/w=="}]}`, ""},
	{"yson", `[{"$yson":"5u"},{"$yson":"%nan"},{"$yson":"<\"a\"=1;>2"}]`, ""},
}

func TestForms(t *testing.T) {
	for _, form := range forms {
		schema := schemaOf(t, form.typ)
		row, err := read(schema, `{"v":`+form.given+`}`)
		if err != nil {
			t.Errorf("%s %s: %v", form.typ, form.given, err)
			continue
		}
		want := `{"v":` + cmp.Or(form.written, form.given) + `}`
		if got := write(t, schema, rowjson.Exact, row); got != want {
			t.Errorf("%s: wrote %s, want %s", form.typ, got, want)
		}
		if again, err := read(schema, want); err != nil || !bytes.Equal(again, row) {
			t.Errorf("%s: %s reads back as %s (%v), want %s", form.typ, want, table.FormatRow(again), err, table.FormatRow(row))
		}
	}
}

func TestPlainStyleLeavesOutDetails(t *testing.T) {
	for _, c := range []struct{ typ, given, want string }{
		{"yson", `{"v":{"n":{"$yson":"5u"}}}`, `{"v":{"n":5}}`},
		{"float", `{"v":0.10000000149011612}`, `{"v":0.1}`},
	} {
		schema := schemaOf(t, c.typ)
		row, err := read(schema, c.given)
		if err != nil {
			t.Fatal(err)
		}
		if got := write(t, schema, rowjson.Plain, row); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestRandomCellsSurvive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for typ, value := range map[string]func() any{
		"int64":       func() any { return int64(random.Uint64()) },
		"uint64":      func() any { return random.Uint64() },
		"timestamp64": func() any { return int64(random.Uint64()) >> (2 + random.IntN(60)) },
		"double":      func() any { return math.Ldexp(random.NormFloat64(), random.IntN(2200)-1100) },
		"string":      func() any { return []byte{byte(random.Uint32()), byte(random.Uint32())} },
	} {
		schema := schemaOf(t, typ)
		for range 1000 {
			row, err := schema.Encode(value())
			if err != nil {
				t.Fatal(err)
			}
			line := write(t, schema, rowjson.Plain, row)
			if again, err := read(schema, line); err != nil || !bytes.Equal(again, row) {
				t.Fatalf("%s: %s reads back as %s (%v), want %s", typ, line, table.FormatRow(again), err, table.FormatRow(row))
			}
		}
	}
}

func TestFaultsNameTheColumn(t *testing.T) {
	for _, c := range []struct{ typ, line, want string }{
		{"int64", `{"v":1.5}`, `column "v"`},
		{"int64", `{"v":9223372036854775808}`, `column "v"`},
		{"uint64", `{"v":18446744073709551616}`, `column "v"`},
		{"uint8", `{"v":-1}`, `column "v"`},
		{"string", `{"v":12}`, `column "v"`},
		{"utf8", `{"v":{"$base64":"/w=="}}`, `column "v"`},
		{"string", `{"v":{"$base64":"?"}}`, `column "v": illegal base64`},
		{"string", "{\"v\":\"\xff\"}", `column "v": invalid JSON: invalid UTF-8`},
		{"string", `{"v":"a","v":"b"}`, `column "v": invalid JSON: duplicate`},
		{"double", `{"v":1e999}`, `column "v": "1e999" is not a number`},
		{"yson", `{"v":` + strings.Repeat("[", 1000), "nested deeper"},
		{"string", `{"V":"a"}`, `column "V" is not in the schema; did you mean "v"?`},
		{"string", `{"v":"a"`, "ends too early"},
	} {
		if _, err := read(schemaOf(t, c.typ), c.line); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %s", c.line, err, c.want)
		}
	}
}

func TestWritingUsualColumnsAllocatesNothing(t *testing.T) {
	schema, err := table.ParseSchema([]byte("[{name=s;type=string};{name=i;type=int64};{name=u;type=uint32};{name=d;type=double};{name=b;type=boolean}]"))
	if err != nil {
		t.Fatal(err)
	}
	row, err := read(schema, `{"s":"a","i":1,"u":2,"d":0.5,"b":true}`)
	if err != nil {
		t.Fatal(err)
	}
	w, line := rowjson.NewWriter(schema, rowjson.Plain), append(make([]byte, 0, 100), '{')
	if allocs := testing.AllocsPerRun(100, func() { _, _ = w.Members(line, row) }); allocs > 0 {
		t.Errorf("a row takes %v allocations", allocs)
	}
}

// Whatever is accepted is written in a form that reads back as the same.
func FuzzRow(f *testing.F) {
	var schemas []*table.Schema
	for i, form := range forms {
		f.Add(uint8(i), `{"v":`+form.given+`}`)
		schemas = append(schemas, schemaOf(f, form.typ))
	}
	f.Fuzz(func(t *testing.T, index uint8, line string) {
		schema := schemas[int(index)%len(schemas)]
		row, err := read(schema, line)
		if err != nil {
			return
		}
		line = write(t, schema, rowjson.Exact, row)
		if again, err := read(schema, line); err != nil || write(t, schema, rowjson.Exact, again) != line {
			t.Errorf("%s reads back as %s (%v), want %s", line, table.FormatRow(again), err, table.FormatRow(row))
		}
	})
}

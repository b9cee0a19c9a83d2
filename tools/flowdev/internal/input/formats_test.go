package input

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// sample is a file, and what reading it must give. The name - stands for a pipe.
type sample struct {
	name, text string
	format     string
	// columns are those of a schema file, as in "id:int64 text:string"; with declared, they are the code's.
	columns  string
	declared bool

	rows, fault, warning string
}

func columnsOf(t testing.TB, columns string) *table.Schema {
	var text strings.Builder
	for column := range strings.FieldsSeq(columns) {
		name, typ, _ := strings.Cut(column, ":")
		fmt.Fprintf(&text, "{name=%q;type_v3={type_name=optional;item=%s}};", name, typ)
	}
	schema, err := table.ParseSchema([]byte("[" + text.String() + "]"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func (s sample) open(t testing.TB) (f *File, err error) {
	var format Format
	if s.format != "" {
		if format, err = ParseFormat(s.format); err != nil {
			return nil, err
		}
	}
	if s.name != Stdin {
		path := filepath.Join(t.TempDir(), s.name)
		if err := os.WriteFile(path, []byte(s.text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Open(t.Context(), path, format, nil)
	}
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { out.Close() })
	go func() {
		_, _ = in.WriteString(s.text)
		in.Close()
	}()
	return Open(t.Context(), Stdin, format, out)
}

// reader goes through the steps of a run.
func (s sample) reader(t testing.TB, f *File) (*Reader, *table.Schema, error) {
	schema := columnsOf(t, s.columns)
	if s.columns == "" || s.declared {
		survey, err := Scan(t.Context(), schema, f)
		if err != nil {
			return nil, nil, err
		}
		schema = survey.Schema(schema, &table.Schema{})
	}
	rows, err := f.NewReader(schema)
	return rows, schema, err
}

func (s sample) read(t testing.TB) (rows, warnings string, err error) {
	f, err := s.open(t)
	if err != nil {
		return "", "", err
	}
	defer f.Close()
	f.Warn = func(format string, args ...any) { warnings += fmt.Sprintf(format, args...) + "\n" }
	reader, schema, err := s.reader(t, f)
	var out []byte
	for err == nil {
		var row []byte
		if row, err = reader.Read(); err == nil {
			out, err = rowjson.NewWriter(schema, rowjson.Exact).Members(append(out, '{'), row)
			out = append(out, '}')
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(out), warnings, err
}

func checkSamples(t *testing.T, samples []sample) {
	t.Helper()
	for _, s := range samples {
		rows, warnings, err := s.read(t)
		switch {
		case s.fault != "" && (err == nil || !strings.Contains(err.Error(), s.fault)):
			t.Errorf("%s %.200q: got %s (%v), want the error %s", s.name, s.text, rows, err, s.fault)
		case s.fault != "":
		case err != nil || rows != s.rows:
			t.Errorf("%s %.200q: got %s (%v), want %s", s.name, s.text, rows, err, s.rows)
		case !strings.Contains(warnings, s.warning) || s.warning == "" && warnings != "":
			t.Errorf("%s %.200q: got the warnings %q, want %q", s.name, s.text, warnings, s.warning)
		}
	}
}

const (
	decimal54 = "{type_name=decimal;precision=5;scale=4}"
	decimal92 = "{type_name=decimal;precision=9;scale=2}"
	someUUID  = `"123e4567-e89b-12d3-a456-426614174000"`
	decoded   = "byte by byte"
)

func TestSpellingOfJSON(t *testing.T) {
	const doubled, russian = `{"t":"cafÃ©"}`, `{"t":"Ð´Ð° Ñ\u008f"}`
	checkSamples(t, []sample{
		{name: "a.json", text: `{"t":"café"}`, rows: `{"t":"café"}`},
		{name: "a.json", text: `{"$$n":1,"t":"café"}`, rows: `{"$n":1,"t":"café"}`, warning: "if it is binary data"},
		{name: "a.json", text: `{"t":"ÿ\u0001þ"}`, fault: "encode_utf8"},
		{name: "a.json", text: "{}\n" + doubled, fault: `a.json:2: "cafÃ©" may be text, or bytes`},
		{name: "-", text: doubled, columns: "t:string", fault: "--format '<encode_utf8=%true>json'"},
		{name: "a.json", text: `{"t":"\u0080ÿ"}`, fault: "encode_utf8"},
		{name: "a.json", text: doubled, format: "<encode_utf8=%true>json", rows: `{"t":"café"}`},
		{name: "a.json", text: doubled, format: "<encode_utf8=%false>json", rows: doubled},
		{name: "a.json", text: `{"t":"я"}`, format: "<encode_utf8=%true>json", fault: "not spelled byte by byte"},
		{name: "a.json", text: doubled + `{"t":"я"}`, rows: doubled + `{"t":"я"}`},
		{name: "a.json", text: doubled + russian, rows: `{"t":"café"}{"t":"да я"}`, warning: decoded},
		{name: "-", text: doubled + russian, columns: "t:utf8", rows: `{"t":"café"}{"t":"да я"}`, warning: decoded},
		{name: "a.json", text: `{"t":"ÿ"}` + russian, rows: `{"t":{"$base64":"/w=="}}{"t":"да я"}`, warning: decoded},
		{name: "a.json", text: `{"t":"ÿ"}` + russian, columns: "t:string", fault: "encode_utf8"},
		{name: "a.json", text: `{"$$n":1,"Ã©":{"Ã©":["Ã©"]}}`, rows: `{"$n":1,"é":{"é":["é"]}}`, warning: decoded},
		{name: "a.json", text: `{"t":{"$base64":"w4PCqQ=="},"u":"é"}`, rows: `{"t":"Ã©","u":"é"}`},
		{name: "a.json", text: `{"$flowdev_state":1}` + doubled + `{"$$n":1}`, rows: `{"t":"cafÃ©","$$n":null}{"t":null,"$$n":1}`},
	})
}

func TestMarkupOfYT(t *testing.T) {
	checkSamples(t, []sample{
		{name: "a.json", text: `{"$attributes":{"row_index":0},"$value":null}` + "\n" + `{"a":1}`, rows: `{"a":1}`},
		{name: "-", text: "<\"range_index\"=0;>#;\n<row_index=5>#;\n{a=1};", rows: `{"a":1}`},
		{name: "-", text: "<\x01\x12row_index=\x02\x00;>#;{\x01\x02a=\x02\x02;};", rows: `{"a":1}`},
		{name: "a.yson", text: "#;", fault: "a row of YSON is a map"},
		{name: "a.json", text: `{"a":[{"$attributes":{"$$b":1},"$value":"$$c"}]}`, rows: `{"a":[{"$yson":"<\"$b\"=1;>\"$$c\""}]}`},
		{name: "a.json", text: `{"a":[{"$type":"uint64","$value":1},{"$type":"double","$value":"2"},{"$type":"boolean","$value":true}]}`, rows: `{"a":[{"$yson":"1u"},2.0,true]}`},
		{name: "a.json", text: `{"a":{"$incomplete":true,"$value":"ab"}}`, fault: "string_length_limit"},
		{name: "a.json", text: `{"k":1,"$value":2}`, rows: `{"k":1,"$value":2}`},
		{name: "a.json", text: `{"a":{"$yson":"{\"$$b\"=1}"}}`, rows: `{"a":{"$yson":"{\"$$b\"=1;}"}}`},
	})
}

func TestSchemaAsYTPrintsIt(t *testing.T) {
	for _, text := range []string{
		`{"$attributes":{"strict":true},"$value":[{"name":"Ã©","required":false,"type":"string"}]}`,
		`[{"name":"é","type":"string"}]`,
		`<"strict"=%true;>[{"name"="\xC3\xA9";"type"="string";};]`,
	} {
		n, err := ParseSchema([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if schema, err := table.SchemaFromNode(n); err != nil || schema.String() != "(é: optional<string>)" {
			t.Errorf("%s: got %v (%v)", text, schema, err)
		}
	}
}

func TestPackedValues(t *testing.T) {
	const nested = "v:{type_name=struct;members=[{name=l;type={type_name=list;item=" + decimal54 + "}};" +
		"{name=d;type={type_name=dict;key=string;value={type_name=variant;members=[{name=x;type=" + decimal54 + "}]}}}]}"
	checkSamples(t, []sample{
		{name: "a.yson", text: `{v="\x80\x00z\xB7"};{v="3.14"}`, columns: "v:" + decimal54, rows: `{"v":"3.1415"}{"v":"3.1400"}`},
		{name: "a.json", text: `{"t":"Ã©","v":"\u0080\u0000z·"}`, columns: "t:string v:" + decimal54, rows: `{"t":"é","v":"3.1415"}`, warning: decoded},
		{name: "a.json", text: `{"v":"ÿÿÿÿ"}`, columns: "v:" + decimal54, declared: true, rows: `{"v":"nan"}`, warning: decoded},
		{name: "a.dsv", text: "v=\x80\\0z\xb7\n", columns: "v:" + decimal54, rows: `{"v":"3.1415"}`},
		{name: "a.json", text: `{"v":"NULL"}`, columns: "v:" + decimal92, fault: `"NULL" is not a decimal`},
		{name: "a.csv", text: "v\nNULL", columns: "v:" + decimal92, fault: `"NULL" is not a decimal`},
		{name: "a.yson", text: `{v={l=["\x80\x00z\xB7"];d=[[k;[x;"\x80\0\0\1"]]]}}`, columns: nested, rows: `{"v":{"l":["3.1415"],"d":{"k":["x","0.0001"]}}}`},
		{name: "a.yson", text: `{v=[[];{k=[0;"\x80\0\0\1"]}]}`, columns: nested, rows: `{"v":{"l":[],"d":{"k":["x","0.0001"]}}}`},
		{name: "a.yson", text: `{v="\x12>Eg\xE8\x9B\x12\xD3\xA4VBf\x14\x17@\0"}`, columns: "v:uuid", rows: `{"v":` + someUUID + `}`},
		{name: "a.json", text: `{"v":"123e4567-e89b12d3-a4564266-14174000"}`, columns: "v:uuid", rows: `{"v":` + someUUID + `}`},
		{name: "a.json", text: `{"v":"67453e12-9be8-d312-a456-426614174000"}`, format: "<uuid_mode=text_yql>json", columns: "v:uuid", rows: `{"v":` + someUUID + `}`},
		{name: "a.json", text: `{"v":"not-a-valid-uuid"}`, columns: "v:uuid", fault: "is not a uuid"},
		{name: "a.yson", text: `{v="\0\1\0\1"}`, columns: "v:tz_date", rows: `{"v":"1970-01-02T00:00:00Z[#1]"}`},
	})
}

func TestDSV(t *testing.T) {
	checkSamples(t, []sample{
		{name: "a.dsv", text: "a\\=b=x\\ty\\\\n=\tn=1\td=3.\tok=true\n\nn=2\ta\\=b=\n",
			rows:    `{"a=b":"x\ty\\n=","n":1,"d":3.0,"ok":true}{"a=b":null,"n":null,"d":null,"ok":null}{"a=b":"","n":2,"d":null,"ok":null}`,
			warning: "a.dsv:2: an empty line"},
		{name: "-", text: "$row_index=0\tzip=007\r\n", rows: `{"$row_index":0,"zip":"007"}`},
		{name: "-", text: "text=12\n", columns: "text:string", rows: `{"text":"12"}`},
		{name: "-", text: "x=1\n", columns: "text:string", rows: `{"text":"x=1"}`, warning: "--format dsv"},
		{name: "a.dsv", text: "at=1741082400000000\td=20151\tfor=1500000\n", columns: "at:timestamp d:date for:interval",
			rows: `{"at":"2025-03-04T10:00:00Z","d":"2025-03-04","for":"1.5s"}`},
		{name: "a.dsv", text: "a=1\nb\n", fault: `a.dsv:2: the field "b"`},
		{name: "a.dsv", text: "a=1\ta=2\n", fault: "twice"},
		{name: "-", text: "1\ta\\tb\n", format: "<columns=[id;text]>schemaful_dsv", rows: `{"id":1,"text":"a\tb"}`},
		{name: "-", text: "1\n", format: "<columns=[id;text]>schemaful_dsv", fault: "has 1 fields"},
		{name: "-", text: "id\n1\n", format: "<columns=[id];enable_column_names_header=%true>schemaful_dsv", rows: `{"id":1}`},
		{name: "a.schemaful_dsv", text: "1\n", fault: "columns=[id;text]"},
		{name: "-", text: "first name=a\tn=1\n", rows: `{"first name":"a","n":1}`},
		{name: "-", text: "n=1\ntext=a\n", columns: "text:string n:int8", rows: `{"text":null,"n":1}{"text":"a","n":null}`},
	})
}

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	const rows = `{"id":1,"text":"a; b","price":1.5}{"id":2,"text":"é","price":null}`
	var samples []sample
	for text, warning := range map[string]string{
		"id,text,price\n1,a; b,1.5\n2,é,\n":                                   "",
		"\ufeff\"id\",\"text\",\"price\"\r\n1,a; b,1.5\r\n,,\r\n \r\n2,é,":    "",
		"id,text,price\r1,a; b,1.5\r2,é,\r":                                   "",
		"id;text;price\r\n1;\"a; b\";1,50\r\n2;é;\r\n;;\r\n":                  "",
		"id\ttext\tprice\n1\ta; b\t1.5\n2\té\t\n":                             "",
		"id , text , price \n1, \"a; b\", 1.5\n2, é, \n":                      "",
		"id,text,price,\n1,a; b,1.5,\n2,é,,\n":                                "",
		"sep=|\nid|text|price\n1|a; b|1.5\n2|é|\n":                            "",
		",id,text,price\n0,1,a; b,1.5\n1,2,é,\n":                              "first column has no name",
		"March,,\n,,\nid,text,price\n1,a; b,1.5\n2,é,\n":                      "header is on line 3",
		"Sales, March\nid;text;price\n1;\"a; b\";1,5\n2;é;\n":                 "header is on line 2",
		"Made,2025-03-04\nBy,a \"tool\"\n\nid,text,price\n1,a; b,1.5\n2,é,\n": "header is on line 4",
	} {
		for _, columns := range []string{"", "id:int64 text:string price:double"} {
			samples = append(samples,
				sample{name: "a.csv", text: text, columns: columns, rows: rows, warning: warning},
				sample{name: "-", format: "csv", text: text, columns: columns, rows: rows, warning: warning})
		}
	}
	checkSamples(t, append(samples, []sample{
		{name: "a.csv", text: "ID,Text\n1,007\n", columns: "text:string", declared: true, rows: `{"text":"007","ID":1}`},
		{name: "a.csv", text: "t\na; b\nc\n", rows: `{"t":"a; b"}{"t":"c"}`},
		{name: "a.csv", text: "a,b,c,d,e\n1,007,TRUE,nan,12345678901234567890123\nx,1,false,inf,1\n",
			rows: `{"a":"1","b":"007","c":true,"d":"nan","e":"12345678901234567890123"}{"a":"x","b":"1","c":false,"d":"inf","e":"1"}`},
		{name: "a.csv", text: "a\n1\nn/a\n2\n", rows: `{"a":"1"}{"a":"n/a"}{"a":"2"}`, warning: `a.csv:3: column "a" is read as text because of "n/a"`},
		{name: "a.csv", text: "l,ok\n\"[1,2]\",1\n", columns: "l:{type_name=list;item=int8} ok:bool", rows: `{"l":[1,2],"ok":true}`},
		{name: "a.csv", text: "t\n\"a\nb\"\n", rows: `{"t":"a\nb"}`},
		{name: "a.csv", text: "", rows: ""},
		{name: "-", text: "March\nn,t\n1,a\nThe end\n", columns: "n:int8 t:string", fault: "has 1 fields"},
		{name: "-", text: "n,t\n", columns: "n:int8 t:string", rows: ""},
		{name: "a.csv", text: "n\n1,5\n2\n", rows: `{"n":1.5}{"n":2.0}`},
		{name: "a.csv", text: "n,t\r1,\"a\nb\nc\"\r", rows: `{"n":1,"t":"a\nb\nc"}`},
		{name: "a.csv", text: "kind,n\nimage,1\ntext,2\n", columns: "text:string", fault: `column "kind" is not in the schema`},
		{name: "a.csv", text: "Text\ntext,n\na,1\n", columns: "text:string", declared: true, rows: `{"text":"a","n":1}`, warning: "on line 2"},
		{name: "a.txt", text: "\xff\xfen\x00\t\x00t\x00\n\x001\x00\t\x00a\x00", columns: "n:int8 t:string", rows: `{"n":1,"t":"a"}`},
		{name: "a.txt", text: "n\tt\n1\ta", format: "text", columns: "t:string", rows: `{"t":"n\tt"}{"t":"1\ta"}`},
		{name: "a.txt", text: "n,t\n1,a", columns: "t:string", rows: `{"t":"n,t"}{"t":"1,a"}`, warning: "--format csv"},
		{name: "-", text: "Of\nsound, text\nand, too\nmore\n", columns: "text:string",
			rows: `{"text":"Of"}{"text":"sound, text"}{"text":"and, too"}{"text":"more"}`},
		{name: "a.csv", text: "a;b\nx;1.234\n", fault: "decimal_mark"},
		{name: "a.csv", text: "a;b\nx;1.5\ny;1.234\n", rows: `{"a":"x","b":1.5}{"a":"y","b":1.234}`},
		{name: "a.csv", text: "a,b\n\"1,234.5\",\"1,2\"\n", rows: `{"a":1234.5,"b":"1,2"}`},
		{name: "-", text: "id\ttext\r1\ta\r", columns: "id:int8 text:string", rows: `{"id":1,"text":"a"}`},
		{name: "-", text: "id,text\n1,a\n", columns: "text:string", declared: true, rows: `{"text":"a","id":1}`},
		{name: "-", text: "a,b\n1,2\n", rows: `{"text":"a,b"}{"text":"1,2"}`, warning: "--format csv"},
		{name: "a.csv", text: "t\ncaf\xe9\n", fault: "a.csv:2: \"caf\\xe9\" is not text in UTF-8"},
		{name: "a.csv", text: "t\ncaf\xe9\n", format: "<encoding=windows-1252>csv", rows: `{"t":"café"}`},
		{name: "a.csv", text: "a,b\n1,2\n3\n", fault: "a.csv:3: the row has 1 fields"},
		{name: "a.csv", text: "a,b\n1,2\n3,4,5\n", fault: "a.csv:3: the row has 3 fields"},
		{name: "a.csv", text: "a,b\n1,2\na,b\n", fault: "a.csv:3: the header stands here again"},
		{name: "a.csv", text: "a,b\n1,\"2\n3,4\n", fault: "a.csv:2: invalid CSV"},
		{name: "a.csv", text: "a,a\n1,2\n", fault: `"a" twice`},
		{name: "a.csv", text: "a,,c\n1,2,3\n", fault: "field 2 has a value, but no name"},
		{name: "a.csv", text: "1,x\n2,y\n", fault: "header_line=1"},
		{name: "a.csv", text: "x,y\n2024,t\n1,a\n", format: "<header_line=2>csv", rows: `{"2024":1,"t":"a"}`},
		{name: "a.csv", text: "a\n" + strings.Repeat(",", 3<<20), fault: "past the limit"},
	}...))
}

func TestTableMayPauseAnywhereInAPipe(t *testing.T) {
	const text = "\"a\",\"b\"\r\n\"x\",\"y\"\r\n"
	for _, cut := range []int{strings.Index(text, "\n") + 1, len(text) - 1} {
		out, in, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer out.Close()
		_, _ = in.WriteString(text[:cut])
		f, err := Open(t.Context(), Stdin, Format{Syntax: CSV}, out)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		_, _ = in.WriteString(text[cut:])
		in.Close()
		rows, _, err := sample{}.reader(t, f)
		if err != nil {
			t.Fatal(err)
		}
		if row, err := rows.Read(); table.FormatRow(row) != `["x";"y"]` {
			t.Errorf("after %q: got %s (%v)", text[:cut], table.FormatRow(row), err)
		}
	}
}

// cells returns samples of one column of a type, from pairs of a cell and its value or, after a !, its error.
func cells(name, format, typ string, pairs ...string) (samples []sample) {
	for i := 0; i < len(pairs); i += 2 {
		s := sample{name: name, format: format, columns: "v:" + typ, text: `{"v":` + pairs[i] + "}"}
		if name == "a.tsv" {
			s.text = "v\n" + pairs[i]
		}
		want, warning, _ := strings.Cut(pairs[i+1], " ?")
		if fault, ok := strings.CutPrefix(want, "!"); ok {
			s.fault = fault
		}
		s.rows, s.warning = `{"v":`+want+"}", warning
		samples = append(samples, s)
	}
	return samples
}

func TestNumbers(t *testing.T) {
	const wide = "123456789012345678901234567890"
	checkSamples(t, cells("a.tsv", "", "double", "1,5", "1.5", "1,234.5", "1234.5", "1.234,5", "1234.5", "1\u00a0234,5", "1234.5",
		"1.234", "1.234", "0,125", "0.125", "1,5E+03", "1500.0", "1,234", "!decimal_mark", "1,5\n2.5", "!decimal_mark",
		"2.500\n1,5", "!decimal_mark", "1,5\n1,234", `1.5}{"v":1.234`, "1,2,3", "!does not take", "#DIV/0!", "!does not take"))
	checkSamples(t, cells("a.tsv", "", "int64", "1.000", "!decimal_mark", "1,234,567", "1234567", " 12.0", "12",
		"1.23457E+15", "1234570000000000 ?dropped digits", "9007199254740993", "9007199254740993"))
	checkSamples(t, cells("a.tsv", `<decimal_mark=",">tsv`, decimal92, "1.234", `"1234.00"`, "1,23", `"1.23"`))
	checkSamples(t, cells("a.tsv", "", "string", "4,00123E+12", `"4,00123E+12" ?dropped digits`))
	checkSamples(t, cells("a.tsv", "", "{type_name=decimal;precision=20;scale=0}", "4.00123E+12", `"4001230000000" ?dropped digits`))
	checkSamples(t, cells("a.json", "", "double", "NaN", `"nan"`, "-Infinity", `"-inf"`, "0.10000000000000001", "0.1",
		"100000000000000000000", "100000000000000000000.0", wide, "!every digit", `"`+wide+`"`, "!every digit",
		"0.12345678901234567890123", "0.12345678901234568 ?is rounded", "1e-400", "0.0 ?is rounded", "NaNa", "!invalid JSON"))
	checkSamples(t, cells("a.json", "", "int64", "1.0000000000000000001", "!every digit"))
	checkSamples(t, cells("a.json", "", "yson", "["+wide+"]", `["`+wide+`"] ?64 bits`, `["\"NaN",Infinity]`, `["\"NaN",{"$yson":"%inf"}]`))
	checkSamples(t, cells("a.json", "", "json", "["+wide+"]", "!64 bits"))
	checkSamples(t, []sample{{name: "a.json", text: `{"id":` + wide + "}", rows: `{"id":"` + wide + `"}`, warning: `a.json:1: column "id"`}})
}

func TestTimes(t *testing.T) {
	const ten, midnight = `"2025-03-04T10:00:00Z"`, `"2025-03-04T00:00:00Z"`
	for want, texts := range map[string][]string{
		ten: {
			"2025-03-04 10:00:00 UTC", "2025-03-04 13:00:00 +0300 MSK", "2025-03-04T13:00:00+03:00[Europe/Moscow]", "2025/3/4 10:00",
			"Tue, 04 Mar 2025 10:00:00 GMT", "March 4, 2025 at 10:00 am", "04/Mar/2025:05:00:00 -0500", "Tue Mar  4 10:00:00 UTC 2025",
			"Tue Mar 04 2025 11:00:00 GMT+0100 (Central European Time)", "4 Mar 2025 1:00 PM +03", "1741082400000000",
		},
		midnight:                 {"2025/03/04", "4 Mar 2025", "04-MAR-2025", "20250304"},
		`"2025-03-14T00:00:00Z"`: {"14.03.2025", "3/14/2025", "14/03/2025 0:00"},
		"!date_order":            {"04/03/2025", "4.3.2025 10:00", "14/03/25"},
		"!is not a time":         {"2025-03-04 10:00 MSK", "31/02/2025", "Mar 4", "2025-03-04T10:00[Europe/Moscow]"},
		"!time_unit":             {"1741082400", "1741082400000", "1741082400000000000", "1741082400.5"},
	} {
		for _, text := range texts {
			checkSamples(t, cells("a.tsv", "", "timestamp", text, want))
			checkSamples(t, cells("a.json", "", "timestamp64", `"`+text+`"`, want))
		}
	}
	checkSamples(t, cells("a.json", "", "timestamp", "1741082400000", "!time_unit=ms", "0", `"1970-01-01T00:00:00Z"`,
		`"2025-03-04T10:00:00.0000001Z"`, ten+" ?cuts off"))
	checkSamples(t, cells("a.json", "", "datetime", "20250304", "!in quotes", "20151", "!time_unit=d", "45720", "!in doubt",
		`"2025"`, `"1970-01-01T00:33:45Z" ?in 1970`))
	checkSamples(t, cells("a.json", "", "{type_name=list;item=datetime64}", "[1741082400]", "["+ten+"]", "[1741082400000]", "!time_unit=ms"))
	checkSamples(t, cells("a.json", "<time_unit=s>json", "timestamp", "1741082400.1", `"2025-03-04T10:00:00.1Z"`, "1e30", "!no time"))
	checkSamples(t, cells("a.json", "<time_unit=ms>json", "datetime", "1741082400000", ten))
	checkSamples(t, cells("a.tsv", "", "date", "45720", "!in doubt", "2025-03-04 00:00 +0300", `"2025-03-04"`))
	checkSamples(t, cells("a.tsv", "<date_order=mdy>tsv", "timestamp", "3/4/25 10:00", ten, "14/3/2025", "!is not a time"))
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestChoiceOfFormat(t *testing.T) {
	packed := gzipped(`{"a":1}` + "\n")
	samples := []sample{
		{name: "a.jsonl.GZ", text: packed + packed, rows: `{"a":1}{"a":1}`},
		{name: "-", text: packed, rows: `{"a":1}`},
		{name: "a.gz", text: packed, rows: `{"a":1}`},
		{name: "a.csv.gz", text: gzipped("\ufeffa\n1"), rows: `{"a":1}`},
		{name: "a.json.gz", text: packed[:len(packed)-3], fault: "cannot unpack"},
		{name: "a.log", text: `{"a":1}`, format: "json", rows: `{"a":1}`},
		{name: "a.log", text: `{"a":1}`, rows: `{"text":"{\"a\":1}"}`, warning: "--format jsonl"},
		{name: "a.json", text: "{}", format: "text", rows: `{"text":"{}"}`},
		{name: "-", text: " \n", columns: "a:int64 b:int64"},
		{name: "-", text: "[]\n"},
		{name: "-", format: "<date_ordre=dmy>csv", fault: `did you mean "date_order"`},
		{name: "-", format: "<time_unit=h>csv", fault: "is one of"},
		{name: "-", format: "schemaful_dsv", fault: "columns"},
	}
	for _, text := range []string{"{'a': 1}", "{a: 1}", "```json\n{}", `{"a" 1}`, "{", "[1, 2]", `[null,{"a":1}]`, "\x1e{}", "# rows\n{}", `["a"]`, `[[{"a":1}]]`, `{"` + strings.Repeat("a", 1<<17)} {
		samples = append(samples, sample{name: "-", text: text, fault: "standard input:1: "})
	}
	for _, text := range []string{"[2025-03-04 10:00] up", "[1] a note", "{name} is in", "<b>bold</b>", "a, b"} {
		samples = append(samples, sample{name: "-", text: text, rows: `{"text":"` + text + `"}`})
	}
	checkSamples(t, samples)
}

// Any bytes give rows or an error, in any format.
func FuzzFormats(f *testing.F) {
	for i, seed := range []string{`{"$$a":{"$type":"int64","$value":"1"},"d":"\u0080\u0000z·"}`, "<a=1>#;{at=1}", "T\n\nat;d\n4 Mar 2025;1,5", "at=1\tl=[1]"} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, index uint8, text string) {
		s := sample{name: "a." + []string{"json", "yson", "csv", "dsv"}[index%4], text: text, declared: true}
		s.columns = "at:timestamp n:double u:uuid l:{type_name=list;item=date} d:" + decimal54
		if rows, _, err := s.read(t); err != nil && !strings.Contains(err.Error(), s.name) {
			t.Errorf("the error does not name the file: %v, after %s", err, cmp.Or(rows, "no rows"))
		}
	})
}

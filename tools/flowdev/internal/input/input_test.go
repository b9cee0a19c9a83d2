package input

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

func openText(t *testing.T, name, text string) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Open(t.Context(), path, Format{}, nil)
	if err == nil {
		t.Cleanup(f.Close)
	}
	return f, err
}

func start(t *testing.T, f *File) (*Reader, *table.Schema, error) {
	survey, err := Scan(t.Context(), &table.Schema{}, f)
	if err != nil {
		return nil, nil, err
	}
	schema := survey.Schema(&table.Schema{}, &table.Schema{})
	rows, err := f.NewReader(schema)
	return rows, schema, err
}

// readAll returns a file's rows as JSON, in the schema that its data gives.
func readAll(t *testing.T, name, text string) (string, *table.Schema, error) {
	f, err := openText(t, name, text)
	if err != nil {
		return "", nil, err
	}
	rows, schema, err := start(t, f)
	var out []byte
	for err == nil {
		var row []byte
		if row, err = rows.Read(); errors.Is(err, io.EOF) {
			return string(out), schema, nil
		} else if err == nil {
			out, err = rowjson.NewWriter(schema, rowjson.Plain).Members(append(out, '{'), row)
			out = append(out, '}')
		}
	}
	return "", nil, err
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = `{"text":"one {é"}{"text":"two\" }"}`
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return s
		}
	}
	for name, clean := range map[string]string{
		"a b.txt":     "one {é\ntwo\" }\n",
		"rows.JSONL":  "{\"text\":\"one {é\"}\n{\"text\":\"two\\\" }\"}\n",
		"list.json":   "[\n  {\n    \"text\": \"one {\\u00e9\"\n  },\n  {\"text\": \"two\\\" }\"}\n]\n",
		"rows.Yson":   "{text=\"one {é\"};\n{text=\"two\\\" }\"};\n",
		"list.yson":   "[{text=\"one {é\"};\n{text=\"two\\\" }\"}]\n",
		"guess-text":  "one {é\ntwo\" }\n",
		"guess-jsonl": "{\"text\" : \"one {é\"}\n{\"text\":\"two\\\" }\"}\n",
		"guess-yson":  "{\"text\" = \"one {é\"};\n{text=\"two\\\" }\"};\n",
	} {
		for variant, change := range map[string]func(string) string{
			"clean":           func(s string) string { return s },
			"byte-order mark": func(s string) string { return "\ufeff" + s },
			"UTF-16 LE":       utf16(unicode.LittleEndian),
			"UTF-16 BE":       utf16(unicode.BigEndian),
			"CRLF":            strings.NewReplacer("\n", "\r\n").Replace,
			"CR":              strings.NewReplacer("\n", "\r").Replace,
			"blank lines":     func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n \n\n") },
			"no last newline": strings.TrimSpace,
		} {
			if got, _, err := readAll(t, name, change(clean)); got != want {
				t.Errorf("%s, %s: got %s (%v)", name, variant, got, err)
			}
		}
	}
}

func TestBytesSurvive(t *testing.T) {
	binary, err := yson.MarshalFormat(map[string]string{"text": "a\xff"}, yson.FormatBinary)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"a.txt": "a\xff\n", "bom.txt": "\ufeffa\xff\n", "a.yson": `{text="a\xff"}`, "binary": string(binary)} {
		if got, _, err := readAll(t, name, text); got != `{"text":{"$base64":"Yf8="}}` {
			t.Errorf("%s: got %s (%v)", name, got, err)
		}
	}
}

func TestTypesComeFromEveryRow(t *testing.T) {
	text := strings.Repeat(`{"i":1,"u":1,"d":1,"big":9007199254740993,"mixed":1,"null":null}`+"\n", 5000) +
		`{"i":-1,"u":18446744073709551615,"d":0.5,"big":0.5,"mixed":"a","late":true}`
	_, schema, err := readAll(t, "rows.jsonl", text)
	const want = "(i: optional<int64>, u: optional<uint64>, d: optional<double>, big: optional<yson>, " +
		"mixed: optional<yson>, null: optional<string>, late: optional<bool>)"
	if err != nil || schema.String() != want {
		t.Errorf("got %v (%v)", schema, err)
	}
}

func TestFaultsSayWhere(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.jsonl", "{\"a\":1}\n\n{\"a\":tru}\n", `a.jsonl:3: column "a": invalid JSON`},
		{"a.jsonl", "{\"a\":1}\r\n{\"a\":1\r\n{\"a\":1}\r\n", "a.jsonl:2: invalid JSON: it ends too early"},
		{"a.jsonl", "{\"a\":1}\n{\"a\":\"b}\n{\"a\":1}\n", `a.jsonl:2: column "a"`},
		{"a.jsonl", "{\n\"a\":1\n}\n17\n", "a.jsonl:4: found '1' where a row should begin"},
		{"a.json", "[{\"a\":1},\n", "not closed"},
		{"a.jsonl", `{"":1}`, "a.jsonl:1: a column has no name"},
		{"a.yson", "{a=1};\n{a=1,b=2}", "a.yson:2:5: invalid YSON"},
		{"a.yson", "{a=1};\n\n2", "a.yson:3: a row of YSON is a map"},
		{"a.txt", "a\r\n\r\nb\x00", "a.txt:3: the line holds a NUL byte"},
		{"a.xlsx", "a,b\n", "cannot read .xlsx files; we read JSON Lines (.jsonl"},
	} {
		if _, _, err := readAll(t, c.name, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestEndlessRowIsRefused(t *testing.T) {
	for format, text := range map[Syntax]string{Text: "a\n", JSON: "{}\n{\"a\":\""} {
		rows := newSplitter(strings.NewReader(text+strings.Repeat("x", 1<<20)), format, 1<<18)
		if _, err := rows.row(); err != nil {
			t.Fatal(err)
		}
		if _, err := rows.row(); err == nil || !strings.Contains(err.Error(), "longer than the limit") || rows.line != 2 {
			t.Errorf("%s: got %v on line %d", format, err, rows.line)
		}
	}
}

func TestPipeIsReadAsItComes(t *testing.T) {
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer in.Close()
	send := func(text string) {
		if _, err := in.WriteString(text); err != nil {
			t.Fatal(err)
		}
	}
	send("{\"a\":1}\n{\"a\":")
	f, err := Open(t.Context(), Stdin, Format{}, out)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rows, _, err := start(t, f)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range [][2]string{{"", "[1]"}, {"2}\n", "[2]"}} {
		send(step[0])
		if row, err := rows.Read(); table.FormatRow(row) != step[1] {
			t.Fatalf("got %s (%v), want %s", table.FormatRow(row), err, step[1])
		}
	}
	send("{\"a\":3,\"late\":1}\n")
	if _, err := rows.Read(); err == nil || !strings.Contains(err.Error(), `standard input:3: column "late" is not in the schema`) {
		t.Errorf("a late column gives %v", err)
	}
}

// The rows and their lines do not depend on how the data arrives.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"a\r\n\r\nb\rc", "{\"a\":\"\\\"}\"}\n[{},\n{\"b\":{}}]", "{\"a\":1\n{}", "{\"\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []Syntax{Text, DSV, JSON} {
			whole := newSplitter(strings.NewReader(text), format, maxRowText)
			dripped := newSplitter(iotest.OneByteReader(strings.NewReader(text)), format, maxRowText)
			for {
				a, errA := whole.row()
				b, errB := dripped.row()
				if string(a) != string(b) || (errA == nil) != (errB == nil) || errA == nil && whole.line != dripped.line {
					t.Fatalf("%s: %q on line %d (%v), but %q on line %d (%v)", format, a, whole.line, errA, b, dripped.line, errB)
				}
				if errA != nil {
					break
				}
			}
		}
	})
}

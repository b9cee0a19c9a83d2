package query_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/query"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var columns = []struct {
	name  string
	kind  table.Kind
	value table.Value
}{
	{"i", table.Int64, table.Value{Type: table.ValueInt64, Bits: 7}},
	{"u", table.Uint64, table.Value{Type: table.ValueUint64, Bits: math.MaxUint64}},
	{"d", table.Double, table.Value{Type: table.ValueDouble, Bits: math.Float64bits(1.5)}},
	{"s", table.UTF8, table.Value{Type: table.ValueString, Bytes: []byte(`a"b`)}},
	{"b", table.Bool, table.Value{Type: table.ValueBool, Bits: 1}},
	{"end", table.Int32, table.Value{Type: table.ValueInt64, Bits: 1}},
	{"no_int", table.Int64, table.Value{Type: table.ValueNull}},
	{"no_bool", table.Bool, table.Value{Type: table.ValueNull}},
	{"five", table.Any, table.Value{Type: table.ValueAny, Bytes: []byte("5")}},
	{"list", table.Any, table.Value{Type: table.ValueAny, Bytes: []byte("[1; value]")}},
}

func sample() (*table.Schema, []table.Value) {
	schema := &table.Schema{}
	var row []table.Value
	for _, c := range columns {
		schema.Columns = append(schema.Columns, table.Column{Name: c.name, Type: table.OptionalOf(table.Type{Kind: c.kind})})
		row = append(row, c.value)
	}
	return schema, row
}

func TestValues(t *testing.T) {
	schema, row := sample()
	for want, texts := range map[string][]string{
		"%true": {
			`s = 'a"b'`, `s = "a\"b"`, `s = "\x61\42b"`, `'it\'s' = "it's"`, `s < "b"`, "[end] = `end`", "TRUE AND %True", "false < b",
			"not i = 8", "i = 8 or i = 7 and b", "i <> 8", "i >= 7", "i <= 7", "1 < 2 = true", "i & 3 = 3",
			"u = -1", "u > 0", "d > 1", "d < 2u", "d < inf", "1e3 = 1000", ".5 + 1. = d", "-d < 0",
			"no_int != 1", "no_int < -5", "no_int = null", "no_int = #", "no_int is null", "i is not null", "Is_Null(no_int + 1)", "no_bool or true",
			"i in (9, 7u, -1)", "i not in ()", "d in (1.5, 2)", "i in (7.0)", "no_int in (1, null)", `s in ("z", 'a"b')`,
			"five = 5", "6 > five", "five != null", "farm_hash(123) = farm_hash(123u)", "farm_hash(no_int) = farm_hash(0)",
		},
		"%false":               {"no_bool and false", "no_int in (0)", "no_bool = true", "not (not false)", "i = 7 is null"},
		"#":                    {"no_int + 1", "-no_int", "no_int / 0", "not no_bool", "no_bool and true", "false or no_bool", "null"},
		"7":                    {"1 + 2 * 3", "10 - 2 - 1", "+i", "- -i", "~-8", "1 | 2 << 1 | 2 & 3", "15 / 2"},
		"-1":                   {"-i % 2", "-i / 4", "-i >> 10"},
		"0u":                   {"0u", "u + 1", "1 - 1u"},
		"1u":                   {"u >> 63", "u * u", "u % 2"},
		"1.5":                  {"d + 1/2", "3 / 2.", "d * 1u"},
		"-9223372036854775808": {"9223372036854775807 + 1", "-9223372036854775808"},
		// These are the answers of YTsaurus's own tests.
		"2044001940267648219u": {"farm_hash(456u)"},
		"9998489714118868374u": {`FARM_HASH("abc", -1000000)`},
		"5074273704489249393u": {"farm_hash(any_to_yson_string(list))"},
	} {
		for _, text := range texts {
			program, err := query.Compile(text, schema)
			if err != nil {
				t.Errorf("%s: %v", text, err)
				continue
			}
			if got, err := program.Evaluate(row); err != nil || got.String() != want {
				t.Errorf("%s gives %v, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestRefused(t *testing.T) {
	schema, _ := sample()
	for text, want := range map[string]string{
		"": "expected a value at the end", "i == 7": "single =", "not not b": "expected a value", "i 7": "expected an operator",
		"0x10": "expected an operator", "farm_hash(i": "parentheses", "farm_hash(i,)": "expected a value", "end = 1": "keyword",
		"$stream_id = 1": "square brackets", `s = "a`: "not closed", "[s": "not closed", "!b": "no such character",
		"i is 1": `expected "null"`, "18446744073709551616": "64 bits", "I = 7": `no column "I"`, `x like "a"`: `no column "x"`,
		"i = u": "int64 and uint64", "i = 7u": "int64 and uint64", "i + d": "int64 and double", "i < 1.5": "int64 and double",
		"s = 1": "string and int64", "d % 2": "double and int64", "not i": "does not take int64", "b + b": "boolean",
		"d = 9007199254740993": "does not fit double", "i in (1.5)": "does not fit int64", `i in ("7")`: "does not fit int64",
		"i in (9223372036854775808u)": "does not fit int64", "1 / 0": "division by zero", "is_null(i, i)": "one argument",
		"farm_hash(d)": "does not take double", "farm_hash(list)": "any_to_yson_string", "any_to_yson_string(s)": "does not take string",
		"farmhash(i)": `did you mean "farm_hash"`, "lower(s) = s and i = u": "int64 and uint64",
	} {
		if _, err := query.Compile(text, schema); err == nil || errors.Is(err, query.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %q", text, err, want)
		}
	}
}

func TestTheRestOfTheLanguageIsNotCalledWrong(t *testing.T) {
	schema, _ := sample()
	for _, text := range []string{
		"i between 1 and 2", `s not like "a%"`, "case when b then 1 else 2 end", "(i, u) in ((1, 2))", `s || "x" = s`, "bigb_hash(s)",
		"(i as j) > 1 and j < 9", "i in (i)", "transform(i, (1), (2))", strings.Repeat("(", 1000) + "i" + strings.Repeat(")", 1000),
	} {
		if _, err := query.Compile(text, schema); !errors.Is(err, query.ErrUnsupported) {
			t.Errorf("%.50s: got %v", text, err)
		}
	}
}

func TestFailuresAtRunTime(t *testing.T) {
	schema, row := sample()
	for text, want := range map[string]string{
		"true or 1 / (i - 7) = 0": "by zero", "u % 0": "by zero", "(i << 63) / -1": "by -1", "(d - d) / 0 = 1": "NaN",
		`five = "5"`: "cannot be compared", "list = 1": "cannot be compared",
	} {
		program, err := query.Compile(text, schema)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if _, err := program.Evaluate(row); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzResultHasItsType(f *testing.F) {
	f.Add("farm_hash(i, [end]) * 3 in (1, null) or not -d / 2 < 1e3 and s != 'x' is null")
	schema, row := sample()
	f.Fuzz(func(t *testing.T, text string) {
		program, err := query.Compile(text, schema)
		if err != nil {
			return
		}
		if got, err := program.Evaluate(row); err == nil && got.Type != program.Type && got.Type != table.ValueNull {
			t.Errorf("%q is %v, but gives %v", text, program.Type, got)
		}
	})
}

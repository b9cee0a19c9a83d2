package input

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/tools/flowdev/internal/cell"
)

// Syntax is the way a file spells its rows.
type Syntax string

// The syntaxes that we read.
const (
	JSON         Syntax = "jsonl"
	YSON         Syntax = "yson"
	Text         Syntax = "text"
	CSV          Syntax = "csv"
	TSV          Syntax = "tsv"
	DSV          Syntax = "dsv"
	SchemafulDSV Syntax = "schemaful_dsv"
)

// Syntaxes lists their names.
var Syntaxes = []string{string(JSON), string(YSON), string(CSV), string(TSV), string(DSV), string(SchemafulDSV), string(Text)}

const readable = "JSON Lines (.jsonl, .ndjson, .json), YSON (.yson), CSV (.csv, .tsv), DSV (.dsv) and plain text " +
	"(.txt, .text, .log, .md, .go), each also with .gz"

var extensions = map[string]Syntax{
	".jsonl": JSON, ".ndjson": JSON, ".json": JSON,
	".yson": YSON, ".csv": CSV, ".tsv": TSV, ".dsv": DSV, ".schemaful_dsv": SchemafulDSV,
	".txt": Text, ".text": Text, ".log": Text, ".md": Text, ".go": Text,
}

func (s Syntax) isSpreadsheet() bool { return s == CSV || s == TSV }

func (s Syntax) isUntyped() bool { return s.isSpreadsheet() || s == DSV || s == SchemafulDSV }

// SplitName returns a file's name without its extension, and that extension. It drops a .gz from both.
func SplitName(path string) (stem, extension string) {
	if last := filepath.Ext(path); strings.EqualFold(last, ".gz") {
		path = strings.TrimSuffix(path, last)
	}
	extension = filepath.Ext(path)
	return strings.TrimSuffix(path, extension), extension
}

// SyntaxOf returns the syntax that a file's extension names, or nothing.
func SyntaxOf(path string) Syntax {
	_, extension := SplitName(path)
	return extensions[strings.ToLower(extension)]
}

// Format is a syntax with the settings that the user has given. The zero value leaves both to the file.
type Format struct {
	Syntax Syntax `yson:"-"`
	cell.Settings
	EncodeUTF8 *bool    `yson:"encode_utf8"`
	Columns    []string `yson:"columns"`
	// HasNames says that the first line of schemaful DSV repeats the columns.
	HasNames   bool   `yson:"enable_column_names_header"`
	Separator  string `yson:"separator"`
	HeaderLine int    `yson:"header_line"`
	Encoding   string `yson:"encoding"`

	// exact says that flowdev has written the rows, so that nothing in them is another program's spelling.
	exact bool
}

// Saved is the format of the files in which flowdev saves a run.
var Saved = Format{Syntax: JSON, exact: true}

// choices lists the settings, each with its values if those are few. Most of yt's own need no
// field in a Format, since the values show them; they are here so that a format can be pasted.
var choices = map[string][]string{
	"encode_utf8": nil, "columns": nil, "separator": nil, "header_line": nil, "encoding": nil, "enable_column_names_header": nil,
	"date_order":   {"dmy", "mdy"},
	"decimal_mark": {".", ","},
	"time_unit":    {"d", "s", "ms", "us", "ns"},
	"uuid_mode":    {"binary", "text_yt", "text_yql"},

	"format": nil, "decimal_mode": nil, "time_mode": nil, "complex_type_mode": nil, "string_keyed_dict_mode": nil,
	"annotate_with_types": nil, "stringify_nan_and_infinity": nil, "skip_null_values": nil, "skip_unsupported_types": nil,
	"stringify": nil, "support_infinity": nil, "attributes_mode": nil, "string_length_limit": nil, "missing_value_mode": nil,
}

// ParseFormat reads a format as yt spells one: a name, with any settings before it, as in <encode_utf8=%false>json.
func ParseFormat(text string) (f Format, err error) {
	n, err := yson.Parse([]byte(text))
	if err != nil {
		return f, fmt.Errorf(`write a name, or settings and a name such as '<separator=";">csv': %w`, err)
	}
	for _, setting := range n.Attrs {
		values, known := choices[setting.Key]
		if !known {
			return f, fmt.Errorf("there is no setting %q%s", setting.Key, spec.Suggest(setting.Key, slices.Sorted(maps.Keys(choices))))
		}
		if values != nil && !slices.Contains(values, setting.Value.Text) {
			return f, fmt.Errorf("%s is one of %q", setting.Key, values)
		}
	}
	settings := yson.Node{Kind: yson.KindMap, Pairs: n.Attrs}
	if _, err := settings.Decode(&f); err != nil {
		return f, err
	}
	f.Syntax = extensions["."+strings.ToLower(n.Text)]
	return f, f.validate()
}

func (f *Format) validate() error {
	switch {
	case f.Syntax == "":
		return fmt.Errorf("the formats are %s", strings.Join(Syntaxes, ", "))
	case f.EncodeUTF8 != nil && f.Syntax != JSON:
		return errors.New("encode_utf8 is a setting of json")
	case (f.Columns != nil) != (f.Syntax == SchemafulDSV):
		return errors.New("columns and schemaful_dsv go together, as in '<columns=[id;text]>schemaful_dsv'")
	case (f.Separator != "" || f.HeaderLine != 0 || f.DecimalMark != "") && !f.Syntax.isSpreadsheet():
		return errors.New("separator, header_line and decimal_mark are settings of csv and tsv")
	case utf8.RuneCountInString(f.Separator) > 1 || strings.ContainsAny(f.Separator, "\"\r\n"):
		return errors.New("a separator is one character, and no quote or line end")
	case f.HeaderLine < 0:
		return errors.New("header_line counts from 1")
	}
	if _, err := htmlindex.Get(f.Encoding); f.Encoding != "" && err != nil {
		return fmt.Errorf("%q is not an encoding such as windows-1252", f.Encoding)
	}
	return nil
}

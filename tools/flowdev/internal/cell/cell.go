// Package cell reads values as files spell them. Given a schema, an [Adapter] rewrites the values
// of each row into the few spellings that package table takes.
//
// The type of a column says what a value must mean: number.go, time.go and packed.go each know the
// spellings of some types. A value that could mean two things is an error that names a [Settings] field.
// Where a schema is still to be found, [Guess] says what a cell without a type looks like.
package cell

import (
	"fmt"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// Settings say what a file means where its values cannot. Each is empty until the user gives it.
type Settings struct {
	DateOrder   string `yson:"date_order"`
	DecimalMark string `yson:"decimal_mark"`
	TimeUnit    string `yson:"time_unit"`
	UUIDMode    string `yson:"uuid_mode"`
}

// Dialect describes the values of one file.
type Dialect struct {
	Settings
	// Advise returns the flag that gives the file a setting, such as date_order=dmy.
	Advise func(setting string) string
	// Untyped says that every value is a string, whatever it stands for.
	Untyped bool
	// Spreadsheet says that values are as a spreadsheet shows them, and never as YTsaurus stores them.
	Spreadsheet bool
	// Semicolons reports whether those part the cells, as they do where the decimal mark is a comma.
	Semicolons func() bool
	// Bytes reports whether strings are known to be bytes, as yt writes them, rather than text.
	Bytes func() bool
	// Warn takes what has happened to a value, at most once for a column.
	Warn func(message string)
}

// Adapter rewrites the values of the rows of one file.
type Adapter struct{ columns []*column }

// column is what the values of one column share.
type column struct {
	*Dialect
	name   string
	typ    *valueType
	mark   byte // the decimal mark, once a value has shown it
	warned bool
	parser rowjson.Parser

	dateText string // the last that was parsed
	date     time.Time
}

// NewAdapter returns an Adapter for the rows of a schema.
func NewAdapter(schema *table.Schema, dialect Dialect) *Adapter {
	a := new(Adapter)
	for _, c := range schema.Node().Items {
		a.columns = append(a.columns, &column{Dialect: &dialect, name: c.Get("name").Text, typ: typeOf(c.Get("type_v3"))})
	}
	return a
}

// Packed returns the names of the columns that hold decimals, uuids or times with a zone, at any depth.
func Packed(schema *table.Schema) map[string]bool {
	names := map[string]bool{}
	for _, c := range NewAdapter(schema, Dialect{}).columns {
		if c.typ.hasPacked() {
			names[c.name] = true
		}
	}
	return names
}

// Adapt rewrites a value for each column in place, where nil is null. It passes on what it does not
// understand, for the schema to refuse.
func (a *Adapter) Adapt(values []*yson.Node) error {
	for i, n := range values {
		if n == nil {
			continue
		}
		c := a.columns[i]
		if c.Untyped {
			c.giveType(n)
		}
		if err := c.adapt(c.typ, n); err != nil {
			return fmt.Errorf("column %.256q: %w", c.name, err)
		}
	}
	return nil
}

// giveType does for a cell of text what the syntax of JSON or YSON does for other values.
func (c *column) giveType(n *yson.Node) {
	if c.typ.class != textClass && c.typ.class != anyClass && c.Spreadsheet {
		n.Text = strings.TrimSpace(n.Text)
	}
	switch class := c.typ.class; {
	case n.Text == "" && class == textClass && (!c.Spreadsheet || !c.typ.optional):
	case n.Text == "":
		*n = yson.Node{}
	case class == boolClass && (n.Text == "0" || n.Text == "1"):
		*n = yson.Node{Kind: yson.KindBool, Bool: n.Text == "1"}
	case class == compositeClass, class == anyClass && strings.ContainsAny(n.Text[:1], "[{"):
		if document, err := c.parser.Parse([]byte(n.Text)); err == nil {
			*n = *document.Clone()
		}
	case class == boolClass, class == anyClass, class == intervalClass:
		*n = Guess(n.Text)
	}
}

func (c *column) adapt(t *valueType, n *yson.Node) error {
	switch t.class {
	case textClass:
		if c.Spreadsheet {
			c.warnIfShortened(n.Text)
		}
		c.keepWideInteger(n)
	case integerClass, doubleClass:
		return c.adaptNumber(t, n)
	case decimalClass:
		if c.Spreadsheet {
			c.warnIfShortened(n.Text)
			return c.dropGroups(t, n)
		}
		return c.unpack(t, n)
	case uuidClass:
		return c.adaptUUID(t, n)
	case zonedClass:
		return c.unpack(t, n)
	case instantClass:
		return c.adaptInstant(t, n)
	case anyClass, jsonClass:
		return c.adaptDocument(t, n)
	case compositeClass:
		return t.eachPart(n, c.adapt)
	}
	return nil
}

func (c *column) warn(format string, args ...any) {
	if !c.warned {
		c.warned = true
		c.Warn(fmt.Sprintf("column %.256q: ", c.name) + fmt.Sprintf(format, args...))
	}
}

func setText(n *yson.Node, text string) { *n = yson.Node{Kind: yson.KindString, Text: text} }

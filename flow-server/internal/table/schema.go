package table

import (
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Schema lists the columns of a stream, a key or a table. Codecs point into it, so it must not be
// changed once one has been planned for it.
type Schema struct {
	Columns []Column
	// NonStrict is set if the attribute "strict" is false.
	NonStrict  bool
	UniqueKeys bool
}

// Column is one column of a schema.
type Column struct {
	Name string
	Type Type
	// Expression is the query text of a computed column.
	Expression string
	// SortOrder is "ascending", "descending" or empty.
	SortOrder string
	// Aggregate names the function by which a sorted table merges a new value with the stored one, if any.
	Aggregate string
}

// Required reports whether the column refuses null.
func (c Column) Required() bool { return !c.Type.Nullable() }

// Index returns the position of a column, or -1.
func (s *Schema) Index(name string) int {
	return slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name })
}

// Names returns the names of the columns in order.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		names[i] = c.Name
	}
	return names
}

// Positions returns the position of each column, by name.
func (s *Schema) Positions() map[string]int {
	positions := make(map[string]int, len(s.Columns))
	for i, c := range s.Columns {
		positions[c.Name] = i
	}
	return positions
}

// Equal reports whether two schemas have the same attributes, and the same columns in the same order.
func (s *Schema) Equal(other *Schema) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.NonStrict == other.NonStrict && s.UniqueKeys == other.UniqueKeys &&
		slices.EqualFunc(s.Columns, other.Columns, func(a, b Column) bool {
			return a.Name == b.Name && a.Expression == b.Expression && a.SortOrder == b.SortOrder && a.Type.Equal(b.Type)
		})
}

// String returns the columns for people to read, such as (word: optional<string>, count: int64).
func (s *Schema) String() string {
	parts := make([]string, len(s.Columns))
	for i, c := range s.Columns {
		parts[i] = c.Name + ": " + c.Type.String()
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Node returns the schema as a worker writes it: with its attributes, and every type in both spellings.
func (s *Schema) Node() *yson.Node {
	n := listNode()
	n.Attrs = []yson.Pair{pair("strict", boolNode(!s.NonStrict)), pair("unique_keys", boolNode(s.UniqueKeys))}
	for _, c := range s.Columns {
		column := mapNode()
		setText(column, "aggregate", c.Aggregate)
		setText(column, "expression", c.Expression)
		column.Set("name", textNode(c.Name))
		column.Set("required", boolNode(c.Required()))
		setText(column, "sort_order", c.SortOrder)
		column.Set("type", textNode(c.Type.legacyKind().legacyName()))
		column.Set("type_v3", c.Type.Node())
		n.Items = append(n.Items, column)
	}
	return n
}

func setText(n *yson.Node, key, text string) {
	if text != "" {
		n.Set(key, textNode(text))
	}
}

// MarshalYSON returns [Schema.Node] as binary YSON.
func (s *Schema) MarshalYSON() ([]byte, error) {
	return yson.MarshalFormat(s.Node(), yson.FormatBinary)
}

// MarshalText returns [Schema.Node] as text YSON, which is how a schema appears in JSON.
func (s *Schema) MarshalText() ([]byte, error) { return yson.Marshal(s.Node()) }

// UnmarshalYSON replaces the schema with the result of [ParseSchema].
func (s *Schema) UnmarshalYSON(data []byte) error {
	parsed, err := ParseSchema(data)
	if err != nil {
		return err
	}
	*s = *parsed
	return nil
}

// UnmarshalText is the inverse of [Schema.MarshalText].
func (s *Schema) UnmarshalText(data []byte) error { return s.UnmarshalYSON(data) }

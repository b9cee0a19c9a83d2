package table

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/enum"
)

// MaxNameSize is the most bytes in the name of a column, a member or a tag.
const MaxNameSize = 256

const maxPrecision = 76

// SchemaError is a fault in the YSON form of a schema.
type SchemaError struct {
	// Pos is where the node at fault starts.
	Pos yson.Position
	// Column is the name of the column, if it is known.
	Column  string
	Message string
}

// Error returns the message after the column's name.
func (e *SchemaError) Error() string {
	if e.Column == "" {
		return e.Message
	}
	return fmt.Sprintf("column %q: %s", e.Column, e.Message)
}

// ParseSchema reads a schema from text or binary YSON, by the rules of [SchemaFromNode].
func ParseSchema(data []byte) (*Schema, error) {
	n, err := yson.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	return SchemaFromNode(n)
}

// SchemaFromNode reads a schema. The error joins one [*SchemaError] for each column at fault.
//
// A type name that this package does not know is taken for a mistake, unless the column has both
// "type" and "type_v3", as one written by a newer worker does: then it has the kind [Unknown].
func SchemaFromNode(n *yson.Node) (*Schema, error) {
	if n == nil {
		return nil, &SchemaError{Message: "the schema is missing"}
	}
	var top schemaParser
	if n.Kind != yson.KindList {
		top.fail(n, "a schema must be a list of columns")
	}
	attrs := mapNode(n.Attrs...)
	s := &Schema{NonStrict: !top.flag(attrs, "strict", true), UniqueKeys: top.flag(attrs, "unique_keys", false)}
	faults := []error{top.err}
	s.Columns = slices.Grow(s.Columns, len(n.Items))
	seen := make(map[string]bool, len(n.Items))
	for _, item := range n.Items {
		var p schemaParser
		c := p.column(item)
		if seen[c.Name] {
			p.fail(item, "the schema has two columns of this name")
		}
		seen[c.Name] = true
		s.Columns = append(s.Columns, c)
		if p.err != nil {
			faults = append(faults, p.err)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return s, nil
}

// schemaParser reads one column and keeps its first fault.
type schemaParser struct {
	name         string
	allowUnknown bool
	err          error
}

func (p *schemaParser) fail(at *yson.Node, format string, args ...any) {
	if p.err == nil {
		p.err = &SchemaError{Pos: at.Pos, Column: p.name, Message: fmt.Sprintf(format, args...)}
	}
}

// given returns the value of a key, or nil if it is absent or an entity.
func given(n *yson.Node, key string) *yson.Node {
	if v := n.Get(key); v != nil && v.Kind != yson.KindEntity {
		return v
	}
	return nil
}

func (p *schemaParser) need(n *yson.Node, key string) *yson.Node {
	v := given(n, key)
	if v == nil {
		p.fail(n, "%q is missing", key)
		return &yson.Node{}
	}
	return v
}

// read stores the value of a key in dst, if it is given. The message says what it must be otherwise.
func (p *schemaParser) read(n *yson.Node, key string, dst any, want string) {
	v := given(n, key)
	if _, err := v.Decode(dst); err != nil {
		p.fail(v, "%q must be %s", key, want)
	}
}

func (p *schemaParser) text(n *yson.Node, key string) (text string) {
	p.read(n, key, &text, "a string")
	return text
}

func (p *schemaParser) label(n *yson.Node, key string) string {
	text := p.text(n, key)
	if text == "" || len(text) > MaxNameSize {
		p.fail(n, "%q must be a string of 1 to %d bytes", key, MaxNameSize)
		return ""
	}
	return text
}

func (p *schemaParser) flag(n *yson.Node, key string, value bool) bool {
	p.read(n, key, &value, "%true or %false")
	return value
}

func (p *schemaParser) number(n *yson.Node, key string, low, high int) (value int) {
	v := p.need(n, key)
	if _, err := v.Decode(&value); err != nil || value < low || value > high {
		p.fail(v, "%q must be an integer from %d to %d", key, low, high)
	}
	return value
}

func (p *schemaParser) column(n *yson.Node) Column {
	if n.Kind != yson.KindMap {
		p.fail(n, "a column must be a map such as {name=word;type=string}")
		return Column{}
	}
	p.name = p.label(n, "name")
	c := Column{Name: p.name, Type: p.columnType(n), Expression: p.text(n, "expression"), Aggregate: p.text(n, "aggregate")}
	switch order := p.text(n, "sort_order"); order {
	case "", "ascending", "descending", "Ascending", "Descending":
		c.SortOrder = strings.ToLower(order)
	default:
		p.fail(n.Get("sort_order"), `"sort_order" must be ascending or descending`)
	}
	if p.err == nil && c.Type.Untagged().Kind == Any {
		p.fail(n, "a column of type any (yson in type_v3) cannot be required")
	}
	return c
}

func (p *schemaParser) columnType(n *yson.Node) Type {
	legacy, modern := given(n, "type"), given(n, "type_v3")
	p.allowUnknown = legacy != nil && modern != nil
	if modern == nil {
		return p.legacyType(n, legacy)
	}
	t := p.logicalType(modern)
	if p.err != nil {
		return t
	}
	if t.Kind == Unknown && !p.flag(n, "required", true) {
		return OptionalOf(t)
	}
	if legacy != nil && t.Base().Kind != Unknown && p.legacyKind(legacy) != t.legacyKind() {
		p.fail(legacy, `"type" must be %s to agree with "type_v3"`, t.legacyKind().legacyName())
	}
	if required := !t.Nullable(); p.flag(n, "required", required) != required {
		p.fail(n.Get("required"), `"required" must be %%%t to agree with "type_v3"`, required)
	}
	return t
}

// legacyType reads the type of a column that has no "type_v3".
func (p *schemaParser) legacyType(column, name *yson.Node) Type {
	if name == nil {
		p.fail(column, `"type" or "type_v3" is missing`)
		return Type{}
	}
	t, required := Type{Kind: p.legacyKind(name)}, p.flag(column, "required", false)
	if required && t.Nullable() {
		p.fail(column, "a column of type %v cannot be required", t)
	}
	if required || t.Nullable() {
		return t
	}
	return OptionalOf(t)
}

func (p *schemaParser) legacyKind(n *yson.Node) Kind {
	if n.Kind != yson.KindString {
		p.fail(n, `"type" must be a name; a type with parameters goes in "type_v3"`)
	}
	for k := Int8; k <= Void; k++ {
		if n.Text == k.legacyName() {
			return k
		}
	}
	for k := Int8; k <= Void; k++ {
		if n.Text == enum.Literal(k.legacyName()) {
			return k
		}
	}
	p.failUnknown(n, "type", Kind.legacyName)
	return Unknown
}

func (p *schemaParser) failUnknown(name *yson.Node, key string, spell func(Kind) string) {
	hint := ""
	for k := Int8; k <= Tagged; k++ {
		switch {
		case !strings.EqualFold(name.Text, k.String()) && !strings.EqualFold(name.Text, k.legacyName()):
		case k.isSimple():
			hint = fmt.Sprintf("; did you mean %q?", spell(k))
		default:
			hint = fmt.Sprintf("; write type_v3={type_name=%v;...}", k)
		}
	}
	p.fail(name, "unknown type %.64q in %q%s", name.Text, key, hint)
}

// typeName returns the node that names a type_v3, or nil.
func typeName(n *yson.Node) *yson.Node {
	if n != nil && n.Kind == yson.KindMap {
		n = n.Get("type_name")
	}
	if n == nil || n.Kind != yson.KindString {
		return nil
	}
	return n
}

func (p *schemaParser) logicalType(n *yson.Node) Type {
	name := typeName(n)
	if name == nil {
		p.fail(n, `a type must be a name, or a map with "type_name"`)
		return Type{}
	}
	t := Type{Kind: Tagged}
	for t.Kind != Unknown && t.Kind.String() != name.Text {
		t.Kind--
	}
	switch t.Kind {
	case Unknown:
		t.source = n.Clone()
		if !p.allowUnknown {
			p.failUnknown(name, "type_v3", Kind.String)
		}
	case Decimal:
		t.Precision = p.number(n, "precision", 1, maxPrecision)
		t.Scale = p.number(n, "scale", 0, t.Precision)
	case Optional, List:
		t.Item = p.part(n, "item")
	case Tagged:
		t.Tag, t.Item = p.label(n, "tag"), p.part(n, "item")
	case Dict:
		t.Key, t.Item = p.part(n, "key"), p.part(n, "value")
	case Struct, Tuple, Variant:
		t.Members = p.members(n, t.Kind == Struct || t.Kind == Variant && given(n, "elements") == nil)
	}
	return t
}

func (p *schemaParser) part(n *yson.Node, key string) *Type {
	return new(p.logicalType(p.need(n, key)))
}

func (p *schemaParser) members(n *yson.Node, named bool) []Member {
	key := "elements"
	if named {
		key = "members"
	}
	list := p.need(n, key)
	if list.Kind != yson.KindList {
		p.fail(list, "%q must be a list", key)
	}
	members, seen := make([]Member, len(list.Items)), map[string]bool{}
	for i, item := range list.Items {
		members[i].Type = *p.part(item, "type")
		if !named {
			continue
		}
		name := p.label(item, "name")
		if seen[name] {
			p.fail(item, "two members are named %q", name)
		}
		members[i].Name, seen[name] = name, true
	}
	return members
}

package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Type is the logical type of a column, or of a part of a composite value.
// A simple type is just its kind: Type{Kind: Int64}.
type Type struct {
	Kind Kind
	// Item is what an Optional, List or Tagged holds, and the value of a Dict.
	Item *Type
	// Key is the key of a Dict.
	Key *Type
	// Members are the parts of a Struct or Tuple, or the alternatives of a Variant.
	Members []Member
	// Tag is the label of a Tagged.
	Tag string
	// Precision and Scale are a Decimal's number of digits, in all and after the point.
	Precision, Scale int

	source *yson.Node // of an Unknown, as it was sent
}

// Member is a part of a struct, tuple or variant. A tuple's members have no names, and a variant's may have none.
type Member struct {
	Name string
	Type Type
}

// OptionalOf returns the type that holds an item or null.
func OptionalOf(item Type) Type { return Type{Kind: Optional, Item: &item} }

// Nullable reports whether the type holds null. A column is required if its type does not.
func (t Type) Nullable() bool {
	k := t.untagged().Kind
	return k == Optional || k == Null || k == Void
}

// Base returns the type of the values other than null: t without tags and without its optional.
// A nested optional is its own base.
func (t Type) Base() Type { return *t.base() }

// ValueType returns the physical type of the cells that are not null.
func (t Type) ValueType() ValueType { return kinds[t.base().Kind].value }

func (t *Type) untagged() *Type {
	for t.Kind == Tagged {
		t = t.Item
	}
	return t
}

func (t *Type) base() *Type {
	if t = t.untagged(); t.Kind == Optional && !t.Item.Nullable() {
		return t.Item.untagged()
	}
	return t
}

func (t *Type) hasNames() bool {
	return t.Kind == Struct || len(t.Members) > 0 && t.Members[0].Name != ""
}

func (t *Type) memberPositions() map[string]int {
	positions := make(map[string]int, len(t.Members))
	for i := range t.Members {
		positions[t.Members[i].Name] = i
	}
	return positions
}

// memberLabel names a member in an error.
func (t *Type) memberLabel(i int) string {
	if t.hasNames() {
		return "member " + strconv.Quote(t.Members[i].Name)
	}
	return "element " + strconv.Itoa(i)
}

// Equal reports whether two types are the same, tags and member names included.
func (t Type) Equal(other Type) bool {
	same := func(a, b *Type) bool { return a == b || a != nil && b != nil && a.Equal(*b) }
	return t.Kind == other.Kind && t.Tag == other.Tag && t.Precision == other.Precision && t.Scale == other.Scale &&
		same(t.Item, other.Item) && same(t.Key, other.Key) &&
		(t.source == other.source || t.source != nil && other.source != nil && t.source.Equal(other.source)) &&
		slices.EqualFunc(t.Members, other.Members, func(a, b Member) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// String returns the type for people to read, such as struct<a: int64, b: optional<string>>.
func (t Type) String() string {
	switch t.Kind {
	case Unknown:
		if name := typeName(t.source); name != nil {
			return name.Text
		}
	case Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case Optional, List:
		return fmt.Sprintf("%v<%v>", t.Kind, t.Item)
	case Dict:
		return fmt.Sprintf("dict<%v, %v>", t.Key, t.Item)
	case Tagged:
		return fmt.Sprintf("tagged<%q, %v>", t.Tag, t.Item)
	case Struct, Tuple, Variant:
		parts := make([]string, len(t.Members))
		for i, m := range t.Members {
			if parts[i] = m.Type.String(); m.Name != "" {
				parts[i] = m.Name + ": " + parts[i]
			}
		}
		return fmt.Sprintf("%v<%s>", t.Kind, strings.Join(parts, ", "))
	}
	return t.Kind.String()
}

// legacyKind returns what a column of this type has in its "type" key.
func (t *Type) legacyKind() Kind {
	switch k := t.base().Kind; {
	case k.isSimple():
		return k
	case k == Decimal:
		return String
	default:
		return Any
	}
}

// Node returns the type as type_v3 spells it.
func (t Type) Node() *yson.Node {
	if t.source != nil {
		return t.source.Clone()
	}
	if t.Kind <= Void {
		return textNode(t.Kind.String())
	}
	n := mapNode(pair("type_name", textNode(t.Kind.String())))
	switch t.Kind {
	case Decimal:
		n.Set("precision", intNode(int64(t.Precision)))
		n.Set("scale", intNode(int64(t.Scale)))
	case Dict:
		n.Set("key", t.Key.Node())
		n.Set("value", t.Item.Node())
	case Tagged:
		n.Set("tag", textNode(t.Tag))
		n.Set("item", t.Item.Node())
	case Optional, List:
		n.Set("item", t.Item.Node())
	default:
		members := listNode()
		for _, m := range t.Members {
			member := mapNode(pair("type", m.Type.Node()))
			if m.Name != "" {
				member.Set("name", textNode(m.Name))
			}
			members.Items = append(members.Items, member)
		}
		if t.hasNames() {
			n.Set("members", members)
		} else {
			n.Set("elements", members)
		}
	}
	return n
}

func textNode(s string) *yson.Node            { return &yson.Node{Kind: yson.KindString, Text: s} }
func intNode(n int64) *yson.Node              { return &yson.Node{Kind: yson.KindInt, Int: n} }
func boolNode(b bool) *yson.Node              { return &yson.Node{Kind: yson.KindBool, Bool: b} }
func listNode(items ...*yson.Node) *yson.Node { return &yson.Node{Kind: yson.KindList, Items: items} }
func mapNode(pairs ...yson.Pair) *yson.Node   { return &yson.Node{Kind: yson.KindMap, Pairs: pairs} }
func pair(key string, n *yson.Node) yson.Pair { return yson.Pair{Key: key, Value: n} }

package table

import (
	"cmp"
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
	k := t.Untagged().Kind
	return k == Optional || k == Null || k == Void
}

// Base returns the type of the values other than null: t without tags and without its optional.
// A nested optional is its own base.
func (t *Type) Base() *Type {
	t = t.Untagged()
	if t.Kind == Optional && !t.Item.Nullable() {
		return t.Item.Untagged()
	}
	return t
}

// ValueType returns the physical type of the cells that are not null.
func (t Type) ValueType() ValueType { return t.Base().Kind.ValueType() }

// Untagged returns the type inside any tags.
func (t *Type) Untagged() *Type {
	for t.Kind == Tagged {
		t = t.Item
	}
	return t
}

// HasNames reports whether the members go by name rather than by position.
func (t *Type) HasNames() bool {
	return t.Kind == Struct || len(t.Members) > 0 && t.Members[0].Name != ""
}

// MemberPositions returns the position of each member, by name.
func (t *Type) MemberPositions() map[string]int {
	positions := make(map[string]int, len(t.Members))
	for i := range t.Members {
		positions[t.Members[i].Name] = i
	}
	return positions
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
			parts[i] = m.Type.String()
			if m.Name != "" {
				parts[i] = m.Name + ": " + parts[i]
			}
		}
		return fmt.Sprintf("%v<%s>", t.Kind, strings.Join(parts, ", "))
	}
	return t.Kind.String()
}

// legacyKind returns what a column of this type has in its "type" key.
func (t *Type) legacyKind() Kind {
	switch k := t.Base().Kind; {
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
		if t.HasNames() {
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

// IsOpaque reports whether the values are YSON of no known shape.
func (t *Type) IsOpaque() bool { return t.Base().Kind.ValueType() == ValueAny }

// Element returns the type of the items of a list, or of a dict, which is stored as a list of pairs.
func (t *Type) Element() *Type {
	if t.Kind == Dict {
		return &Type{Kind: Tuple, Members: []Member{{Type: *t.Key}, {Type: *t.Item}}}
	}
	return t.Item
}

// Contains reports whether the type or a part of it matches.
func (t *Type) Contains(matches func(*Type) bool) bool {
	if t == nil {
		return false
	}
	for i := range t.Members {
		if t.Members[i].Type.Contains(matches) {
			return true
		}
	}
	return matches(t) || t.Item.Contains(matches) || t.Key.Contains(matches)
}

// MemberKeys returns the keys that the members have in a map: their names, or else their positions.
func (t *Type) MemberKeys() []string {
	keys := make([]string, len(t.Members))
	for i, m := range t.Members {
		keys[i] = cmp.Or(m.Name, strconv.Itoa(i))
	}
	return keys
}

// HasTextKeys reports whether the type is a dict whose keys are strings.
func (t *Type) HasTextKeys() bool { return t.Kind == Dict && t.Key.Untagged().Kind.IsText() }

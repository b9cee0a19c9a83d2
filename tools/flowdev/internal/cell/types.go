package cell

import (
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// class is a set of types that are spelled alike.
type class uint8

const (
	otherClass class = iota
	textClass
	boolClass
	integerClass
	doubleClass
	decimalClass
	uuidClass
	zonedClass
	instantClass
	intervalClass
	jsonClass
	anyClass
	compositeClass
)

const day = 24 * time.Hour

var steps = map[string]time.Duration{
	"date": day, "date32": day,
	"datetime": time.Second, "datetime64": time.Second,
	"timestamp": time.Microsecond, "timestamp64": time.Microsecond,
}

var classes = map[string]class{
	"string": textClass, "utf8": textClass, "bool": boolClass, "float": doubleClass, "double": doubleClass,
	"decimal": decimalClass, "uuid": uuidClass, "interval": intervalClass, "interval64": intervalClass,
	"json": jsonClass, "yson": anyClass,
	"list": compositeClass, "dict": compositeClass, "struct": compositeClass, "tuple": compositeClass, "variant": compositeClass,
}

// valueType is as much of a type as its spellings depend on.
type valueType struct {
	name     string
	class    class
	optional bool
	step     time.Duration // of an instant
	unpacker *unpacker     // of a packed type

	item    *valueType // of a list; for a dict, a tuple of its key and its value
	members []*valueType
	named   map[string]*valueType
}

// typeOf reads a type_v3 as package table writes it.
func typeOf(n *yson.Node) *valueType {
	name := n.Text
	if n.Kind == yson.KindMap {
		name = n.Get("type_name").Text
	}
	t := &valueType{name: name, class: classes[name], step: steps[name]}
	switch {
	case name == "tagged":
		return typeOf(n.Get("item"))
	case name == "optional":
		t = typeOf(n.Get("item"))
		if t.optional { // The inner one stands in a list.
			t = &valueType{name: "list", class: compositeClass, item: t}
		}
		t.optional = true
	case name == "list":
		t.item = typeOf(n.Get("item"))
	case name == "dict":
		t.item = &valueType{name: "tuple", class: compositeClass, members: []*valueType{typeOf(n.Get("key")), typeOf(n.Get("value"))}}
	case t.class == compositeClass:
		t.addMembers(n.Get("members"))
		t.addMembers(n.Get("elements"))
	case t.step != 0:
		t.class = instantClass
	case strings.HasPrefix(name, "tz_"):
		t.class, t.unpacker = zonedClass, newUnpacker(n)
	case t.class == decimalClass, t.class == uuidClass:
		t.unpacker = newUnpacker(n)
	case t.class == otherClass && strings.Contains(name, "int"):
		t.class = integerClass
	}
	return t
}

func (t *valueType) addMembers(list *yson.Node) {
	if list == nil {
		return
	}
	t.named = map[string]*valueType{}
	for _, item := range list.Items {
		member := typeOf(item.Get("type"))
		t.members = append(t.members, member)
		if name := item.Get("name"); name != nil {
			t.named[name.Text] = member
		}
	}
}

func (t *valueType) hasPacked() bool {
	return t != nil && (t.unpacker != nil || t.item.hasPacked() || slices.ContainsFunc(t.members, (*valueType).hasPacked))
}

// eachPart visits the parts of a composite value that have a type, in either its named or its positional form.
func (t *valueType) eachPart(n *yson.Node, visit func(*valueType, *yson.Node) error) error {
	if t.name == "dict" && n.Kind == yson.KindMap {
		*n = yson.Node{Kind: yson.KindList, Attrs: n.Attrs, Items: entriesOf(n)}
	}
	for _, pair := range n.Pairs {
		if member := t.named[pair.Key]; member != nil {
			if err := visit(member, pair.Value); err != nil {
				return err
			}
		}
	}
	for i, item := range n.Items {
		if part := t.typeOfItem(n, i); part != nil {
			if err := visit(part, item); err != nil {
				return err
			}
		}
	}
	return nil
}

func entriesOf(dict *yson.Node) []*yson.Node {
	entries := make([]*yson.Node, len(dict.Pairs))
	for i, pair := range dict.Pairs {
		entries[i] = &yson.Node{Kind: yson.KindList, Items: []*yson.Node{{Kind: yson.KindString, Text: pair.Key}, pair.Value}}
	}
	return entries
}

func (t *valueType) typeOfItem(list *yson.Node, i int) *valueType {
	switch first := list.Items[0]; {
	case t.item != nil:
		return t.item
	case t.name != "variant":
	case i != 1:
		return nil
	case first.Kind == yson.KindString:
		return t.named[first.Text]
	default:
		i = int(first.Int)
	}
	if i < 0 || i >= len(t.members) {
		return nil
	}
	return t.members[i]
}

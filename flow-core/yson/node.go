package yson

import (
	"math"
	"slices"
)

// Kind is the type of a YSON value.
type Kind uint8

// The kinds. Only a [Reader] that has met a fault gives KindInvalid.
const (
	KindEntity Kind = iota
	KindBool
	KindInt
	KindUint
	KindDouble
	KindString
	KindList
	KindMap
	KindInvalid
)

// String returns the name that YTsaurus uses for the kind.
func (k Kind) String() string {
	names := [...]string{"entity", "boolean", "int64", "uint64", "double", "string", "list", "map", "invalid"}
	return names[min(k, KindInvalid)]
}

func (k Kind) phrase() string {
	switch k {
	case KindEntity:
		return "#"
	case KindInt:
		return "an int64"
	default:
		return "a " + k.String()
	}
}

// Node is a value in a YSON tree. Kind says which of the value fields counts. The zero Node is #.
type Node struct {
	Kind  Kind
	Pos   Position // of the attributes if there are any, else of the value
	Attrs []Pair   // nil without an attribute block

	Bool   bool
	Int    int64
	Uint   uint64
	Double float64
	Text   string // any bytes
	Items  []*Node
	Pairs  []Pair // in the order of the document
}

// Pair is an entry of a map, or an attribute.
type Pair struct {
	Key   string
	Pos   Position // of the key
	Value *Node
}

func indexOf(pairs []Pair, key string) int {
	return slices.IndexFunc(pairs, func(p Pair) bool { return p.Key == key })
}

func valueOf(pairs []Pair, key string) *Node {
	if i := indexOf(pairs, key); i >= 0 {
		return pairs[i].Value
	}
	return nil
}

// Get follows a path of map keys. It returns nil if a step is absent or n is nil. Each step scans
// its map, so range over Pairs to visit a large one.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		if n == nil {
			break
		}
		n = valueOf(n.Pairs, key)
	}
	return n
}

// Attr returns an attribute, or nil if it is absent or n is nil.
func (n *Node) Attr(key string) *Node {
	if n == nil {
		return nil
	}
	return valueOf(n.Attrs, key)
}

// Set replaces the value of a key where it stands, or adds the key at the end. A node of another
// kind becomes a map.
func (n *Node) Set(key string, value *Node) {
	if n.Kind != KindMap {
		*n = Node{Kind: KindMap, Pos: n.Pos, Attrs: n.Attrs}
	}
	if i := indexOf(n.Pairs, key); i >= 0 {
		n.Pairs[i].Value = value
	} else {
		n.Pairs = append(n.Pairs, Pair{Key: key, Value: value})
	}
}

// MapAt is [Node.Get] for a map that is about to be changed. Where a step is absent or no map, it
// puts an empty one, with the position of its parent.
func (n *Node) MapAt(path ...string) *Node {
	for _, key := range path {
		if child := n.Get(key); child == nil {
			n.Set(key, &Node{Kind: KindMap, Pos: n.Pos})
		} else if child.Kind != KindMap {
			n.Set(key, &Node{Kind: KindMap, Pos: n.Pos, Attrs: child.Attrs})
		}
		n = n.Get(key)
	}
	return n
}

// Delete removes a key, if n has it.
func (n *Node) Delete(key string) {
	if n != nil {
		n.Pairs = slices.DeleteFunc(n.Pairs, func(p Pair) bool { return p.Key == key })
	}
}

// Clone returns a deep copy of a tree; nil gives nil.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := *n
	clone.Attrs, clone.Pairs, clone.Items = clonePairs(n.Attrs), clonePairs(n.Pairs), slices.Clone(n.Items)
	for i, item := range n.Items {
		clone.Items[i] = item.Clone()
	}
	return &clone
}

func clonePairs(pairs []Pair) []Pair {
	pairs = slices.Clone(pairs)
	for i := range pairs {
		pairs[i].Value = pairs[i].Value.Clone()
	}
	return pairs
}

// Equal reports whether two trees hold the same values and attributes, whatever their positions
// and the order of their keys. 1 differs from 1u, NaN equals NaN, and nil equals only nil.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	if n.Kind != other.Kind || !equalPairs(n.Attrs, other.Attrs) {
		return false
	}
	switch n.Kind {
	case KindBool:
		return n.Bool == other.Bool
	case KindInt:
		return n.Int == other.Int
	case KindUint:
		return n.Uint == other.Uint
	case KindDouble:
		return n.Double == other.Double || math.IsNaN(n.Double) && math.IsNaN(other.Double)
	case KindString:
		return n.Text == other.Text
	case KindList:
		return slices.EqualFunc(n.Items, other.Items, (*Node).Equal)
	case KindMap:
		return equalPairs(n.Pairs, other.Pairs)
	default:
		return true
	}
}

func equalPairs(a, b []Pair) bool {
	if len(a) != len(b) {
		return false
	}
	var index keyIndex
	for i, pair := range a {
		if b[i].Key != pair.Key {
			i = index.find(b, pair.Key)
		}
		if i < 0 || !pair.Value.Equal(b[i].Value) {
			return false
		}
	}
	return true
}

// String returns the tree as text, or the reason why it cannot be written.
func (n *Node) String() string {
	text, err := Marshal(n)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// keyIndex finds keys in a list of pairs that only grows, in constant time however long it gets.
type keyIndex struct {
	positions map[string]int
	indexed   int // how many of the pairs are in positions
}

func (x *keyIndex) find(pairs []Pair, key string) int {
	const longestScan = 16
	if len(pairs) <= longestScan {
		return indexOf(pairs, key)
	}
	if x.positions == nil {
		x.positions = make(map[string]int, 2*len(pairs))
	}
	for ; x.indexed < len(pairs); x.indexed++ {
		x.positions[pairs[x.indexed].Key] = x.indexed
	}
	if i, ok := x.positions[key]; ok {
		return i
	}
	return -1
}

//go:build interop

package interop_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// tree is a YSON value in a form that JSON carries exactly. Pairs and attributes are sorted by key.
type tree struct {
	Kind         string
	Bits         uint64
	Text         []byte
	Items        []tree
	Pairs, Attrs []pair
}

type pair struct {
	Key   []byte
	Value tree
}

// equal takes all NaNs for one, as text does.
func (a tree) equal(b tree) bool {
	return a.Kind == b.Kind && (a.Bits == b.Bits || a.isNaN() && b.isNaN()) && bytes.Equal(a.Text, b.Text) &&
		slices.EqualFunc(a.Items, b.Items, tree.equal) && equalPairs(a.Pairs, b.Pairs) && equalPairs(a.Attrs, b.Attrs)
}

func equalPairs(a, b []pair) bool {
	return slices.EqualFunc(a, b, func(a, b pair) bool { return bytes.Equal(a.Key, b.Key) && a.Value.equal(b.Value) })
}

func (a tree) isNaN() bool { return a.Kind == "double" && math.IsNaN(math.Float64frombits(a.Bits)) }

// treeOf describes a value of the types that yson.Unmarshal puts into an interface.
func treeOf(value any) tree {
	switch v := value.(type) {
	case nil:
		return tree{Kind: "entity"}
	case bool:
		if v {
			return tree{Kind: "bool", Bits: 1}
		}
		return tree{Kind: "bool"}
	case int64:
		return tree{Kind: "int", Bits: uint64(v)}
	case uint64:
		return tree{Kind: "uint", Bits: v}
	case float64:
		return tree{Kind: "double", Bits: math.Float64bits(v)}
	case string:
		return tree{Kind: "string", Text: []byte(v)}
	case []any:
		list := tree{Kind: "list"}
		for _, item := range v {
			list.Items = append(list.Items, treeOf(item))
		}
		return list
	case map[string]any:
		return tree{Kind: "map", Pairs: pairsOf(v)}
	case *yson.ValueWithAttrs:
		described := treeOf(v.Value)
		described.Attrs = pairsOf(v.Attrs)
		return described
	}
	panic(fmt.Sprintf("%T is not a YSON value", value))
}

func pairsOf(values map[string]any) (pairs []pair) {
	for key, value := range values {
		pairs = append(pairs, pair{[]byte(key), treeOf(value)})
	}
	slices.SortFunc(pairs, byKey)
	return pairs
}

func byKey(a, b pair) int { return bytes.Compare(a.Key, b.Key) }

// valueOf gives a node the types that treeOf takes.
func valueOf(n *yson.Node) any {
	items := make([]any, len(n.Items))
	for i, item := range n.Items {
		items[i] = valueOf(item)
	}
	value := map[yson.Kind]any{
		yson.KindBool: n.Bool, yson.KindInt: n.Int, yson.KindUint: n.Uint, yson.KindDouble: n.Double,
		yson.KindString: n.Text, yson.KindList: items, yson.KindMap: mapOf(n.Pairs),
	}[n.Kind]
	if n.Attrs != nil {
		return &yson.ValueWithAttrs{Attrs: mapOf(n.Attrs), Value: value}
	}
	return value
}

func mapOf(pairs []yson.Pair) map[string]any {
	values := map[string]any{}
	for _, p := range pairs {
		values[p.Key] = valueOf(p.Value)
	}
	return values
}

// generator makes values that lean towards the edges of each type.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, seed))} }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) value(depth int) any {
	value := g.bare(depth)
	if depth > 0 && g.IntN(6) == 0 {
		return &yson.ValueWithAttrs{Attrs: g.members(1+g.IntN(2), depth-1), Value: value}
	}
	return value
}

func (g generator) bare(depth int) any {
	if depth == 0 || g.IntN(3) == 0 {
		return pick[any](g, nil, g.IntN(2) == 0, int64(g.bits()), -int64(g.bits()), g.bits(), g.double(), g.double(), g.text(), g.text())
	}
	if g.IntN(2) == 0 {
		return g.members(g.IntN(5), depth-1)
	}
	items := make([]any, g.IntN(5))
	for i := range items {
		items[i] = g.value(depth - 1)
	}
	return items
}

func (g generator) members(count, depth int) map[string]any {
	members := map[string]any{}
	for range count {
		members[g.text()] = g.value(depth)
	}
	return members
}

// bits covers every length of a varint, and both sides of each step.
func (g generator) bits() uint64 {
	power := uint64(1) << g.IntN(64)
	return pick(g, g.Uint64()>>g.IntN(64), power, power-1, math.MaxUint64)
}

func (g generator) double() float64 {
	edge := pick(g, 0, math.NaN(), math.Inf(1), math.MaxFloat64, math.SmallestNonzeroFloat64)
	size := pick(g, edge, math.Float64frombits(g.Uint64()), float64(g.bits()), float64(g.IntN(1e6))/1000, math.Pow10(g.IntN(60)-30))
	return math.Copysign(size, pick(g, 1.0, -1.0))
}

// text puts digits after bytes that need an escape, where a short escape would swallow them.
func (g generator) text() string {
	var text []byte
	for range pick(g, 0, 1, 1, 2, 3, 5, 8, 40) {
		piece := pick(g, "word", "true", "0", "7", "8", "a", "F", "?", "??/", `"`, `\`, `\x`, "'", "\x00", "\n", "\t", " ", ";", "=", "#", "%", "é", "чай", "🍵")
		text = append(text, pick(g, piece, piece, string([]byte{byte(g.IntN(256))}))...)
	}
	return string(text)
}

// damage changes, adds or removes a little of a document.
func (g generator) damage(document []byte) []byte {
	at := g.IntN(len(document))
	piece := pick(g, "", "", ";", "=", "<", ">", "<>", "[", "]", "{", "}", "#", `"`, `\`, `\u`, `\u00e9`, `\x`, `\4`, "%", "u", "e", "E9", ".", "-", "+", "0", "9", " ", "\n", "\x00", "\x01", "\x02", "\xff")
	return slices.Concat(document[:at], []byte(piece), document[at+g.IntN(2):])
}

package worker

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
)

func textNode(text string) *yson.Node { return &yson.Node{Kind: yson.KindString, Text: text} }
func intNode(n int64) *yson.Node      { return &yson.Node{Kind: yson.KindInt, Int: n} }
func boolNode(b bool) *yson.Node      { return &yson.Node{Kind: yson.KindBool, Bool: b} }

// isSet reports whether a key has a value. The entity counts as none.
func isSet(n *yson.Node) bool { return n != nil && n.Kind != yson.KindEntity }

// isOn reports whether a switch is set to true, in any spelling.
func isOn(n *yson.Node) bool {
	var on bool
	_, err := n.Decode(&on)
	return on && err == nil
}

func listNode(texts []string) *yson.Node {
	list := &yson.Node{Kind: yson.KindList}
	for _, text := range texts {
		list.Items = append(list.Items, textNode(text))
	}
	return list
}

func pairsOf(n *yson.Node) []yson.Pair {
	if n == nil {
		return nil
	}
	return n.Pairs
}

// cloneMap copies a map, and gives an empty one for anything else.
func cloneMap(n *yson.Node) *yson.Node {
	if n == nil || n.Kind != yson.KindMap {
		return &yson.Node{Kind: yson.KindMap}
	}
	return n.Clone()
}

func setDefault(n *yson.Node, key string, value *yson.Node) {
	if !isSet(n.Get(key)) {
		n.Set(key, value)
	}
}

// sorted walks a map in key order, so that no run depends on Go's map order.
func sorted[K cmp.Ordered, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// dependencyOrder lists items so that each follows what it needs. It also returns the items at which
// a cycle closed.
func dependencyOrder[T comparable](items []T, needs func(T) []T) (order, cyclic []T) {
	finished := map[T]bool{}
	var visit func(T)
	visit = func(item T) {
		if done, seen := finished[item]; seen {
			if !done {
				cyclic = append(cyclic, item)
			}
			return
		}
		finished[item] = false
		for _, need := range needs(item) {
			visit(need)
		}
		finished[item] = true
		order = append(order, item)
	}
	for _, item := range items {
		visit(item)
	}
	return order, cyclic
}

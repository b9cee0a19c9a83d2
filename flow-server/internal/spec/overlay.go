package spec

import "github.com/flowgo/flowgo/flow-core/yson"

// Overlay merges a later config into an earlier one. Maps are merged at every depth, and any other value replaces the earlier one.
func Overlay(earlier, later *yson.Node) {
	places := make(map[string]int, len(earlier.Pairs))
	for i, pair := range earlier.Pairs {
		places[pair.Key] = i
	}
	for _, pair := range later.Pairs {
		switch i, found := places[pair.Key]; {
		case !found:
			earlier.Pairs = append(earlier.Pairs, pair)
		case earlier.Pairs[i].Value.Kind == yson.KindMap && pair.Value.Kind == yson.KindMap:
			Overlay(earlier.Pairs[i].Value, pair.Value)
		default:
			earlier.Pairs[i] = pair
		}
	}
}

// Relocate changes every position in a tree.
func Relocate(n *yson.Node, move func(yson.Position) yson.Position) {
	n.Pos = move(n.Pos)
	for _, item := range n.Items {
		Relocate(item, move)
	}
	for _, pairs := range [][]yson.Pair{n.Attrs, n.Pairs} {
		for i := range pairs {
			pairs[i].Pos = move(pairs[i].Pos)
			Relocate(pairs[i].Value, move)
		}
	}
}

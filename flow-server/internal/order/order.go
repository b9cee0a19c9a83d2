// Package order puts things in an order that is the same in every run.
package order

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Keys returns the keys of a map in order. It allocates nothing for an empty map.
func Keys[K cmp.Ordered, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

// ByKey walks a map in the order of its keys.
func ByKey[K cmp.Ordered, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range Keys(m) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// ByDependency lists the items and all that they need, each after what it needs. It also returns
// the items at which a cycle closed.
func ByDependency[T comparable](items []T, needs func(T) []T) (order, cyclic []T) {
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

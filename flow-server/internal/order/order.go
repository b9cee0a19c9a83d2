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

// ByDependency lists the items and all that they need, each after what it needs. A cycle is cut where it closes.
func ByDependency[T comparable](items []T, needs func(T) []T) (order []T) {
	seen := map[T]bool{}
	var visit func([]T)
	visit = func(items []T) {
		for _, item := range items {
			if !seen[item] {
				seen[item] = true
				visit(needs(item))
				order = append(order, item)
			}
		}
	}
	visit(items)
	return order
}

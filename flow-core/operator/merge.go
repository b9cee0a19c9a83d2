package operator

import (
	"slices"
	"sort"
)

// Sum is the merge of counts and totals.
func Sum[N ~int | ~int32 | ~int64 | ~uint32 | ~uint64 | ~float64](into *N, part N) { *into += part }

// Best returns a merge that keeps the n greatest values, and all that tie with the last of them.
// The greatest comes first. It panics unless n is positive and compare is a function.
func Best[T any](n int, compare func(a, b T) int) func(into *[]T, part []T) {
	if n < 1 || compare == nil {
		panic("operator.Best needs an n of at least 1, and a function to compare with")
	}
	return func(into *[]T, part []T) {
		for _, value := range part {
			*into = keepBest(*into, value, n, compare)
		}
	}
}

func isBeaten[T any](best []T, value T, n int, compare func(a, b T) int) bool {
	return len(best) >= n && compare(value, best[n-1]) < 0
}

func keepBest[T any](best []T, value T, n int, compare func(a, b T) int) []T {
	if isBeaten(best, value, n, compare) {
		return best
	}
	firstBelow := func(limit T) int {
		return sort.Search(len(best), func(i int) bool { return compare(best[i], limit) < 0 })
	}
	best = slices.Insert(best, firstBelow(value), value)
	if len(best) > n {
		best = best[:firstBelow(best[n-1])]
	}
	return best
}

func (c *common) checkMerge(isNil bool) {
	if isNil {
		c.refuse("the merge function is nil")
	}
}

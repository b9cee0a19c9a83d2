// Package suggest finds the known name that a misspelt one most likely stands for.
package suggest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// longestName bounds the cost of comparing two names.
const longestName = 256

// Hint returns `; did you mean "x"?` if name is a near miss of a known name, and "" otherwise.
// A near miss is a slip of a letter or two, another case, or a name that lacks its namespace or leading slash.
func Hint(name string, known []string) string {
	if best := Nearest(name, known); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

// Nearest returns the known name of which name is a near miss, or "".
func Nearest(name string, known []string) (best string) {
	if len(name) > longestName {
		return ""
	}
	typed := essence(name)
	limit := min(len(typed)/3, 2)
	for _, candidate := range known {
		if candidate == name {
			continue
		}
		other := essence(candidate)
		if len(other) > len(typed)+limit || len(typed) > len(other)+limit {
			continue
		}
		// Ties go to the smallest name, so that the order of known does not matter.
		if d := editDistance(typed, other); d < limit || d == limit && (best == "" || candidate < best) {
			best, limit = candidate, d
		}
	}
	return best
}

// essence drops what people most often leave out or vary: the namespace, a leading slash and the case.
func essence(name string) string {
	return strings.ToLower(strings.TrimPrefix(name[strings.LastIndexByte(name, ':')+1:], "/"))
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours between a and b.
func editDistance(a, b string) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, last, row := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			replace := last[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}

// maxSearches bounds the searches through one [Index], each of which reads all of its names.
const maxSearches = 25

// Index is a map by name that may be as large as its input. It gives hints only for the first few
// misspelt names, so that many mistakes do not take quadratic time.
type Index[T any] struct {
	ByName   map[string]T
	searches int
}

// NewIndex returns an index of the map, which it keeps.
func NewIndex[T any](byName map[string]T) *Index[T] { return &Index[T]{ByName: byName} }

// Has reports whether the name is known.
func (x *Index[T]) Has(name string) bool {
	_, found := x.ByName[name]
	return found
}

// Hint is the function [Hint] over the names of the index.
func (x *Index[T]) Hint(name string) string {
	x.searches++
	if x.searches > maxSearches {
		return ""
	}
	return Hint(name, slices.Collect(maps.Keys(x.ByName)))
}

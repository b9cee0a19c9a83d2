package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// longestName bounds the cost of comparing two names.
const longestName = 256

// Suggest returns `; did you mean "x"?` if name is a near miss of a known name, and "" otherwise.
// A near miss is a slip of a letter or two, another case, or a name that lacks its namespace or leading slash.
func Suggest(name string, known []string) string {
	if best := nearest(name, known); best != "" {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

func nearest(name string, known []string) (best string) {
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

// mostSuggestions bounds the searches through one set of names, each of which reads the whole set.
const mostSuggestions = 25

// candidates suggests names from a set that may be as large as the config.
type candidates[T any] struct {
	set      map[string]T
	searches int
}

func candidatesOf[T any](set map[string]T) *candidates[T] { return &candidates[T]{set: set} }

func (c *candidates[T]) suggest(name string) string {
	if c.searches++; c.searches > mostSuggestions {
		return ""
	}
	return Suggest(name, slices.Collect(maps.Keys(c.set)))
}

// Package enum spells the members of the worker's enumerations.
package enum

import "strings"

// Literal returns the C++ literal for a name in snake case. A worker accepts both.
func Literal(name string) string {
	var b strings.Builder
	for word := range strings.SplitSeq(name, "_") {
		b.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return b.String()
}

package flowtest

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// sameData compares values as the data that they hold: nil equals empty, and NaN equals NaN.
var sameData = cmp.Options{
	cmpopts.EquateEmpty(),
	cmpopts.EquateNaNs(),
	protocmp.Transform(),
	cmp.Exporter(func(reflect.Type) bool { return true }),
}

func compare[T any](t TB, what string, want, got T) {
	t.Helper()
	if failure := difference(what, want, got); failure != "" {
		t.Errorf("%s", failure)
	}
}

// difference returns nothing for equal values.
func difference[T any](what string, want, got T) string {
	if diff := cmp.Diff(want, got, sameData); diff != "" {
		return fmt.Sprintf("%s (-want +got):\n%s", what, diff)
	}
	return ""
}

// alignWith orders got so that each row stands where its equal does in want. The rest fill the gaps,
// so that a diff shows only them.
func alignWith[T any](want, got []T) []T {
	m := matching[T]{want, got, make([]*T, len(want)), make([]bool, len(got))}
	m.pair(func(row T) any { return contentOf(row) }, func(T, T) bool { return true })
	// Equal rows may still be spelled differently, as nil and empty lists are.
	m.pair(func(row T) any { return outlineOf(row) }, func(a, b T) bool { return cmp.Equal(a, b, sameData) })
	var rest, aligned []T
	for at := range got {
		if !m.taken[at] {
			rest = append(rest, got[at])
		}
	}
	for _, match := range m.matches {
		if match != nil {
			aligned = append(aligned, *match)
		} else if len(rest) > 0 {
			aligned, rest = append(aligned, rest[0]), rest[1:]
		}
	}
	return append(aligned, rest...)
}

type matching[T any] struct {
	want, got []T
	matches   []*T   // for each of want, its equal in got
	taken     []bool // for each of got, whether it is one of matches
}

// pair matches the rows that are still single, comparing only those that have the same key.
func (m matching[T]) pair(keyOf func(T) any, equal func(a, b T) bool) {
	byKey := map[any][]int{}
	for at, row := range m.got {
		if !m.taken[at] {
			key := keyOf(row)
			byKey[key] = append(byKey[key], at)
		}
	}
	for i, row := range m.want {
		if m.matches[i] != nil {
			continue
		}
		key := keyOf(row)
		alike := byKey[key]
		if k := slices.IndexFunc(alike, func(at int) bool { return equal(row, m.got[at]) }); k >= 0 {
			m.matches[i], m.taken[alike[k]] = &m.got[alike[k]], true
			alike[k], byKey[key] = alike[0], alike[1:]
		}
	}
}

// contentOf spells out a row, with what its pointers lead to if it has a YSON form.
func contentOf[T any](row T) string {
	text, err := yson.Marshal(row)
	if err != nil {
		return fmt.Sprint(row)
	}
	return string(text)
}

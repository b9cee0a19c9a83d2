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
	if diff := cmp.Diff(want, got, sameData); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// alignWith orders got so that each row stands where its equal does in want. The rest fill the gaps,
// so that a diff shows only them.
func alignWith[T any](want, got []T) []T {
	byContent := map[string][]int{}
	for at := range got {
		content := contentOf(got[at])
		byContent[content] = append(byContent[content], at)
	}
	matches, matched := make([]*T, len(want)), make([]bool, len(got))
	for i := range want {
		content := contentOf(want[i])
		if equals := byContent[content]; len(equals) > 0 {
			matches[i], matched[equals[0]], byContent[content] = &got[equals[0]], true, equals[1:]
		}
	}
	// Equal rows may still be spelled differently, as nil and empty lists are.
	byOutline := map[uint64][]int{}
	for at := range got {
		if !matched[at] {
			outline := outlineOf(got[at])
			byOutline[outline] = append(byOutline[outline], at)
		}
	}
	for i := range want {
		if matches[i] != nil {
			continue
		}
		outline := outlineOf(want[i])
		alike := byOutline[outline]
		if k := slices.IndexFunc(alike, func(at int) bool { return cmp.Equal(want[i], got[at], sameData) }); k >= 0 {
			matches[i], matched[alike[k]] = &got[alike[k]], true
			byOutline[outline] = slices.Delete(alike, k, k+1)
		}
	}
	var rest, aligned []T
	for at := range got {
		if !matched[at] {
			rest = append(rest, got[at])
		}
	}
	for _, match := range matches {
		if match != nil {
			aligned = append(aligned, *match)
		} else if len(rest) > 0 {
			aligned, rest = append(aligned, rest[0]), rest[1:]
		}
	}
	return append(aligned, rest...)
}

// contentOf spells out a row, with what its pointers lead to if it has a YSON form.
func contentOf[T any](row T) string {
	text, err := yson.Marshal(row)
	if err != nil {
		return fmt.Sprint(row)
	}
	return string(text)
}

package flowtest

import (
	"reflect"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"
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
	// The exact comparison is far quicker, and settles nearly every row.
	exact := func(a, b T) bool { return reflect.DeepEqual(a, b) }
	same := func(a, b T) bool { return cmp.Equal(a, b, sameData) }
	matches := make([]*T, len(want))
	for _, equal := range []func(a, b T) bool{exact, same} {
		for i := range want {
			if matches[i] != nil {
				continue
			}
			if at := slices.IndexFunc(got, func(row T) bool { return equal(want[i], row) }); at >= 0 {
				matches[i] = new(got[at])
				got = slices.Delete(got, at, at+1)
			}
		}
	}
	var aligned []T
	for _, match := range matches {
		if match != nil {
			aligned = append(aligned, *match)
		} else if len(got) > 0 {
			aligned, got = append(aligned, got[0]), got[1:]
		}
	}
	return append(aligned, got...)
}

package rowcodec

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

func arrayBytes(first raw.Pointer, size int) []byte {
	return *raw.As[[]byte](raw.To(&raw.Slice{Data: first, Len: size, Cap: size}))
}

// isWord reports whether values of g hold no pointer and fit in eight bytes.
func isWord(g reflect.Type) bool { return g.Kind() >= reflect.Bool && g.Kind() <= reflect.Float64 }

func allocate(g reflect.Type, arena *raw.Arena) raw.Pointer {
	if isWord(g) {
		return arena.Word()
	}
	return raw.New(g)
}

// grow gives a slice of type g room for n more items, which are zero.
func grow(s *raw.Slice, g reflect.Type, n int) { raw.To(s).Value(g).Grow(n) }

// emptySlice returns a slice of type g that is empty but not nil.
func emptySlice(g reflect.Type) raw.Slice { return raw.Slice{Data: raw.Of(reflect.MakeSlice(g, 0, 0))} }

package table

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// slice has the layout of every Go slice.
type slice struct {
	data             raw.Pointer
	length, capacity int
}

func arrayBytes(first raw.Pointer, size int) []byte {
	return *raw.As[[]byte](raw.To(&slice{first, size, size}))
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
func (s *slice) grow(g reflect.Type, n int) { raw.To(s).Value(g).Grow(n) }

// emptySlice returns a slice of type g that is empty but not nil.
func emptySlice(g reflect.Type) slice { return slice{data: raw.Of(reflect.MakeSlice(g, 0, 0))} }

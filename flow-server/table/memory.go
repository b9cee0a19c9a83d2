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

// allocator returns the address of a new zero value.
type allocator func(arena *raw.Arena) raw.Pointer

func allocatorFor(g reflect.Type) allocator {
	if isWord(g) {
		return (*raw.Arena).Word
	}
	return func(*raw.Arena) raw.Pointer { return raw.New(g) }
}

// resizer gives a slice room for at least so many items, zero beyond its length. The slice is not nil afterwards.
type resizer func(s *slice, capacity int, arena *raw.Arena)

func resizerFor(g reflect.Type) resizer {
	const firstWords = 4
	empty, word, size := raw.Of(reflect.MakeSlice(g, 0, 0)), isWord(g.Elem()), int(g.Elem().Size())
	return func(s *slice, capacity int, arena *raw.Arena) {
		switch {
		case capacity == 0:
			s.data = empty
		case word && s.length == 0 && capacity*size <= 8*firstWords:
			var zeros [firstWords]uint64
			s.data, s.capacity = raw.To(&arena.Words(zeros[:(capacity*size+7)/8])[0]), capacity
		default:
			raw.To(s).Value(g).Grow(capacity - s.length)
		}
	}
}

package raw

import "unsafe"

// MaxShared is the size of the largest value that shares an allocation with others.
const MaxShared = 512

// These sizes bound what one kept value pins. Go's allocator takes memory in spans, which for chunks and
// header slabs of these sizes are 24 and 16 KB, where a power of two gets 8. That saves up to 5% of a batch.
const (
	chunkSize   = 3072
	wordSlab    = 128
	headerSlab  = 87 // with the allocator's own header, just under 1,408 bytes
	slabsChunks = 1  // how many new chunks a slab of string headers may point into
)

// Arena makes many small values from few allocations. Its memory is never reused, so what it
// returns may be kept, and pins a few KB at most. Slices have no spare capacity, so an append
// cannot reach a neighbour. The zero value is ready; an Arena is not safe for concurrent use.
type Arena struct {
	chunk   *[chunkSize]byte // of strings, which never change
	free    int
	mutable []byte // what is left for Bytes

	words     *[wordSlab]uint64
	freeWords int

	headers     *[headerSlab]string
	freeHeaders int
	headerAge   int // chunks started since headers was
}

// Kept returns b as a string without a copy, if it is a view of one of the arena's latest strings.
func (a *Arena) Kept(b []byte) (string, bool) {
	if start := unsafe.SliceData(b); uintptr(unsafe.Pointer(start))-uintptr(unsafe.Pointer(a.chunk)) < chunkSize {
		return unsafe.String(start, len(b)), true
	}
	return "", false
}

// String returns a copy of b, unless [Arena.Kept] has it.
func (a *Arena) String(b []byte) string {
	if s, ok := a.Kept(b); ok {
		return s
	}
	n := len(b)
	if n == 0 || n > MaxShared {
		return string(b)
	}
	if n > a.free {
		a.newChunk()
	}
	dst := a.chunk[chunkSize-a.free:]
	a.free -= copy(dst, b)
	return unsafe.String(&dst[0], n)
}

// Bytes returns a copy of b that is never nil.
func (a *Arena) Bytes(b []byte) []byte {
	n := len(b)
	if n == 0 || n > MaxShared {
		dst := make([]byte, len(b))
		copy(dst, b)
		return dst
	}
	if n > len(a.mutable) {
		a.mutable = make([]byte, chunkSize)
	}
	dst := a.mutable[:n:n]
	a.mutable = a.mutable[copy(dst, b):]
	return dst
}

func (a *Arena) newChunk() {
	a.chunk, a.free = new([chunkSize]byte), chunkSize
	// One kept header pins its slab, and so every chunk that the slab points into.
	a.headerAge++
	if a.headerAge > slabsChunks {
		a.headers, a.freeHeaders = nil, 0
	}
}

// Word returns eight aligned zero bytes: room for a bool or a number, never for a pointer.
func (a *Arena) Word() Pointer {
	if a.freeWords == 0 {
		a.words, a.freeWords = new([wordSlab]uint64), wordSlab
	}
	a.freeWords--
	return To(&a.words[a.freeWords])
}

// Words returns a copy of src, or nil if it is empty.
func (a *Arena) Words(src []uint64) []uint64 {
	n := len(src)
	if n == 0 || n > wordSlab/4 {
		return append([]uint64(nil), src...)[:n:n]
	}
	if n > a.freeWords {
		a.words, a.freeWords = new([wordSlab]uint64), wordSlab
	}
	a.freeWords -= n
	dst := a.words[a.freeWords:][:n:n]
	copy(dst, src)
	return dst
}

// Strings returns a copy of src, or nil if it is empty. The strings themselves are not copied:
// they should be the ones that String has just returned.
func (a *Arena) Strings(src []string) []string {
	n, size := len(src), 0
	for _, s := range src {
		size += len(s)
	}
	dst := a.MakeStrings(n, size)
	copy(dst, src)
	return dst
}

// MakeStrings returns room for n strings of this arena, of size bytes in all, or nil if n is 0.
func (a *Arena) MakeStrings(n, size int) []string {
	if n == 0 {
		return nil
	}
	if n > headerSlab/3 || size > MaxShared {
		return make([]string, n)
	}
	return a.takeHeaders(n)
}

// NewString returns a pointer to a copy of b.
func (a *Arena) NewString(b []byte) *string {
	if len(b) > MaxShared {
		return new(string(b))
	}
	s := a.String(b)
	p := &a.takeHeaders(1)[0]
	*p = s
	return p
}

func (a *Arena) takeHeaders(n int) []string {
	if n > a.freeHeaders {
		a.headers, a.freeHeaders, a.headerAge = new([headerSlab]string), headerSlab, 0
	}
	a.freeHeaders -= n
	return a.headers[a.freeHeaders:][:n:n]
}

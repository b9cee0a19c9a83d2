package raw

import "unsafe"

// These sizes bound what one kept value pins.
const (
	chunkSize   = 2048
	maxShared   = chunkSize / 4 // larger values get an allocation of their own
	wordSlab    = 128
	headerSlab  = 63 // with the allocator's own header, just under 1 KB
	slabsChunks = 2  // how many new chunks a slab of string headers may point into
)

// Arena makes many small values from few allocations. Its memory is never reused, so what it
// returns may be kept, and pins a few KB at most. Slices have no spare capacity, so an append
// cannot reach a neighbour. The zero value is ready; an Arena is not safe for concurrent use.
type Arena struct {
	chunk *[chunkSize]byte
	free  int

	words     *[wordSlab]uint64
	freeWords int

	headers     *[headerSlab]string
	freeHeaders int
	headerAge   int // chunks started since headers was
}

// String returns a copy of b.
func (a *Arena) String(b []byte) string {
	n := len(b)
	if n == 0 || n > maxShared {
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
	if n == 0 || n > maxShared {
		dst := make([]byte, len(b))
		copy(dst, b)
		return dst
	}
	if n > a.free {
		a.newChunk()
	}
	dst := a.chunk[chunkSize-a.free:][:n:n]
	a.free -= copy(dst, b)
	return dst
}

func (a *Arena) newChunk() {
	a.chunk, a.free = new([chunkSize]byte), chunkSize
	// One kept header pins its slab, and so every chunk that the slab points into.
	if a.headerAge++; a.headerAge > slabsChunks {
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
	if n == 0 || n > headerSlab/3 || size > maxShared {
		return append([]string(nil), src...)[:n:n]
	}
	dst := a.takeHeaders(n)
	copy(dst, src)
	return dst
}

// NewString returns a pointer to a copy of b.
func (a *Arena) NewString(b []byte) *string {
	if len(b) > maxShared {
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

package raw

import "unsafe"

// chunkSize bounds what one kept string pins.
const chunkSize = 2048

// Arena makes many small values from few allocations. Its memory is never reused, so what it
// returns may be kept. The zero value is ready; an Arena is not safe for concurrent use.
type Arena struct {
	chunk *[chunkSize]byte
	free  int
}

// String returns a copy of b.
func (a *Arena) String(b []byte) string {
	n := len(b)
	if n == 0 || n > chunkSize/4 {
		return string(b)
	}
	if n > a.free {
		a.chunk, a.free = new([chunkSize]byte), chunkSize
	}
	dst := a.chunk[chunkSize-a.free:]
	a.free -= copy(dst, b)
	return unsafe.String(&dst[0], n)
}

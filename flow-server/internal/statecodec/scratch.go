package statecodec

import (
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Scratch is working space for one use of a codec, which needs no lock.
type Scratch struct {
	// Bytes is empty, but for its capacity.
	Bytes []byte
	Arena raw.Arena
}

// maxScratch keeps one huge value from staying in the pool.
const maxScratch = 1 << 20

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// BorrowScratch returns working space, which the caller releases.
func BorrowScratch() *Scratch { return scratches.Get().(*Scratch) }

// Release gives the space back. What was decoded with its arena stays valid.
func (s *Scratch) Release() {
	if cap(s.Bytes) <= maxScratch {
		s.Bytes = s.Bytes[:0]
		scratches.Put(s)
	}
}

package job

import (
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// scratch is working space for a codec that runs outside the lane's lock.
type scratch struct {
	bytes []byte // empty, but for its capacity
	arena raw.Arena
}

// maxScratch keeps one huge value from staying in the pool.
const maxScratch = 1 << 20

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowScratch() *scratch { return scratches.Get().(*scratch) }

func (s *scratch) release() {
	if cap(s.bytes) <= maxScratch {
		s.bytes = s.bytes[:0]
		scratches.Put(s)
	}
}

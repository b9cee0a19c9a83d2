package wire

import (
	"math/bits"
	"sync"

	"google.golang.org/grpc/mem"
)

// Pool holds the buffers of requests and responses. Unlike gRPC's default pool it has a class for
// each power of two, and does not zero a buffer that its taker is about to overwrite.
var Pool mem.BufferPool = new(bufferPool)

// largestClass is that of 32 MiB. Larger buffers are left to the collector.
const largestClass = 25

type bufferPool [largestClass + 1]sync.Pool

func (p *bufferPool) Get(length int) *[]byte {
	class := bits.Len(uint(max(length, 1) - 1))
	if class > largestClass {
		return new(make([]byte, length))
	}
	if buffer, ok := p[class].Get().(*[]byte); ok {
		*buffer = (*buffer)[:length]
		return buffer
	}
	return new(make([]byte, length, 1<<class))
}

func (p *bufferPool) Put(buffer *[]byte) {
	if class := bits.Len(uint(cap(*buffer))) - 1; class >= 0 && class <= largestClass {
		p[class].Put(buffer)
	}
}

// HighWater keeps one huge batch from pinning a pooled object's capacity for ever.
type HighWater struct{ most int }

// Keep notes the bytes that the object has just served, and reports whether to pool it again.
func (h *HighWater) Keep(used int) bool {
	h.most = max(h.most, used)
	return h.most < 1<<20 || used > h.most/16
}

package rowcodec

import (
	"reflect"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Scratch is working space for one use of a codec. Codecs are shared between goroutines, so they own none.
type Scratch struct {
	// Bytes is empty, but for its capacity.
	Bytes []byte
	Arena raw.Arena

	spans  []span
	cells  []table.Value
	values []any
	value  any
}

type span struct{ start, end int }

// maxScratch keeps one huge value from staying in the pool.
const maxScratch = 1 << 20

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// BorrowScratch returns working space, which the caller releases.
func BorrowScratch() *Scratch { return scratches.Get().(*Scratch) }

// Release gives the space back. What was decoded with its arena stays valid.
func (s *Scratch) Release() {
	if cap(s.Bytes) > maxScratch {
		return
	}
	clear(s.cells)
	clear(s.values)
	s.Bytes, s.spans, s.cells, s.values, s.value = s.Bytes[:0], s.spans[:0], s.cells[:0], s.values[:0], nil
	scratches.Put(s)
}

// holders lends variables of one type, for values that have no address of their own.
type holders struct {
	goType reflect.Type
	pool   sync.Pool
}

type holder struct {
	value   reflect.Value
	address raw.Pointer
}

func (p *holders) borrow() *holder {
	if h, ok := p.pool.Get().(*holder); ok {
		return h
	}
	v := reflect.New(p.goType)
	return &holder{v.Elem(), raw.Of(v)}
}

func (p *holders) release(h *holder) {
	h.value.SetZero()
	p.pool.Put(h)
}

// cached returns what a cache has for a type, or builds and keeps it. Failures are not kept.
func cached[V any](cache *sync.Map, key reflect.Type, build func() (V, error)) (V, error) {
	if v, ok := cache.Load(key); ok {
		return v.(V), nil
	}
	v, err := build()
	if err == nil {
		cache.Store(key, v)
	}
	return v, err
}

// cursor reads one composite cell.
type cursor struct {
	logical.Cursor
	// These hold the items of a list of scalars until their number is known.
	words []uint64
	texts []string
}

var cursors = sync.Pool{New: func() any { return new(cursor) }}

func openCursor(data []byte) *cursor {
	c := cursors.Get().(*cursor)
	c.Reader.Reset(data)
	return c
}

func (c *cursor) release() {
	if 8*cap(c.words)+16*cap(c.texts) <= maxScratch {
		c.Reader.Reset(nil)
		cursors.Put(c)
	}
}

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

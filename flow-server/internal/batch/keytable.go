package batch

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

var (
	keySeed = maphash.MakeSeed()
	keySalt = maphash.String(keySeed, "")
)

// keyTable numbers the distinct keys of a request in order of first use. It is a hash table with
// open addressing, which points into the request and so allocates nothing.
type keyTable struct {
	request *wire.Request
	slots   []int32     // a key's number plus one, or 0 if the slot is free
	spans   []wire.Span // for each key
	digests []digest    // for each key
}

// digest is the first and the last 16 bytes of a key of 16 to 32, as most are, and the hash of any other.
// Hashing and comparing the usual key in registers saves 3% of a batch with state.
type digest struct{ a, b, c, d, size uint64 }

func (d *digest) isWholeKey() bool { return d.size >= 16 && d.size <= 32 }

// reset makes room for that many keys, in a table that is at most half full.
func (t *keyTable) reset(request *wire.Request, most int) {
	t.request, t.spans, t.digests = request, t.spans[:0], t.digests[:0]
	t.slots = resize(t.slots, 2<<bits.Len(uint(most)))
	clear(t.slots)
}

func (t *keyTable) len() int { return len(t.spans) }

func (t *keyTable) row(key int32) []byte { return t.request.Bytes(t.spans[key]) }

// number returns the number of a key. One that is not in the table is added if add is set, and is otherwise none.
func (t *keyTable) number(span wire.Span, add bool) int32 {
	row, order := t.request.Bytes(span), binary.LittleEndian
	d := digest{size: uint64(len(row))}
	if d.isWholeKey() {
		head, tail := (*[16]byte)(row), (*[16]byte)(row[len(row)-16:])
		d.a, d.b = order.Uint64(head[:]), order.Uint64(head[8:])
		d.c, d.d = order.Uint64(tail[:]), order.Uint64(tail[8:])
	} else {
		d.a = maphash.Bytes(keySeed, row)
	}
	for i := mix(d.a^keySalt, d.b^^keySalt) + mix(d.c^^keySalt, d.d+keySalt); ; i++ {
		slot := &t.slots[i&uint64(len(t.slots)-1)]
		switch key := *slot - 1; {
		case key == none && add:
			t.spans, t.digests = append(t.spans, span), append(t.digests, d)
			*slot = int32(len(t.spans))
			return *slot - 1
		case key == none, t.digests[key].equal(&d) && (d.isWholeKey() || bytes.Equal(t.row(key), row)):
			return key
		}
	}
}

// equal is ==, without the call that the compiler would make of that.
func (d *digest) equal(o *digest) bool {
	return (d.a^o.a)|(d.b^o.b)|(d.c^o.c)|(d.d^o.d)|(d.size^o.size) == 0
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

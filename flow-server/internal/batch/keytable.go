package batch

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

var keySeed = maphash.MakeSeed()

// keyTable numbers the distinct keys of a request in order of first use. It is a hash table with
// open addressing, which points into the request and so allocates nothing.
type keyTable struct {
	request *wire.Request
	slots   []int32     // a key's number plus one, or 0 if the slot is free
	spans   []wire.Span // for each key
}

// reset makes room for that many keys, in a table that is at most half full.
func (t *keyTable) reset(request *wire.Request, most int) {
	t.request, t.spans = request, t.spans[:0]
	t.slots = resize(t.slots, 2<<bits.Len(uint(most)))
	clear(t.slots)
}

func (t *keyTable) len() int { return len(t.spans) }

func (t *keyTable) row(key int32) []byte { return t.request.Bytes(t.spans[key]) }

// add returns the number of a key, which it adds if need be.
func (t *keyTable) add(span wire.Span) int32 {
	slot := t.slotOf(span)
	if *slot == 0 {
		t.spans = append(t.spans, span)
		*slot = int32(len(t.spans))
	}
	return *slot - 1
}

// find returns the number of a key, or none.
func (t *keyTable) find(span wire.Span) int32 { return *t.slotOf(span) - 1 }

func (t *keyTable) slotOf(span wire.Span) *int32 {
	row, mask := t.request.Bytes(span), uint64(len(t.slots)-1)
	for i := maphash.Bytes(keySeed, row); ; i++ {
		slot := &t.slots[i&mask]
		if *slot == 0 || bytes.Equal(t.row(*slot-1), row) {
			return slot
		}
	}
}

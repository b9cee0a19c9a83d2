package job

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

var keySeed = maphash.MakeSeed()

// keyTable numbers the distinct keys of a batch in order of first use, without copying them.
type keyTable struct {
	slots []int32 // open addressing: a key's number plus one
	spans []wire.Span
}

func (t *keyTable) reset(most int) {
	t.slots, t.spans = resize(t.slots, 2<<bits.Len(uint(most))), t.spans[:0]
	clear(t.slots)
}

func (t *keyTable) len() int { return len(t.spans) }

// slot returns where a key is, or where it would be.
func (t *keyTable) slot(r *wire.Request, key []byte) *int32 {
	mask := uint64(len(t.slots) - 1)
	for i := maphash.Bytes(keySeed, key); ; i++ {
		if slot := &t.slots[i&mask]; *slot == 0 || bytes.Equal(r.Bytes(t.spans[*slot-1]), key) {
			return slot
		}
	}
}

// add returns the number of an input's key.
func (t *keyTable) add(r *wire.Request, input int32) int32 {
	span := r.Inputs[input].Key
	slot := t.slot(r, r.Bytes(span))
	if *slot == 0 {
		t.spans = append(t.spans, span)
		*slot = int32(len(t.spans))
	}
	return *slot - 1
}

// find returns the number of a key, or none.
func (t *keyTable) find(r *wire.Request, key []byte) int32 { return *t.slot(r, key) - 1 }

// chains links the inputs that belong together, in order.
type chains struct {
	next    []int32 // for each input; 0 ends a chain, as no input comes before the first
	follows []bool  // for each input: it is not the first of its chain
	last    []int32 // for each chain: its last input plus one
}

func (c *chains) reset(inputs, count int) {
	c.next, c.follows, c.last = resize(c.next, inputs), resize(c.follows, inputs), resize(c.last, count)
	clear(c.next)
	clear(c.follows)
	clear(c.last)
}

func (c *chains) link(input int32, chain int) {
	if last := c.last[chain]; last != 0 {
		c.next[last-1], c.follows[input] = input, true
	}
	c.last[chain] = input + 1
}

// appendFrom appends an input and those that follow it.
func (c *chains) appendFrom(dst []int32, input int32) []int32 {
	for dst = append(dst, input); c.next[input] != 0; dst = append(dst, input) {
		input = c.next[input]
	}
	return dst
}

package job

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"

	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

var (
	keySeed = maphash.MakeSeed()
	keySalt = maphash.String(keySeed, "")
)

// keyTable numbers the distinct keys of a batch in order of first use, without copying them.
type keyTable struct {
	slots   []int32 // open addressing: a key's number plus one
	spans   []wire.Span
	digests []digest
}

// digest is the whole of a key of 16 to 32 bytes, as most are, and the hash of any other.
type digest struct{ a, b, c, d, size uint64 }

func (t *keyTable) reset(most int) {
	t.slots, t.spans, t.digests = resize(t.slots, 2<<bits.Len(uint(most))), t.spans[:0], t.digests[:0]
	clear(t.slots)
}

func (t *keyTable) len() int { return len(t.spans) }

// number returns the number of a key. One that is not in the table is added if add is set, and is otherwise none.
func (t *keyTable) number(r *wire.Request, span wire.Span, add bool) int32 {
	key, order := r.Bytes(span), binary.LittleEndian
	var d digest
	if d.size = uint64(len(key)); d.isWhole() {
		head, tail := (*[16]byte)(key), (*[16]byte)(key[len(key)-16:])
		d.a, d.b, d.c, d.d = order.Uint64(head[:]), order.Uint64(head[8:]), order.Uint64(tail[:]), order.Uint64(tail[8:])
	} else {
		d.a = maphash.Bytes(keySeed, key)
	}
	for i := mix(d.a^keySalt, d.b^^keySalt) + mix(d.c^^keySalt, d.d+keySalt); ; i++ {
		slot := &t.slots[i&uint64(len(t.slots)-1)]
		if n := *slot - 1; n != none {
			if o := &t.digests[n]; (o.a^d.a)|(o.b^d.b)|(o.c^d.c)|(o.d^d.d)|(o.size^d.size) == 0 && (d.isWhole() || bytes.Equal(r.Bytes(t.spans[n]), r.Bytes(span))) {
				return n
			}
		} else if add {
			t.spans, t.digests = append(t.spans, span), append(t.digests, d)
			*slot = int32(len(t.spans))
			return *slot - 1
		} else {
			return none
		}
	}
}

func (d *digest) isWhole() bool { return d.size-16 <= 16 }

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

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

// from yields an input and those that follow it.
func (c *chains) from(input int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for yield(input) && c.next[input] != 0 {
			input = c.next[input]
		}
	}
}

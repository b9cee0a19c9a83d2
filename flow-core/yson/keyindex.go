package yson

import (
	"hash/maphash"
	"math/bits"
)

// keyIndex finds keys in a list of pairs that only grows, in constant time however long it gets.
// Its table is far smaller than a Go map, so it stays in the cache for longer.
type keyIndex struct {
	seed  maphash.Seed
	slots []keySlot // open addressing, at most half full
	known int
}

type keySlot struct{ hash, number uint32 } // number is the index plus one, or 0 if the slot is free

func (x *keyIndex) find(pairs []Pair, key string) int {
	const scanned = 16
	if len(pairs) <= scanned {
		return indexOf(pairs, key)
	}
	if len(x.slots) < 2*len(pairs) {
		x.grow(2 << bits.Len(uint(len(pairs))))
	}
	for ; x.known < len(pairs); x.known++ {
		x.add(keySlot{x.hash(pairs[x.known].Key), uint32(x.known + 1)})
	}
	hash, mask := x.hash(key), uint32(len(x.slots)-1)
	for i := hash & mask; x.slots[i].number != 0; i = (i + 1) & mask {
		if slot := x.slots[i]; slot.hash == hash && pairs[slot.number-1].Key == key {
			return int(slot.number - 1)
		}
	}
	return -1
}

func (x *keyIndex) hash(key string) uint32 { return uint32(maphash.String(x.seed, key)) }

func (x *keyIndex) grow(size int) {
	old := x.slots
	if old == nil {
		x.seed = maphash.MakeSeed()
	}
	x.slots = make([]keySlot, size)
	for _, slot := range old {
		if slot.number != 0 {
			x.add(slot)
		}
	}
}

func (x *keyIndex) add(slot keySlot) {
	mask := uint32(len(x.slots) - 1)
	i := slot.hash & mask
	for x.slots[i].number != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = slot
}

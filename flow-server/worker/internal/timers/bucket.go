package timers

import (
	"hash/maphash"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// bucket holds the timers of one trigger, in the order in which they were set. None has an allocation
// or a pointer of its own, so they fire from adjacent memory and the collector never looks at them.
type bucket struct {
	entries []entry
	// text has each entry's key and then its id. It is only ever appended to.
	text []byte
	// slots is a hash table of positions in entries, counted from 1, with linear probing.
	// A map from the keys would take several times the memory, and as long as all the rest of a timer.
	slots []int32
}

type entry struct {
	start              int // in text
	keySize, idSize    uint32
	event, system      uint64
	rearmedFor, stalls uint32
}

// maxScanned is the size up to which a bucket is quicker to scan than to index.
const maxScanned = 4

var seed = maphash.MakeSeed()

func (b *bucket) pack(t *Timer) entry {
	start := len(b.text)
	b.text = append(append(b.text, t.Key...), t.ID...)
	return entry{start, uint32(len(t.Key)), uint32(len(t.ID)), t.Event, t.System, t.RearmedFor, t.Stalls}
}

func (b *bucket) unpack(e *entry, trigger uint64) Timer {
	id := b.text[e.start+int(e.keySize):][:e.idSize:e.idSize]
	return Timer{b.key(e), id, trigger, e.event, e.system, e.rearmedFor, e.stalls}
}

func (b *bucket) key(e *entry) string { return raw.String(b.text[e.start:][:e.keySize]) }

// claim returns the entry of a key. If there is none, the caller must append it.
func (b *bucket) claim(key string) *entry {
	if len(b.entries) <= maxScanned {
		for i := range b.entries {
			if b.key(&b.entries[i]) == key {
				return &b.entries[i]
			}
		}
		return nil
	}
	if 2*len(b.entries) >= len(b.slots) {
		b.growSlots()
	}
	slot := b.slotOf(key)
	if *slot != 0 {
		return &b.entries[*slot-1]
	}
	*slot = int32(len(b.entries) + 1)
	return nil
}

func (b *bucket) growSlots() {
	const fewest, factor = 64, 4
	b.slots = make([]int32, max(fewest, factor*len(b.slots)))
	for i := range b.entries {
		*b.slotOf(b.key(&b.entries[i])) = int32(i + 1)
	}
}

// slotOf returns the slot that has a key, or else the free one for it.
func (b *bucket) slotOf(key string) *int32 {
	for at := maphash.String(seed, key); ; at++ {
		slot := &b.slots[at&uint64(len(b.slots)-1)]
		if *slot == 0 || b.key(&b.entries[*slot-1]) == key {
			return slot
		}
	}
}

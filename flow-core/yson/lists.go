package yson

import "github.com/flowgo/flowgo/flow-core/driver/raw"

// The decoder reads lists into slices, arrays and []any here.

// slice reads a list into a new slice, which is nil if there are no items.
func (d *decoder) slice(p *plan, v raw.Pointer) {
	if p.elem.read == opString && d.depth < MaxDepth {
		if size := takeStringList(d.data[d.pos:], raw.As[[]string](v), d.arena); size > 0 {
			d.pos += size
			return
		}
	}
	switch elem := p.elem; {
	case !d.takeOpener('[') && !d.enter(KindList):
	case elem.read == opString:
		*raw.As[[]string](v) = d.strings()
	case elem.size == 8 && (elem.read == opInt || elem.read == opUint || elem.read == opFloat):
		*raw.As[[]uint64](v) = d.words(elem)
	default:
		s := raw.As[raw.Slice](v)
		*s = raw.Slice{}
		start := d.pos
		for !d.takeCloser(']') && d.NextItem() {
			if s.Len == s.Cap {
				v.Value(p.typ).Grow(d.moreItems(s.Len, start))
			}
			s.Len++
			d.value(elem, s.Data.Add(uintptr(s.Len-1)*elem.size))
			d.noteItem(s.Len - 1)
		}
	}
}

// moreItems guesses how many items follow the count that lie between start and here: as many as the
// rest of the data has room for. The list may end long before the data does, so the guess is bounded.
func (d *decoder) moreItems(count, start int) int {
	if count == 0 {
		return 4
	}
	fitting := (len(d.data) - d.pos) / max((d.pos-start)/count, 1)
	return min(max(fitting+1, count/2), max(count, 28))
}

// smallList is how many items gather on the stack before they go to the arena.
const smallList = 16

func (d *decoder) strings() []string {
	items := make([]string, 0, smallList)
	for d.NextItem() {
		items = push(items, d.string())
		d.noteItem(len(items) - 1)
	}
	return d.arena.Strings(items)
}

// words reads numbers of eight bytes, whatever their type. A long list is not copied again.
func (d *decoder) words(elem *plan) []uint64 {
	var small [smallList]uint64
	first := 0
	if elem.read == opInt {
		first = d.takeIntItems(small[:])
	}
	for i := first; i < smallList; i++ {
		if d.takeCloser(']') || !d.NextItem() {
			return d.arena.Words(small[:i])
		}
		small[i] = d.number(elem)
		d.noteItem(i)
	}
	large := append(make([]uint64, 0, 4*smallList), small[:]...)
	for d.NextItem() {
		large = push(large, d.number(elem))
		d.noteItem(len(large) - 1)
	}
	return large
}

func (d *decoder) array(p *plan, v raw.Pointer) {
	i, count := 0, p.typ.Len()
	for ; d.NextItem(); i++ {
		if i < count {
			d.value(p.elem, v.Add(uintptr(i)*p.elem.size))
			d.noteItem(i)
		} else {
			d.Skip()
		}
	}
	d.noncanonical = d.noncanonical || i != count
}

func (d *decoder) dynamicList() []any {
	items := make([]any, 0, smallList)
	for d.NextItem() {
		items = push(items, d.dynamic())
	}
	return append(make([]any, 0, len(items)), items...)
}

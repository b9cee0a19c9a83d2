package yson

import (
	"encoding/binary"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// The take methods here are short cuts for the bytes that our own writer produces. Each either
// reads what it predicts or reads nothing, which leaves other spellings and all faults to the
// general grammar.

// shortStringSize returns the size of the binary string that starts rest, if its length takes one
// byte, and otherwise 0.
func shortStringSize(rest []byte) int {
	if len(rest) < 2 || rest[0] != markString || rest[1]&0x81 != 0 || 2+int(rest[1]>>1) > len(rest) {
		return 0
	}
	return 2 + int(rest[1]>>1)
}

func (r *Reader) takeString() bool {
	size := shortStringSize(r.data[r.pos:])
	if size == 0 {
		return false
	}
	r.text = r.data[r.pos+2 : r.pos+size]
	r.pos += size
	return true
}

// listItem returns where the text lies in a binary string of under 8 KB at pos, if a ; follows it.
// Otherwise end is 0.
func listItem(data []byte, pos int) (start, end int) {
	start = pos + 2
	if start < len(data) && data[pos] == markString {
		size := int(data[pos+1]) // a varint of one or two bytes that holds twice the length
		if size >= 0x80 {
			size += int(data[start])<<7 - 0x80
			start++
		}
		end = start + size>>1
		if size&^0x3ffe == 0 && end < len(data) && data[end] == ';' {
			return
		}
	}
	return 0, 0
}

// takeStringList reads the list of strings that starts data, and returns its size, or 0.
func takeStringList(data []byte, dst *[]string, arena *raw.Arena) int {
	if len(data) == 0 || data[0] != '[' {
		return 0
	}
	// The first pass counts the items. It notes where the first few lie, so most lists need no second one.
	var few [8]struct{ start, end int32 }
	count, closer := 0, 1
	for ; closer < len(data) && data[closer] != ']'; count++ {
		start, end := listItem(data, closer)
		if end == 0 {
			return 0
		}
		few[count&7].start, few[count&7].end = int32(start), int32(end)
		closer = end + 1
	}
	if closer == len(data) {
		return 0
	}
	list := arena.MakeStrings(count, closer)
	if text, kept := arena.Kept(data); kept && count <= len(few) {
		for i := range list {
			list[i] = text[few[i&7].start:few[i&7].end]
		}
	} else {
		for i, pos := 0, 1; i < count; i++ {
			start, end := listItem(data, pos)
			list[i], pos = arena.String(data[start:end]), end+1
		}
	}
	*dst = list
	return closer + 1
}

// takeIntItems reads the first integers of a list that has just been opened, and returns how many it put in dst.
func (r *Reader) takeIntItems(dst []uint64) (count int) {
	data, pos := r.data, r.pos
	for ; count < len(dst) && pos < len(data) && data[pos] == markInt; count++ {
		value, size := binary.Uvarint(data[pos+1:])
		end := pos + 1 + size
		if size <= 0 || end == len(data) || data[end] != ';' {
			break
		}
		dst[count], pos = unzigzag(value), end+1
	}
	if count > 0 {
		r.pos, r.fresh = pos-1, false // the last separator is left to whatever reads on
	}
	return count
}

// takeKey reads `;key=`, without the separator at the start of a map. It compares two words, which
// hold the whole of most keys: a call to compare strings would cost as much as the value does.
func (r *Reader) takeKey(k *spelledKey) bool {
	start := r.pos
	if !r.fresh {
		if start == len(r.data) || r.data[start] != ';' {
			return false
		}
		start++
	}
	rest, size := r.data[start:], len(k.text)
	switch order := binary.LittleEndian; {
	case size > len(rest):
		return false
	case size > len(k.padded) || len(rest) < 8:
		if string(rest[:size]) != k.text {
			return false
		}
	case size > 8:
		if order.Uint64(rest) != order.Uint64(k.padded[:]) || order.Uint64(rest[size-8:]) != order.Uint64(k.padded[size-8:]) {
			return false
		}
	case (order.Uint64(rest)^order.Uint64(k.padded[:]))<<(uint(64-8*size)&63) != 0:
		return false
	}
	r.pos, r.fresh = start+size, false
	return true
}

// takeAnyKey is takeKey for a key that is not known beforehand, which it leaves in r.text.
func (r *Reader) takeAnyKey() bool {
	start := r.pos
	if !r.fresh {
		if start == len(r.data) || r.data[start] != ';' {
			return false
		}
		start++
	}
	end := start + shortStringSize(r.data[start:])
	if end == start || end == len(r.data) || r.data[end] != '=' {
		return false
	}
	r.text, r.start, r.pos, r.fresh = r.data[start+2:end], start, end+1, false
	return true
}

// takeScalar reads a short string or a number of eight bytes into the value at v, if that is what its plan has.
func (d *decoder) takeScalar(p *plan, v raw.Pointer) bool {
	rest := d.data[d.pos:]
	if len(rest) < 2 || rest[0] != p.mark {
		return false
	}
	size := 0
	switch p.mark {
	case markString:
		size = shortStringSize(rest)
		if size > 0 {
			*raw.As[string](v) = d.arena.String(rest[2:size])
		}
	case markInt, markUint:
		n, length := binary.Uvarint(rest[1:])
		if length <= 0 {
			return false
		}
		if p.mark == markInt {
			n = unzigzag(n)
		}
		*raw.As[uint64](v), size = n, 1+length
	case markDouble:
		if len(rest) >= 9 {
			*raw.As[uint64](v), size = binary.LittleEndian.Uint64(rest[1:]), 9
		}
	}
	if size == 0 {
		return false
	}
	d.start = d.pos
	d.pos += size
	return true
}

// scalarMark returns the first byte of the values that takeScalar reads for a plan, or 0 if there are none.
func (p *plan) scalarMark() byte {
	switch {
	case p.read == opString:
		return markString
	case p.size != 8:
	case p.read == opInt:
		return markInt
	case p.read == opUint:
		return markUint
	case p.read == opFloat:
		return markDouble
	}
	return 0
}

// takeOpener reads the bracket that opens a container.
func (r *Reader) takeOpener(opener byte) bool {
	if r.pos == len(r.data) || r.data[r.pos] != opener || r.depth >= MaxDepth {
		return false
	}
	r.start, r.fresh = r.pos, true
	r.pos++
	r.depth++
	return true
}

// takeCloser reads the `;]` or `;}` after a last item.
func (r *Reader) takeCloser(closer int) bool {
	rest := r.data[r.pos:]
	if r.fresh || len(rest) < 2 || rest[0] != ';' || int(rest[1]) != closer || closer == '>' {
		return false
	}
	r.pos += 2
	r.depth--
	return true
}

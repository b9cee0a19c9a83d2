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

// takeStrings reads items of the open list into dst and returns how many.
func (r *Reader) takeStrings(dst []string, arena *raw.Arena) int {
	rest, count := r.data[r.pos:], 0
	for ; count < len(dst); count++ {
		item := rest
		if count > 0 || !r.fresh {
			if len(rest) == 0 || rest[0] != ';' {
				break
			}
			item = rest[1:]
		}
		size := shortStringSize(item)
		if size == 0 {
			break
		}
		dst[count], rest = arena.String(item[2:size]), item[size:]
	}
	r.pos, r.fresh = len(r.data)-len(rest), r.fresh && count == 0
	return count
}

func (r *Reader) takeInt() bool {
	rest := r.data[r.pos:]
	if len(rest) == 0 || rest[0] != markInt {
		return false
	}
	value, size := binary.Uvarint(rest[1:])
	if size <= 0 {
		return false
	}
	r.bits = unzigzag(value)
	r.pos += 1 + size
	return true
}

// takeKey reads `;key=`, without the separator at the start of a map.
func (r *Reader) takeKey(spelled string) bool {
	if r.fresh {
		spelled = spelled[1:]
	}
	end := r.pos + len(spelled)
	if end > len(r.data) || string(r.data[r.pos:end]) != spelled {
		return false
	}
	r.pos, r.fresh = end, false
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

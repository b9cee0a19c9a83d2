package rowcodec

import (
	"encoding/binary"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// unusual is what scan returns for a cell that it leaves to the general code. A cell that holds
// this very number goes there too, which costs only time.
const unusual = 0x9e3779b97f4a7c15

// scan reads the cells from the i-th, at pos, for as long as that takes no call: a loop with a call in it keeps
// its variables on the stack. kept says that strings may point into the row.
//
// It returns the op that it stopped at. For that op, it returns the cell's value or length
// and where the cell ends, or else unusual and where the cell starts.
func scan(ops []op, i int, row []byte, pos int, dst raw.Pointer, kept bool) (stop int, n uint64, end int) {
	for ; uint(i) < uint(len(ops)); i, pos = i+1, end {
		o := &ops[i]
		if o.plain == opString && kept && uint(pos+2) < uint(len(row)) {
			// The commonest cell needs none of the checks below.
			head := binary.LittleEndian.Uint16(row[pos : pos+2])
			if end = pos + 3 + int(row[pos+2]); head == o.head && row[pos+2] < 0x80 && end <= len(row) {
				*raw.As[string](dst.Add(o.offset)) = raw.String(row[pos+3 : end])
				continue
			}
		}
		if end = pos + 2; o.lead != 0 {
			if end++; uint(pos) >= uint(len(row)) || row[pos] != o.lead {
				break
			}
		}
		if end >= len(row) || binary.LittleEndian.Uint16(row[end-2:end]) != o.head {
			if end <= len(row) && binary.LittleEndian.Uint16(row[end-2:end]) == o.null && o.code != opCodec {
				continue
			}
			break
		}
		// Most cells go on with a varint: their value or their length.
		n = uint64(row[end])
		if end++; n >= 0x80 && !o.fixed {
			n &= 0x7f
			for shift := uint(7); ; shift += 7 {
				if uint(end) >= uint(len(row)) || shift == 63 && row[end] > 1 {
					return i, unusual, pos
				}
				b := uint64(row[end])
				if n, end = n|b&0x7f<<(shift&63), end+1; b < 0x80 {
					break
				}
			}
		}

		switch o.code {
		case opString, opBytes, opAny, opSkipBytes:
			if n > uint64(len(row)-end) {
				return i, unusual, pos
			}
			if end += int(n); o.code == opString && kept && !o.pointer {
				*raw.As[string](dst.Add(o.offset)) = raw.String(row[end-int(n) : end])
			} else if o.code != opSkipBytes {
				return i, n, end
			}
			continue
		case opInt:
			if n = uint64(unzigzag(n)); !o.integer.Holds(n, true) {
				return i, unusual, pos
			}
		case opUint:
			if n > o.integer.Max {
				return i, unusual, pos
			}
		case opDouble:
			if end += 7; end > len(row) {
				return i, unusual, pos
			}
			n = binary.LittleEndian.Uint64(row[end-8 : end])
		case opBool:
			if n > 1 {
				return i, unusual, pos
			}
		case opSkipFixed:
			if end += int(o.integer.size) - 1; end > len(row) {
				return i, unusual, pos
			}
			continue
		case opSkipVarint:
			continue
		case opDuration:
			if n = uint64(unzigzag(n)); !o.integer.Holds(n, true) {
				return i, unusual, pos
			}
			n *= uint64(time.Microsecond)
		case opTime:
			if n > o.integer.Max {
				return i, unusual, pos
			}
			return i, n, end
		default:
			return i, unusual, pos
		}
		if o.pointer {
			if n == unusual {
				break
			}
			return i, n, end
		}
		o.integer.store(dst.Add(o.offset), n)
	}
	return i, unusual, pos
}

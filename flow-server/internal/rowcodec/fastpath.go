package rowcodec

import (
	"encoding/binary"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// readFast reads the cells from the i-th, which starts at pos, for as long as that takes no call: a
// loop with a call in it keeps its variables on the stack, which costs a seventh of its time.
// copied says that the row is in the arena, so that strings may point into it.
//
// It returns the cell that it stopped at. If ok, that cell is valid and ends at end, and it only remains
// to call [op.store] with n, which is its value or its length. Otherwise the cell is not what its op
// expects: it starts at end, and is left to the general path.
//
//nolint:gocognit // Every message passes through this loop, and a cell takes less time than a call does.
func readFast(ops []op, i int, row []byte, pos int, dst raw.Pointer, copied bool) (stop, end int, n uint64, ok bool) {
	for ; uint(i) < uint(len(ops)); i, pos = i+1, end {
		o := &ops[i]
		if o.plain == opString && copied && uint(pos+2) < uint(len(row)) {
			// The commonest cell, a short string, needs none of the steps below.
			end = pos + 3 + int(row[pos+2])
			if binary.LittleEndian.Uint16(row[pos:pos+2]) == o.head && row[pos+2] < 0x80 && end <= len(row) {
				*raw.As[string](dst.Add(o.offset)) = raw.String(row[pos+3 : end])
				continue
			}
		}

		// Match the id and the type.
		end = pos + 2
		if o.idPrefix != 0 {
			if uint(pos) >= uint(len(row)) || row[pos] != o.idPrefix {
				break
			}
			end++
		}
		if end >= len(row) || binary.LittleEndian.Uint16(row[end-2:end]) != o.head {
			if end <= len(row) && binary.LittleEndian.Uint16(row[end-2:end]) == o.nullHead && o.code != opCodec {
				continue
			}
			break
		}

		// Most cells go on with a varint, which is the value or its length, and most often one byte.
		n = uint64(row[end])
		end++
		if n >= 0x80 && !o.fixedSize {
			n &= 0x7f
			for shift, more := uint(7), true; more; shift += 7 {
				if uint(end) >= uint(len(row)) || shift == 63 && row[end] > 1 {
					return i, pos, 0, false
				}
				n |= uint64(row[end]&0x7f) << (shift & 63)
				more = row[end] >= 0x80
				end++
			}
		}

		// Check the value and store it.
		if o.plain == opInt {
			*raw.As[uint64](dst.Add(o.offset)) = unzigzag(n)
			continue
		}
		switch o.code {
		case opSkip:
			continue
		case opDouble, opSkipDouble:
			end += 7
			if end > len(row) {
				return i, pos, 0, false
			}
			if o.code == opSkipDouble {
				continue
			}
			n = binary.LittleEndian.Uint64(row[end-8 : end])
		case opString, opBytes, opAny, opSkipBytes:
			if n > uint64(len(row)-end) {
				return i, pos, 0, false
			}
			end += int(n)
			if o.code == opString && copied && !o.pointer {
				*raw.As[string](dst.Add(o.offset)) = raw.String(row[end-int(n) : end])
			} else if o.code != opSkipBytes {
				return i, end, n, true
			}
			continue
		case opInt, opDuration:
			n = unzigzag(n)
			if !o.integer.Holds(n, true) {
				return i, pos, 0, false
			}
			if o.code == opDuration {
				n *= uint64(time.Microsecond)
			}
		case opUint, opBool, opTime:
			if n > o.integer.Max {
				return i, pos, 0, false
			}
		default:
			return i, pos, 0, false
		}
		if o.pointer || o.code == opTime {
			return i, end, n, true
		}
		o.integer.store(dst.Add(o.offset), n)
	}
	return i, pos, 0, false
}

// store completes a cell that readFast has checked. The row is cut at the end of that cell.
func (o *op) store(row []byte, n uint64, field raw.Pointer, arena *raw.Arena) error {
	data := func() []byte { return row[len(row)-int(n):] }
	switch {
	case o.code == opString && o.pointer:
		*raw.As[*string](field) = arena.NewString(data())
	case o.code == opString:
		*raw.As[string](field) = arena.String(data())
	case o.code == opBytes:
		*raw.As[[]byte](field) = arena.Bytes(data())
	case o.code == opTime:
		*raw.As[time.Time](field) = logical.TimeAt(o.kind, n)
	case o.code != opAny:
		o.integer.store(o.word(field, arena), n)
	case !logical.IsEntity(data()):
		return o.any.Decode(data(), field, arena)
	}
	return nil
}

// append writes a row. The cells of base that are not null are kept.
//
//nolint:gocognit // As for readFast.
func (e *Encoder) append(dst []byte, src raw.Pointer, base []table.Value, gaps *[]Gap) (_ []byte, err error) {
	start := len(dst)
	dst = table.AppendHeader(dst, len(e.ops))
	for i := range e.ops {
		o := &e.ops[i]
		p, cell := src.Add(o.offset), len(dst)
		// The two commonest cells need none of the steps below.
		if o.plain == opString {
			if s := *raw.As[string](p); len(s) < 0x80 {
				dst = append(append(dst, byte(o.head), byte(table.ValueString), byte(len(s))), s...)
				continue
			}
		} else if o.plain == opInt {
			dst = binary.AppendUvarint(binary.LittleEndian.AppendUint16(dst, o.head), zigzag(*raw.As[int64](p)))
			continue
		}

		// Write the id and the type.
		if o.idPrefix != 0 {
			dst = append(dst, o.idPrefix)
		}
		code := o.code
		if o.pointer {
			p = *raw.As[raw.Pointer](p)
			if p.IsNil() && o.nullable {
				dst = binary.LittleEndian.AppendUint16(dst, o.nullHead)
				continue
			} else if p.IsNil() {
				code = opCodec
			}
		}
		dst = binary.LittleEndian.AppendUint16(dst, o.head)

		// Write the data. A case that does not continue leaves the cell to the general path.
		switch code {
		case opInt, opUint:
			if n := o.integer.load(p); o.integer.Holds(n, o.integer.signed) {
				if code == opInt {
					n = zigzag(int64(n))
				}
				dst = binary.AppendUvarint(dst, n)
				continue
			}
		case opTime:
			if t := *raw.As[time.Time](p); !t.IsZero() {
				if n, err := logical.StepsTo(o.kind, t); err == nil {
					dst = binary.AppendUvarint(dst, n)
					continue
				}
			}
		case opDuration:
			if n := raw.As[time.Duration](p).Microseconds(); o.integer.Holds(uint64(n), true) {
				dst = binary.AppendUvarint(dst, zigzag(n))
				continue
			}
		case opNull:
			if base == nil {
				continue
			}
		case opDouble:
			dst = binary.LittleEndian.AppendUint64(dst, *raw.As[uint64](p))
			continue
		case opBool:
			dst = append(dst, *raw.As[byte](p))
			continue
		case opString, opUTF8, opBytes:
			// A string has the layout of the start of a slice.
			if s := *raw.As[string](p); len(s) <= table.MaxValueSize && (code != opUTF8 || utf8.ValidString(s)) {
				dst = binary.AppendUvarint(dst, uint64(len(s)))
				if len(s) >= minGap && gaps != nil && code != opBytes {
					*gaps = append(*gaps, Gap{len(dst), s})
					dst = slices.Grow(dst, len(s))[:len(dst)+len(s)]
				} else {
					dst = append(dst, s...)
				}
				continue
			}
		}
		if dst, err = o.binding.appendCell(dst[:cell], i, src.Add(o.offset), base); err != nil {
			return dst[:start], o.fail(err)
		}
	}
	return dst, nil
}

func zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }

func unzigzag(n uint64) uint64 { return n>>1 ^ -(n & 1) }

package wire

import (
	"encoding/binary"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"
)

// A tag is a field number shifted left by three, plus one of these.
const (
	varint  = 0
	fixed64 = 1
	nested  = 2
)

// moreBits are the bits of a word that say, in a varint, that another byte follows.
const moreBits = 0x8080808080808080

// Span is a range of bytes in a request. Unlike a slice it gives the collector nothing to scan.
type Span struct{ Start, End uint32 }

func span(start, end int) Span { return Span{uint32(start), uint32(end)} }

// Len returns the number of bytes in the span.
func (s Span) Len() int { return int(s.End - s.Start) }

// fields walks the fields of one protobuf message.
type fields struct {
	data      []byte // ends where the message ends
	pos       int
	malformed *bool

	// The current field: number holds a scalar, and span a nested value.
	tag    uint64
	number uint64
	span   Span
	start  int // of the value
}

// next moves to the next field. It returns false at the end, and also on malformed input.
func (f *fields) next() bool {
	data, pos := f.data, f.pos
	if pos >= len(data) {
		return false
	}
	// Nearly every field has a tag of one byte and then a varint: its value or its length.
	tag := uint64(data[pos])
	if tag >= 0x80 || tag < 8 || tag&5 != 0 {
		return f.nextRare()
	}
	f.start = pos + 1
	number, pos := uvarint(data, f.start)
	return f.accept(tag, number, pos)
}

func (f *fields) accept(tag, number uint64, pos int) bool {
	isNested := tag&7 == nested
	if pos < 0 || isNested && number > uint64(len(f.data)-pos) {
		*f.malformed = true
		return false
	}
	if isNested {
		f.span = Span{uint32(pos), uint32(pos) + uint32(number)}
		pos += int(number)
	}
	f.tag, f.number, f.pos = tag, number, pos
	return true
}

func (f *fields) nextRare() bool {
	rest := f.data[f.pos:]
	field, kind, size := protowire.ConsumeField(rest)
	if size < 0 || field > protowire.MaxValidNumber {
		return f.accept(0, 0, -1)
	}
	tag, value := uvarint(f.data, f.pos)
	switch kind {
	case protowire.VarintType, protowire.BytesType:
		f.start = value
		number, pos := uvarint(f.data, value)
		return f.accept(tag, number, pos)
	case protowire.Fixed64Type:
		return f.accept(tag, binary.LittleEndian.Uint64(f.data[value:]), f.pos+size)
	default:
		return f.accept(tag, 0, f.pos+size)
	}
}

// inner walks the current field as a message.
func (f *fields) inner() fields {
	return fields{data: f.data[:f.span.End], pos: int(f.span.Start), malformed: f.malformed}
}

// place returns the current varint as a Number.
func (f *fields) place() Number { return Number(f.start) }

func (f *fields) bytes() []byte { return f.data[f.span.Start:f.span.End] }

// uvarint returns the varint at pos and the position after it, which is negative if there is none.
func uvarint(data []byte, pos int) (uint64, int) {
	if pos < len(data) && data[pos] < 0x80 {
		return uint64(data[pos]), pos + 1
	}
	if pos+8 <= len(data) {
		word := binary.LittleEndian.Uint64(data[pos:])
		if last := ^word & moreBits; last != 0 {
			return pack(word & (last ^ (last - 1))), pos + bits.TrailingZeros64(last)/8 + 1
		}
		if pos+8 < len(data) && data[pos+8] < 0x80 {
			return pack(word) | uint64(data[pos+8])<<56, pos + 9
		}
	}
	number, size := protowire.ConsumeVarint(data[pos:])
	if size < 0 {
		return 0, -1
	}
	return number, pos + size
}

// pack joins the low seven bits of each byte of a word.
func pack(w uint64) uint64 {
	w = w&0x007f007f007f007f | w&0x7f007f007f007f00>>1
	w = w&0x00003fff00003fff | w&0x3fff00003fff0000>>2
	return w&0x000000000fffffff | w&0x0fffffff00000000>>4
}

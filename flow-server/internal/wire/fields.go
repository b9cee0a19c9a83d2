package wire

import (
	"encoding/binary"
	"math/bits"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
)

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

	// The current field: number holds a scalar, and span a length-delimited value.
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
	tag := uint64(data[pos])
	if !isCommonTag(data[pos]) {
		return f.nextRare()
	}
	f.start = pos + 1
	number, pos := uvarint(data, f.start)
	return f.accept(tag, number, pos)
}

// isCommonTag reports whether a byte is a whole tag that a varint follows: a value or a length.
func isCommonTag(b byte) bool {
	return b >= 1<<3 && b < 0x80 && b&pbtag.TypeMask&^pbtag.LengthDelimited == 0
}

// accept makes a field the current one. Its varint, or its whole scalar value, ends at pos.
func (f *fields) accept(tag, number uint64, pos int) bool {
	hasLength := tag&pbtag.TypeMask == pbtag.LengthDelimited
	if pos < 0 || hasLength && number > uint64(len(f.data)-pos) {
		*f.malformed = true
		return false
	}
	if hasLength {
		f.span = Span{uint32(pos), uint32(pos) + uint32(number)}
		pos += int(number)
	}
	f.tag, f.number, f.pos = tag, number, pos
	return true
}

// nextRare is next for all other tags, and for fixed-size values.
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
	// Times take five bytes, which are quicker to read as one word.
	if pos+8 <= len(data) {
		if last := ^word(data, pos) & moreBits; last != 0 {
			return pack(word(data, pos) & (last ^ (last - 1))), pos + bits.TrailingZeros64(last)/8 + 1
		}
	}
	number, size := protowire.ConsumeVarint(data[pos:])
	if size < 0 {
		return 0, -1
	}
	return number, pos + size
}

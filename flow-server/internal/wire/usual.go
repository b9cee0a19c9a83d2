package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Messages and state items make up nearly all of a request, and the worker writes the fields of
// each in order. These functions expect that order, which is much quicker than walking the
// fields. They give up on anything else, and leave it to that walk.

// slack is how far past a field the functions here may look.
const slack = 24

func word(data []byte, pos int) uint64 { return binary.LittleEndian.Uint64(data[pos : pos+8]) }

// short returns where the value lies of a field with the given tag and a length of one or two
// bytes. For any other field, end is beyond every request.
func short(data []byte, pos int, tag uint32) (start, end int) {
	head := binary.LittleEndian.Uint32(data[pos : pos+4])
	if head&0x80ff == tag {
		return pos + 2, pos + 2 + int(head>>8&0x7f)
	}
	if head&0x8000ff == tag {
		return pos + 3, pos + 3 + int(head>>8&0x7f|head>>9&0x3f80)
	}
	return 0, math.MaxInt32
}

// isTime reports whether a word starts with a tag and a varint of five bytes, as every time from 1979 to 3058 is.
func isTime(word, tag uint64) bool { return word&0x8080808080ff == 0x008080808000|tag }

// usualMessages reads messages from pos on, and returns where it stopped.
func (r *Request) usualMessages(data []byte, pos int) int {
	inputs := r.Inputs
	for limit := len(data) - slack; pos <= limit && len(inputs) < cap(inputs); {
		start, end := short(data, pos, 6<<3|nested)
		if end > limit {
			break
		}
		at, messageEnd := short(data, start, 1<<3|nested)
		if messageEnd > end {
			break
		}
		in := &inputs[:len(inputs)+1][len(inputs)]
		if start, at := short(data, messageEnd, 2<<3|nested); at == end {
			in.Key = span(start, end)
		} else {
			break
		}
		if start, at = short(data, at, 1<<3|nested); at > messageEnd || !isTime(word(data, at), 2<<3|varint) {
			break
		}
		in.ID, in.SystemTime = span(start, at), Number(at+1)
		if start, at = short(data, at+6, 4<<3|nested); at+14 > messageEnd || data[at] != 5<<3|varint {
			break
		}
		in.Body, in.EventTime, in.Trigger = span(start, at), Number(messageEnd-11), 0
		if !isTime(word(data, messageEnd-12), 6<<3|varint) || !isTime(word(data, messageEnd-6), 7<<3|varint) {
			break
		}
		// A stream id is a small number in a source, and otherwise fills most of 64 bits.
		if id, size := word(data, at+1), messageEnd-13-at; size == 9 && id&moreBits == moreBits && data[at+9] < 0x80 {
			in.Stream = int64(pack(id) | uint64(data[at+9])<<56)
		} else if last := ^id & moreBits; size <= 8 && bits.TrailingZeros64(last) == 8*size-1 {
			in.Stream = int64(pack(id & (last ^ (last - 1))))
		} else {
			break
		}
		inputs, pos = inputs[:len(inputs)+1], end
	}
	r.Inputs = r.Inputs[:len(inputs)]
	return pos
}

// usualStateItems reads state items from pos on, and returns where it stopped.
func (r *Request) usualStateItems(data []byte, pos int) int {
	for limit := len(data) - slack; pos <= limit; {
		start, end := short(data, pos, 3<<3|nested)
		if end > limit {
			break
		}
		keyStart, keyEnd := short(data, start, 1<<3|nested)
		if keyEnd > end || uint16(word(data, keyEnd)) != 2<<3|varint {
			break
		}
		valueStart, valueEnd := short(data, keyEnd+2, 3<<3|nested)
		if valueEnd != end {
			break
		}
		r.items, pos = append(r.items, StateItem{Key: span(keyStart, keyEnd), Value: span(valueStart, end)}), end
	}
	return pos
}

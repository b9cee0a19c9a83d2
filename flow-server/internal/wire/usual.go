package wire

import (
	"encoding/binary"
)

// Messages and state items make up nearly all of a request, and the worker writes the fields of
// each in order. These functions expect that order, which takes a third of the time of walking the
// fields. They give up on anything else, and leave it to that walk.

// slack is how far past a field the functions here may look.
const slack = 24

// usualMessages reads messages from pos on, and returns where it stopped.
func (r *Request) usualMessages(data []byte, pos int) int {
	for pos+slack <= len(data) {
		r.Inputs = append(r.Inputs, Input{})
		end := usualMessage(data, uint32(pos), &r.Inputs[len(r.Inputs)-1])
		if end == 0 {
			r.Inputs = r.Inputs[:len(r.Inputs)-1]
			break
		}
		pos = int(end)
	}
	return pos
}

// usualStateItems reads state items from pos on, and returns where it stopped.
func (r *Request) usualStateItems(data []byte, pos int) int {
	for pos+slack <= len(data) {
		r.items = append(r.items, StateItem{})
		end := usualStateItem(data, uint32(pos), &r.items[len(r.items)-1])
		if end == 0 {
			r.items = r.items[:len(r.items)-1]
			break
		}
		pos = int(end)
	}
	return pos
}

// short returns the span of a field with a length of one or two bytes, if that has the given tag.
// Otherwise its End is 0.
func short(data []byte, pos uint32, tag byte) Span {
	head := binary.LittleEndian.Uint32(data[pos:])
	switch {
	case byte(head) != tag:
		return Span{}
	case head&0x8000 == 0:
		return Span{pos + 2, pos + 2 + head>>8&0x7f}
	case head&0x800000 == 0:
		return Span{pos + 3, pos + 3 + head>>8&0x7f + head>>9&0x3f80}
	}
	return Span{}
}

// seconds reads a field that holds a varint of five bytes, as every time from 1979 to 3058 does.
func seconds(data []byte, pos uint32, tag byte) (uint64, bool) {
	word := binary.LittleEndian.Uint64(data[pos:])
	return pack(word >> 8 & 0x7f7f7f7f7f), word&0x8080808080ff == 0x008080808000|uint64(tag)
}

// usualMessage reads the keyed message that starts with its tag at pos, and returns where it ends, or 0.
func usualMessage(data []byte, pos uint32, in *Input) uint32 {
	whole := short(data, pos, 6<<3|nested)
	if whole.End == 0 || int(whole.End)+slack > len(data) {
		return 0
	}
	message := short(data, whole.Start, 1<<3|nested)
	if message.End == 0 || message.End > whole.End {
		return 0
	}
	if in.Key = short(data, message.End, 2<<3|nested); in.Key.End != whole.End {
		return 0
	}
	if in.ID = short(data, message.Start, 1<<3|nested); in.ID.End == 0 || in.ID.End > message.End {
		return 0
	}
	var hasSystemTime, hasEventTime bool
	in.SystemTime, hasSystemTime = seconds(data, in.ID.End, 2<<3|varint)
	in.Body = short(data, in.ID.End+6, 4<<3|nested)
	if !hasSystemTime || in.Body.End == 0 || in.Body.End > message.End || data[in.Body.End] != 5<<3|varint {
		return 0
	}
	stream, next := uvarint(data, int(in.Body.End)+1)
	if next+12 != int(message.End) || next < 0 {
		return 0
	}
	in.Stream = int64(stream)
	in.EventTime, hasEventTime = seconds(data, uint32(next), 6<<3|varint)
	if _, hasAlignment := seconds(data, uint32(next)+6, 7<<3|varint); !hasEventTime || !hasAlignment {
		return 0
	}
	return whole.End
}

// usualStateItem reads the item that starts with its tag at pos, and returns where it ends, or 0.
func usualStateItem(data []byte, pos uint32, item *StateItem) uint32 {
	whole := short(data, pos, 3<<3|nested)
	if whole.End == 0 || int(whole.End)+slack > len(data) {
		return 0
	}
	item.Key = short(data, whole.Start, 1<<3|nested)
	if item.Key.End == 0 || item.Key.End > whole.End || data[item.Key.End] != 2<<3|varint || data[item.Key.End+1] != 0 {
		return 0
	}
	if item.Value = short(data, item.Key.End+2, 3<<3|nested); item.Value.End != whole.End {
		return 0
	}
	return whole.End
}

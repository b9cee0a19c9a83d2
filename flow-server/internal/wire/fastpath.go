package wire

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
)

// Messages and state items make up nearly all of a request, and the worker writes the fields of
// each in order. The functions here expect that layout, which saves about 15% of a batch's CPU time
// over walking the fields. They stop at anything else, and leave it to that walk.

const (
	// slack is how far past a field the functions here may look.
	slack = 24
	// timeSize is that of a tag and a varint of five bytes, which holds every time from 1979 to 3058.
	timeSize = 6
	// moreBits are the bits of a word that say, in a varint, that another byte follows.
	moreBits = 0x8080808080808080
)

// fastMessages reads keyed messages from pos on, and returns where it stopped. Each must be laid out as
//
//	message{message_id system_timestamp payload stream_spec_id event_timestamp alignment_timestamp} key
//
//nolint:gocognit // A call for each message would give back a part of the gain.
func (r *Request) fastMessages(data []byte, pos int) int {
	inputs := r.Inputs
	for limit := len(data) - slack; pos <= limit && len(inputs) < cap(inputs); {
		start, end := shortField(data, pos, pbtag.RequestMessages)
		if end > limit {
			break
		}
		start, messageEnd := shortField(data, start, pbtag.KeyedMessageMessage)
		if messageEnd > end {
			break
		}
		keyStart, keyEnd := shortField(data, messageEnd, pbtag.KeyedMessageKey)
		idStart, idEnd := shortField(data, start, pbtag.MessageMessageID)
		if keyEnd != end || idEnd > messageEnd || !isTime(data, idEnd, pbtag.MessageSystemTimestamp) {
			break
		}
		rowStart, rowEnd := shortField(data, idEnd+timeSize, pbtag.MessagePayload)
		event := messageEnd - 2*timeSize
		if rowEnd > event-2 || data[rowEnd] != pbtag.MessageStreamSpecID ||
			!isTime(data, event, pbtag.MessageEventTimestamp) || !isTime(data, event+timeSize, pbtag.MessageAlignmentTimestamp) {
			break
		}
		// A stream id is a small number in a source, and otherwise takes nine bytes.
		stream, size := word(data, rowEnd+1), event-rowEnd-1
		if size == 9 && stream&moreBits == moreBits && data[event-1] < 0x80 {
			stream = pack(stream) | uint64(data[event-1])<<56
		} else if last := ^stream & moreBits; size <= 8 && bits.TrailingZeros64(last) == 8*size-1 {
			stream = pack(stream & (last ^ (last - 1)))
		} else {
			break
		}
		inputs, pos = inputs[:len(inputs)+1], end
		in := &inputs[len(inputs)-1]
		in.ID, in.Key, in.Body = span(idStart, idEnd), span(keyStart, end), span(rowStart, rowEnd)
		in.Stream, in.SystemTime, in.EventTime, in.Trigger = int64(stream), Number(idEnd+1), Number(event+1), 0
	}
	r.Inputs = inputs
	return pos
}

// fastStateItems reads state items from pos on, and returns where it stopped. Each must be laid out as
//
//	key erase=false state
func (r *Request) fastStateItems(data []byte, pos int) int {
	for limit := len(data) - slack; pos <= limit; {
		start, end := shortField(data, pos, pbtag.StateItems)
		if end > limit {
			break
		}
		keyStart, keyEnd := shortField(data, start, pbtag.StateItemKey)
		if keyEnd > end || uint16(word(data, keyEnd)) != pbtag.StateItemErase {
			break
		}
		valueStart, valueEnd := shortField(data, keyEnd+2, pbtag.StateItemState)
		if valueEnd != end {
			break
		}
		r.items = append(r.items, StateItem{Key: span(keyStart, keyEnd), Value: span(valueStart, end)})
		pos = end
	}
	return pos
}

// shortField returns where the value lies of a field with the given tag and a length of one or two
// bytes. For any other field, end is beyond every request.
func shortField(data []byte, pos int, tag uint32) (start, end int) {
	head := binary.LittleEndian.Uint32(data[pos : pos+4])
	if head&0x80ff == tag {
		return pos + 2, pos + 2 + int(head>>8&0x7f)
	}
	if head&0x8000ff == tag {
		return pos + 3, pos + 3 + int(head>>8&0x7f|head>>9&0x3f80)
	}
	return 0, math.MaxInt32
}

// isTime reports whether the field at pos has the tag, and a varint of five bytes.
func isTime(data []byte, pos int, tag uint64) bool {
	return word(data, pos)&0x8080808080ff == 0x008080808000|tag
}

func word(data []byte, pos int) uint64 { return binary.LittleEndian.Uint64(data[pos : pos+8]) }

// pack joins the low seven bits of each byte of a word.
func pack(w uint64) uint64 {
	w = w&0x007f007f007f007f | w&0x7f007f007f007f00>>1
	w = w&0x00003fff00003fff | w&0x3fff00003fff0000>>2
	return w&0x000000000fffffff | w&0x0fffffff00000000>>4
}

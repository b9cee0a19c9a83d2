package wire

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
)

// Destination is the part of a message that is the same for a whole stream, encoded once.
type Destination struct {
	Stream int64
	fields [16]byte // an array, which is copied without a call
	size   int
}

// NewDestination returns the destination of a stream id.
func NewDestination(stream int64) *Destination {
	// The worker overwrites the id and the system time, but they are required fields.
	required := []byte{pbtag.MessageMessageID, 0, pbtag.MessageSystemTimestamp, 0}
	d := &Destination{Stream: stream}
	d.size = copy(d.fields[:], appendNumber(required, pbtag.MessageStreamSpecID, uint64(stream)))
	return d
}

// appendTo appends the fields to b, which must have room for the whole array.
func (d *Destination) appendTo(b []byte) []byte {
	*(*[16]byte)(b[len(b) : len(b)+16]) = d.fields
	return b[:len(b)+d.size]
}

// Draft holds messages and timers, encoded as fields of a group, until it is certain that they will be sent.
type Draft struct {
	Bytes []byte
	Items []Item
	// Gaps are the parts of Bytes that are not filled in, in order. Only plain messages have any.
	Gaps []rowcodec.Gap
	// Families are the parents, as indexes of the request's inputs, of the groups that have several.
	Families [][]int32
	// longHead is by how much the head of the latest message exceeded shortHead. The next is likely the same.
	longHead int
}

// shortHead is what comes before a short row: the tags and lengths of the message and of the row.
const shortHead = 4

// Item is a timer, a message, or a run of plain messages in a draft.
type Item struct {
	// Field is the whole of it. Name is what tells a message's id apart: its id suffix, or else its row.
	Field, Name Span
	// Stream is a message's stream id.
	Stream int64
	// Group names the item's parents: it is the index of its one input, or ^n for the n-th family.
	Group int32
	// More counts the plain messages of the same stream that follow the first within Field.
	More                            int32
	ID                              driver.IDMode
	Undistributed, IsTimer, isPlain bool
}

// BeginMessage returns the draft's bytes for the caller to append a row to. They end in a gap for the
// message's head, whose size is a guess, since it depends on that of the row.
func (d *Draft) BeginMessage() []byte {
	if cap(d.Bytes)-len(d.Bytes) < overhead {
		d.Bytes = slices.Grow(d.Bytes, overhead)
	}
	return d.Bytes[:len(d.Bytes)+shortHead+d.longHead]
}

// EndPlainMessage is EndMessage for a message without options. It may join the latest item.
func (d *Draft) EndPlainMessage(b []byte, to *Destination, group int32) {
	start := len(d.Bytes)
	row := len(b) - start - shortHead - d.longHead
	// A short message needs no more than its head and its tail filled in.
	if size := smallFieldSize + row + to.size; size < 0x80 && d.longHead == 0 && cap(b)-len(b) >= len(to.fields) {
		*(*[shortHead]byte)(b[start:]) = [shortHead]byte{pbtag.GroupMessages, byte(size), pbtag.MessagePayload, byte(row)}
		b = to.appendTo(b)
	} else {
		b, _ = d.frame(b, row, to, 0)
	}
	d.Bytes = b
	if n := len(d.Items) - 1; n >= 0 {
		if last := &d.Items[n]; last.Group == group && last.Stream == to.Stream && last.isPlain && int(last.Field.End) == start {
			last.Field.End, last.More = uint32(len(b)), last.More+1
			return
		}
	}
	d.Items = append(d.Items, Item{})
	item := &d.Items[len(d.Items)-1]
	item.Field, item.Stream, item.Group, item.isPlain = span(start, len(b)), to.Stream, group, true
}

// Seal keeps the next message from joining the latest item.
func (d *Draft) Seal() {
	if n := len(d.Items); n > 0 {
		d.Items[n-1].isPlain = false
	}
}

// EndMessage adds the message whose row the caller has appended. An event time of 0 is inherited from the parents.
func (d *Draft) EndMessage(b []byte, to *Destination, group int32, eventTime uint32) *Item {
	start := len(d.Bytes)
	row := len(b) - start - shortHead - d.longHead
	b, rowStart := d.frame(b, row, to, eventTime)
	d.Bytes = b
	d.Items = append(d.Items, Item{Field: span(start, len(b)), Name: span(rowStart, rowStart+row), Stream: to.Stream, Group: group})
	return &d.Items[len(d.Items)-1]
}

// frame makes a message of the row at the end of b, which it moves if the gap for the head was the
// wrong size. It returns where the row then starts.
func (d *Draft) frame(b []byte, row int, to *Destination, eventTime uint32) (_ []byte, rowStart int) {
	size := fieldSize(row) + to.size
	if eventTime != 0 {
		size += 1 + protowire.SizeVarint(uint64(eventTime))
	}
	start, end := len(d.Bytes), len(b)
	rowStart = start + fieldSize(size) - size + fieldSize(row) - row
	b = slices.Grow(b, overhead)
	if rowStart != end-row {
		copy(b[rowStart:rowStart+row], b[end-row:])
		d.moveGaps(end-row, rowStart-(end-row))
		d.longHead = rowStart - start - shortHead
	}
	b = appendHead(b[:start], pbtag.GroupMessages, size)
	b = appendHead(b, pbtag.MessagePayload, row)
	b = to.appendTo(b[:rowStart+row])
	if eventTime != 0 {
		b = appendNumber(b, pbtag.MessageEventTimestamp, uint64(eventTime))
	}
	return b, rowStart
}

// SetSuffix gives the latest message an id suffix.
func (d *Draft) SetSuffix(suffix string) {
	item, start := &d.Items[len(d.Items)-1], len(d.Bytes)
	d.Bytes = append(d.Bytes, suffix...)
	item.ID, item.Name = driver.IDFromSuffix, span(start, len(d.Bytes))
}

// AddTimer adds a new timer. An event time of 0 is inherited from the parents.
func (d *Draft) AddTimer(group int32, stream string, trigger, eventTime uint32) {
	var buffer [16]byte
	times := appendNumber(buffer[:0], pbtag.NewTimerTriggerTimestamp, uint64(trigger))
	if eventTime != 0 {
		times = appendNumber(times, pbtag.NewTimerEventTimestamp, uint64(eventTime))
	}
	start := len(d.Bytes)
	b := append(appendHead(d.Bytes, pbtag.GroupTimers, len(times)+fieldSize(len(stream))), times...)
	d.Bytes = appendBytes(b, pbtag.NewTimerStreamID, stream)
	d.Items = append(d.Items, Item{Field: span(start, len(d.Bytes)), Group: group, IsTimer: true})
}

// Reset empties the draft.
func (d *Draft) Reset() {
	clear(d.Families)
	d.Bytes, d.Items, d.Families = d.Bytes[:0], d.Items[:0], d.Families[:0]
	d.DropGaps()
}

// At returns a span of the draft.
func (d *Draft) At(s Span) []byte { return d.Bytes[s.Start:s.End] }

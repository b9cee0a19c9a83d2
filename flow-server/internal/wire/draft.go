package wire

import (
	"encoding/binary"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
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
	required := []byte{1<<3 | nested, 0, 2<<3 | varint, 0}
	d := &Destination{Stream: stream}
	d.size = copy(d.fields[:], appendNumber(required, 5<<3|varint, uint64(stream)))
	return d
}

// Draft holds messages and timers, encoded as fields of a group, until it is certain that they will be sent.
type Draft struct {
	Bytes []byte
	Items []Item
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

// BeginMessage returns the draft's bytes for the caller to append a row to.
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
	if size := row + 2 + to.size; size < 0x80 && d.longHead == 0 && cap(b)-len(b) >= len(to.fields) {
		binary.LittleEndian.PutUint32(b[start:start+4], uint32(1<<3|nested|size<<8|(4<<3|nested)<<16|row<<24))
		*(*[16]byte)(b[len(b) : len(b)+16]) = to.fields
		b = b[:len(b)+to.size]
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

// frame makes a message of any row at the end of b, and returns where the row then starts.
func (d *Draft) frame(b []byte, row int, to *Destination, eventTime uint32) (_ []byte, rowStart int) {
	start, rowEnd, tail := len(d.Bytes), len(b), to.size
	if eventTime != 0 {
		tail += 1 + varintSize(uint64(eventTime))
	}
	size := nestedSize(row) + tail
	end := start + nestedSize(size)
	b = slices.Grow(b, overhead)[:end+len(to.fields)]
	if rowStart = end - tail - row; rowStart != rowEnd-row {
		copy(b[rowStart:], b[:rowEnd][rowEnd-row:])
		d.longHead = rowStart - start - shortHead
	}
	putNumber(b, putNumber(b, start, 1<<3|nested, size), 4<<3|nested, row)
	*(*[16]byte)(b[end-tail:]) = to.fields
	if eventTime != 0 {
		putNumber(b, end-tail+to.size, 6<<3|varint, int(eventTime))
	}
	return b[:end], rowStart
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
	times := appendNumber(buffer[:0], 1<<3|varint, uint64(trigger))
	if eventTime != 0 {
		times = appendNumber(times, 2<<3|varint, uint64(eventTime))
	}
	start := len(d.Bytes)
	b := append(appendHead(d.Bytes, 2<<3|nested, len(times)+nestedSize(len(stream))), times...)
	d.Bytes = append(appendHead(b, 3<<3|nested, len(stream)), stream...)
	d.Items = append(d.Items, Item{Field: span(start, len(d.Bytes)), Group: group, IsTimer: true})
}

// Reset empties the draft.
func (d *Draft) Reset() {
	clear(d.Families)
	d.Bytes, d.Items, d.Families = d.Bytes[:0], d.Items[:0], d.Families[:0]
}

// At returns a span of the draft.
func (d *Draft) At(s Span) []byte { return d.Bytes[s.Start:s.End] }

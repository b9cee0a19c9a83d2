package wire

import "github.com/flowgo/flowgo/flow-core/driver"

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

// Draft holds messages and timers until it is certain that they will be sent.
type Draft struct {
	Bytes []byte
	Items []Item
}

// Item is a message or a timer in a draft.
type Item struct {
	// To is nil for a timer.
	To *Destination
	// Bytes[Start:End] is the row or the encoded timer, and with IDFromSuffix Bytes[End:SuffixEnd] is that.
	Start, End, SuffixEnd uint32
	EventTime             uint32
	// Group is the caller's name for the item's parents.
	Group         int32
	ID            driver.IDMode
	Undistributed bool
}

// AddTimer adds a new timer. An event time of 0 is inherited from the parents.
func (d *Draft) AddTimer(group int32, stream string, trigger, eventTime uint32) {
	start := uint32(len(d.Bytes))
	b := appendNumber(d.Bytes, 1<<3|varint, uint64(trigger))
	if eventTime != 0 {
		b = appendNumber(b, 2<<3|varint, uint64(eventTime))
	}
	d.Bytes = append(appendHead(b, 3<<3|nested, len(stream)), stream...)
	d.Items = append(d.Items, Item{Start: start, End: uint32(len(d.Bytes)), Group: group})
}

func (it *Item) size() int {
	body := int(it.End - it.Start)
	if it.To == nil {
		return body
	}
	size := it.To.size + nestedSize(body)
	if it.EventTime != 0 {
		size += 1 + varintSize(uint64(it.EventTime))
	}
	return size
}

func (it *Item) suffixSize() int {
	if it.ID == driver.IDFromSuffix {
		return 2 + nestedSize(int(it.SuffixEnd-it.End))
	}
	return 2
}

// Group writes items of a draft as the outputs of some inputs of the request.
func (r *Response) Group(request *Request, parents []int32, items []Item, draft []byte) {
	size, flags, suffixes := 0, false, false
	for i := range items {
		it := &items[i]
		size += nestedSize(it.size())
		flags, suffixes = flags || it.Undistributed, suffixes || it.ID != driver.IDFromPosition
	}
	for _, parent := range parents {
		size += nestedSize(request.Inputs[parent].ID.Len())
	}
	if flags || suffixes {
		r.lists = appendLists(r.lists[:0], items, draft, flags, suffixes)
		size += len(r.lists)
	}

	b := r.room(size)
	pos := putNumber(b, 0, 1<<3|nested, size)
	for i := range items {
		it := &items[i]
		body := draft[it.Start:it.End]
		if it.To == nil {
			pos = putNumber(b, pos, 2<<3|nested, len(body))
		} else {
			pos = putNumber(b, pos, 1<<3|nested, it.size())
			*(*[16]byte)(b[pos:]) = it.To.fields
			if pos += it.To.size; it.EventTime != 0 {
				pos = putNumber(b, pos, 6<<3|varint, int(it.EventTime))
			}
			pos = putNumber(b, pos, 4<<3|nested, len(body))
		}
		pos += copy(b[pos:], body)
	}
	for _, parent := range parents {
		id := request.Bytes(request.Inputs[parent].ID)
		pos = putNumber(b, pos, 3<<3|nested, len(id))
		pos += copy(b[pos:], id)
	}
	if flags || suffixes {
		pos += copy(b[pos:], r.lists)
	}
	r.wrote(pos)
}

// appendLists encodes the two lists that must have no entry, or one for every message of a group.
func appendLists(b []byte, items []Item, draft []byte, flags, suffixes bool) []byte {
	for i := range items {
		it := &items[i]
		if it.To == nil {
			continue
		}
		if flags && it.Undistributed {
			b = append(b, 4<<3|varint, 0)
		} else if flags {
			b = append(b, 4<<3|varint, 1)
		}
		if suffixes {
			b = append(appendHead(b, 5<<3|nested, it.suffixSize()), 1<<3|varint, byte(it.ID))
		}
		if it.ID == driver.IDFromSuffix {
			b = appendBytes(b, 2<<3|nested, draft[it.End:it.SuffixEnd])
		}
	}
	return b
}

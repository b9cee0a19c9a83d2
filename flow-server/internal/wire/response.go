package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/proto/companionpb"
)

const (
	// MaxSize is the most that a response's data may hold: gRPC's limit, less the envelope.
	MaxSize = math.MaxInt32 - envelopeSize

	envelopeSize = 80
	segmentSize  = 256 << 10
	// overhead covers the tags, lengths and numbers around any one run of bytes.
	overhead = 64
)

// Response builds a ProcessBatch response in pooled segments. It ends with Finish or Discard.
type Response struct {
	done    mem.BufferSlice // its first place is kept for the envelope
	size    int             // of all segments, the free part of the open one included
	segment *[]byte
	free    []byte // the rest of the open segment
	lists   []byte // scratch space of Group
}

// Size returns the number of bytes written so far.
func (r *Response) Size() int { return r.size - len(r.free) }

// room returns free space for n bytes and their overhead. The caller says how much of it it wrote.
func (r *Response) room(n int) []byte {
	if len(r.free) < n+overhead {
		r.grow(n)
	}
	return r.free
}

func (r *Response) wrote(n int) { r.free = r.free[n:] }

func (r *Response) grow(n int) {
	r.closeSegment()
	r.segment = Pool.Get(max(n+overhead, segmentSize))
	r.free, r.size = *r.segment, r.size+len(*r.segment)
}

func (r *Response) closeSegment() {
	if r.done == nil {
		r.done = append(make(mem.BufferSlice, 0, 4), mem.SliceBuffer(nil))
	}
	if r.segment != nil {
		*r.segment = (*r.segment)[:len(*r.segment)-len(r.free)]
		r.done, r.size = append(r.done, mem.NewBuffer(r.segment, Pool)), r.Size()
		r.segment, r.free = nil, nil
	}
}

// Discard drops what was written.
func (r *Response) Discard() {
	r.closeSegment()
	r.done.Free()
	*r = Response{}
}

// Finish returns the whole response. gRPC frees it once it is sent.
func (r *Response) Finish(request *Request, status companionpb.Status, cpu time.Duration) mem.BufferSlice {
	r.closeSegment()
	b := make([]byte, 0, envelopeSize)
	b = appendGUID(b, 1<<3|nested, request.RequestID)
	b = appendGUID(b, 2<<3|nested, request.JobID)
	nanoseconds := uint64(max(cpu, 0))
	b = appendHead(b, 4<<3|nested, 3+varintSize(nanoseconds))
	b = appendNumber(append(b, 1<<3|varint, 0), 2<<3|varint, nanoseconds)
	b = appendNumber(b, 5<<3|varint, uint64(status))
	if status == companionpb.Status_STATUS_OK {
		// The data comes last, because only now is its length known.
		b = appendHead(b, 3<<3|nested, r.size)
	}
	body := r.done
	body[0], *r = mem.SliceBuffer(b), Response{}
	return body
}

// StateChange is a new value for a key, or its removal.
type StateChange struct {
	Key Span
	// Start and End place the value in the bytes given to State.
	Start, End int
	Erase      bool
}

func (c *StateChange) size() int {
	if c.Erase {
		return nestedSize(c.Key.Len()) + 2
	}
	return nestedSize(c.Key.Len()) + 2 + nestedSize(c.End-c.Start)
}

// State writes the changes to one internal or external state, and returns their size.
func (r *Response) State(request *Request, kind StateKind, name string, format int32, changes []StateChange, values []byte) int {
	size := nestedSize(len(name))
	if format != FormatRow {
		size += 2
	}
	for i := range changes {
		size += nestedSize(changes[i].size())
	}
	b := r.room(len(name))
	pos := putNumber(b, putNumber(b, 0, (2+byte(kind))<<3|nested, size), 1<<3|nested, len(name))
	if pos += copy(b[pos:], name); format != FormatRow {
		pos = putNumber(b, pos, 4<<3|varint, int(format))
	}
	r.wrote(pos)
	for i := range changes {
		c := &changes[i]
		itemSize := c.size()
		b = r.room(itemSize)
		pos = putNumber(b, putNumber(b, 0, 3<<3|nested, itemSize), 1<<3|nested, c.Key.Len())
		if pos += copy(b[pos:], request.Bytes(c.Key)); c.Erase {
			pos = putNumber(b, pos, 2<<3|varint, 1)
		} else {
			pos = putNumber(b, putNumber(b, pos, 2<<3|varint, 0), 3<<3|nested, c.End-c.Start)
			pos += copy(b[pos:], values[c.Start:c.End])
		}
		r.wrote(pos)
	}
	return size
}

// putNumber writes a tag and a varint, which is a value or a length, and returns the position after them.
func putNumber(b []byte, pos int, tag byte, n int) int {
	b[pos] = tag
	for ; n >= 0x80; n >>= 7 {
		pos++
		b[pos] = byte(n) | 0x80
	}
	b[pos+1] = byte(n)
	return pos + 2
}

func appendGUID(b []byte, tag byte, id guid.GUID) []byte {
	b = binary.LittleEndian.AppendUint64(append(b, tag, 18, 1<<3|fixed64), id.First)
	return binary.LittleEndian.AppendUint64(append(b, 2<<3|fixed64), id.Second)
}

func appendNumber(b []byte, tag byte, n uint64) []byte {
	return binary.AppendUvarint(append(b, tag), n)
}

func appendHead(b []byte, tag byte, size int) []byte { return appendNumber(b, tag, uint64(size)) }

func appendBytes(b []byte, tag byte, value []byte) []byte {
	return append(appendHead(b, tag, len(value)), value...)
}

func varintSize(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }

// nestedSize is the size of a field that holds n bytes.
func nestedSize(n int) int {
	size := n + 2
	for ; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/flowgo/flowgo/flow-server/spec"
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
	size    int             // of the segments in done
	segment *[]byte
	buf     []byte
	lists   []byte // scratch space of Group
}

// Size returns the number of bytes written so far.
func (r *Response) Size() int { return r.size + len(r.buf) }

// room returns the open segment, with space for n more bytes and their overhead.
func (r *Response) room(n int) []byte {
	if cap(r.buf)-len(r.buf) < n+overhead {
		r.grow(n + overhead)
	}
	return r.buf
}

func (r *Response) grow(n int) {
	r.closeSegment()
	r.segment = Pool.Get(max(n, segmentSize))
	r.buf = (*r.segment)[:0]
}

func (r *Response) closeSegment() {
	if r.done == nil {
		r.done = append(make(mem.BufferSlice, 0, 4), mem.SliceBuffer(nil))
	}
	if r.segment != nil {
		*r.segment = r.buf
		r.done, r.size = append(r.done, mem.NewBuffer(r.segment, Pool)), r.Size()
		r.segment, r.buf = nil, nil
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
	b := appendHead(r.room(len(name)), (2+byte(kind))<<3|nested, size)
	b = append(appendHead(b, 1<<3|nested, len(name)), name...)
	if format != FormatRow {
		b = append(b, 4<<3|varint, byte(format))
	}
	r.buf = b
	for i := range changes {
		c := &changes[i]
		itemSize := c.size()
		b = appendHead(r.room(itemSize), 3<<3|nested, itemSize)
		b = appendBytes(b, 1<<3|nested, request.Bytes(c.Key))
		if c.Erase {
			r.buf = append(b, 2<<3|varint, 1)
		} else {
			r.buf = appendBytes(append(b, 2<<3|varint, 0), 3<<3|nested, values[c.Start:c.End])
		}
	}
	return size
}

func appendGUID(b []byte, tag byte, id spec.GUID) []byte {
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

func varintSize(n uint64) int { return int(9*uint(bits.Len64(n))+64) / 64 }

// nestedSize is the size of a field that holds n bytes.
func nestedSize(n int) int { return 1 + varintSize(uint64(n)) + n }

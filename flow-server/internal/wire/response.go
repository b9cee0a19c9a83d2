package wire

import (
	"encoding/binary"
	"math"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/proto/companionpb"
)

const (
	// MaxSize is the most that a response's data may hold: gRPC's limit, less the envelope.
	MaxSize = math.MaxInt32 - envelopeSize

	envelopeSize = 80
	segmentSize  = 256 << 10
	// overhead covers the tags, lengths and numbers around any one run of bytes.
	overhead = 64
	// smallFieldSize is that of a tag and a varint of one byte.
	smallFieldSize = 2
	// guidSize is that of two fields of eight bytes.
	guidSize = 18
)

// Response builds a ProcessBatch response in pooled segments. It ends with Finish or Discard.
type Response struct {
	done    mem.BufferSlice // its first place is kept for the envelope
	size    int             // of all segments, the free part of the open one included
	segment *[]byte
	free    []byte         // the rest of the open segment
	inserts []rowcodec.Gap // the long strings that go into the open segment
	rest    remainder      // of the current group
}

// Size returns the number of bytes written so far.
func (r *Response) Size() int { return r.size - len(r.free) }

// room returns an empty slice with space for n bytes and their overhead. The caller appends to it, and gives it to wrote.
func (r *Response) room(n int) []byte {
	if len(r.free) < n+overhead {
		r.grow(n)
	}
	return r.free[:0]
}

func (r *Response) wrote(b []byte) { r.free = r.free[len(b):] }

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
		r.addSegment(mem.NewBuffer(r.segment, Pool))
		r.size = r.Size()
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
	b = appendGUID(b, pbtag.ResponseRequestID, request.RequestID)
	b = appendGUID(b, pbtag.ResponseJobID, request.JobID)
	nanoseconds := uint64(max(cpu, 0))
	b = appendHead(b, pbtag.ResponseMetrics, smallFieldSize+1+protowire.SizeVarint(nanoseconds))
	b = appendNumber(append(b, pbtag.MetricsAllocatedBytes, 0), pbtag.MetricsCPUTimeNs, nanoseconds)
	b = appendNumber(b, pbtag.ResponseStatus, uint64(status))
	if status == companionpb.Status_STATUS_OK {
		// The data comes last, because only now is its length known.
		b = appendHead(b, pbtag.ResponseData, r.size)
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
		return fieldSize(c.Key.Len()) + smallFieldSize
	}
	return fieldSize(c.Key.Len()) + smallFieldSize + fieldSize(c.End-c.Start)
}

// State writes the changes to one internal or external state, and returns their size.
func (r *Response) State(request *Request, kind StateKind, name string, format int32, changes []StateChange, values []byte) int {
	size := fieldSize(len(name))
	if format != FormatRow {
		size += smallFieldSize
	}
	for i := range changes {
		size += fieldSize(changes[i].size())
	}
	tag := byte(pbtag.BatchResultInternalStates)
	if kind == External {
		tag = pbtag.BatchResultExternalStates
	}
	b := appendHead(r.room(len(name)), tag, size)
	b = appendBytes(b, pbtag.StateName, name)
	if format != FormatRow {
		b = appendNumber(b, pbtag.StateFormat, uint64(format))
	}
	r.wrote(b)
	for i := range changes {
		c := &changes[i]
		itemSize := c.size()
		b = appendHead(r.room(itemSize), pbtag.StateItems, itemSize)
		b = appendBytes(b, pbtag.StateItemKey, request.Bytes(c.Key))
		if c.Erase {
			b = append(b, pbtag.StateItemErase, 1)
		} else {
			b = appendBytes(append(b, pbtag.StateItemErase, 0), pbtag.StateItemState, values[c.Start:c.End])
		}
		r.wrote(b)
	}
	return size
}

func appendGUID(b []byte, tag byte, id guid.GUID) []byte {
	b = binary.LittleEndian.AppendUint64(append(b, tag, guidSize, pbtag.GUIDFirst), id.First)
	return binary.LittleEndian.AppendUint64(append(b, pbtag.GUIDSecond), id.Second)
}

// appendNumber appends a tag and a varint.
func appendNumber(b []byte, tag byte, n uint64) []byte {
	if n < 0x80 {
		return append(b, tag, byte(n))
	}
	return binary.AppendUvarint(append(b, tag), n)
}

// appendHead appends what comes before a value of this size.
func appendHead(b []byte, tag byte, size int) []byte { return appendNumber(b, tag, uint64(size)) }

func appendBytes[T string | []byte](b []byte, tag byte, value T) []byte {
	return append(appendHead(b, tag, len(value)), value...)
}

// fieldSize is the size of a field that holds n bytes.
func fieldSize(n int) int {
	size := n + 2
	for ; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

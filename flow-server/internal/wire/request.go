// Package wire reads ProcessBatch requests and writes their responses without generated code,
// which alone would cost more than the rest of a batch. Tests hold it against that code.
package wire

import (
	"errors"
	"sync"

	"google.golang.org/grpc/mem"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
)

// Request is a parsed ProcessBatch request. All its bytes are pooled, and die with Free.
type Request struct {
	RequestID, JobID guid.GUID
	ComputationID    []byte
	// JobInfo is the encoded message, or nil if the request has none.
	JobInfo []byte
	Streams []Stream
	// Inputs holds the messages, then the timers, then the visits.
	Inputs                   []Input
	Messages, Timers, Visits int
	States                   []State
	Watermarks               []Watermark
	Now, Epoch               uint64

	size           int
	data           []byte // is in buffer, or else is compacted
	buffer         mem.Buffer
	frames         frames
	compacted      []byte
	left           []leftRow
	timers, visits []Input
	items          []StateItem
	pooling        HighWater
}

// Input is a message, a fired timer or a key visit.
type Input struct {
	ID, Key Span
	// Body is a message's row, or the stream name of a timer or a visit. Read a row with [Request.Row].
	Body                           Span
	Stream                         int64
	EventTime, SystemTime, Trigger Number
}

// Number is the place of a varint in a request, or 0 for one that is absent. Few are ever read.
type Number uint32

// Number returns the value of a varint of the request.
func (r *Request) Number(at Number) uint64 {
	if at == 0 {
		return 0
	}
	n, _ := uvarint(r.data, int(at))
	return n
}

// Stream is an entry of a request's own stream table.
type Stream struct {
	Name, Schema []byte
	ID           int64
}

// StateKind says in which list a state travels.
type StateKind uint8

// The kinds of state.
const (
	Internal StateKind = iota
	External
	Joined
)

// The formats of external state.
const (
	FormatRow   = 0
	FormatProto = 1
)

// State holds the stored values of one state.
type State struct {
	Kind                    StateKind
	Name, Schema, ProtoType []byte
	Format                  int32
	Items                   []StateItem
	// Size is the state's size on the wire.
	Size int
}

// StateItem is one key's value.
type StateItem struct {
	Key, Value Span
	Erase      bool
}

// Watermark holds a stream's watermarks, in seconds.
type Watermark struct {
	Stream        []byte
	Event, System uint64
}

var (
	requests     = sync.Pool{New: func() any { return new(Request) }}
	errMalformed = errors.New("the ProcessBatch request is not well-formed protobuf")
)

// ParseRequest parses a request body. The caller frees the result.
func ParseRequest(body mem.BufferSlice) (*Request, error) { return parseRequest(body, 1<<20) }

// parseRequest leaves large rows in their frames if the request has at least compactFrom bytes.
func parseRequest(body mem.BufferSlice, compactFrom int) (*Request, error) {
	r := requests.Get().(*Request)
	if r.size = body.Len(); r.size >= compactFrom {
		r.frames.hold(body)
	}
	if r.size < compactFrom || !r.compact() {
		r.frames.free()
		r.buffer = body.MaterializeToBuffer(Pool)
		r.data, r.left = r.buffer.ReadOnlyData(), r.left[:0]
	}
	malformed := false
	r.parse(fields{data: r.data, malformed: &malformed})
	if malformed {
		r.Free()
		return nil, errMalformed
	}
	r.Messages, r.Timers, r.Visits = len(r.Inputs), len(r.timers), len(r.visits)
	r.Inputs = append(append(r.Inputs, r.timers...), r.visits...)
	return r, nil
}

// Free returns the request to its pool.
func (r *Request) Free() {
	if r.frames.free(); r.buffer != nil {
		r.buffer.Free()
	}
	if !r.pooling.Keep(r.size) {
		return
	}
	clear(r.Streams)
	clear(r.States)
	clear(r.Watermarks)
	*r = Request{
		Streams: r.Streams[:0], Inputs: r.Inputs[:0], States: r.States[:0], Watermarks: r.Watermarks[:0],
		timers: r.timers[:0], visits: r.visits[:0], items: r.items[:0], pooling: r.pooling,
		frames: r.frames, compacted: r.compacted, left: r.left[:0],
	}
	requests.Put(r)
}

// Bytes returns a span of the request.
func (r *Request) Bytes(s Span) []byte { return r.data[s.Start:s.End] }

// Body returns the request as it was received.
func (r *Request) Body() []byte {
	if len(r.left) == 0 {
		return r.data
	}
	return r.frames.buffers.Materialize()
}

// Size returns the length of the request's body.
func (r *Request) Size() int { return r.size }

func (r *Request) parse(f fields) {
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			parseGUID(f.inner(), &r.RequestID)
		case 2<<3 | nested:
			parseGUID(f.inner(), &r.JobID)
		case 3<<3 | nested:
			r.ComputationID = f.bytes()
		case 4<<3 | nested:
			if r.JobInfo == nil {
				r.JobInfo = []byte{}
			}
			r.JobInfo = append(r.JobInfo, f.bytes()...)
		case 5<<3 | nested:
			r.Streams = append(r.Streams, parseStream(f.inner()))
		case 6<<3 | nested:
			r.Inputs = append(r.Inputs, Input{})
			parseKeyedMessage(f.inner(), &r.Inputs[len(r.Inputs)-1])
			f.pos = r.usualMessages(f.data, f.pos)
		case 7<<3 | nested:
			r.timers = append(r.timers, parseTimer(f.inner()))
		case 8<<3 | nested:
			r.parseState(f.inner(), Internal)
		case 9<<3 | nested:
			r.parseState(f.inner(), External)
		case 10<<3 | nested:
			r.Watermarks = append(r.Watermarks, parseWatermark(f.inner()))
		case 11<<3 | nested:
			// A visit has the fields of a timer, less the trigger.
			r.visits = append(r.visits, parseTimer(f.inner()))
		case 12<<3 | nested:
			r.parseState(f.inner(), Joined)
		case 13<<3 | varint:
			r.Now = f.number
		case 14<<3 | varint:
			r.Epoch = f.number
		}
	}
}

func parseGUID(f fields, id *guid.GUID) {
	for f.next() {
		switch f.tag {
		case 1<<3 | fixed64:
			id.First = f.number
		case 2<<3 | fixed64:
			id.Second = f.number
		}
	}
}

func parseStream(f fields) (s Stream) {
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			s.Name = f.bytes()
		case 2<<3 | varint:
			s.ID = int64(f.number)
		case 3<<3 | nested:
			s.Schema = f.bytes()
		}
	}
	return s
}

func parseKeyedMessage(f fields, in *Input) {
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			parseMessage(f.inner(), in)
		case 2<<3 | nested:
			in.Key = f.span
		}
	}
}

func parseMessage(f fields, in *Input) {
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			in.ID = f.span
		case 2<<3 | varint:
			in.SystemTime = f.place()
		case 4<<3 | nested:
			in.Body = f.span
		case 5<<3 | varint:
			in.Stream = int64(f.number)
		case 6<<3 | varint:
			in.EventTime = f.place()
		}
	}
}

func parseTimer(f fields) (in Input) {
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			in.ID = f.span
		case 2<<3 | varint:
			in.SystemTime = f.place()
		case 3<<3 | varint:
			in.EventTime = f.place()
		case 4<<3 | nested:
			in.Body = f.span
		case 5<<3 | nested:
			in.Key = f.span
		case 6<<3 | varint:
			in.Trigger = f.place()
		}
	}
	return in
}

func (r *Request) parseState(f fields, kind StateKind) {
	s, first := State{Kind: kind, Size: len(f.data) - f.pos}, len(r.items)
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			s.Name = f.bytes()
		case 2<<3 | nested:
			s.Schema = f.bytes()
		case 3<<3 | nested:
			r.items = append(r.items, parseStateItem(f.inner()))
			f.pos = r.usualStateItems(f.data, f.pos)
		case 4<<3 | varint:
			s.Format = int32(f.number)
		case 5<<3 | nested:
			s.ProtoType = f.bytes()
		}
	}
	s.Items = r.items[first:]
	r.States = append(r.States, s)
}

func parseStateItem(f fields) (item StateItem) {
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			item.Key = f.span
		case 2<<3 | varint:
			item.Erase = f.number != 0
		case 3<<3 | nested:
			item.Value = f.span
		}
	}
	return item
}

func parseWatermark(f fields) (w Watermark) {
	for f.next() {
		switch f.tag {
		case 1<<3 | nested:
			w.Stream = f.bytes()
		case 2<<3 | varint:
			w.Event = f.number
		case 3<<3 | varint:
			w.System = f.number
		}
	}
	return w
}

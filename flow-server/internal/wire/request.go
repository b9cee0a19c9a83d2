package wire

import (
	"encoding/binary"
	"errors"
	"sync"

	"google.golang.org/grpc/mem"

	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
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
	data           []byte // the bytes of buffer, or else those of compacted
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

// MessagesBefore counts the messages whose event time is before a limit. Varints of one length are
// in the order of their values when read as little-endian numbers, so the usual time is not decoded.
func (r *Request) MessagesBefore(limit uint64) (count int) {
	const fiveBytes, fiveBytesMore = 1<<40 - 1, 0x0080808080
	var encoded [binary.MaxVarintLen64]byte
	isUsual := binary.PutUvarint(encoded[:], limit) == timeSize-1
	data, encodedLimit := r.data, word(encoded[:], 0)
	for i := range r.Inputs[:r.Messages] {
		at, before := r.Inputs[i].EventTime, false
		if isUsual && at != 0 && int(at)+8 <= len(data) && word(data, int(at))&fiveBytes&moreBits == fiveBytesMore {
			before = word(data, int(at))&fiveBytes < encodedLimit
		} else {
			before = r.Number(at) < limit
		}
		if before {
			count++
		}
	}
	return count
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
	r.size = body.Len()
	if r.size < compactFrom || !r.compact(body) {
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
	r.frames.free()
	if r.buffer != nil {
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
		case pbtag.RequestRequestID:
			parseGUID(f.inner(), &r.RequestID)
		case pbtag.RequestJobID:
			parseGUID(f.inner(), &r.JobID)
		case pbtag.RequestComputationID:
			r.ComputationID = f.bytes()
		case pbtag.RequestJobInfo:
			if r.JobInfo == nil {
				r.JobInfo = []byte{}
			}
			r.JobInfo = append(r.JobInfo, f.bytes()...)
		case pbtag.RequestStreams:
			r.Streams = append(r.Streams, parseStream(f.inner()))
		case pbtag.RequestMessages:
			r.Inputs = append(r.Inputs, Input{})
			parseKeyedMessage(f.inner(), &r.Inputs[len(r.Inputs)-1])
			f.pos = r.fastMessages(f.data, f.pos)
		case pbtag.RequestTimers:
			r.timers = append(r.timers, parseTimer(f.inner()))
		case pbtag.RequestInternalStates:
			r.parseState(f.inner(), Internal)
		case pbtag.RequestExternalStates:
			r.parseState(f.inner(), External)
		case pbtag.RequestWatermarks:
			r.Watermarks = append(r.Watermarks, parseWatermark(f.inner()))
		case pbtag.RequestVisits:
			// A visit has the fields of a timer, less the trigger.
			r.visits = append(r.visits, parseTimer(f.inner()))
		case pbtag.RequestJoinedExternalStates:
			r.parseState(f.inner(), Joined)
		case pbtag.RequestCurrentTimestamp:
			r.Now = f.number
		case pbtag.RequestEpochUniqueSeqNo:
			r.Epoch = f.number
		}
	}
}

func parseGUID(f fields, id *guid.GUID) {
	for f.next() {
		switch f.tag {
		case pbtag.GUIDFirst:
			id.First = f.number
		case pbtag.GUIDSecond:
			id.Second = f.number
		}
	}
}

func parseStream(f fields) (s Stream) {
	for f.next() {
		switch f.tag {
		case pbtag.StreamStreamID:
			s.Name = f.bytes()
		case pbtag.StreamStreamSpecID:
			s.ID = int64(f.number)
		case pbtag.StreamSchema:
			s.Schema = f.bytes()
		}
	}
	return s
}

func parseKeyedMessage(f fields, in *Input) {
	for f.next() {
		switch f.tag {
		case pbtag.KeyedMessageMessage:
			parseMessage(f.inner(), in)
		case pbtag.KeyedMessageKey:
			in.Key = f.span
		}
	}
}

func parseMessage(f fields, in *Input) {
	for f.next() {
		switch f.tag {
		case pbtag.MessageMessageID:
			in.ID = f.span
		case pbtag.MessageSystemTimestamp:
			in.SystemTime = f.place()
		case pbtag.MessagePayload:
			in.Body = f.span
		case pbtag.MessageStreamSpecID:
			in.Stream = int64(f.number)
		case pbtag.MessageEventTimestamp:
			in.EventTime = f.place()
		}
	}
}

func parseTimer(f fields) (in Input) {
	for f.next() {
		switch f.tag {
		case pbtag.TimerMessageID:
			in.ID = f.span
		case pbtag.TimerSystemTimestamp:
			in.SystemTime = f.place()
		case pbtag.TimerEventTimestamp:
			in.EventTime = f.place()
		case pbtag.TimerStreamID:
			in.Body = f.span
		case pbtag.TimerKey:
			in.Key = f.span
		case pbtag.TimerTriggerTimestamp:
			in.Trigger = f.place()
		}
	}
	return in
}

func (r *Request) parseState(f fields, kind StateKind) {
	s, first := State{Kind: kind, Size: len(f.data) - f.pos}, len(r.items)
	for f.next() {
		switch f.tag {
		case pbtag.StateName:
			s.Name = f.bytes()
		case pbtag.StateSchema:
			s.Schema = f.bytes()
		case pbtag.StateItems:
			r.items = append(r.items, parseStateItem(f.inner()))
			f.pos = r.fastStateItems(f.data, f.pos)
		case pbtag.StateFormat:
			s.Format = int32(f.number)
		case pbtag.StateProtoType:
			s.ProtoType = f.bytes()
		}
	}
	s.Items = r.items[first:]
	r.States = append(r.States, s)
}

func parseStateItem(f fields) (item StateItem) {
	for f.next() {
		switch f.tag {
		case pbtag.StateItemKey:
			item.Key = f.span
		case pbtag.StateItemErase:
			item.Erase = f.number != 0
		case pbtag.StateItemState:
			item.Value = f.span
		}
	}
	return item
}

func parseWatermark(f fields) (w Watermark) {
	for f.next() {
		switch f.tag {
		case pbtag.WatermarkStreamID:
			w.Stream = f.bytes()
		case pbtag.WatermarkWatermark:
			w.Event = f.number
		case pbtag.WatermarkSystemWatermark:
			w.System = f.number
		}
	}
	return w
}

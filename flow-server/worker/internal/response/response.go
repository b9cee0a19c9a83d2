// Package response reads a ProcessBatch response as leniently as a real worker does. It shares no code
// with the server that writes responses.
//
// [Response.Parse] reads the envelope. Groups and states stay encoded until the caller parses each in
// its turn, because generated code would spend more on allocating them than a whole pipeline spends on
// running. All that is parsed points into the received bytes.
package response

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// Response is the envelope, with each [Group] and [State] still encoded.
type Response struct {
	RequestID                  pb.Guid
	Status                     pb.Status
	Metrics                    pb.Metrics
	Groups, Internal, External [][]byte
}

// Group is a set of parents with what was derived from them.
type Group struct {
	Parents    [][]byte
	Messages   []Message
	Timers     []Timer
	Distribute []bool
	Suffixes   []Suffix
}

// Message is an output. An Event of 0 is inherited from the parents.
type Message struct {
	Payload []byte
	SpecID  int64
	Event   uint64
}

// Timer is a new timer.
type Timer struct {
	Stream         []byte
	Trigger, Event uint64
}

// Suffix says how a message's id ends.
type Suffix struct {
	Mode pb.SuffixMode
	Text []byte
}

// State holds the changes to one state.
type State struct {
	Name   string
	Format int32
	Items  []StateItem
}

// StateItem is a key's new value, or with Reset its removal.
type StateItem struct {
	Key, Value []byte
	Reset      bool
}

// parser walks protobuf messages and remembers whether any was malformed.
type parser struct{ malformed bool }

func (p *parser) err() error {
	if p.malformed {
		return client.Rejected("the response to ProcessBatch is not valid protobuf")
	}
	return nil
}

// field is one field of a message: a number or bytes, as its tag says.
type field struct {
	tag, number uint64
	bytes       []byte
}

// fields walks the fields of a message, up to the first that is malformed.
func (p *parser) fields(data []byte) iter.Seq[*field] {
	return func(yield func(*field) bool) {
		var f field
		for len(data) > 0 {
			size := f.read(data)
			if size < 0 {
				p.malformed = true
				return
			}
			data = data[size:]
			if !yield(&f) {
				return
			}
		}
	}
}

// read takes the first field of data, and returns its size, or -1.
func (f *field) read(data []byte) int {
	// Most fields have one byte of tag, and one of length or value.
	if len(data) >= 2 && data[0] >= 1<<3 && data[0]|data[1] < 0x80 {
		f.tag = uint64(data[0])
		switch end := 2 + int(data[1]); {
		case f.tag&pbtag.TypeMask == pbtag.Varint:
			f.number = uint64(data[1])
			return 2
		case f.tag&pbtag.TypeMask == pbtag.LengthDelimited && end <= len(data):
			f.bytes = data[2:end]
			return end
		}
	}
	tag, head := protowire.ConsumeVarint(data)
	if head < 0 || tag>>3 == 0 {
		return -1
	}
	var size int
	switch rest := data[head:]; tag & pbtag.TypeMask {
	case pbtag.Varint:
		f.number, size = protowire.ConsumeVarint(rest)
	case pbtag.LengthDelimited:
		f.bytes, size = protowire.ConsumeBytes(rest)
	default:
		number, kind := protowire.DecodeTag(tag)
		size = protowire.ConsumeFieldValue(number, kind, rest)
	}
	if size < 0 {
		return -1
	}
	f.tag = tag
	return head + size
}

// unmarshal leaves to generated code a message that comes only once in a response.
func (p *parser) unmarshal(data []byte, into proto.Message) {
	if err := (proto.UnmarshalOptions{AllowPartial: true}).Unmarshal(data, into); err != nil {
		p.malformed = true
	}
}

// Parse fills r, reusing its lists.
func (r *Response) Parse(data []byte) error {
	*r = Response{Groups: r.Groups[:0], Internal: r.Internal[:0], External: r.External[:0]}
	var p parser
	for f := range p.fields(data) {
		switch f.tag {
		case pbtag.ResponseRequestID:
			p.unmarshal(f.bytes, &r.RequestID)
		case pbtag.ResponseData:
			r.parseData(&p, f.bytes)
		case pbtag.ResponseMetrics:
			p.unmarshal(f.bytes, &r.Metrics)
		case pbtag.ResponseStatus:
			// A number outside a proto2 enum leaves the field at its default.
			if _, known := pb.Status_name[int32(f.number)]; known {
				r.Status = pb.Status(f.number)
			}
		}
	}
	return p.err()
}

func (r *Response) parseData(p *parser, data []byte) {
	for f := range p.fields(data) {
		switch f.tag {
		case pbtag.BatchResultOutput:
			r.Groups = append(r.Groups, f.bytes)
		case pbtag.BatchResultInternalStates:
			r.Internal = append(r.Internal, f.bytes)
		case pbtag.BatchResultExternalStates:
			r.External = append(r.External, f.bytes)
		}
	}
}

// Parse fills g, reusing its lists.
func (g *Group) Parse(data []byte) error {
	*g = Group{g.Parents[:0], g.Messages[:0], g.Timers[:0], g.Distribute[:0], g.Suffixes[:0]}
	var p parser
	for f := range p.fields(data) {
		switch f.tag {
		case pbtag.GroupMessages:
			g.Messages = append(g.Messages, p.message(f.bytes))
		case pbtag.GroupTimers:
			g.Timers = append(g.Timers, p.timer(f.bytes))
		case pbtag.GroupParentIDs:
			g.Parents = append(g.Parents, f.bytes)
		case pbtag.GroupDistribute:
			g.Distribute = append(g.Distribute, f.number != 0)
		case pbtag.GroupDistributePacked:
			g.Distribute = p.packedBools(g.Distribute, f.bytes)
		case pbtag.GroupMessageIDSuffixes:
			g.Suffixes = append(g.Suffixes, p.suffix(f.bytes))
		}
	}
	return p.err()
}

func (p *parser) packedBools(dst []bool, data []byte) []bool {
	for len(data) > 0 {
		value, size := protowire.ConsumeVarint(data)
		if size < 0 {
			p.malformed = true
			break
		}
		dst, data = append(dst, value != 0), data[size:]
	}
	return dst
}

func (p *parser) message(data []byte) (m Message) {
	for f := range p.fields(data) {
		switch f.tag {
		case pbtag.MessagePayload:
			m.Payload = f.bytes[:len(f.bytes):len(f.bytes)]
		case pbtag.MessageStreamSpecID:
			m.SpecID = int64(f.number)
		case pbtag.MessageEventTimestamp:
			m.Event = f.number
		}
	}
	return m
}

func (p *parser) timer(data []byte) (t Timer) {
	for f := range p.fields(data) {
		switch f.tag {
		case pbtag.NewTimerTriggerTimestamp:
			t.Trigger = f.number
		case pbtag.NewTimerEventTimestamp:
			t.Event = f.number
		case pbtag.NewTimerStreamID:
			t.Stream = f.bytes
		}
	}
	return t
}

func (p *parser) suffix(data []byte) (s Suffix) {
	for f := range p.fields(data) {
		switch {
		case f.tag == pbtag.SuffixMode && f.number <= uint64(pb.SuffixMode_SUFFIX_MODE_USER_DEFINED):
			s.Mode = pb.SuffixMode(f.number)
		case f.tag == pbtag.SuffixUserDefined:
			s.Text = f.bytes
		}
	}
	return s
}

// Parse fills s, reusing its list.
func (s *State) Parse(data []byte) error {
	*s = State{Items: s.Items[:0]}
	var p parser
	for f := range p.fields(data) {
		switch f.tag {
		case pbtag.StateName:
			s.Name = string(f.bytes)
		case pbtag.StateItems:
			s.Items = append(s.Items, p.stateItem(f.bytes))
		case pbtag.StateFormat:
			s.Format = int32(f.number)
		}
	}
	return p.err()
}

func (p *parser) stateItem(data []byte) (item StateItem) {
	for f := range p.fields(data) {
		switch f.tag {
		case pbtag.StateItemKey:
			item.Key = f.bytes
		case pbtag.StateItemErase:
			item.Reset = f.number != 0
		case pbtag.StateItemState:
			item.Value = f.bytes
		}
	}
	return item
}

// Package response reads a ProcessBatch response as leniently as a real worker does. It shares no code
// with the server that writes responses.
//
// [Response.Parse] reads the envelope. Groups and states stay encoded until the caller parses each in
// its turn, because generated code would spend more on allocating them than a whole pipeline spends on
// running. All that is parsed points into the received bytes.
package response

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// Response is the envelope, with each [Group] and [State] still encoded.
type Response struct {
	RequestID                  *pb.Guid
	Status                     pb.Status
	CPU                        time.Duration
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

// next takes the first field off data.
func (p *parser) next(data *[]byte, f *field) bool {
	b := *data
	if len(b) == 0 {
		return false
	}
	// Most fields have one byte of tag, and one of length or value.
	if len(b) >= 2 && b[0] >= 1<<3 && b[0]|b[1] < 0x80 {
		f.tag = uint64(b[0])
		switch {
		case f.tag&pbtag.TypeMask == pbtag.Varint:
			f.number, *data = uint64(b[1]), b[2:]
			return true
		case f.tag&pbtag.TypeMask == pbtag.LengthDelimited && int(b[1]) <= len(b)-2:
			f.bytes, *data = b[2:2+b[1]], b[2+b[1]:]
			return true
		}
	}
	return p.nextLong(data, f)
}

func (p *parser) nextLong(data *[]byte, f *field) bool {
	tag, head := protowire.ConsumeVarint(*data)
	size := -1
	if head > 0 && tag>>3 != 0 {
		switch rest := (*data)[head:]; tag & pbtag.TypeMask {
		case pbtag.Varint:
			f.number, size = protowire.ConsumeVarint(rest)
		case pbtag.Fixed64:
			f.number, size = protowire.ConsumeFixed64(rest)
		case pbtag.LengthDelimited:
			f.bytes, size = protowire.ConsumeBytes(rest)
		default:
			number, kind := protowire.DecodeTag(tag)
			size = protowire.ConsumeFieldValue(number, kind, rest)
		}
	}
	if size < 0 {
		p.malformed = true
		return false
	}
	f.tag, *data = tag, (*data)[head+size:]
	return true
}

// Parse fills r, reusing its lists.
func (r *Response) Parse(data []byte) error {
	*r = Response{Groups: r.Groups[:0], Internal: r.Internal[:0], External: r.External[:0]}
	var p parser
	var f, inner field
	for p.next(&data, &f) {
		switch f.tag {
		case pbtag.ResponseRequestID:
			r.RequestID = p.guid(f.bytes)
		case pbtag.ResponseData:
			r.parseData(&p, f.bytes)
		case pbtag.ResponseMetrics:
			for p.next(&f.bytes, &inner) {
				if inner.tag == pbtag.MetricsCPUTimeNs {
					r.CPU = time.Duration(inner.number)
				}
			}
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
	var f field
	for p.next(&data, &f) {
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

func (p *parser) guid(data []byte) *pb.Guid {
	var id pb.Guid
	for f := (field{}); p.next(&data, &f); {
		switch f.tag {
		case pbtag.GUIDFirst:
			id.First = new(f.number)
		case pbtag.GUIDSecond:
			id.Second = new(f.number)
		}
	}
	return &id
}

// Parse fills g, reusing its lists.
func (g *Group) Parse(data []byte) error {
	*g = Group{g.Parents[:0], g.Messages[:0], g.Timers[:0], g.Distribute[:0], g.Suffixes[:0]}
	var p parser
	var f field
	for p.next(&data, &f) {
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
	var f field
	for p.next(&data, &f) {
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
	var f field
	for p.next(&data, &f) {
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
	var f field
	for p.next(&data, &f) {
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
	var f field
	for p.next(&data, &f) {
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
	var f field
	for p.next(&data, &f) {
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

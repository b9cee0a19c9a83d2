package worker

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// response is a ProcessBatch response, read as leniently as a real worker reads it. It points into the
// received bytes. Groups and states stay encoded until their turn, because generated code would spend
// more on allocating them than the whole pipeline spends on running.
type response struct {
	requestID          *pb.Guid
	status             pb.Status
	cpu                time.Duration
	groups             [][]byte
	internal, external [][]byte
}

// group is a set of parents with what was derived from them.
type group struct {
	parents    [][]byte
	messages   []rawMessage
	timers     []rawTimer
	distribute []bool
	suffixes   []suffix
}

type rawMessage struct {
	payload []byte
	specID  int64
	event   uint64
}

type rawTimer struct {
	stream         []byte
	trigger, event uint64
}

type suffix struct {
	mode pb.SuffixMode
	text []byte
}

type rawState struct {
	name   string
	format int32
	items  []stateItem
}

type stateItem struct {
	key, value []byte
	reset      bool
}

// A tag is a field's number shifted left by three, plus its wire type.
const (
	varintTag  = uint64(protowire.VarintType)
	fixed64Tag = uint64(protowire.Fixed64Type)
	bytesTag   = uint64(protowire.BytesType)
)

// parser walks protobuf messages and remembers whether any was malformed.
type parser struct{ malformed bool }

func (p *parser) err() error {
	if p.malformed {
		return rejected("the response to ProcessBatch is not valid protobuf")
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
		switch f.tag = uint64(b[0]); {
		case f.tag&7 == varintTag:
			f.number, *data = uint64(b[1]), b[2:]
			return true
		case f.tag&7 == bytesTag && int(b[1]) <= len(b)-2:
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
		switch rest := (*data)[head:]; tag & 7 {
		case varintTag:
			f.number, size = protowire.ConsumeVarint(rest)
		case fixed64Tag:
			f.number, size = protowire.ConsumeFixed64(rest)
		case bytesTag:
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

// parse fills r, reusing its lists.
func (r *response) parse(data []byte) error {
	*r = response{groups: r.groups[:0], internal: r.internal[:0], external: r.external[:0]}
	var p parser
	var f, inner field
	for p.next(&data, &f) {
		switch f.tag {
		case 1<<3 | bytesTag:
			r.requestID = p.guid(f.bytes)
		case 3<<3 | bytesTag:
			for p.next(&f.bytes, &inner) {
				switch inner.tag {
				case 1<<3 | bytesTag:
					r.groups = append(r.groups, inner.bytes)
				case 2<<3 | bytesTag:
					r.internal = append(r.internal, inner.bytes)
				case 3<<3 | bytesTag:
					r.external = append(r.external, inner.bytes)
				}
			}
		case 4<<3 | bytesTag:
			for p.next(&f.bytes, &inner) {
				if inner.tag == 2<<3|varintTag {
					r.cpu = time.Duration(inner.number)
				}
			}
		case 5<<3 | varintTag:
			// A number outside a proto2 enum leaves the field at its default.
			if _, known := pb.Status_name[int32(f.number)]; known {
				r.status = pb.Status(f.number)
			}
		}
	}
	return p.err()
}

func (p *parser) guid(data []byte) *pb.Guid {
	var id pb.Guid
	for f := (field{}); p.next(&data, &f); {
		switch f.tag {
		case 1<<3 | fixed64Tag:
			id.First = new(f.number)
		case 2<<3 | fixed64Tag:
			id.Second = new(f.number)
		}
	}
	return &id
}

// parse fills g, reusing its lists.
func (g *group) parse(data []byte) error {
	*g = group{g.parents[:0], g.messages[:0], g.timers[:0], g.distribute[:0], g.suffixes[:0]}
	var p parser
	var f field
	for p.next(&data, &f) {
		switch f.tag {
		case 1<<3 | bytesTag:
			g.messages = append(g.messages, p.message(f.bytes))
		case 2<<3 | bytesTag:
			g.timers = append(g.timers, p.timer(f.bytes))
		case 3<<3 | bytesTag:
			g.parents = append(g.parents, f.bytes)
		case 4<<3 | varintTag:
			g.distribute = append(g.distribute, f.number != 0)
		case 4<<3 | bytesTag:
			g.distribute = p.packedBools(g.distribute, f.bytes)
		case 5<<3 | bytesTag:
			g.suffixes = append(g.suffixes, p.suffix(f.bytes))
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

func (p *parser) message(data []byte) (m rawMessage) {
	var f field
	for p.next(&data, &f) {
		switch f.tag {
		case 4<<3 | bytesTag:
			m.payload = f.bytes[:len(f.bytes):len(f.bytes)]
		case 5<<3 | varintTag:
			m.specID = int64(f.number)
		case 6<<3 | varintTag:
			m.event = f.number
		}
	}
	return m
}

func (p *parser) timer(data []byte) (t rawTimer) {
	var f field
	for p.next(&data, &f) {
		switch f.tag {
		case 1<<3 | varintTag:
			t.trigger = f.number
		case 2<<3 | varintTag:
			t.event = f.number
		case 3<<3 | bytesTag:
			t.stream = f.bytes
		}
	}
	return t
}

func (p *parser) suffix(data []byte) (s suffix) {
	var f field
	for p.next(&data, &f) {
		switch {
		case f.tag == 1<<3|varintTag && f.number <= uint64(pb.SuffixMode_SUFFIX_MODE_USER_DEFINED):
			s.mode = pb.SuffixMode(f.number)
		case f.tag == 2<<3|bytesTag:
			s.text = f.bytes
		}
	}
	return s
}

// parse fills s, reusing its list.
func (s *rawState) parse(data []byte) error {
	*s = rawState{items: s.items[:0]}
	var p parser
	var f field
	for p.next(&data, &f) {
		switch f.tag {
		case 1<<3 | bytesTag:
			s.name = string(f.bytes)
		case 3<<3 | bytesTag:
			s.items = append(s.items, p.stateItem(f.bytes))
		case 4<<3 | varintTag:
			s.format = int32(f.number)
		}
	}
	return p.err()
}

func (p *parser) stateItem(data []byte) (item stateItem) {
	var f field
	for p.next(&data, &f) {
		switch f.tag {
		case 1<<3 | bytesTag:
			item.key = f.bytes
		case 2<<3 | varintTag:
			item.reset = f.number != 0
		case 3<<3 | bytesTag:
			item.value = f.bytes
		}
	}
	return item
}

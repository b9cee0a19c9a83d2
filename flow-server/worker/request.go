package worker

import (
	"encoding/binary"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// The fields of a ProcessBatch request that differ from batch to batch.
const (
	messagesField   = 6
	timersField     = 7
	internalField   = 8
	externalField   = 9
	watermarksField = 10
	visitsField     = 11
	joinedField     = 12
	nowField        = 13
	seqField        = 14
)

// field returns the list of a request in which the stream's items travel.
func (s *stream) field() byte {
	switch {
	case s.timers != nil:
		return timersField
	case s.visitor != nil:
		return visitsField
	}
	return messagesField
}

// request encodes the part of a batch that stays the same when it is sent again. It does by hand what
// generated code would do with five allocations for each message.
type request struct {
	body []byte
	keys keySet // of the batch
	// found holds each state's entry, or nil, for each key sent, so that writing back needs no second search.
	found map[*state][]*entry

	// The last message's numbers, and their encoding before and after its payload.
	numbers      [4]uint64
	system, rest []byte

	inner, outer []byte
	joinKeys     keySet
	scratch      rowkey.Scratch
}

// keySet holds distinct keys in the order in which they first came.
type keySet struct {
	list []string
	at   map[string]int
}

func (s *keySet) reset() {
	if s.at == nil {
		s.at = map[string]int{}
	}
	clear(s.at)
	s.list = s.list[:0]
}

func (s *keySet) add(key string) {
	if _, listed := s.at[key]; !listed {
		s.at[key], s.list = len(s.list), append(s.list, key)
	}
}

func appendBytes[T string | []byte](dst []byte, field byte, value T) []byte {
	return append(appendLength(dst, field, len(value)), value...)
}

func appendLength(dst []byte, field byte, length int) []byte {
	return binary.AppendUvarint(append(dst, field<<3|byte(protowire.BytesType)), uint64(length))
}

func fieldSize(length int) int { return 1 + protowire.SizeBytes(length) }

func appendNumber(dst []byte, field byte, value uint64) []byte {
	return binary.AppendUvarint(append(dst, field<<3|byte(protowire.VarintType)), value)
}

func (r *request) encode(b batch) error {
	c := b.job.computation
	r.body = r.body[:0]
	r.keys.reset()
	stateful := !c.spec.Class.IsSwift()
	for _, in := range b.inputs {
		if stateful {
			r.keys.add(in.key)
		}
		if in.stream.field() == messagesField {
			r.addMessage(in)
		}
	}
	r.addKeyed(timersField, b.inputs)
	if stateful {
		for _, s := range c.internal {
			r.addState(internalField, s, r.keys.list)
		}
		for _, s := range c.external {
			r.addState(externalField, s, r.keys.list)
		}
	}
	r.addWatermarks(c)
	r.addKeyed(visitsField, b.inputs)
	if stateful {
		for _, s := range c.joined {
			if err := r.addJoined(s, b.inputs); err != nil {
				return fmt.Errorf("key of state %q: %w", s.name, err)
			}
		}
	}
	r.body = appendNumber(r.body, nowField, b.now)
	if stateful {
		r.body = appendNumber(r.body, seqField, b.seq)
	}
	return nil
}

func (r *request) addMessage(in input) {
	specID := in.stream.specID
	if in.stream.source != nil {
		specID = sourceSpecID
	}
	// Neighbours mostly share their stream and times, which take longer to encode than all the rest.
	if next := [...]uint64{in.system, uint64(specID), in.event, in.align}; next != r.numbers {
		r.numbers, r.system = next, appendNumber(r.system[:0], 2, in.system)
		r.rest = appendNumber(appendNumber(appendNumber(r.rest[:0], 5, uint64(specID)), 6, in.event), 7, in.align)
	}
	size := fieldSize(len(in.id)) + len(r.system) + fieldSize(len(in.payload)) + len(r.rest)
	body := appendLength(appendLength(r.body, messagesField, fieldSize(size)+fieldSize(len(in.key))), 1, size)
	body = append(appendBytes(body, 1, in.id), r.system...)
	body = append(appendBytes(body, 4, in.payload), r.rest...)
	r.body = appendBytes(body, 2, in.key)
}

// addKeyed adds the timers or the visits, which differ only in the trigger.
func (r *request) addKeyed(field byte, inputs []input) {
	for _, in := range inputs {
		if in.stream.field() != field {
			continue
		}
		m := appendBytes(r.inner[:0], 1, in.id)
		m = appendNumber(m, 2, in.system)
		m = appendNumber(m, 3, in.event)
		m = appendBytes(m, 4, in.stream.local)
		r.inner = appendBytes(m, 5, in.key)
		if field == timersField {
			r.inner = appendNumber(r.inner, 6, in.trigger)
		}
		r.body = appendBytes(r.body, field, r.inner)
	}
}

func (r *request) addWatermarks(c *computation) {
	streams := slices.Clone(c.sources)
	for _, in := range c.inputs {
		streams = append(streams, in.stream)
	}
	if c.spec.Class == spec.Transform {
		streams = append(streams, c.timers...)
	}
	for _, s := range streams {
		r.inner = appendNumber(appendNumber(appendBytes(r.inner[:0], 1, s.local), 2, s.event), 3, s.system)
		r.body = appendBytes(r.body, watermarksField, r.inner)
	}
}

func (r *request) addJoined(s *state, inputs []input) error {
	r.joinKeys.reset()
	for _, in := range inputs {
		keyer, provides := s.providers[in.stream]
		if !provides {
			continue
		}
		key := in.key
		if keyer != nil {
			row := in.payload
			if in.stream.field() != messagesField {
				row = []byte(key)
			}
			var err error
			if r.inner, err = keyer.Append(r.inner[:0], row, &r.scratch); err != nil {
				return err
			}
			key = string(r.inner)
		}
		r.joinKeys.add(key)
	}
	r.addState(joinedField, s, r.joinKeys.list)
	return nil
}

// addState sends a missing row as nulls, and leaves out any other missing value.
func (r *request) addState(field byte, s *state, keys []string) {
	r.outer = appendBytes(r.outer[:0], 1, s.name)
	if s.schemaBytes != nil {
		r.outer = appendBytes(r.outer, 2, s.schemaBytes)
	}
	head := len(r.outer)
	// A loop of its own lets the searches overlap.
	found := r.found[s][:0]
	for _, key := range keys {
		found = append(found, s.table.entries[key])
	}
	r.found[s] = found
	for i, key := range keys {
		value := s.table.nullRow
		if e := found[i]; e != nil {
			value = e.value
		} else if value == nil {
			continue
		}
		r.inner = appendBytes(appendNumber(appendBytes(r.inner[:0], 1, key), 2, 0), 3, value)
		r.outer = appendBytes(r.outer, 3, r.inner)
	}
	if s.format() == protoFormat {
		r.outer = appendBytes(appendNumber(r.outer, 4, protoFormat), 5, s.table.ProtoType)
	}
	if len(r.outer) > head {
		r.body = appendBytes(r.body, field, r.outer)
	}
}

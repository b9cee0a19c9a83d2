package worker

import (
	"encoding/binary"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-server/internal/pbtag"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// list returns the tag of the list of a request in which the stream's items travel.
func (s *stream) list() byte {
	switch {
	case s.timers != nil:
		return pbtag.RequestTimers
	case s.visitor != nil:
		return pbtag.RequestVisits
	}
	return pbtag.RequestMessages
}

// request encodes the part of a batch that stays the same when it is sent again. It does by hand what
// generated code would do with five allocations for each message.
type request struct {
	body    []byte
	version spec.FlowVersion
	keys    keySet // of the batch
	// found holds the entry, or nil, of each key in each of the spaces, so that writing back needs no second search.
	spaces []*keyspace
	found  []*entry

	// The last message's numbers, and their encoding before and after its payload.
	numbers      [4]uint64
	system, rest []byte

	inner    []byte
	items    []stateItem
	joinKeys keySet
	joined   []*entry // of joinKeys
	scratch  rowkey.Scratch
}

// keySet holds distinct keys in the order in which they first came.
type keySet struct {
	list []string
	at   map[string]int
}

const maxUnusedKeys = 2048

func (s *keySet) reset() {
	// Clearing takes as long as the map has ever been large.
	if s.at == nil || cap(s.list) > maxUnusedKeys+4*len(s.list) {
		s.at, s.list = map[string]int{}, nil
	}
	clear(s.at)
	s.list = s.list[:0]
}

func (s *keySet) add(key string) {
	if len(s.list) > 0 && s.list[len(s.list)-1] == key {
		return
	}
	if _, listed := s.at[key]; !listed {
		s.at[key] = len(s.list)
		s.list = append(s.list, key)
	}
}

// find returns the position of a key. A companion mostly returns keys in their order, so it tries a few from the given one on.
func (s *keySet) find(key []byte, from int) (at int, found bool) {
	const tries = 4
	for at := from; at < min(from+tries, len(s.list)); at++ {
		if s.list[at] == string(key) {
			return at, true
		}
	}
	at, found = s.at[string(key)]
	return at, found
}

// lookUp appends the entry, or nil, of each key. A loop of its own lets the searches overlap.
func (s *keySet) lookUp(dst []*entry, in *keyspace) []*entry {
	first := len(dst)
	for _, key := range s.list {
		dst = append(dst, in.entries[key])
	}
	prefetch(dst[first:])
	return dst
}

func appendBytes[T string | []byte](dst []byte, tag byte, value T) []byte {
	return append(appendLength(dst, tag, len(value)), value...)
}

func appendLength(dst []byte, tag byte, length int) []byte {
	return binary.AppendUvarint(append(dst, tag), uint64(length))
}

func fieldSize(length int) int { return 1 + protowire.SizeBytes(length) }

func appendNumber(dst []byte, tag byte, value uint64) []byte {
	return binary.AppendUvarint(append(dst, tag), value)
}

// encode writes the fields in the order in which a real worker does. A swift batch has no state.
func (r *request) encode(b batch) error {
	c := b.job.computation
	r.body, r.version = r.body[:0], c.spec.FlowVersion
	r.keys.reset()
	r.spaces, r.found = r.spaces[:0], r.found[:0]
	stateful := !c.spec.Class.IsSwift()
	for _, in := range b.inputs {
		if stateful {
			r.keys.add(in.key)
		}
		if in.stream.list() == pbtag.RequestMessages {
			r.addMessage(in)
		}
	}
	r.addKeyed(pbtag.RequestTimers, b.inputs)
	if stateful {
		r.addStates(pbtag.RequestInternalStates, c.internal)
		r.addStates(pbtag.RequestExternalStates, c.external)
	}
	r.addWatermarks(c)
	r.addKeyed(pbtag.RequestVisits, b.inputs)
	if stateful {
		for _, s := range c.joined {
			if err := r.addJoined(s, b.inputs); err != nil {
				return fmt.Errorf("key of state %q: %w", s.name, err)
			}
		}
	}
	if r.version.Has(spec.WorkerClock) {
		r.body = appendNumber(r.body, pbtag.RequestCurrentTimestamp, b.now)
	}
	if stateful && r.version.Has(spec.EpochNumbers) {
		r.body = appendNumber(r.body, pbtag.RequestEpochUniqueSeqNo, b.seq)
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
		r.numbers = next
		r.system = appendNumber(r.system[:0], pbtag.MessageSystemTimestamp, in.system)
		r.rest = appendNumber(r.rest[:0], pbtag.MessageStreamSpecID, uint64(specID))
		r.rest = appendNumber(r.rest, pbtag.MessageEventTimestamp, in.event)
		r.rest = appendNumber(r.rest, pbtag.MessageAlignmentTimestamp, in.align)
	}
	size := fieldSize(len(in.id)) + len(r.system) + fieldSize(len(in.payload)) + len(r.rest)
	body := appendLength(r.body, pbtag.RequestMessages, fieldSize(size)+fieldSize(len(in.key)))
	body = appendLength(body, pbtag.KeyedMessageMessage, size)
	body = append(appendBytes(body, pbtag.MessageMessageID, in.id), r.system...)
	body = append(appendBytes(body, pbtag.MessagePayload, in.payload), r.rest...)
	r.body = appendBytes(body, pbtag.KeyedMessageKey, in.key)
}

// addKeyed adds the timers or the visits, which differ only in the trigger.
func (r *request) addKeyed(tag byte, inputs []input) {
	for _, in := range inputs {
		if in.stream.list() != tag {
			continue
		}
		m := appendBytes(r.inner[:0], pbtag.TimerMessageID, in.id)
		m = appendNumber(m, pbtag.TimerSystemTimestamp, in.system)
		m = appendNumber(m, pbtag.TimerEventTimestamp, in.event)
		m = appendBytes(m, pbtag.TimerStreamID, in.stream.local)
		r.inner = appendBytes(m, pbtag.TimerKey, in.key)
		if tag == pbtag.RequestTimers {
			r.inner = appendNumber(r.inner, pbtag.TimerTriggerTimestamp, in.trigger)
		}
		r.body = appendBytes(r.body, tag, r.inner)
	}
}

func (r *request) addWatermarks(c *computation) {
	if c.spec.Class.IsSwift() && !r.version.Has(spec.SwiftWatermarks) {
		return
	}
	streams := slices.Clone(c.sources)
	for _, in := range c.inputs {
		streams = append(streams, in.stream)
	}
	if c.spec.Class == spec.Transform {
		streams = append(streams, c.timers...)
	}
	for _, s := range streams {
		r.inner = appendBytes(r.inner[:0], pbtag.WatermarkStreamID, s.local)
		r.inner = appendNumber(r.inner, pbtag.WatermarkWatermark, s.event)
		if r.version.Has(spec.SystemWatermarks) {
			r.inner = appendNumber(r.inner, pbtag.WatermarkSystemWatermark, s.system)
		}
		r.body = appendBytes(r.body, pbtag.RequestWatermarks, r.inner)
	}
}

func (r *request) addJoined(s *state, inputs []input) error {
	r.joinKeys.reset()
	for _, in := range inputs {
		key, joins, err := r.joinKey(s, in)
		if err != nil {
			return err
		}
		if joins {
			r.joinKeys.add(key)
		}
	}
	r.joined = r.joinKeys.lookUp(r.joined[:0], s.table.keyspace)
	r.addState(pbtag.RequestJoinedExternalStates, s, r.joinKeys.list, r.joined)
	return nil
}

// joinKey returns the key that an input looks up in a joined state, if it joins that.
func (r *request) joinKey(s *state, in input) (key string, joins bool, err error) {
	keyer, joins := s.providers[in.stream]
	if keyer == nil {
		return in.key, joins, nil
	}
	row := in.payload
	if in.stream.list() != pbtag.RequestMessages {
		row = []byte(in.key)
	}
	r.inner, err = keyer.Append(r.inner[:0], row, &r.scratch)
	return string(r.inner), true, err
}

func (r *request) addStates(tag byte, states []*state) {
	for _, s := range states {
		r.addState(tag, s, r.keys.list, r.entriesIn(s.table.keyspace))
	}
}

// entriesIn returns the entry, or nil, of each of the batch's keys.
func (r *request) entriesIn(space *keyspace) []*entry {
	at := slices.Index(r.spaces, space)
	if at < 0 {
		at = len(r.spaces)
		r.spaces, r.found = append(r.spaces, space), r.keys.lookUp(r.found, space)
	}
	return r.found[at*len(r.keys.list):][:len(r.keys.list)]
}

// addState measures the items first, so that their values are copied only once.
func (r *request) addState(tag byte, s *state, keys []string, found []*entry) {
	t, size := s.table, 0
	r.items = r.items[:0]
	for i, e := range found {
		if value, sent := t.valueToSend(e); sent {
			r.items = append(r.items, stateItem{keys[i], value})
			size += fieldSize(stateItemSize(keys[i], value))
		}
	}
	tail := r.inner[:0]
	if s.format() == protoFormat {
		tail = appendNumber(tail, pbtag.StateFormat, protoFormat)
		tail = appendBytes(tail, pbtag.StateProtoType, t.ProtoType)
	}
	size += len(tail)
	if size == 0 && (tag == pbtag.RequestInternalStates || !r.version.Has(spec.EmptyStates)) {
		return
	}
	if t.schemaBytes != nil {
		size += fieldSize(len(t.schemaBytes))
	}
	body := appendBytes(appendLength(r.body, tag, fieldSize(len(s.name))+size), pbtag.StateName, s.name)
	if t.schemaBytes != nil {
		body = appendBytes(body, pbtag.StateSchema, t.schemaBytes)
	}
	for _, item := range r.items {
		body = appendLength(body, pbtag.StateItems, stateItemSize(item.key, item.value))
		body = append(appendBytes(body, pbtag.StateItemKey, item.key), pbtag.StateItemErase, 0)
		body = appendBytes(body, pbtag.StateItemState, item.value)
	}
	r.body = append(body, tail...)
}

type stateItem struct {
	key   string
	value []byte
}

func stateItemSize(key string, value []byte) int {
	const eraseSize = 2
	return fieldSize(len(key)) + eraseSize + fieldSize(len(value))
}

// valueToSend gives a missing row as nulls, and leaves out any other missing value.
func (t *Table) valueToSend(e *entry) (_ []byte, sent bool) {
	if value, present := t.valueIn(e); present {
		return value, true
	}
	return t.nullRow, t.nullRow != nil
}

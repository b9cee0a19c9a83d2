package batch

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// loadStates decodes all stored state before any handler runs, so that none sees a zero value in
// place of corrupt data.
func (b *batch) loadStates() error {
	b.states = resize(b.states, len(b.runner.states))
	for _, s := range b.runner.states {
		if err := b.loadState(s); err != nil {
			return fmt.Errorf("state %q: %w", s.Name, err)
		}
	}
	return nil
}

func (b *batch) loadState(s *state) error {
	sent, err := b.findState(s)
	if err != nil {
		return err
	}
	cs, count := &b.states[s.index], b.keys.len()
	cs.codec, cs.format, err = s.codecFor(sent)
	if err != nil {
		return err
	}
	var items []wire.StateItem
	if sent != nil {
		items = sent.Items
		s.received.Observe(sent.Size, len(items))
	}
	if s.Joiner.KeyOverride != nil {
		count = len(items)
		if err := b.matchJoinKeys(s, items); err != nil {
			return err
		}
	}
	b.makeCells(s, count)
	if key, err := b.loadItems(s, items); err != nil {
		return fmt.Errorf("the stored value of key %s does not decode: %w", table.FormatRow(b.request.Bytes(key)), err)
	}
	return nil
}

// findState returns nil if the request leaves the state out.
func (b *batch) findState(s *state) (sent *wire.State, err error) {
	for i := range b.request.States {
		other := &b.request.States[i]
		if other.Kind != s.Kind || string(other.Name) != s.Name {
			continue
		}
		if sent != nil {
			return nil, errors.New("the request lists it twice")
		}
		sent = other
	}
	return sent, nil
}

func (b *batch) makeCells(s *state, count int) {
	cs := &b.states[s.index]
	cs.typ, cs.size = s.Type, s.Type.Size()
	cs.values = raw.Of(reflect.MakeSlice(s.sliceType, count, count))
	cs.cells = resize(cs.cells, count)
	clear(cs.cells)
	if b.plan.Undoes && !s.Joined {
		cs.checkpoints = make([]checkpoints, count)
	}
	if b.runner.audits && (s.watchesChanges || s.watchesGets) {
		cs.audited = make([][]byte, count)
	}
}

// loadItems returns the key at which it failed, also if a user's codec panicked.
func (b *batch) loadItems(s *state, items []wire.StateItem) (key wire.Span, err error) {
	defer host.Recover(&err)
	cs := &b.states[s.index]
	for i, item := range items {
		key = item.Key
		cell := int32(i)
		if s.Joiner.KeyOverride == nil {
			cell = b.keys.number(key, false)
		}
		if cell == none || item.Erase {
			continue
		}
		if err := b.loadCell(cs, cell, item.Value); err != nil {
			return key, err
		}
	}
	return key, nil
}

func (b *batch) loadCell(cs *cells, at int32, span wire.Span) error {
	data, c := b.request.Bytes(span), &cs.cells[at]
	if c.flags != 0 {
		cs.zero(at) // the last item of a key wins
	}
	*c = cell{stored: span, flags: stored | fresh}
	if !cs.isNone(data) {
		canonical, err := cs.codec.Decode(data, cs.value(at), &b.lane.arena)
		if err != nil {
			return err
		}
		c.flags = stored | present
		if !canonical {
			c.flags |= foreign
		}
	}
	if cs.checkpoints != nil {
		cs.checkpoints[at].saved = checkpoint{data, c.flags}
	}
	return nil
}

// noSchema serves a row state that the request leaves out, and that therefore has nothing to decode.
var noSchema = &statecodec.Codec{Encode: func([]byte, raw.Pointer, []byte) ([]byte, error) {
	return nil, errors.New("the worker sent no schema for this table")
}}

// codecFor returns the codec and the format of a state as a request has it. sent may be nil.
func (s *state) codecFor(sent *wire.State) (*statecodec.Codec, int32, error) {
	switch {
	case s.Kind == wire.Internal:
		return s.Opaque, wire.FormatRow, nil
	case sent == nil && s.Opaque != nil:
		// Older workers leave out a state without items, and only protobuf states can be without.
		return s.Opaque, wire.FormatProto, nil
	case sent == nil, sent.Format == wire.FormatRow && len(sent.Schema)+len(sent.Items) == 0:
		return noSchema, wire.FormatRow, nil
	case sent.Format == wire.FormatRow:
		rows, err := s.rowCodec(sent.Schema)
		return rows, wire.FormatRow, err
	case sent.Format != wire.FormatProto:
		return nil, 0, fmt.Errorf("its format %d is unknown", sent.Format)
	case s.Opaque == nil:
		return nil, 0, fmt.Errorf("it holds the protobuf message %.200q, but %v is no protobuf message", sent.ProtoType, s.Type)
	case s.Opaque.ProtoType != "" && len(sent.ProtoType) > 0 && s.Opaque.ProtoType != string(sent.ProtoType):
		return nil, 0, fmt.Errorf("it holds the protobuf message %.200q, but the code has %q", sent.ProtoType, s.Opaque.ProtoType)
	}
	return s.Opaque, wire.FormatProto, nil
}

func (s *state) rowCodec(encodedSchema []byte) (*statecodec.Codec, error) {
	if s.rows != nil && bytes.Equal(s.rowSchema, encodedSchema) {
		return s.rows, nil
	}
	schema, err := table.ParseSchema(encodedSchema)
	if err != nil {
		return nil, fmt.Errorf("its schema: %w", err)
	}
	s.rows, err = s.RowCodec(schema)
	s.rowSchema = bytes.Clone(encodedSchema)
	return s.rows, err
}

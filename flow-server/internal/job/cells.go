package job

import (
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// The flags of a cell.
const (
	stored  = 1 << iota // the request has bytes for it
	foreign             // those bytes are not canonical
	present             // it has a value now
	dirty               // a handler may have changed it
	cleared             // a handler has cleared it, so what else was stored is gone
	fresh               // what was stored, if anything, stands for no value

	// The rest is kept only for the states that undo.go or audit.go watch.
	changed   // the running call may have changed it
	lent      // the running call has got its maps, slices or pointers
	unsaved   // a call has changed it since its checkpoint
	unaudited // a call has changed it since its latest audit
	suspect   // a call has got it since its latest audit
)

type cell struct {
	stored wire.Span
	// A handler's goroutines may set flags at once, so handles go through has and set.
	flags uint32
}

// has reports whether the cell has any of these flags.
func (c *cell) has(flags uint32) bool { return atomic.LoadUint32(&c.flags)&flags != 0 }

// set returns the flags from before. It writes only if it must, since that costs far more than reading.
func (c *cell) set(flags uint32) uint32 {
	if before := atomic.LoadUint32(&c.flags); before&flags == flags {
		return before
	}
	return atomic.OrUint32(&c.flags, flags)
}

// cells holds one state for a batch, with a cell for each key. A joiner with its own key has one
// for each item of the request instead.
type cells struct {
	typ    reflect.Type
	codec  *codec
	format int32

	cells       []cell
	values      raw.Pointer // an array of typ
	size        uintptr
	ofInput     []int32      // the cell of each input, for a joiner with its own key
	checkpoints []checkpoint // if the job undoes calls
	audited     [][]byte     // each cell's stored form at its latest audit, if the job audits
}

func (cs *cells) value(cell int32) raw.Pointer { return cs.values.Add(uintptr(cell) * cs.size) }

func (cs *cells) zero(cell int32) { cs.value(cell).Value(cs.typ).SetZero() }

// encode appends a cell's value as it would be stored now. On an error it returns dst as it was.
func (cs *cells) encode(dst []byte, request *wire.Request, cell int32) ([]byte, error) {
	c := &cs.cells[cell]
	encode, base := cs.codec.encode, request.Bytes(c.stored)
	if c.has(cleared | fresh) {
		base = nil
	} else if c.has(foreign) {
		encode = cs.codec.encodeOver
	}
	encoded, err := encode(dst, cs.value(cell), base)
	if err == nil && len(encoded)-len(dst) > len(base) {
		err = checkStateSize(len(encoded) - len(dst))
	}
	if err != nil {
		return dst, err
	}
	return encoded, nil
}

// encodeSafely is encode outside a handler, where nothing else would recover the panic of a user's codec.
func (cs *cells) encodeSafely(dst []byte, request *wire.Request, cell int32) (_ []byte, err error) {
	defer host.Recover(&err)
	return cs.encode(dst, request, cell)
}

// isNone reports whether a stored form stands for no value.
func (cs *cells) isNone(data []byte) bool {
	return cs.codec.isRow && table.IsNullRow(data) || len(data) == 0 && cs.format != wire.FormatProto
}

// decode fills a zero value. As between batches, a codec is not shown what stands for no value.
func (cs *cells) decode(data []byte, value raw.Pointer, arena *raw.Arena) error {
	if cs.isNone(data) {
		return nil
	}
	_, err := cs.codec.decode(data, value, arena)
	return err
}

func (cs *cells) forget() { *cs = cells{cells: cs.cells, ofInput: cs.ofInput} }

// loadStates decodes all stored state before any handler runs, so that none sees a zero value in
// place of corrupt data.
func (b *batch) loadStates() error {
	b.states = resize(b.states, len(b.job.states))
	for _, s := range b.job.states {
		if err := b.loadState(s); err != nil {
			return fmt.Errorf("state %q: %w", s.name, err)
		}
	}
	return nil
}

func (b *batch) loadState(s *state) (err error) {
	var sent *wire.State
	var items []wire.StateItem
	for i := range b.request.States {
		if other := &b.request.States[i]; other.Kind == s.kind && string(other.Name) == s.name {
			if sent != nil {
				return errors.New("the request lists it twice")
			}
			sent, items = other, other.Items
			s.received.Observe(sent.Size, len(items))
		}
	}
	cs, count := &b.states[s.index], b.keys.len()
	if cs.codec, cs.format, err = s.codecFor(sent); err != nil {
		return err
	}
	if s.joiner.KeyOverride != nil {
		count = len(items)
		if err := b.matchJoinKeys(s, items); err != nil {
			return err
		}
	}
	cs.typ, cs.size, cs.cells = s.typ, s.typ.Size(), resize(cs.cells, count)
	cs.values = raw.Of(reflect.MakeSlice(s.sliceType, count, count))
	clear(cs.cells)
	if b.job.undoes && s.isWritable() {
		cs.checkpoints = make([]checkpoint, count)
	}
	if b.job.audits {
		cs.audited = make([][]byte, count)
	}

	if key, err := b.loadItems(s, items); err != nil {
		return fmt.Errorf("the stored value of key %s does not decode: %w", table.FormatRow(key), err)
	}
	return nil
}

// loadItems returns the key at which it failed, also if a user's codec panicked.
func (b *batch) loadItems(s *state, items []wire.StateItem) (key []byte, err error) {
	defer host.Recover(&err)
	cs := &b.states[s.index]
	for i, item := range items {
		key = b.request.Bytes(item.Key)
		cell := int32(i)
		if s.joiner.KeyOverride == nil {
			cell = b.keys.number(b.request, item.Key, false)
		}
		if cell == none || item.Erase {
			continue
		}
		if err := cs.load(cell, item.Value, b); err != nil {
			return key, err
		}
	}
	return nil, nil
}

func (cs *cells) load(at int32, span wire.Span, b *batch) error {
	data, c := b.request.Bytes(span), &cs.cells[at]
	if c.flags != 0 {
		cs.zero(at) // the last item of a key wins
	}
	*c = cell{stored: span, flags: stored | fresh}
	if !cs.isNone(data) {
		canonical, err := cs.codec.decode(data, cs.value(at), &b.lane.arena)
		if err != nil {
			return err
		}
		c.flags = stored | present
		if !canonical {
			c.flags |= foreign
		}
	}
	if cs.checkpoints != nil {
		cs.checkpoints[at] = checkpoint{data, c.flags}
	}
	return nil
}

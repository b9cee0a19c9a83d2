package batch

import (
	"reflect"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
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

// cellAddress names a cell of the running batch.
type cellAddress struct {
	state *state
	cell  int32
}

func (b *batch) cellsOf(at cellAddress) *cells { return &b.states[at.state.index] }

func (b *batch) cellAt(at cellAddress) *cell { return &b.cellsOf(at).cells[at.cell] }

// cells holds one state for a batch, with a cell for each key. A joiner with its own key has one
// for each item of the request instead.
type cells struct {
	typ    reflect.Type
	codec  *statecodec.Codec
	format int32

	cells       []cell
	values      raw.Pointer // an array of typ
	size        uintptr
	ofInput     []int32       // the cell of each input, for a joiner with its own key
	checkpoints []checkpoints // if the job undoes calls
	audited     [][]byte      // each cell's stored form at its latest audit, if the job audits this state
}

func (cs *cells) value(cell int32) raw.Pointer { return cs.values.Add(uintptr(cell) * cs.size) }

func (cs *cells) zero(cell int32) { cs.value(cell).Value(cs.typ).SetZero() }

// encode appends a cell's value as it would be stored now. On an error it returns dst as it was.
func (cs *cells) encode(dst []byte, request *wire.Request, cell int32) ([]byte, error) {
	c := &cs.cells[cell]
	encode, base := cs.codec.Encode, request.Bytes(c.stored)
	if c.has(cleared | fresh) {
		base = nil
	} else if c.has(foreign) {
		encode = cs.codec.EncodeOver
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
	return cs.codec.IsRow && table.IsNullRow(data) || len(data) == 0 && cs.format != wire.FormatProto
}

// decode fills a zero value. As between batches, a codec is not shown what stands for no value.
func (cs *cells) decode(data []byte, value raw.Pointer, arena *raw.Arena) error {
	if cs.isNone(data) {
		return nil
	}
	_, err := cs.codec.Decode(data, value, arena)
	return err
}

func (cs *cells) forget() { *cs = cells{cells: cs.cells, ofInput: cs.ofInput} }

package rowcodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Encoder writes values of one Go type as rows of one schema. It is safe for concurrent use.
type Encoder struct {
	schema  *table.Schema
	ops     []op
	keys    []string // if the Go type is a map
	partial bool     // some column has no field
}

var errNoField = errors.New("it is required, but has no field")

// NewEncoder plans the writing of values of type t, which is bound to the columns as for
// [NewDecoder]. A column without a field is written as null, so a required one is a fault.
func NewEncoder(s *table.Schema, t reflect.Type) (*Encoder, error) { return newEncoder(s, t, true) }

// NewPartialEncoder is [NewEncoder] for [Encoder.AppendOver]: it lets a required column have no
// field. Writing then fails unless the base row has a value for that column.
func NewPartialEncoder(s *table.Schema, t reflect.Type) (*Encoder, error) {
	return newEncoder(s, t, false)
}

func newEncoder(s *table.Schema, t reflect.Type, complete bool) (*Encoder, error) {
	fields, err := writing.rowFields(s, t)
	if err != nil {
		return nil, err
	}
	bindings, err := writing.bind(s, fields)
	e, faults := &Encoder{schema: s, ops: make([]op, len(bindings))}, []error{err}
	for i := range bindings {
		b := &bindings[i]
		e.ops[i] = writing.newOp(i, b)
		if b.field.goType == nil {
			e.partial = true
			if complete && b.column.Required() {
				faults = append(faults, table.InColumn(b.column.Name, fmt.Errorf("%w in %v", errNoField, t)))
			}
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if isAnyMap(t) {
		e.keys = s.Names()
	}
	return e, nil
}

// Append appends *src, which must be of the encoder's type, as a row that [logical.Validate]
// accepts. On an error, which names the column, it returns dst as it was.
func (e *Encoder) Append(dst []byte, src raw.Pointer) ([]byte, error) {
	return e.AppendWithGaps(dst, src, nil)
}

// Gap is a part of an encoded row that is not filled in, with the text that belongs there.
type Gap struct {
	At   int
	Text string
}

// minGap is the length from which a string is cheaper to refer to than to copy.
const minGap = 4 << 10

// AppendWithGaps is [Encoder.Append], except that it may skip the place of a long string, and add
// that to gaps. It does not if gaps is nil.
func (e *Encoder) AppendWithGaps(dst []byte, src raw.Pointer, gaps *[]Gap) ([]byte, error) {
	if e.keys != nil {
		return e.AppendOver(dst, src, nil)
	}
	return e.append(dst, src, nil, gaps)
}

// AppendOver is [Encoder.Append], except that the columns without a field, or without a key in a
// map, keep the cells of the row base. base may be empty.
func (e *Encoder) AppendOver(dst []byte, src raw.Pointer, base []byte) (_ []byte, err error) {
	if e.keys == nil && (!e.partial || len(base) == 0) {
		return e.append(dst, src, nil, nil)
	}
	s := BorrowScratch()
	defer s.Release()
	if s.cells, err = e.schema.Cells(s.cells, base); err != nil {
		return dst, fmt.Errorf("the stored row: %w", err)
	}
	var m map[string]any
	if e.keys != nil {
		m = *raw.As[map[string]any](src)
		if src, _, err = s.spread(m, e.keys, "column"); err != nil {
			return dst, err
		}
	}
	for i := range e.ops {
		if s.cells[i].Type != table.ValueNull && e.replaces(i, m) {
			s.cells[i] = table.Value{Type: table.ValueNull}
		}
	}
	return e.append(dst, src, s.cells, nil)
}

// replaces reports whether a column has a field, or a key in the map m.
func (e *Encoder) replaces(i int, m map[string]any) bool {
	if e.keys == nil {
		return e.ops[i].binding.codec != nil
	}
	_, ok := m[e.keys[i]]
	return ok
}

// appendCell is the general path of a cell: it takes any value of the field at p, and reports every fault.
func (b *binding) appendCell(dst []byte, id int, p raw.Pointer, base []table.Value) (_ []byte, err error) {
	switch {
	case base != nil && base[id].Type != table.ValueNull:
		return table.AppendCell(dst, id, base[id]), logical.CheckCell(&b.column.Type, base[id])
	case b.codec == nil && b.column.Required():
		return dst, errNoField
	case b.codec == nil:
		return table.AppendCell(dst, id, table.Value{}), nil
	case b.any != nil:
		// One byte is left for the length, which is known only afterwards.
		dst = append(binary.AppendUvarint(dst, uint64(id)), byte(table.ValueAny), 0)
		start := len(dst)
		if dst, err = b.any.Append(dst, p); err != nil {
			return dst, err
		}
		return logical.FinishYSON(dst, start, true)
	}
	// A raw value can tell an any cell that holds the entity from a null cell.
	keepEntity := b.field.goType == rawValueType && !b.isUnset(p) && b.field.embedded == nil
	return logical.AppendAsCell(dst, id, &b.column.Type, b.stored, keepEntity, func(dst []byte) ([]byte, error) { return b.write(dst, p) })
}

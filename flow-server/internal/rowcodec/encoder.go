package rowcodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unicode/utf8"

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
			if e.partial = true; complete && b.column.Required() {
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

// Append appends *src, which must be of the encoder's type, as a row that [Schema.Validate]
// accepts. On an error, which names the column, it returns dst as it was.
func (e *Encoder) Append(dst []byte, src raw.Pointer) ([]byte, error) {
	if e.keys != nil {
		return e.AppendOver(dst, src, nil)
	}
	return e.append(dst, src, nil)
}

// AppendOver is [Encoder.Append], except that the columns without a field, or without a key in a
// map, keep the cells of the row base. base may be empty.
func (e *Encoder) AppendOver(dst []byte, src raw.Pointer, base []byte) (_ []byte, err error) {
	if e.keys == nil && (!e.partial || len(base) == 0) {
		return e.append(dst, src, nil)
	}
	s := borrowScratch()
	defer s.release()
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
	return e.append(dst, src, s.cells)
}

// replaces reports whether a column has a field, or a key in the map m.
func (e *Encoder) replaces(i int, m map[string]any) bool {
	if e.keys == nil {
		return e.ops[i].binding.codec != nil
	}
	_, ok := m[e.keys[i]]
	return ok
}

// append writes a row. The cells of base that are not null are kept.
func (e *Encoder) append(dst []byte, src raw.Pointer, base []table.Value) (_ []byte, err error) {
	start := len(dst)
	if dst = append(dst, 0, byte(len(e.ops))); len(e.ops) >= 0x80 {
		dst = binary.AppendUvarint(dst[:start+1], uint64(len(e.ops)))
	}
	for i := range e.ops {
		o := &e.ops[i]
		p, cell := src.Add(o.offset), len(dst)
		// The commonest cells need none of the checks below.
		if o.plain == opString {
			if s := *raw.As[string](p); len(s) < 0x80 {
				dst = append(append(dst, byte(o.head), byte(table.ValueString), byte(len(s))), s...)
				continue
			}
		} else if o.plain == opInt {
			dst = binary.AppendUvarint(binary.LittleEndian.AppendUint16(dst, o.head), zigzag(*raw.As[int64](p)))
			continue
		}
		if o.lead != 0 {
			dst = append(dst, o.lead)
		}
		code := o.code
		if o.pointer {
			if p = *raw.As[raw.Pointer](p); p.IsNil() {
				if code = opCodec; o.nullable {
					dst = binary.LittleEndian.AppendUint16(dst, o.null)
					continue
				}
			}
		}
		dst = binary.LittleEndian.AppendUint16(dst, o.head)
		switch code {
		case opInt, opUint:
			if n := o.integer.load(p); o.integer.Holds(n, o.integer.signed) {
				if code == opInt {
					n = zigzag(int64(n))
				}
				dst = binary.AppendUvarint(dst, n)
				continue
			}
		case opTime:
			if t := *raw.As[time.Time](p); !t.IsZero() {
				if n, err := logical.StepsTo(o.kind, t); err == nil {
					dst = binary.AppendUvarint(dst, n)
					continue
				}
			}
		case opDuration:
			if n := raw.As[time.Duration](p).Microseconds(); o.integer.Holds(uint64(n), true) {
				dst = binary.AppendUvarint(dst, zigzag(n))
				continue
			}
		case opNull:
			if base == nil {
				continue
			}
		case opDouble:
			dst = binary.LittleEndian.AppendUint64(dst, *raw.As[uint64](p))
			continue
		case opBool:
			dst = append(dst, *raw.As[byte](p))
			continue
		case opString, opUTF8, opBytes:
			// A string has the layout of the start of a slice.
			if s := *raw.As[string](p); len(s) <= table.MaxValueSize && (code != opUTF8 || utf8.ValidString(s)) {
				dst = append(binary.AppendUvarint(dst, uint64(len(s))), s...)
				continue
			}
		case opAny:
			if base != nil && base[i].Type != table.ValueNull {
				break
			}
			at := len(dst) + 1
			if dst, err = o.any.Append(append(dst, 0), p); err == nil {
				dst, err = logical.FinishYSON(dst, at, true)
			}
			if err != nil {
				return dst[:start], o.fail(err)
			}
			continue
		}
		if dst, err = o.binding.appendCell(dst[:cell], i, src, base); err != nil {
			return dst[:start], o.fail(err)
		}
	}
	return dst, nil
}

func (b *binding) appendCell(dst []byte, id int, src raw.Pointer, base []table.Value) ([]byte, error) {
	t := &b.column.Type
	switch {
	case base != nil && base[id].Type != table.ValueNull:
		return table.AppendCell(dst, id, base[id]), logical.CheckCell(t, base[id])
	case b.codec == nil && !t.Nullable():
		return dst, errNoField
	case b.codec == nil:
		return table.AppendCell(dst, id, table.Value{}), nil
	}
	src = src.Add(b.field.offset)
	// A raw value can tell an any cell that holds the entity from a null cell.
	keepEntity := b.field.goType == rawValueType && !b.isUnset(src) && b.field.embedded == nil
	return logical.AppendAsCell(dst, id, t, b.value, keepEntity, func(dst []byte) ([]byte, error) { return b.write(dst, src) })
}

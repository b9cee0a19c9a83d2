package rowcodec

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// record is the plan of a struct, a tuple or a variant: a part for each member.
type record struct {
	t     *table.Type
	parts []part
}

// part is a member's place in the Go value. Its codec is nil if it has none.
type part struct {
	*codec
	offset uintptr
}

func (d direction) record(t *table.Type, g reflect.Type) (*codec, error) {
	switch {
	case isAnyMap(g) && t.Kind != table.Tuple:
		return d.recordAsMap(t)
	case t.Kind == table.Tuple && g.Kind() == reflect.Slice:
		return d.tupleAsSlice(t, g)
	case t.Kind == table.Tuple && g.Kind() == reflect.Array:
		return d.recordAsFields(t, g, elementsOf(g))
	case gotypes.IsRecord(g):
		fields, err := d.fieldsOf(g)
		if err != nil {
			return nil, err
		}
		return d.recordAsFields(t, g, fields)
	case t.Kind == table.Tuple:
		return nil, mismatch(t, g, "a struct, an array or a slice")
	case t.Kind == table.Variant:
		return nil, mismatch(t, g, "a struct of pointers or a map[string]any")
	default:
		return nil, mismatch(t, g, "a struct or a map[string]any")
	}
}

// newRecord binds each field to the member of its name, or without names to the one at its position.
func (d direction) newRecord(t *table.Type, fields []field) (*record, error) {
	r := &record{t: t, parts: make([]part, len(t.Members))}
	var faults []error
	bound, positions := make([]bool, len(t.Members)), t.MemberPositions()
	for i, f := range fields {
		found := true
		if t.HasNames() && f.name != "" {
			i, found = positions[f.name]
		}
		if !found {
			if !f.optional {
				faults = append(faults, fmt.Errorf("%s has no member %q in %v", f.label, f.name, t))
			}
			continue
		}
		c, err := d.planField(&t.Members[i].Type, f)
		if err != nil {
			faults = append(faults, table.InMember(t, i, err))
		}
		r.parts[i], bound[i] = part{c, f.offset}, true
	}
	for i := range r.parts {
		if !bound[i] && d == writing && t.Kind == table.Struct && !t.Members[i].Type.Nullable() {
			faults = append(faults, table.InMember(t, i, errNoField))
		}
	}
	return r, errors.Join(faults...)
}

func (d direction) recordAsFields(t *table.Type, g reflect.Type, fields []field) (*codec, error) {
	if !t.HasNames() && len(fields) != len(t.Members) {
		return nil, fmt.Errorf("%v has %d elements, but the Go type %v has %d", t, len(t.Members), g, len(fields))
	}
	if t.Kind == table.Variant {
		return d.variant(t, fields)
	}
	r, err := d.newRecord(t, fields)
	return &codec{read: r.read, write: r.write}, err
}

func (r *record) read(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	return c.Members(r.t, func(i int) error {
		if p := r.parts[i]; p.codec != nil {
			return p.readNext(c, dst.Add(p.offset), arena)
		}
		c.Reader.Skip()
		return nil
	})
}

func (r *record) write(dst []byte, src raw.Pointer) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, p := range r.parts {
		if p.codec == nil {
			dst = append(dst, logical.Entity, ';')
		} else if dst, err = p.writeNext(dst, src.Add(p.offset)); err != nil {
			return dst, table.InMember(r.t, i, err)
		}
	}
	return append(dst, ']'), nil
}

// tupleAsSlice plans a slice that must have the tuple's length.
func (d direction) tupleAsSlice(t *table.Type, g reflect.Type) (*codec, error) {
	size := len(t.Members)
	r, err := d.newRecord(t, elementsOf(reflect.ArrayOf(size, g.Elem())))
	return &codec{
		unset: func(src raw.Pointer) bool { return raw.As[raw.Slice](src).Data.IsNil() },
		read: func(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
			s := raw.As[raw.Slice](dst)
			grow(s, g, max(size, 1))
			s.Len = size
			return r.read(c, table.Value{}, s.Data, arena)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			s := raw.As[raw.Slice](src)
			if s.Len != size {
				return dst, fmt.Errorf("%v has %d elements, but the slice has %d", t, size, s.Len)
			}
			return r.write(dst, s.Data)
		},
	}, err
}

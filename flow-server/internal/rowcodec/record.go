package rowcodec

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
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

// variant plans a struct of pointers, of which one is set.
func (d direction) variant(t *table.Type, fields []field) (*codec, error) {
	// The pointer tells which alternative is there, so it is not left to stand for an optional inside it.
	for i := range fields {
		if f := &fields[i]; f.goType.Kind() != reflect.Pointer || f.embedded != nil {
			return nil, fmt.Errorf("%s must be a pointer, so that it can tell which alternative of %v is set", f.label, t)
		}
		fields[i].selects = true
	}
	r, err := d.newRecord(t, fields)
	return &codec{read: r.readVariant, write: r.writeVariant, unset: func(src raw.Pointer) bool {
		return r.chosen(src, 0) < 0
	}}, err
}

// chosen returns the first alternative from a position on whose pointer is set, or -1.
func (r *record) chosen(src raw.Pointer, from int) int {
	for i := from; i < len(r.parts); i++ {
		if p := r.parts[i]; p.codec != nil && !isNilPointer(src.Add(p.offset)) {
			return i
		}
	}
	return -1
}

func (r *record) readVariant(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	return c.Alternative(r.t, func(i int) error {
		if p := r.parts[i]; p.codec != nil {
			return p.readNext(c, dst.Add(p.offset), arena)
		}
		return errors.New("the struct has no field for this alternative")
	})
}

func (r *record) writeVariant(dst []byte, src raw.Pointer) ([]byte, error) {
	i := r.chosen(src, 0)
	if i < 0 || r.chosen(src, i+1) >= 0 {
		return dst, errAlternatives
	}
	return r.writeAlternative(dst, i, src.Add(r.parts[i].offset))
}

var errAlternatives = errors.New("a variant must have exactly one alternative set")

func (r *record) writeAlternative(dst []byte, i int, src raw.Pointer) ([]byte, error) {
	dst = yson.AppendInt(append(dst, '['), int64(i))
	dst, err := r.parts[i].writeNext(append(dst, ';'), src)
	if err != nil {
		return dst, table.InMember(r.t, i, err)
	}
	return append(dst, ']'), nil
}

var anyMapType = reflect.TypeFor[map[string]any]()

func isAnyMap(g reflect.Type) bool { return g.Kind() == reflect.Map && g.ConvertibleTo(anyMapType) }

// recordAsMap plans a map[string]any with every member of a struct, or with the one of a variant.
func (d direction) recordAsMap(t *table.Type) (*codec, error) {
	keys := t.MemberKeys()
	r, err := d.newRecord(t, elementsOf(reflect.ArrayOf(len(keys), anyType)))
	read := func(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
		s, m := BorrowScratch(), map[string]any{}
		defer s.Release()
		*raw.As[map[string]any](dst) = m
		visit := func(i int) error {
			s.value = nil
			err := r.parts[i].readNext(c, raw.To(&s.value), arena)
			m[keys[i]] = s.value
			return err
		}
		if t.Kind == table.Variant {
			return c.Alternative(t, visit)
		}
		for _, key := range keys {
			m[key] = nil
		}
		return c.Members(t, visit)
	}
	write := func(dst []byte, src raw.Pointer) ([]byte, error) {
		s, m := BorrowScratch(), *raw.As[map[string]any](src)
		defer s.Release()
		values, last, err := s.spread(m, keys, "member")
		switch {
		case err != nil:
			return dst, err
		case t.Kind == table.Struct:
			return r.write(dst, values)
		case len(m) != 1:
			return dst, errAlternatives
		}
		return r.writeAlternative(dst, last, values.Add(r.parts[last].offset))
	}
	return &codec{read: read, write: write, unset: isNilPointer}, err
}

// spread lays the values of m out as an array of any, in the order of keys, which must hold every
// key of m. It also returns the position of the last key that m has.
func (s *Scratch) spread(m map[string]any, keys []string, noun string) (values raw.Pointer, last int, err error) {
	found := 0
	for i, key := range keys {
		value, ok := m[key]
		s.values = append(s.values, value)
		if ok {
			found, last = found+1, i
		}
	}
	if found < len(m) {
		strays := slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool { return slices.Contains(keys, key) })
		return values, 0, fmt.Errorf("the map has the key %s, but there is no such %s", table.Quote(strays[0]), noun)
	}
	return raw.As[raw.Slice](raw.To(&s.values)).Data, last, nil
}

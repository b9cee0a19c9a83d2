package table

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

var anyMapType = reflect.TypeFor[map[string]any]()

func isAnyMap(g reflect.Type) bool { return g.Kind() == reflect.Map && g.ConvertibleTo(anyMapType) }

// record is the plan of a struct, a tuple or a variant: a part for each member.
type record struct {
	t     *Type
	parts []part
}

// part is a member's place in the Go value. Its codec is nil if it has none.
type part struct {
	*codec
	offset uintptr
}

func (d direction) record(t *Type, g reflect.Type) (*codec, error) {
	switch {
	case isAnyMap(g) && t.Kind != Tuple:
		return d.recordAsMap(t)
	case t.Kind == Tuple && g.Kind() == reflect.Slice:
		return d.tupleAsSlice(t, g)
	case t.Kind == Tuple && g.Kind() == reflect.Array:
		return d.recordAsFields(t, g, elementsOf(g))
	case isRecord(g):
		return d.recordAsFields(t, g, fieldsOf(g))
	case t.Kind == Tuple:
		return nil, mismatch(t, g, "a struct, an array or a slice")
	case t.Kind == Variant:
		return nil, mismatch(t, g, "a struct of pointers or a map[string]any")
	default:
		return nil, mismatch(t, g, "a struct or a map[string]any")
	}
}

// newRecord binds each field to the member of its name, or without names to the one at its position.
func (d direction) newRecord(t *Type, fields []field) (*record, error) {
	r := &record{t: t, parts: make([]part, len(t.Members))}
	var faults []error
	bound := make([]bool, len(t.Members))
	for i, f := range fields {
		if t.hasNames() && f.name != "" {
			if i = t.memberIndex(f.name); i < 0 {
				if !f.optional {
					faults = append(faults, fmt.Errorf("%s has no member %q in %v", f.label, f.name, t))
				}
				continue
			}
		}
		c, err := d.planField(&t.Members[i].Type, f)
		if err != nil {
			faults = append(faults, inMember(t, i, err))
		}
		r.parts[i], bound[i] = part{c, f.offset}, true
	}
	for i := range r.parts {
		if !bound[i] && d == writing && t.Kind == Struct && !t.Members[i].Type.Nullable() {
			faults = append(faults, inMember(t, i, errNoField))
		}
	}
	return r, errors.Join(faults...)
}

func (d direction) recordAsFields(t *Type, g reflect.Type, fields []field) (*codec, error) {
	if !t.hasNames() && len(fields) != len(t.Members) {
		return nil, fmt.Errorf("%v has %d elements, but the Go type %v has %d", t, len(t.Members), g, len(fields))
	}
	if t.Kind == Variant {
		return d.variant(t, fields)
	}
	r, err := d.newRecord(t, fields)
	return &codec{read: r.read, write: r.write}, err
}

func (r *record) read(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
	if v.Type != ValueComposite {
		return wrongType(r.t, v.Type)
	}
	return c.members(r.t, func(i int) error {
		if p := r.parts[i]; p.codec != nil {
			return p.readNext(c, dst.Add(p.offset), arena)
		}
		c.reader.Skip()
		return nil
	})
}

func (r *record) write(dst []byte, src raw.Pointer) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, p := range r.parts {
		if p.codec == nil {
			dst = append(dst, entity, ';')
		} else if dst, err = p.writeNext(dst, src.Add(p.offset)); err != nil {
			return dst, inMember(r.t, i, err)
		}
	}
	return append(dst, ']'), nil
}

// variant plans a struct of pointers, of which one is set.
func (d direction) variant(t *Type, fields []field) (*codec, error) {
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

func (r *record) readVariant(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
	if v.Type != ValueComposite {
		return wrongType(r.t, v.Type)
	}
	return c.alternative(r.t, func(i int) error {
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
	dst, err := r.parts[i].writeNext(append(appendNumber(append(dst, '['), ValueInt64, uint64(i)), ';'), src)
	if err != nil {
		return dst, inMember(r.t, i, err)
	}
	return append(dst, ']'), nil
}

// tupleAsSlice plans a slice that must have the tuple's length.
func (d direction) tupleAsSlice(t *Type, g reflect.Type) (*codec, error) {
	size := len(t.Members)
	r, err := d.newRecord(t, elementsOf(reflect.ArrayOf(size, g.Elem())))
	return &codec{
		unset: func(src raw.Pointer) bool { return raw.As[slice](src).data.IsNil() },
		read: func(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
			s := raw.As[slice](dst)
			s.grow(g, max(size, 1))
			s.length = size
			return r.read(c, v, s.data, arena)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			s := raw.As[slice](src)
			if s.length != size {
				return dst, fmt.Errorf("%v has %d elements, but the slice has %d", t, size, s.length)
			}
			return r.write(dst, s.data)
		},
	}, err
}

// memberKeys returns the keys that the members have in a map: their names, or else their positions.
func (t *Type) memberKeys() []string {
	keys := make([]string, len(t.Members))
	for i, m := range t.Members {
		if keys[i] = m.Name; m.Name == "" {
			keys[i] = strconv.Itoa(i)
		}
	}
	return keys
}

// recordAsMap plans a map[string]any with every member of a struct, or with the one of a variant.

func (d direction) recordAsMap(t *Type) (*codec, error) {
	keys := t.memberKeys()
	r, err := d.newRecord(t, elementsOf(reflect.ArrayOf(len(keys), anyType)))
	read := func(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
		if v.Type != ValueComposite {
			return wrongType(t, v.Type)
		}
		s, m := borrowScratch(), map[string]any{}
		defer s.release()
		*raw.As[map[string]any](dst) = m
		visit := func(i int) error {
			s.value = nil
			err := r.parts[i].readNext(c, raw.To(&s.value), arena)
			m[keys[i]] = s.value
			return err
		}
		if t.Kind == Variant {
			return c.alternative(t, visit)
		}
		for _, key := range keys {
			m[key] = nil
		}
		return c.members(t, visit)
	}
	write := func(dst []byte, src raw.Pointer) ([]byte, error) {
		s, m := borrowScratch(), *raw.As[map[string]any](src)
		defer s.release()
		values, last, err := s.spread(m, keys, "member")
		switch {
		case err != nil:
			return dst, err
		case t.Kind == Struct:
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
func (s *scratch) spread(m map[string]any, keys []string, noun string) (values raw.Pointer, last int, err error) {
	found := 0
	for i, key := range keys {
		value, ok := m[key]
		if s.values = append(s.values, value); ok {
			found, last = found+1, i
		}
	}
	if found < len(m) {
		strays := slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool { return slices.Contains(keys, key) })
		return values, 0, fmt.Errorf("the map has the key %s, but there is no such %s", quote(strays[0]), noun)
	}
	return raw.As[slice](raw.To(&s.values)).data, last, nil
}

package rowcodec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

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

package table

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// dict plans a Go map. Each entry passes through a struct of its key and value.
func (d direction) dict(t *Type, g reflect.Type) (*codec, error) {
	if d == reading && holdsInterface(g.Key()) {
		return nil, mismatch(t, g, "a map whose keys have a concrete type, or a slice of pairs")
	}
	entryType := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: g.Key()}, {Name: "Value", Type: g.Elem()}})
	fields := fieldsOf(entryType)
	fields[0].label, fields[1].label = "the key", "the value"
	entry, err := d.newRecord(t.element(), fields)
	m := &dict{t: t, goType: g, entry: &codec{read: entry.read, write: entry.write}, holders: holders{goType: entryType}}
	return &codec{read: m.read, write: m.write}, err
}

// holdsInterface reports whether a value of a map's key type could turn out not to be hashable.
func holdsInterface(g reflect.Type) bool {
	switch g.Kind() {
	case reflect.Array:
		return holdsInterface(g.Elem())
	case reflect.Struct:
		for f := range g.Fields() {
			if holdsInterface(f.Type) {
				return true
			}
		}
	}
	return g.Kind() == reflect.Interface
}

type dict struct {
	t       *Type
	goType  reflect.Type
	entry   *codec
	holders holders
}

func (m *dict) read(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
	if v.Type != ValueComposite {
		return wrongType(m.t, v.Type)
	}
	h, result := m.holders.borrow(), reflect.MakeMap(m.goType)
	defer m.holders.release(h)
	*raw.As[raw.Pointer](dst) = raw.Of(result)
	key, value := h.value.Field(0), h.value.Field(1)
	return c.items(func(i int) error {
		h.value.SetZero()
		if err := m.entry.readNext(c, h.address, arena); err != nil {
			return err
		}
		if result.SetMapIndex(key, value); result.Len() == i {
			return errors.New("its key repeats an earlier one; use a slice of pairs to read such a dict")
		}
		return nil
	})
}

// write sorts the entries by their bytes, so that equal maps give equal cells.
func (m *dict) write(dst []byte, src raw.Pointer) (_ []byte, err error) {
	h, s := m.holders.borrow(), borrowScratch()
	defer m.holders.release(h)
	defer s.release()
	key, value := h.value.Field(0), h.value.Field(1)
	for entries := src.Value(m.goType).MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		start := len(s.bytes)
		if s.bytes, err = m.entry.writeNext(s.bytes, h.address); err != nil {
			return dst, fmt.Errorf("key %s: %w", quote(fmt.Sprint(key)), err)
		}
		s.spans = append(s.spans, span{start, len(s.bytes)})
	}
	slices.SortFunc(s.spans, func(a, b span) int { return bytes.Compare(s.bytes[a.start:a.end], s.bytes[b.start:b.end]) })
	dst = append(dst, '[')
	for _, entry := range s.spans {
		dst = append(dst, s.bytes[entry.start:entry.end]...)
	}
	return append(dst, ']'), nil
}

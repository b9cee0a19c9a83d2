package table

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// list plans a slice or an array, for a list or for the pairs of a dict.
func (d direction) list(t *Type, g reflect.Type) (*codec, error) {
	if g.Kind() != reflect.Slice && g.Kind() != reflect.Array {
		if t.Kind == Dict {
			return nil, mismatch(t, g, "a map or a slice of pairs")
		}
		return nil, mismatch(t, g, "a slice or an array")
	}
	item, err := d.plan(t.element(), g.Elem())
	if err != nil {
		return nil, err
	}
	l := &list{t: t, item: item, stride: g.Elem().Size()}
	if g.Kind() == reflect.Array {
		l.length = g.Len()
		return &codec{read: l.readArray, write: l.writeArray}, nil
	}
	l.resize = resizerFor(g)
	return &codec{read: l.readSlice, write: l.writeSlice}, nil
}

type list struct {
	t      *Type
	item   *codec
	stride uintptr
	length int     // of an array
	resize resizer // of a slice
}

func (l *list) readSlice(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
	if v.Type != ValueComposite {
		return wrongType(l.t, v.Type)
	}
	const firstCapacity = 4
	s := raw.As[slice](dst)
	err := c.items(l.item.whole, func(i int, v Value) error {
		if i == s.capacity {
			l.resize(s, max(firstCapacity, 2*i), arena)
		}
		s.length++
		return l.item.read(c, v, s.data.Add(uintptr(i)*l.stride), arena)
	})
	if s.length == 0 {
		l.resize(s, 0, arena)
	}
	return err
}

func (l *list) readArray(c *cursor, v Value, dst raw.Pointer, arena *raw.Arena) error {
	if v.Type != ValueComposite {
		return wrongType(l.t, v.Type)
	}
	count := 0
	err := c.items(l.item.whole, func(i int, v Value) error {
		if count++; count > l.length {
			return fmt.Errorf("the Go array has room for only %d", l.length)
		}
		return l.item.read(c, v, dst.Add(uintptr(i)*l.stride), arena)
	})
	if err == nil && count < l.length {
		return fmt.Errorf("the list has %d items, but the Go array has %d", count, l.length)
	}
	return err
}

func (l *list) writeSlice(dst []byte, src raw.Pointer) ([]byte, error) {
	s := raw.As[slice](src)
	return l.write(dst, s.data, s.length)
}

func (l *list) writeArray(dst []byte, src raw.Pointer) ([]byte, error) {
	return l.write(dst, src, l.length)
}

func (l *list) write(dst []byte, first raw.Pointer, length int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range length {
		if dst, err = l.item.write(dst, first.Add(uintptr(i)*l.stride)); err != nil {
			return dst, inItem(i, err)
		}
		dst = append(dst, ';')
	}
	return append(dst, ']'), nil
}

// dict plans a Go map. Each entry passes through a struct of its key and value.
func (d direction) dict(t *Type, g reflect.Type) (*codec, error) {
	if d == reading && holdsInterface(g.Key()) {
		return nil, mismatch(t, g, "a map whose keys have a concrete type, or a slice of pairs")
	}
	entryType := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: g.Key()}, {Name: "Value", Type: g.Elem()}})
	fields := fieldsOf(entryType)
	fields[0].label, fields[1].label = "the key", "the value"
	entry, err := d.newRecord(t.element(), fields)
	m := &dict{t: t, goType: g, entry: entry, holders: holders{goType: entryType}}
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
	entry   *record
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
	return c.items(false, func(i int, v Value) error {
		h.value.SetZero()
		if err := m.entry.read(c, v, h.address, arena); err != nil {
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
		if s.bytes, err = m.entry.write(s.bytes, h.address); err != nil {
			return dst, fmt.Errorf("key %s: %w", quote(fmt.Sprint(key)), err)
		}
		s.spans = append(s.spans, span{start, len(s.bytes)})
	}
	slices.SortFunc(s.spans, func(a, b span) int { return bytes.Compare(s.bytes[a.start:a.end], s.bytes[b.start:b.end]) })
	dst = append(dst, '[')
	for _, entry := range s.spans {
		dst = append(append(dst, s.bytes[entry.start:entry.end]...), ';')
	}
	return append(dst, ']'), nil
}

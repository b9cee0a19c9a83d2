package rowcodec

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// dict plans a Go map. Each entry passes through a struct of its key and value.
func (d direction) dict(t *table.Type, g reflect.Type) (*codec, error) {
	if d == reading && holdsInterface(g.Key()) {
		return nil, mismatch(t, g, "a map whose keys have a concrete type, or a slice of pairs")
	}
	entryType := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: g.Key()}, {Name: "Value", Type: g.Elem()}})
	entry, err := d.newRecord(t.Element(), []field{
		{label: "the key", goType: g.Key()},
		{label: "the value", goType: g.Elem(), offset: entryType.Field(1).Offset},
	})
	m := &dict{goType: g, entry: (&codec{read: entry.read, write: entry.write}).expecting(entry.t), holders: holders{goType: entryType}}
	if key := entry.parts[0].codec; key != nil {
		m.exactKeys = !key.pointer && slices.Contains([]opCode{opInt, opUint, opBool, opString, opUTF8}, key.code)
	}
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
	goType  reflect.Type
	entry   *codec
	holders holders
	// exactKeys is set if keys that differ in Go are sure to differ when stored.
	exactKeys bool
}

func (m *dict) read(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	h, result := m.holders.borrow(), reflect.MakeMap(m.goType)
	defer m.holders.release(h)
	*raw.As[raw.Pointer](dst) = raw.Of(result)
	key, value := h.value.Field(0), h.value.Field(1)
	return c.Items(func(i int) error {
		h.value.SetZero()
		if err := m.entry.readNext(c, h.address, arena); err != nil {
			return err
		}
		result.SetMapIndex(key, value)
		if result.Len() == i {
			return errors.New("its key repeats an earlier one; use a slice of pairs to read such a dict")
		}
		return nil
	})
}

// write sorts the entries by their bytes, so that equal maps give equal cells.
func (m *dict) write(dst []byte, src raw.Pointer) (_ []byte, err error) {
	h, s := m.holders.borrow(), BorrowScratch()
	defer m.holders.release(h)
	defer s.Release()
	key, value := h.value.Field(0), h.value.Field(1)
	for entries := src.Value(m.goType).MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		start := len(s.Bytes)
		if s.Bytes, err = m.entry.writeNext(s.Bytes, h.address); err != nil {
			return dst, fmt.Errorf("key %s: %w", table.Quote(fmt.Sprint(key)), err)
		}
		s.spans = append(s.spans, span{start, len(s.Bytes)})
	}
	slices.SortFunc(s.spans, func(a, b span) int { return bytes.Compare(s.Bytes[a.start:a.end], s.Bytes[b.start:b.end]) })
	if !m.exactKeys && repeatsKey(s) {
		return dst, errors.New("two keys of the map are stored the same; use a slice of pairs to write such a dict")
	}
	dst = append(dst, '[')
	for _, entry := range s.spans {
		dst = append(dst, s.Bytes[entry.start:entry.end]...)
	}
	return append(dst, ']'), nil
}

// repeatsKey reports whether two of the sorted entries have one key, which no map could read back.
func repeatsKey(s *Scratch) bool {
	var last []byte
	for _, entry := range s.spans {
		var r yson.Reader
		r.Reset(s.Bytes[entry.start+len("[") : entry.end])
		key := r.Raw()
		if bytes.Equal(key, last) {
			return true
		}
		last = key
	}
	return false
}

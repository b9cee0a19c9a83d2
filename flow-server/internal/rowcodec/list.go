package rowcodec

import (
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// list plans a slice or an array, for a list or for the pairs of a dict.
func (d direction) list(t *table.Type, g reflect.Type) (*codec, error) {
	if g.Kind() != reflect.Slice && g.Kind() != reflect.Array {
		if t.Kind == table.Dict {
			return nil, mismatch(t, g, "a map or a slice of pairs")
		}
		return nil, mismatch(t, g, "a slice or an array")
	}
	item, err := d.plan(t.Element(), g.Elem())
	if err != nil {
		return nil, err
	}
	l := &list{goType: g, item: item, stride: g.Elem().Size()}
	if g.Kind() == reflect.Array {
		l.length = g.Len()
		return &codec{read: l.readArray, write: l.writeArray}, nil
	}
	l.empty = raw.Slice{Data: raw.Of(reflect.MakeSlice(g, 0, 0))}
	c := &codec{read: l.readSlice, write: l.writeSlice}
	if isWord(g.Elem()) {
		c.read = l.readWords
	} else if item.code == opString && !item.pointer {
		c.read = l.readStrings
	}
	return c, nil
}

type list struct {
	goType reflect.Type
	item   *codec
	stride uintptr
	length int       // of an array
	empty  raw.Slice // and not nil
}

func (l *list) readSlice(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	const firstCapacity = 4
	s := raw.As[raw.Slice](dst)
	*s = l.empty
	return c.Items(func(i int) error {
		if i == s.Cap {
			grow(s, l.goType, max(firstCapacity, i))
		}
		s.Len++
		return l.item.readNext(c, s.Data.Add(uintptr(i)*l.stride), arena)
	})
}

// readWords gathers numbers or bools in the cursor, so that the slice is made once, at its size.
func (l *list) readWords(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	words, length := c.words[:0], 0
	err := c.Items(func(i int) error {
		offset := uintptr(i) * l.stride % 8 // small items are packed into words, as a slice has them
		length++
		if offset == 0 {
			words = append(words, 0)
		}
		return l.item.readNext(c, raw.To(&words[len(words)-1]).Add(offset), arena)
	})
	c.words = words
	*raw.As[raw.Slice](dst) = l.empty
	if length > 0 {
		*raw.As[raw.Slice](dst) = raw.Slice{Data: raw.To(&arena.Words(words)[0]), Len: length, Cap: length}
	}
	return err
}

// readStrings is readWords for strings.
func (l *list) readStrings(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	texts := c.texts[:0]
	err := c.Items(func(i int) error {
		texts = append(texts, "")
		return l.item.readNext(c, raw.To(&texts[i]), arena)
	})
	c.texts = texts
	*raw.As[raw.Slice](dst) = l.empty
	if len(texts) > 0 {
		*raw.As[[]string](dst) = arena.Strings(texts)
	}
	clear(texts)
	return err
}

func (l *list) readArray(c *cursor, _ table.Value, dst raw.Pointer, arena *raw.Arena) error {
	count := 0
	err := c.Items(func(i int) error {
		count++
		if count > l.length {
			return fmt.Errorf("the Go array has room for only %d", l.length)
		}
		return l.item.readNext(c, dst.Add(uintptr(i)*l.stride), arena)
	})
	if err == nil && count < l.length {
		return fmt.Errorf("the list has %d items, but the Go array has %d", count, l.length)
	}
	return err
}

func (l *list) writeSlice(dst []byte, src raw.Pointer) ([]byte, error) {
	s := raw.As[raw.Slice](src)
	return l.write(dst, s.Data, s.Len)
}

func (l *list) writeArray(dst []byte, src raw.Pointer) ([]byte, error) {
	return l.write(dst, src, l.length)
}

func (l *list) write(dst []byte, first raw.Pointer, length int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range length {
		if dst, err = l.item.writeNext(dst, first.Add(uintptr(i)*l.stride)); err != nil {
			return dst, table.InItem(i, err)
		}
	}
	return append(dst, ']'), nil
}

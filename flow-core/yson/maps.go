package yson

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// commonMapKind returns the kind of the values of a map that is handled without reflect, or reflect.Invalid.
// Such a map has string keys, and values of a predeclared type that the switches below list.
func commonMapKind(t reflect.Type) reflect.Kind {
	value := t.Elem()
	if t.Key() != reflect.TypeFor[string]() || value.PkgPath() != "" || value.NumMethod() > 0 {
		return reflect.Invalid
	}
	return value.Kind()
}

func (e *encoder) mapOf(dst []byte, p *plan, v raw.Pointer, opener, closer byte) []byte {
	dst = append(dst, opener)
	switch p.common {
	case reflect.String:
		return appendMap(e, dst, *raw.As[map[string]string](v), e.format.appendString, closer)
	case reflect.Int:
		appendInt := func(dst []byte, n int) []byte { return e.format.appendInt(dst, int64(n)) }
		return appendMap(e, dst, *raw.As[map[string]int](v), appendInt, closer)
	case reflect.Int64:
		return appendMap(e, dst, *raw.As[map[string]int64](v), e.format.appendInt, closer)
	case reflect.Uint64:
		return appendMap(e, dst, *raw.As[map[string]uint64](v), e.format.appendUint, closer)
	case reflect.Float64:
		return appendMap(e, dst, *raw.As[map[string]float64](v), e.format.appendDouble, closer)
	case reflect.Bool:
		return appendMap(e, dst, *raw.As[map[string]bool](v), e.format.appendBool, closer)
	case reflect.Interface:
		return appendMap(e, dst, *raw.As[map[string]any](v), e.dynamic, closer)
	default:
		entries := e.reflectedEntries(make([]entry[raw.Pointer], 0, smallMap), p, v.Value(p.typ))
		appendValue := func(dst []byte, value raw.Pointer) []byte { return e.value(dst, p.elem, value) }
		return appendEntries(e, dst, entries, appendValue, closer)
	}
}

// appendMap writes all of a map but its opening bracket.
func appendMap[V any](e *encoder, dst []byte, m map[string]V, appendValue func([]byte, V) []byte, closer byte) []byte {
	entries := slices.Grow(make([]entry[V], 0, smallMap), len(m))
	for key, value := range m {
		entries = append(entries, entry[V]{key, value})
	}
	return appendEntries(e, dst, entries, appendValue, closer)
}

// appendEntries writes entries in the order of their keys, and then the closing bracket.
func appendEntries[V any](e *encoder, dst []byte, entries []entry[V], appendValue func([]byte, V) []byte, closer byte) []byte {
	if e.open() {
		for _, i := range keyOrder(make([]uint64, 0, smallMap), entries) {
			entry := &entries[i]
			dst = append(e.format.appendString(dst, entry.key), '=')
			dst = append(appendValue(dst, entry.value), ';')
			if e.failedAt(entry.key) {
				break
			}
		}
	}
	return e.close(dst, closer)
}

// reflectedEntries appends the keys of any map as text, each with the address of a copy of its value.
func (e *encoder) reflectedEntries(entries []entry[raw.Pointer], p *plan, m reflect.Value) []entry[raw.Pointer] {
	count := m.Len()
	if count == 0 {
		return nil
	}
	entries = slices.Grow(entries, count)
	keyAt, values := raw.New(p.key.typ), reflect.MakeSlice(p.elemSlice, count, count)
	key := keyAt.Value(p.key.typ)
	written := map[string]bool{} // by a key's own method, which may give two keys one text
	for i, iter := 0, m.MapRange(); i < count && e.err == nil && iter.Next(); i++ {
		key.SetIterKey(iter)
		values.Index(i).SetIterValue(iter)
		text, err := p.key.formatKey(keyAt)
		e.fail(err)
		if err == nil && p.key.write.isHook() {
			if e.use == stores {
				e.fail(p.key.checkKey(key, text))
			}
			if written[text] {
				e.fail(fmt.Errorf("two keys of %s are written the same, as %.100q", p.typ, text))
			}
			written[text] = true
		}
		entries = append(entries, entry[raw.Pointer]{text, raw.Of(values).Add(uintptr(i) * p.elem.size)})
	}
	return entries
}

func (p *plan) formatKey(v raw.Pointer) (string, error) {
	switch p.write {
	case opString:
		return *raw.As[string](v), nil
	case opInt:
		return strconv.FormatInt(p.loadInt(v), 10), nil
	case opUint:
		return strconv.FormatUint(v.Load(p.size), 10), nil
	case opUnsupported:
		return "", p.unsupportedKey()
	default:
		text, err := p.callMarshaler(v, nesting{})
		return string(text), err
	}
}

// checkKey refuses a key of a stored map that the next batch would not find again. Go compares keys
// with ==, which for a time takes in its location and its monotonic clock.
func (p *plan) checkKey(key reflect.Value, text string) error {
	again := raw.New(p.typ)
	if err := p.parseKey(text, again); err != nil {
		return fmt.Errorf("the map key %.100q does not read back: %w", text, err)
	}
	if again.Value(p.typ).Equal(key) {
		return nil
	}
	cure := "use a string or an integer as the key"
	if p.typ == reflect.TypeFor[time.Time]() {
		cure = "use t.UTC() as the key"
	}
	return fmt.Errorf("the map key %.100q would read back as another %v; %s", text, p.typ, cure)
}

func (p *plan) parseKey(text string, v raw.Pointer) error {
	switch p.read {
	case opString:
		*raw.As[string](v) = text
		return nil
	case opInt:
		n, err := strconv.ParseInt(text, 10, p.typ.Bits())
		v.Store(p.size, uint64(n))
		return err
	case opUint:
		n, err := strconv.ParseUint(text, 10, p.typ.Bits())
		v.Store(p.size, n)
		return err
	case opUnsupported:
		return p.unsupportedKey()
	default:
		return p.callUnmarshaler(v, []byte(text))
	}
}

// mapBuilder fills a new map of any type: decode into valueAt, then call add.
type mapBuilder struct {
	keyPlan        *plan
	m, key, value  reflect.Value
	keyAt, valueAt raw.Pointer
}

// newMap replaces the map at v.
func (p *plan) newMap(v raw.Pointer) mapBuilder {
	b := mapBuilder{keyPlan: p.key, m: reflect.MakeMap(p.typ), keyAt: raw.New(p.key.typ), valueAt: raw.New(p.elem.typ)}
	b.key, b.value = b.keyAt.Value(p.key.typ), b.valueAt.Value(p.elem.typ)
	v.Value(p.typ).Set(b.m)
	return b
}

func (b *mapBuilder) add(key string) error {
	err := b.keyPlan.parseKey(key, b.keyAt)
	if err == nil {
		b.m.SetMapIndex(b.key, b.value)
	}
	b.key.SetZero()
	b.value.SetZero()
	return err
}

// mapOf reads the entries of an open map or attribute block into a new map.
func (d *decoder) mapOf(p *plan, v raw.Pointer, closer int) {
	switch p.common {
	case reflect.String:
		*raw.As[map[string]string](v) = readEntries[string](d, p.elem, closer)
	case reflect.Int:
		*raw.As[map[string]int](v) = readEntries[int](d, p.elem, closer)
	case reflect.Int64:
		*raw.As[map[string]int64](v) = readEntries[int64](d, p.elem, closer)
	case reflect.Uint64:
		*raw.As[map[string]uint64](v) = readEntries[uint64](d, p.elem, closer)
	case reflect.Float64:
		*raw.As[map[string]float64](v) = readEntries[float64](d, p.elem, closer)
	case reflect.Bool:
		*raw.As[map[string]bool](v) = readEntries[bool](d, p.elem, closer)
	case reflect.Interface:
		*raw.As[map[string]any](v) = d.dynamicMap(closer)
	default:
		b := p.newMap(v)
		for key := ""; d.nextKey(closer); {
			key = d.mapKey(key)
			d.value(p.elem, b.valueAt)
			if d.err == nil {
				d.reject(b.add(key))
			}
			d.noteKey(key, closer)
		}
	}
}

// readEntries gathers the entries first, since a map of the right size is much cheaper to fill.
func readEntries[V any](d *decoder, elem *plan, closer int) map[string]V {
	entries := make([]entry[V], 0, smallMap)
	for key := ""; d.nextKey(closer); {
		key = d.mapKey(key)
		next := entry[V]{key: key}
		if elem.read == opString {
			*raw.As[string](raw.To(&next.value)) = d.string()
		} else {
			raw.To(&next.value).Store(elem.size, d.number(elem))
		}
		entries = push(entries, next)
		d.noteKey(next.key, closer)
	}
	m := make(map[string]V, len(entries))
	for _, entry := range entries {
		m[entry.key] = entry.value
	}
	return m
}

func (d *decoder) dynamicMap(closer int) map[string]any {
	m := map[string]any{}
	for key := ""; d.nextKey(closer); {
		key = d.mapKey(key)
		m[key] = d.dynamic()
	}
	return m
}

// mapKey returns the key that was just read, and notes if it is out of our order.
func (d *decoder) mapKey(previous string) string {
	key := d.arena.String(d.text)
	if key < previous {
		d.noncanonical = true
	}
	return key
}

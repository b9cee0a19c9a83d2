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
	if p.common == reflect.Interface {
		return e.dynamicMap(dst, *raw.As[map[string]any](v), closer)
	}
	if !e.open() {
		return dst
	}
	switch p.common {
	case reflect.String:
		dst = appendEntries(e, dst, v, Format.appendString)
	case reflect.Int:
		dst = appendEntries(e, dst, v, func(f Format, dst []byte, n int) []byte { return f.appendInt(dst, int64(n)) })
	case reflect.Int64:
		dst = appendEntries(e, dst, v, Format.appendInt)
	case reflect.Uint64:
		dst = appendEntries(e, dst, v, Format.appendUint)
	case reflect.Float64:
		dst = appendEntries(e, dst, v, Format.appendDouble)
	case reflect.Bool:
		dst = appendEntries(e, dst, v, Format.appendBool)
	default:
		dst = e.reflectedEntries(dst, p, v.Value(p.typ))
	}
	return e.close(dst, closer)
}

func appendEntries[V any](e *encoder, dst []byte, v raw.Pointer, appendValue func(Format, []byte, V) []byte) []byte {
	var small smallEntries[V]
	entries := entriesOf(small.entries[:0], *raw.As[map[string]V](v))
	for _, i := range keyOrder(small.order[:0], entries) {
		entry := &entries[i]
		dst = append(appendValue(e.format, e.key(dst, entry.key), entry.value), ';')
	}
	return dst
}

func (e *encoder) dynamicMap(dst []byte, m map[string]any, closer byte) []byte {
	if e.open() {
		var small smallEntries[any]
		entries := entriesOf(small.entries[:0], m)
		for _, i := range keyOrder(small.order[:0], entries) {
			entry := &entries[i]
			dst = append(e.dynamic(e.key(dst, entry.key), entry.value), ';')
			if e.failedAt(entry.key) {
				break
			}
		}
	}
	return e.close(dst, closer)
}

func (e *encoder) reflectedEntries(dst []byte, p *plan, m reflect.Value) []byte {
	count := m.Len()
	if count == 0 {
		return dst
	}
	var small smallEntries[raw.Pointer]
	entries := slices.Grow(small.entries[:0], count)
	keyAt, values := raw.New(p.key.typ), reflect.MakeSlice(p.elemSlice, count, count)
	key := keyAt.Value(p.key.typ)
	for i, iter := 0, m.MapRange(); i < count && iter.Next(); i++ {
		key.SetIterKey(iter)
		values.Index(i).SetIterValue(iter)
		text, err := p.key.formatKey(keyAt)
		if err == nil && e.use == stores && p.key.write.isHook() {
			err = p.key.checkKey(key, text)
		}
		if err != nil {
			e.fail(err)
			return dst
		}
		entries = append(entries, entry[raw.Pointer]{text, raw.Of(values).Add(uintptr(i) * p.elem.size)})
	}
	order := keyOrder(small.order[:0], entries)
	for place, i := range order {
		entry := &entries[i]
		if p.key.write.isHook() && place > 0 && entry.key == entries[order[place-1]].key {
			e.fail(fmt.Errorf("two keys of %s are written the same", p.typ))
		}
		dst = append(e.value(e.key(dst, entry.key), p.elem, entry.value), ';')
		if e.failedAt(entry.key) {
			break
		}
	}
	return dst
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
	var small [smallMap]entry[V]
	entries := small[:0]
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

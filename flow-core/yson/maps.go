package yson

import (
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// mapOf writes the map m, which is the pointer that a variable of a map type holds, in the order of its keys.
func (e *encoder) mapOf(dst []byte, p *plan, m raw.Pointer, opener, closer byte) []byte {
	dst = append(dst, opener)
	if !e.open() || m.IsNil() {
		return e.close(dst, closer)
	}
	s := p.borrowEntries()
	s.m = m
	p.access.spread(s)
	if keys := e.keyTexts(s); e.err == nil {
		s.order = keyOrder(s.order[:0], keys)
		for _, i := range s.order {
			dst = append(e.format.appendString(dst, keys[i]), '=')
			dst = append(e.value(dst, p.elem, s.values.at(int(i))), ';')
			if e.failedAt(keys[i]) {
				break
			}
		}
	}
	s.release()
	return e.close(dst, closer)
}

// keyTexts returns the keys as they are written.
func (e *encoder) keyTexts(s *entries) []string {
	switch key := s.plan.key; key.write {
	case opString:
		return *items[string](&s.keys)
	case opInt:
		for i := range s.keys.Len {
			s.texts = append(s.texts, s.arena.String(strconv.AppendInt(s.digits[:0], key.loadInt(s.keys.at(i)), 10)))
		}
	case opUint:
		for i := range s.keys.Len {
			s.texts = append(s.texts, s.arena.String(strconv.AppendUint(s.digits[:0], s.keys.at(i).Load(key.size), 10)))
		}
	case opUnsupported:
		if s.keys.Len > 0 {
			e.fail(key.unsupportedKey())
		}
	default:
		e.fail(e.marshalKeys(s))
	}
	return s.texts
}

// marshalKeys gets the texts from the keys' own method, which may give two keys one text.
func (e *encoder) marshalKeys(s *entries) error {
	key, written := s.plan.key, make(map[string]bool, s.keys.Len)
	for i := range s.keys.Len {
		marshaled, err := key.callMarshaler(s.keys.at(i), nesting{})
		text := s.arena.String(marshaled)
		if err == nil && e.use == stores {
			err = key.checkKey(s.keys.variable.Index(i), text)
		}
		if err != nil {
			return err
		}
		if written[text] {
			return fmt.Errorf("two keys of %s are written the same, as %.100q", s.plan.typ, text)
		}
		written[text] = true
		s.texts = append(s.texts, text)
	}
	return nil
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

// store makes a new map of the entries, puts it in the variable at v, and releases them.
func (s *entries) store(v raw.Pointer) {
	s.plan.access.build(s)
	*raw.As[raw.Pointer](v) = s.m
	s.release()
}

// addKey completes the entry whose value was added last. If the text is no key, it drops that value.
func (s *entries) addKey(text string) error {
	err := s.plan.key.parseKey(text, s.keys.add())
	if err != nil {
		s.keys.dropLast()
		s.values.dropLast()
	}
	return err
}

// mapOf reads the entries of an open map or attribute block into a new map.
func (d *decoder) mapOf(p *plan, v raw.Pointer, closer int) {
	s := p.borrowEntries()
	for key := ""; d.takeAnyKey() || !d.takeCloser(closer) && d.nextKey(closer); {
		key = d.mapKey(key)
		if value := s.values.add(); !d.takeScalar(p.elem, value) {
			d.value(p.elem, value)
		}
		if d.err != nil {
			s.values.dropLast()
		} else if err := s.addKey(key); err != nil {
			d.reject(err)
		}
		d.noteKey(key, closer)
	}
	s.store(v)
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

package refdata

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
)

// lossFinder walks JSON that has been decoded without an error, beside its Go type. It finds what
// encoding/json passes over in silence: a key that is given twice, and a null that became 0 or false.
type lossFinder struct {
	text []byte
	at   int
}

var anyType = reflect.TypeFor[any]()

// next skips what separates values, and returns the byte after that.
func (f *lossFinder) next() byte {
	for f.text[f.at] <= ' ' || f.text[f.at] == ',' || f.text[f.at] == ':' {
		f.at++
	}
	return f.text[f.at]
}

func (f *lossFinder) value(t reflect.Type) error {
	switch f.next() {
	case '{':
		return f.object(containerType(t))
	case '[':
		return f.array(containerType(t))
	case '"':
		f.quoted()
		return nil
	case 'n':
		if t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 && !decodesItself(t) {
			return f.errorf("null is no %v; give a value, or make the Go type a pointer", t)
		}
	}
	for f.at < len(f.text) && f.text[f.at] > ' ' && strings.IndexByte(",]}", f.text[f.at]) < 0 {
		f.at++
	}
	return nil
}

func (f *lossFinder) array(t reflect.Type) error {
	item := anyType
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		item = t.Elem()
	}
	f.at++
	for f.next() != ']' {
		if err := f.value(item); err != nil {
			return err
		}
	}
	f.at++
	return nil
}

func (f *lossFinder) object(t reflect.Type) error {
	seen := map[string]struct{}{}
	f.at++
	for f.next() != '}' {
		key, member := memberOf(t, unquote(f.quoted()))
		before := len(seen)
		seen[key] = struct{}{}
		if len(seen) == before {
			return f.errorf("the key %.100q is given twice", key)
		}
		if err := f.value(member); err != nil {
			return err
		}
	}
	f.at++
	return nil
}

// quoted takes a string, and returns it with its quotes.
func (f *lossFinder) quoted() []byte {
	start := f.at
	for f.at++; f.text[f.at] != '"'; f.at++ {
		if f.text[f.at] == '\\' {
			f.at++
		}
	}
	f.at++
	return f.text[start:f.at]
}

func (f *lossFinder) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s", lineAt(f.text, int64(f.at)), fmt.Sprintf(format, args...))
}

func unquote(quoted []byte) string {
	text := string(quoted[1 : len(quoted)-1])
	if !strings.Contains(text, `\`) {
		return text
	}
	var unescaped string
	_ = json.Unmarshal(quoted, &unescaped) // It has been decoded before.
	return unescaped
}

// containerType returns the type whose parts an object or an array is decoded into, or anyType if that is not known.
func containerType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if decodesItself(t) {
		return anyType
	}
	return t
}

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// memberOf returns the name and the type of what a key fills. As in encoding/json, a field's name matches in any case.
func memberOf(t reflect.Type, key string) (name string, member reflect.Type) {
	if t.Kind() == reflect.Map {
		return key, t.Elem()
	}
	name, member = key, anyType
	if t.Kind() != reflect.Struct {
		return name, member
	}
	for _, field := range gotypes.JSON.Fields(t) {
		if field.Name == key {
			return key, field.Type
		}
		if strings.EqualFold(field.Name, key) {
			name, member = field.Name, field.Type
		}
	}
	return name, member
}

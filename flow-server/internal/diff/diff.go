// Package diff finds where a state's value differs from what was read back for it.
//
// It takes as equal what no stored form tells apart and no sound program depends on: nil and empty
// slices or maps, NaN and NaN, time.Local and UTC, and the spellings of one YSON value. It passes
// over the fields that are tagged "-".
package diff

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// Rules say which other differences do not count.
type Rules struct {
	// Row says that the value is a table's row, where a column that a map lacks is null.
	Row bool
	// Conversions allows the roundings and respellings that the manual lists. Only the types inside
	// interfaces then count for a row.
	Conversions bool
}

// Difference is a part of a value that did not come back the same.
type Difference struct {
	// Path leads to the part, as in Items[2].Price. It is empty for the whole value.
	Path string
	// Text says what the part holds and what it reads back as.
	Text string
	// Private is set for the inside of another module's type, which may hold one value in several ways.
	Private bool
}

// First returns the first difference that is not private, else the first that is, else nil.
func First(t reflect.Type, held, read raw.Pointer, rules Rules) *Difference {
	w := walker{Rules: rules}
	w.same(held.Value(t), read.Value(t))
	return w.found
}

// walker compares two values. Every value that it is given has an address.
type walker struct {
	Rules
	path    []step
	private int // how many private fields the path has
	visited map[[2]raw.Pointer]bool
	found   *Difference
}

// step is a field, else a map key, else an index.
type step struct {
	field string
	key   reflect.Value
	index int
}

// same is false once the search is over.
func (w *walker) same(held, read reflect.Value) bool {
	switch held.Type() {
	case reflect.TypeFor[time.Time](), reflect.TypeFor[yson.Time]():
		return w.sameTime(held, read)
	case reflect.TypeFor[yson.Duration]():
		return w.Conversions || held.Int() == read.Int() || w.differ("has a part of a millisecond, which is not stored; round it first")
	case reflect.TypeFor[yson.RawValue](), reflect.TypeFor[yson.Node]():
		return sameYSON(held, read) || w.differ("reads back as other YSON")
	}
	if marshalsItselfElsewhere(held.Type()) {
		return w.sameForeign(held, read)
	}
	return w.sameParts(held, read)
}

// sameForeign compares two values of another module's type that has a stored form of its own.
func (w *walker) sameForeign(held, read reflect.Value) bool {
	if equal, known := equalByMethod(held, read); known {
		return equal || w.converted() || w.differ("holds a %v that reads back as another value; store it in an exact form", held.Type())
	}
	w.private++
	defer func() { w.private-- }()
	return w.sameParts(held, read)
}

func (w *walker) sameParts(held, read reflect.Value) bool {
	switch held.Kind() {
	case reflect.Interface:
		return w.sameDynamic(held, read)
	case reflect.Pointer:
		return w.sameTarget(held, read)
	case reflect.Struct:
		return w.sameFields(held, read)
	case reflect.Slice, reflect.Array:
		return w.sameItems(held, read)
	case reflect.Map:
		return w.sameEntries(held, read)
	case reflect.Func, reflect.Chan:
		return true
	}
	bothNaN := held.CanFloat() && math.IsNaN(held.Float()) && math.IsNaN(read.Float())
	return held.Equal(read) || bothNaN || w.converted() || w.differ("holds %.60q, which reads back as %.60q", fmt.Sprint(held), fmt.Sprint(read))
}

// converted reports whether a column's type may have changed the value.
func (w *walker) converted() bool { return w.Row && w.Conversions }

func (w *walker) differ(format string, args ...any) bool {
	if w.private > 0 && w.found != nil {
		return true
	}
	var path strings.Builder
	for _, s := range w.path {
		switch {
		case s.field != "":
			path.WriteString("." + s.field)
		case s.key.IsValid():
			fmt.Fprintf(&path, "[%.60q]", fmt.Sprint(s.key))
		default:
			fmt.Fprintf(&path, "[%d]", s.index)
		}
	}
	w.found = &Difference{Path: strings.TrimPrefix(path.String(), "."), Text: fmt.Sprintf(format, args...), Private: w.private > 0}
	return w.found.Private
}

func (w *walker) sameAt(s step, held, read reflect.Value) bool {
	w.path = append(w.path, s)
	same := w.same(held, read)
	w.path = w.path[:len(w.path)-1]
	return same
}

func (w *walker) sameTime(heldValue, readValue reflect.Value) bool {
	held, read := *raw.As[time.Time](address(heldValue)), *raw.As[time.Time](address(readValue))
	if w.converted() || w.Conversions && heldValue.Type() == reflect.TypeFor[yson.Time]() {
		return true
	}
	if !held.Equal(read) {
		return w.differ("holds %v, which reads back as %v; round it first", held.Round(0), read)
	}
	_, heldOffset := held.Zone()
	_, readOffset := read.Zone()
	name := held.Location().String()
	if held.Location() == time.Local || heldOffset == readOffset && slices.Contains([]string{"", "UTC", read.Location().String()}, name) {
		return true
	}
	return w.differ("holds a time in the location %q, which is not stored; store t.UTC(), and call In after reading it", name)
}

func sameYSON(held, read reflect.Value) bool {
	parse := func(v reflect.Value) *yson.Node {
		if node, ok := v.Addr().Interface().(*yson.Node); ok {
			return node
		}
		if node, err := yson.Parse(v.Bytes()); err == nil {
			return node
		}
		return &yson.Node{}
	}
	return parse(held).Equal(parse(read))
}

func (w *walker) sameDynamic(held, read reflect.Value) bool {
	switch {
	case held.IsNil() && read.IsNil():
		return true
	case held.IsNil() || read.IsNil() || held.Elem().Type() != read.Elem().Type():
		return w.differ("holds a value of type %T, which reads back as %T; store that type, or give the field a concrete one", held.Interface(), read.Interface())
	}
	return w.same(addressable(held.Elem()), addressable(read.Elem()))
}

func (w *walker) sameTarget(held, read reflect.Value) bool {
	if held.IsNil() != read.IsNil() {
		return w.converted() || w.differ("is a pointer that reads back as nil, or the reverse; store nil for no value")
	}
	pair := [2]raw.Pointer{raw.Of(held), raw.Of(read)}
	if pair[0] == pair[1] || w.visited[pair] {
		return true
	}
	// A type with its own marshaling methods may be cyclic inside. Only a deep path can be a cycle.
	if len(w.path) > 32 {
		if w.visited == nil {
			w.visited = map[[2]raw.Pointer]bool{}
		}
		w.visited[pair] = true
	}
	return w.same(held.Elem(), read.Elem())
}

func (w *walker) sameFields(held, read reflect.Value) bool {
	for _, f := range fieldsOf(held.Type()) {
		if f.notInJSON && w.Row && len(w.path) > 0 {
			continue // it may well lie in a json column
		}
		if f.private {
			w.private++
		}
		same := w.sameAt(step{field: f.Name}, address(held).Add(f.Offset).Value(f.Type), address(read).Add(f.Offset).Value(f.Type))
		if f.private {
			w.private--
		}
		if !same {
			return false
		}
	}
	return true
}

func (w *walker) sameItems(held, read reflect.Value) bool {
	if held.Len() != read.Len() {
		return w.converted() || w.differ("has %d items, which read back as %d", held.Len(), read.Len())
	}
	for i := range held.Len() {
		if !w.sameAt(step{index: i}, held.Index(i), read.Index(i)) {
			return false
		}
	}
	return true
}

func (w *walker) sameEntries(held, read reflect.Value) bool {
	elem := held.Type().Elem()
	a, b := reflect.New(elem).Elem(), reflect.New(elem).Elem()
	for key, value := range held.Seq2() {
		other := read.MapIndex(key)
		if !other.IsValid() {
			return w.converted() || w.differ("has the key %.60q, which does not read back", fmt.Sprint(key))
		}
		a.Set(value)
		b.Set(other)
		if !w.sameAt(step{key: key}, a, b) {
			return false
		}
	}
	if held.Len() == read.Len() {
		return true
	}
	for key, value := range read.Seq2() {
		isNullColumn := w.Row && elem.Kind() == reflect.Interface && value.IsNil()
		if !held.MapIndex(key).IsValid() && !isNullColumn {
			return w.converted() || w.differ("reads back with the key %.60q, which it does not have", fmt.Sprint(key))
		}
	}
	return true
}

func address(v reflect.Value) raw.Pointer { return raw.Of(v.Addr()) }

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

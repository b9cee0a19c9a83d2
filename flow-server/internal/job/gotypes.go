package job

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// direction is how the names of the methods begin by which a type is read or written in its own way.
type direction string

const (
	decoding direction = "Unmarshal"
	encoding direction = "Marshal"
)

// checkType refuses the type of a handle if the codecs would pass over its data in silence.
func (s *setup) checkType(key, handle string, t reflect.Type, d direction) {
	if err := d.check(t, map[reflect.Type]bool{rowType: true}); err != nil {
		s.fault(key, "%s: %w", handle, err)
	}
}

func (d direction) check(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || d.isOwnWork(t) {
		return nil
	}
	seen[t] = true
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[flow.Row]():
		return fmt.Errorf("a %v cannot be read back without its schema; use a map[string]any, which Row.Decode fills", t)
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return d.check(t.Elem(), seen)
	case kind != reflect.Struct:
		return nil
	}
	fields := yson.Fields(t)
	for field := range t.Fields() {
		switch tag := field.Tag.Get("yson"); {
		case field.IsExported() || field.Anonymous || field.Name == "_" || tag == "-":
		case tag != "":
			return fmt.Errorf("the field %s of %v has a yson tag, but is not exported; start its name with a capital", field.Name, t)
		case len(fields) == 0:
			return fmt.Errorf("%v has no exported field, so its data would be lost; start the fields' names with capitals", t)
		}
	}
	for _, field := range fields {
		if err := d.check(field.Type, seen); err != nil {
			return err
		}
	}
	return nil
}

func (d direction) isOwnWork(t reflect.Type) bool {
	return t.ConvertibleTo(reflect.TypeFor[time.Time]()) || slices.ContainsFunc([]string{"YSON", "Text", "Binary"}, func(form string) bool {
		_, ok := reflect.PointerTo(t).MethodByName(string(d) + form)
		return ok
	})
}

func isScalar(t reflect.Type) bool {
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 || t.Kind() == reflect.String
}

// isFlat reports whether a copy of a value shares nothing that can be changed.
func isFlat(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return isScalar(t) || t.Kind() == reflect.Array && isFlat(t.Elem())
	}
	for field := range t.Fields() {
		if !isFlat(field.Type) {
			return false
		}
	}
	return true
}

// mayBeAllNull is false for a type that is sure to give some column of a row a value.
func mayBeAllNull(t reflect.Type) bool {
	neverNull := func(t reflect.Type) bool { return isScalar(t) && t.PkgPath() == "" }
	if t.Kind() != reflect.Struct {
		return !neverNull(t)
	}
	return !slices.ContainsFunc(yson.Fields(t), func(f yson.Field) bool { return neverNull(f.Type) && !f.Indirect && !f.Has("omitempty") })
}

// blankTest returns a test for values of a type that are zero, but for empty slices and maps.
func blankTest(t reflect.Type) func(raw.Pointer) bool {
	return func(value raw.Pointer) bool { return isBlank(value.Value(t)) }
}

func isBlank(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map:
		return v.Len() == 0
	case reflect.Struct:
		for i := range v.NumField() {
			if !isBlank(v.Field(i)) {
				return false
			}
		}
		return true
	default:
		return v.IsZero()
	}
}

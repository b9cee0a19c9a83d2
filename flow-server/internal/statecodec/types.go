package statecodec

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// RefuseRowInside refuses a type that is read and has a flow.Row in it.
func RefuseRowInside(t reflect.Type) error {
	row := reflect.TypeFor[flow.Row]()
	if gotypes.Contains(t, func(part reflect.Type) bool { return part == row }) {
		return fmt.Errorf("a %v cannot be read back without its schema; use a map[string]any, which Row.Decode fills", row)
	}
	return nil
}

// RunsUserCode reports whether encoding or decoding a value may call a method that we did not write.
// Such a method may be slow or use a handle, so it never runs under a lock.
func RunsUserCode(t reflect.Type) bool {
	known := []reflect.Type{reflect.TypeFor[time.Time](), reflect.TypeFor[yson.Time](), reflect.TypeFor[flow.Row]()}
	return t != reflect.TypeFor[driver.Row]() && gotypes.Contains(t, func(part reflect.Type) bool {
		return part.Kind() == reflect.Interface || gotypes.HasMarshalingMethod(part) && !slices.Contains(known, part)
	})
}

// alwaysReadsBack reports whether every value of a type comes back the same from binary YSON.
func alwaysReadsBack(t reflect.Type) bool {
	return !gotypes.Contains(t, func(part reflect.Type) bool {
		switch part.Kind() {
		case reflect.Interface:
			return true
		case reflect.Pointer:
			return !isScalar(part.Elem()) && part.Elem().Kind() != reflect.Struct // the target may be null itself
		case reflect.Struct:
			if slices.ContainsFunc(gotypes.YSON.Fields(part), func(f gotypes.Field) bool { return f.Indirect || f.Has("value") }) {
				return true
			}
		}
		return part == reflect.TypeFor[yson.Duration]() || gotypes.HasMarshalingMethod(part)
	})
}

// fitsRowExactly reports whether a row without nulls is written just as it was read into a type.
func fitsRowExactly(t reflect.Type, schema *table.Schema) bool {
	isComposite := func(c table.Column) bool { return c.Type.ValueType() > table.ValueString }
	return t.Kind() != reflect.Map && !slices.ContainsFunc(schema.Columns, isComposite) && !RunsUserCode(t) &&
		!gotypes.Contains(t, func(part reflect.Type) bool {
			isDocument := part != t && part.Kind() == reflect.Struct && len(gotypes.YSON.Fields(part)) > 0
			return isDocument || part.Kind() == reflect.Map || part.Kind() == reflect.Float32 || part.Kind() == reflect.Slice && part.Elem().Kind() != reflect.Uint8
		})
}

func isScalar(t reflect.Type) bool {
	return t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 || t.Kind() == reflect.String
}

// IsFlat reports whether a copy of a value shares nothing that can be changed.
func IsFlat(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return isScalar(t) || t.Kind() == reflect.Array && IsFlat(t.Elem())
	}
	if gotypes.IsTime(t) {
		return true // nothing changes a location
	}
	for field := range t.Fields() {
		if !IsFlat(field.Type) {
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
	return !slices.ContainsFunc(gotypes.YSON.Fields(t), func(f gotypes.Field) bool { return neverNull(f.Type) && !f.Indirect && !f.Has("omitempty") })
}

// blankTest returns a test for values of a type that are zero, but for empty slices and maps.
func blankTest(t reflect.Type) func(raw.Pointer) bool {
	return func(value raw.Pointer) bool { return isBlank(value.Value(t)) }
}

// hasOnlyBlankColumns is the blank test of a map[string]any.
func hasOnlyBlankColumns(value raw.Pointer) bool {
	for _, column := range *raw.As[map[string]any](value) {
		if column != nil && !isBlank(reflect.ValueOf(column)) {
			return false
		}
	}
	return true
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

package table

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Derive returns the schema of a stream of the struct t: a column for each field, in order, and
// every one optional. Strings and text marshalers give string, time.Time timestamp, time.Duration
// interval, json.RawMessage json, and slices, maps and structs any.
func Derive(t reflect.Type) (*Schema, error) {
	if t == nil || !isRecord(t) {
		return nil, fmt.Errorf("a schema can be derived only from a struct with exported fields, not from %v", t)
	}
	fields, err := reading.fieldsOf(t)
	s, faults := &Schema{}, []error{err}
	for _, f := range fields {
		if f.name == "$tablet_index" || f.name == "$row_index" {
			continue // A queue adds these itself.
		}
		kind, err := deriveKind(f.goType)
		if err == nil && len(f.name) > maxNameSize {
			err = fmt.Errorf("a column's name has at most %d bytes", maxNameSize)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", f.label, err))
		}
		s.Columns = append(s.Columns, Column{Name: f.name, Type: OptionalOf(Type{Kind: kind})})
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return s, nil
}

var derivedKinds = map[reflect.Kind]Kind{
	reflect.Int: Int64, reflect.Int64: Int64, reflect.Int32: Int32, reflect.Int16: Int16, reflect.Int8: Int8,
	reflect.Uint: Uint64, reflect.Uint64: Uint64, reflect.Uint32: Uint32, reflect.Uint16: Uint16, reflect.Uint8: Uint8,
	reflect.Float64: Double, reflect.Float32: Float, reflect.Bool: Bool, reflect.String: String,
}

func deriveKind(g reflect.Type) (Kind, error) {
	switch g = pointee(g); {
	case isTime(g):
		return Timestamp, nil
	case isDuration(g):
		return Interval, nil
	case g == reflect.TypeFor[json.RawMessage]():
		return JSON, nil
	case g == reflect.TypeFor[[]byte](), marshalsAsString(writing, g):
		return String, nil
	}
	if kind, ok := derivedKinds[g.Kind()]; ok {
		return kind, nil
	}
	if _, err := yson.ReadCodecFor(g); err == nil {
		return Any, nil
	}
	_, err := yson.WriteCodecFor(g)
	return Any, err
}

// marshalsAsString reports whether g has a text or a binary marshaling method for the direction.
func marshalsAsString(d direction, g reflect.Type) bool {
	return hasMethod[encoding.TextMarshaler, encoding.TextUnmarshaler](d, g) ||
		hasMethod[encoding.BinaryMarshaler, encoding.BinaryUnmarshaler](d, g)
}

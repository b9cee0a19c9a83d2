package rowcodec

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Derive returns the schema of a stream of the struct t: a column for each field, in order, and
// every one optional. Strings and text marshalers give string, time.Time timestamp, time.Duration
// interval, json.RawMessage json, and slices, maps and structs any.
func Derive(t reflect.Type) (*table.Schema, error) {
	if t == nil || !gotypes.IsRecord(t) {
		return nil, fmt.Errorf("a schema can be derived only from a struct with exported fields, not from %v", t)
	}
	fields, err := reading.fieldsOf(t)
	s, faults := &table.Schema{}, []error{err}
	for _, f := range fields {
		if f.name == "$tablet_index" || f.name == "$row_index" {
			continue // A queue adds these itself.
		}
		kind, err := deriveKind(f.goType)
		if err == nil && len(f.name) > table.MaxNameSize {
			err = fmt.Errorf("a column's name has at most %d bytes", table.MaxNameSize)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", f.label, err))
		}
		s.Columns = append(s.Columns, table.Column{Name: f.name, Type: table.OptionalOf(table.Type{Kind: kind})})
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return s, nil
}

var derivedKinds = map[reflect.Kind]table.Kind{
	reflect.Int: table.Int64, reflect.Int64: table.Int64, reflect.Int32: table.Int32, reflect.Int16: table.Int16, reflect.Int8: table.Int8,
	reflect.Uint: table.Uint64, reflect.Uint64: table.Uint64, reflect.Uint32: table.Uint32, reflect.Uint16: table.Uint16, reflect.Uint8: table.Uint8,
	reflect.Float64: table.Double, reflect.Float32: table.Float, reflect.Bool: table.Bool, reflect.String: table.String,
}

func deriveKind(g reflect.Type) (table.Kind, error) {
	switch g = pointee(g); {
	case gotypes.IsTime(g):
		return table.Timestamp, nil
	case isDuration(g):
		return table.Interval, nil
	case g == reflect.TypeFor[json.RawMessage]():
		return table.JSON, nil
	case g == reflect.TypeFor[[]byte](), marshalsAsString(writing, g):
		return table.String, nil
	}
	if kind, ok := derivedKinds[g.Kind()]; ok {
		return kind, nil
	}
	if _, err := yson.ReadCodecFor(g); err == nil {
		return table.Any, nil
	}
	_, err := yson.WriteCodecFor(g)
	return table.Any, err
}

// marshalsAsString reports whether g has a text or a binary marshaling method for the direction.
func marshalsAsString(d direction, g reflect.Type) bool {
	return hasMethod[encoding.TextMarshaler, encoding.TextUnmarshaler](d, g) ||
		hasMethod[encoding.BinaryMarshaler, encoding.BinaryUnmarshaler](d, g)
}

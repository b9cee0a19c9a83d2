package table

import (
	"fmt"
	"math"
	"strconv"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// MaxValueSize is the most bytes that a worker takes in one string, any or composite cell.
const MaxValueSize = 16 << 20

// ValueType is the physical type of a cell, by its code in a row.
type ValueType uint8

// The value types.
const (
	ValueNull      ValueType = 0x02
	ValueInt64     ValueType = 0x03
	ValueUint64    ValueType = 0x04
	ValueDouble    ValueType = 0x05
	ValueBool      ValueType = 0x06
	ValueString    ValueType = 0x10
	ValueAny       ValueType = 0x11
	ValueComposite ValueType = 0x12
)

var valueTypeNames = map[ValueType]string{
	ValueNull: "null", ValueInt64: "int64", ValueUint64: "uint64", ValueDouble: "double",
	ValueBool: "boolean", ValueString: "string", ValueAny: "any", ValueComposite: "composite",
}

// String returns the name that YTsaurus has for the value type.
func (t ValueType) String() string {
	if name, ok := valueTypeNames[t]; ok {
		return name
	}
	return fmt.Sprintf("type %#x", uint8(t))
}

// Value is one cell of a row.
type Value struct {
	Type ValueType
	// Bits holds an integer, the IEEE 754 bits of a double, or 0 or 1 for a boolean.
	Bits uint64
	// Bytes holds a string, or the YSON of an any or composite cell. It points into the row.
	Bytes []byte
}

// Set is an assignment, field by field. A processor stalls when it copies a struct in larger pieces than were just written.
func (v *Value) Set(from *Value) { v.Type, v.Bits, v.Bytes = from.Type, from.Bits, from.Bytes }

// String returns the value as one short line in the manner of text YSON. Long values are cut.
func (v Value) String() string {
	switch v.Type {
	case ValueNull:
		return "#"
	case ValueInt64:
		return strconv.FormatInt(int64(v.Bits), 10)
	case ValueUint64:
		return strconv.FormatUint(v.Bits, 10) + "u"
	case ValueDouble:
		return strconv.FormatFloat(math.Float64frombits(v.Bits), 'g', -1, 64)
	case ValueBool:
		return "%" + strconv.FormatBool(v.Bits == 1)
	case ValueAny, ValueComposite:
		if text, err := yson.Marshal(yson.RawValue(v.Bytes)); err == nil {
			return fmt.Sprintf("%.*s", shownBytes, text) + ellipsis(len([]rune(string(text))))
		}
	}
	return Quote(v.Bytes)
}

// IsInteger reports whether the value type is int64 or uint64.
func (t ValueType) IsInteger() bool { return t == ValueInt64 || t == ValueUint64 }

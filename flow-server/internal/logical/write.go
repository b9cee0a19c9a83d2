package logical

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// AppendNull appends null as YSON, if the type holds it.
func AppendNull(t *table.Type, dst []byte) ([]byte, error) {
	if !t.Nullable() {
		return dst, ErrNull
	}
	return append(dst, Entity), nil
}

// Entity is the YSON for null.
const Entity = '#'

// The first bytes of binary YSON scalars.
const (
	stringMarker = 1 + iota
	intMarker
	doubleMarker
	falseMarker
	trueMarker
	uintMarker
)

// AppendNumber appends an integer, a double or a boolean as binary YSON.
func AppendNumber(dst []byte, t table.ValueType, bits uint64) []byte {
	switch t {
	case table.ValueInt64:
		return yson.AppendInt(dst, int64(bits))
	case table.ValueUint64:
		return yson.AppendUint(dst, bits)
	case table.ValueDouble:
		return yson.AppendDouble(dst, math.Float64frombits(bits))
	default:
		return yson.AppendBool(dst, bits == 1)
	}
}

// BeginString starts a binary YSON string whose length is not known yet. Its bytes follow from
// the end of the result on, and [EndString] completes it.
func BeginString(dst []byte) []byte { return append(dst, stringMarker, 0) }

// EndString completes the string whose bytes are dst[start:].
func EndString(dst []byte, start int) []byte { return setLength(dst, start, uint64(len(dst)-start)<<1) }

// scalarToCell turns the binary YSON scalar in dst[start:] into the type and data of a cell,
// which are spelled almost alike.
func scalarToCell(dst []byte, start int) ([]byte, error) {
	switch marker := dst[start]; marker {
	case intMarker:
		dst[start] = byte(table.ValueInt64)
	case uintMarker:
		dst[start] = byte(table.ValueUint64)
	case doubleMarker:
		dst[start] = byte(table.ValueDouble)
	case falseMarker, trueMarker:
		return append(dst[:start], byte(table.ValueBool), marker-falseMarker), nil
	case stringMarker:
		_, lengthSize := binary.Uvarint(dst[start+1:])
		data := start + 1 + lengthSize
		size := len(dst) - data
		dst[start] = byte(table.ValueString)
		var buffer [binary.MaxVarintLen64]byte
		return slices.Replace(dst, start+1, data, binary.AppendUvarint(buffer[:0], uint64(size))...), checkSize(size)
	default:
		dst[start] = byte(table.ValueNull)
	}
	return dst, nil
}

// AppendAsCell appends the cell of a value that write appends as binary YSON. value is t.ValueType().
// A # gives a null cell, unless keepEntity is set.
func AppendAsCell(dst []byte, id int, t *table.Type, value table.ValueType, keepEntity bool, write func([]byte) ([]byte, error)) ([]byte, error) {
	dst = binary.AppendUvarint(dst, uint64(id))
	if value != table.ValueAny && value != table.ValueComposite {
		start := len(dst)
		dst, err := write(dst)
		if err != nil {
			return dst, err
		}
		return scalarToCell(dst, start)
	}
	start := len(dst) + 2
	dst, err := write(append(dst, byte(value), 0))
	if err == nil && value == table.ValueComposite && len(dst)-start > safeDepthSize && t.Contains((*table.Type).IsOpaque) {
		// The composite's own levels add to those of the YSON inside it.
		err = yson.Valid(dst[start:])
	}
	if err != nil {
		return dst, err
	}
	return FinishYSON(dst, start, !keepEntity)
}

// safeDepthSize is a size at which YSON cannot be nested too deeply.
const safeDepthSize = 500

// FinishYSON completes a cell whose YSON is dst[start:], after its type and one byte for the length.
func FinishYSON(dst []byte, start int, entityIsNull bool) ([]byte, error) {
	switch size := len(dst) - start; {
	case dst[start] == Entity && entityIsNull:
		return append(dst[:start-2], byte(table.ValueNull)), nil
	case dst[start] == '<':
		return dst, ErrAttributes
	case size > table.MaxValueSize:
		return dst, checkSize(size)
	default:
		return setLength(dst, start, uint64(size)), nil
	}
}

// setLength writes n in front of dst[start:], where one byte was left for it.
func setLength(dst []byte, start int, n uint64) []byte {
	if n < 0x80 {
		dst[start-1] = byte(n)
		return dst
	}
	var buffer [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start-1, start, binary.AppendUvarint(buffer[:0], n)...)
}

package table

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// The first bytes of binary YSON scalars.
const (
	stringMarker = 1 + iota
	intMarker
	doubleMarker
	falseMarker
	trueMarker
	uintMarker
	entity = '#'
)

// cursor reads the YSON of a composite as the values that cells would hold.
type cursor struct {
	reader yson.Reader
	// The items of a list of scalars, until their number is known.
	words []uint64
	texts []string
}

var cursors = sync.Pool{New: func() any { return new(cursor) }}

func openCursor(data []byte) *cursor {
	c := cursors.Get().(*cursor)
	c.reader.Reset(data)
	return c
}

func (c *cursor) release() {
	if 8*cap(c.words)+16*cap(c.texts) <= maxScratch {
		c.reader.Reset(nil)
		cursors.Put(c)
	}
}

func (c *cursor) finish() error { return c.reader.Finish() }

// next returns the next scalar, or ValueComposite for an opening bracket.
// With whole, a value other than null comes as ValueAny with all its bytes.
func (c *cursor) next(whole bool) (Value, error) {
	r := &c.reader
	if r.BeginAttrs() {
		return Value{}, errAttributes
	}
	if whole {
		if data := r.Raw(); !isEntity(data) {
			return Value{Type: ValueAny, Bytes: data}, r.Err()
		}
		return Value{Type: ValueNull}, nil
	}
	return c.token(r.Next())
}

// token returns what the reader has just read.
func (c *cursor) token(kind yson.Kind) (Value, error) {
	switch r := &c.reader; kind {
	case yson.KindString:
		return Value{Type: ValueString, Bytes: r.Bytes()}, nil
	case yson.KindInt:
		return Value{Type: ValueInt64, Bits: r.Uint64()}, nil
	case yson.KindUint:
		return Value{Type: ValueUint64, Bits: r.Uint64()}, nil
	case yson.KindDouble:
		return Value{Type: ValueDouble, Bits: r.Uint64()}, nil
	case yson.KindBool:
		return Value{Type: ValueBool, Bits: r.Uint64()}, nil
	case yson.KindEntity:
		return Value{Type: ValueNull}, nil
	case yson.KindList:
		return Value{Type: ValueComposite}, nil
	case yson.KindMap:
		return Value{}, errors.New("a composite value is made of lists, but this is a map")
	default:
		return Value{}, r.Err()
	}
}

func isEntity(data []byte) bool { return len(data) == 1 && data[0] == entity }

// appendNumber appends an integer, a double or a boolean as binary YSON.
func appendNumber(dst []byte, t ValueType, bits uint64) []byte {
	switch t {
	case ValueInt64:
		return yson.AppendInt(dst, int64(bits))
	case ValueUint64:
		return yson.AppendUint(dst, bits)
	case ValueDouble:
		return yson.AppendDouble(dst, math.Float64frombits(bits))
	default:
		return yson.AppendBool(dst, bits == 1)
	}
}

// scalarToCell turns the binary YSON scalar in dst[start:] into the type and data of a cell,
// which are spelled almost alike.
func scalarToCell(dst []byte, start int) ([]byte, error) {
	switch marker := dst[start]; marker {
	case intMarker:
		dst[start] = byte(ValueInt64)
	case uintMarker:
		dst[start] = byte(ValueUint64)
	case doubleMarker:
		dst[start] = byte(ValueDouble)
	case falseMarker, trueMarker:
		return append(dst[:start], byte(ValueBool), marker-falseMarker), nil
	case stringMarker:
		_, data := readUvarint(dst, start+1)
		size := len(dst) - data
		dst[start] = byte(ValueString)
		var buffer [binary.MaxVarintLen64]byte
		return slices.Replace(dst, start+1, data, binary.AppendUvarint(buffer[:0], uint64(size))...), checkSize(size)
	default:
		dst[start] = byte(ValueNull)
	}
	return dst, nil
}

package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

var errTruncated = errors.New("malformed row: it ends inside a cell, or holds an overlong number")

// ErrTrailing reports a row that goes on after its last cell.
var ErrTrailing = errors.New("malformed row: bytes follow the last cell")

// ErrRepeated reports two cells with one column id.
var ErrRepeated = errors.New("malformed row: the column has two cells")

// minCellSize is the size of a null cell.
const minCellSize = 2

// ReadHeader returns the number of cells and the offset of the first. The null row has none.
func ReadHeader(row []byte) (count, pos int, err error) {
	if len(row) == 0 {
		return 0, 0, nil
	}
	if row[0] != 0 {
		return 0, 0, errors.New("malformed row: its format version is not 0")
	}
	n, pos := readUvarint(row, 1)
	if pos < 0 || n > uint64(len(row)-pos)/minCellSize {
		return 0, 0, errTruncated
	}
	return int(n), pos, nil
}

// readUvarint returns the number at pos and the offset after it, which is negative if there is no number.
func readUvarint(row []byte, pos int) (n uint64, next int) {
	for shift := uint(0); uint(pos) < uint(len(row)) && shift < 64; shift += 7 {
		b := uint64(row[pos])
		pos++
		n |= b & 0x7f << (shift & 63)
		if b < 0x80 && (shift < 63 || b < 2) {
			return n, pos
		}
	}
	return 0, -1
}

// ReadCell returns the cell at pos, its column id and the offset after it.
func ReadCell(row []byte, pos int) (v Value, id, next int, err error) {
	id, next, err = v.Read(row, pos)
	return v, id, next, err
}

// Read is [ReadCell] in place. Copying a Value that has just been written takes longer than reading it.
func (v *Value) Read(row []byte, pos int) (id, next int, err error) {
	n, pos := readUvarint(row, pos)
	if pos < 0 || pos >= len(row) || n > math.MaxUint16 {
		return 0, 0, errTruncated
	}
	v.Type, v.Bits, v.Bytes = ValueType(row[pos]), 0, nil
	pos++
	switch v.Type {
	case ValueNull:
	case ValueInt64:
		n, end := readUvarint(row, pos)
		v.Bits, pos = n>>1^-(n&1), end // undoes the zigzag encoding
	case ValueUint64:
		v.Bits, pos = readUvarint(row, pos)
	case ValueDouble:
		pos += 8
		if pos <= len(row) {
			v.Bits = binary.LittleEndian.Uint64(row[pos-8:])
		}
	case ValueBool:
		pos++
		if pos <= len(row) && row[pos-1] == 1 {
			v.Bits = 1
		}
	case ValueString, ValueAny, ValueComposite:
		v.Bytes, pos = readBytes(row, pos)
	default:
		return 0, 0, fmt.Errorf("malformed row: a cell has the unknown %v", v.Type)
	}
	if uint(pos) > uint(len(row)) {
		return 0, 0, errTruncated
	}
	return int(n), pos, nil
}

// ReadColumn reads the cell with a column id. It gives null if the row lacks that, or is cut short before it.
func (v *Value) ReadColumn(row []byte, column int) {
	count, pos, err := ReadHeader(row)
	for id := 0; count > 0 && err == nil; count-- {
		// Passing over an integer takes a third of the time of reading it.
		if pos+2 < len(row) && row[pos] < 0x80 && int(row[pos]) != column && ValueType(row[pos+1]).IsInteger() {
			pos += 3
			for pos < len(row) && row[pos-1] >= 0x80 {
				pos++
			}
			continue
		}
		id, pos, err = v.Read(row, pos)
		if err == nil && id == column {
			return
		}
	}
	*v = Value{Type: ValueNull}
}

// readBytes returns the length-prefixed bytes at pos and the offset after them, which is negative if they are cut short.
func readBytes(row []byte, pos int) (b []byte, next int) {
	size, pos := readUvarint(row, pos)
	if pos < 0 || size > uint64(len(row)-pos) {
		return nil, -1
	}
	end := pos + int(size)
	return row[pos:end:end], end
}

// EachCell calls visit with the position, id and value of every cell, and checks that nothing follows them.
func EachCell(row []byte, visit func(i, id int, v Value) error) error {
	count, pos, err := ReadHeader(row)
	if err != nil {
		return err
	}
	for i := range count {
		v, id, next, err := ReadCell(row, pos)
		if err != nil {
			return err
		}
		if err := visit(i, id, v); err != nil {
			return err
		}
		pos = next
	}
	if pos != len(row) {
		return ErrTrailing
	}
	return nil
}

// DecodeRow appends the cells of a row to dst in their order. The null row, of no bytes, has none.
func DecodeRow(dst []Value, row []byte) ([]Value, error) { return DecodeHead(dst, row, math.MaxInt) }

// DecodeHead is [DecodeRow] for at most the first limit cells. It does not look at the others.
func DecodeHead(dst []Value, row []byte, limit int) ([]Value, error) {
	count, pos, err := ReadHeader(row)
	wanted := min(count, limit)
	values := slices.Grow(dst, wanted)[:len(dst)+wanted]
	for i := len(dst); i < len(values) && err == nil; i++ {
		_, pos, err = values[i].Read(row, pos)
	}
	if err == nil && wanted == count && pos != len(row) {
		err = ErrTrailing
	}
	if err != nil {
		return dst, err
	}
	return values, nil
}

// AppendRow appends a row whose column ids are the positions of the values. A zero Value is null.
func AppendRow(dst []byte, values []Value) []byte {
	dst = AppendHeader(dst, len(values))
	for i := range values {
		dst = values[i].Append(dst, i)
	}
	return dst
}

// AppendHeader starts a row of count cells.
func AppendHeader(dst []byte, count int) []byte {
	return binary.AppendUvarint(append(dst, 0), uint64(count))
}

// AppendCell appends one cell with its column id. A zero Value is null.
func AppendCell(dst []byte, id int, v Value) []byte { return v.Append(dst, id) }

// Append is [AppendCell] without a copy of the value, which takes longer than writing it.
func (v *Value) Append(dst []byte, id int) []byte {
	dst = binary.AppendUvarint(dst, uint64(id))
	switch v.Type {
	case ValueInt64:
		return binary.AppendVarint(append(dst, byte(v.Type)), int64(v.Bits))
	case ValueUint64:
		return binary.AppendUvarint(append(dst, byte(v.Type)), v.Bits)
	case ValueDouble:
		return binary.LittleEndian.AppendUint64(append(dst, byte(v.Type)), v.Bits)
	case ValueBool:
		return append(dst, byte(v.Type), byte(min(v.Bits, 1)))
	case ValueString, ValueAny, ValueComposite:
		return append(binary.AppendUvarint(append(dst, byte(v.Type)), uint64(len(v.Bytes))), v.Bytes...)
	default:
		return append(dst, byte(ValueNull))
	}
}

// IsNullRow reports whether a row has no bytes, no cells or only nulls. A malformed row is not null.
func IsNullRow(row []byte) bool {
	if len(row) > 3 && row[0] == 0 && row[1]|row[2] < 0x80 && ValueType(row[3]) != ValueNull {
		return false // the count and the first id take a byte each, and the first cell is not null
	}
	count, pos, err := ReadHeader(row)
	for ; count > 0 && err == nil; count-- {
		var v Value
		v, _, pos, err = ReadCell(row, pos)
		if v.Type != ValueNull {
			return false
		}
	}
	return err == nil && pos == len(row)
}

// CellMemorySize is what a worker holds a cell in, apart from the bytes of its string.
const CellMemorySize = 16

// MemorySize returns what a worker holds a well-formed row in, which is what its limits count:
// a header, the cells, and the bytes of their strings.
func MemorySize(row []byte) int {
	size := 8
	_ = EachCell(row, func(_, _ int, v Value) error {
		size += CellMemorySize + len(v.Bytes)
		return nil
	})
	return size
}

// HasNull reports whether a row has a null cell. For a malformed row it may say either.
func HasNull(row []byte) bool {
	count, pos, err := ReadHeader(row)
	if err == nil && bytes.IndexByte(row[pos:], byte(ValueNull)) < 0 {
		return false // most rows are told by this alone
	}
	for ; count > 0 && err == nil; count-- {
		var v Value
		v, _, pos, err = ReadCell(row, pos)
		if v.Type == ValueNull {
			return true
		}
	}
	return err != nil
}

// Merge appends the row after, which replaces stored. A Go type may hold less than a cell does, so
// a column keeps its stored value if after has the same there as before, the row that the type made of stored.
func (s *Schema) Merge(dst, stored, before, after []byte) ([]byte, error) {
	var cells []Value
	for _, row := range [][]byte{stored, before, after} {
		var err error
		cells, err = s.Cells(cells, row)
		if err != nil {
			return dst, err
		}
	}
	n := len(s.Columns)
	kept, old, merged := cells[:n], cells[n:2*n], cells[2*n:]
	for i, v := range merged {
		if kept[i].Type != ValueNull && v.Type == old[i].Type && v.Bits == old[i].Bits && bytes.Equal(v.Bytes, old[i].Bytes) {
			merged[i] = kept[i]
		}
	}
	return AppendRow(dst, merged), nil
}

// FormatRow returns a row as one short line, such as [42u;"word"]. It needs no schema, and cuts long rows and values.
func FormatRow(row []byte) string {
	const shownCells = 8
	var cells []string
	err := EachCell(row, func(i, _ int, v Value) error {
		if i < shownCells {
			cells = append(cells, v.String())
		} else if i == shownCells {
			cells = append(cells, "...")
		}
		return nil
	})
	if err != nil {
		return "malformed row " + Quote(row)
	}
	return "[" + strings.Join(cells, ";") + "]"
}

// Cells appends a cell for every column of a row, found by its id. An absent one is null.
func (s *Schema) Cells(dst []Value, row []byte) ([]Value, error) {
	start := len(dst)
	dst = append(dst, make([]Value, len(s.Columns))...)
	cells := dst[start:]
	err := EachCell(row, func(_, id int, v Value) error {
		if id >= len(cells) {
			return fmt.Errorf("the row has a cell with the id %d, but its schema has %d columns", id, len(cells))
		}
		if cells[id].Type != 0 {
			return InColumn(s.Columns[id].Name, ErrRepeated)
		}
		cells[id] = v
		return nil
	})
	for i := range cells {
		cells[i].Type = max(cells[i].Type, ValueNull)
	}
	return dst, err
}

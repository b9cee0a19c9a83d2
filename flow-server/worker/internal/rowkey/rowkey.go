// Package rowkey builds the keys of rows as a Flow worker does: it copies the plain columns, evaluates
// the farm_hash expressions, and finds the partition that a key belongs to.
package rowkey

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/dgryski/go-farm"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Builder builds keys from rows: it copies columns by name, then evaluates the computed ones.
type Builder struct {
	from   []int // for each key column, the row's column or -1
	hashes []hashColumn
}

// Scratch is space for taking rows apart. After [Builder.Append] it holds the cells of the row and of its key.
type Scratch struct{ Row, Key []table.Value }

// NewBuilder plans how rows of one schema give keys of another.
func NewBuilder(row, key *table.Schema) (*Builder, error) {
	k := &Builder{}
	for i, column := range key.Columns {
		from := row.Index(column.Name)
		switch {
		case column.Expression != "":
			args, err := hashArguments(key, column.Expression)
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", column.Name, err)
			}
			k.hashes, from = append(k.hashes, hashColumn{i, args}), -1
		case from < 0:
			return nil, fmt.Errorf("key column %q is not in %v", column.Name, row)
		case row.Columns[from].Type.ValueType() != column.Type.ValueType():
			return nil, fmt.Errorf("key column %q is %v, but the rows have %v", column.Name, column.Type, row.Columns[from].Type)
		}
		k.from = append(k.from, from)
	}
	return k, nil
}

// Append appends the key of a valid row.
func (k *Builder) Append(dst, row []byte, scratch *Scratch) ([]byte, error) {
	var err error
	if scratch.Row, err = table.DecodeRow(scratch.Row[:0], row); err != nil {
		return dst, err
	}
	scratch.Key = Pick(scratch.Key[:0], scratch.Row, k.from)
	for _, column := range k.hashes {
		hash, err := column.evaluate(scratch.Key)
		if err != nil {
			return dst, err
		}
		scratch.Key[column.at] = table.Value{Type: table.ValueUint64, Bits: hash}
	}
	return table.AppendRow(dst, scratch.Key), nil
}

// Pick appends the cells at the given positions, with null for a position of -1.
func Pick(dst, row []table.Value, positions []int) []table.Value {
	for _, at := range positions {
		value := table.Value{Type: table.ValueNull}
		if at >= 0 {
			value = row[at]
		}
		dst = append(dst, value)
	}
	return dst
}

// Partition cuts the range of the leading uint64 into equal parts. Other keys are spread by their bytes.
func Partition(key []byte, first table.Value, count int) int {
	position := first.Bits
	if first.Type != table.ValueUint64 {
		position = farm.Fingerprint64(key)
	}
	partition, _ := bits.Mul64(position, uint64(count))
	return int(partition)
}

// Cells appends the cells of a row that the worker has built or validated, and that so cannot be malformed.
func Cells(dst []table.Value, row []byte) []table.Value {
	cells, _ := table.DecodeRow(dst, row)
	return cells
}

// Positions returns where each of the wanted columns stands in s, or -1.
func Positions(s, wanted *table.Schema) []int {
	positions := make([]int, len(wanted.Columns))
	for i, column := range wanted.Columns {
		positions[i] = s.Index(column.Name)
	}
	return positions
}

// Alike reports whether two schemas give the same keys for the same values. The names of columns play no part in a key.
func Alike(a, b *table.Schema) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(x, y table.Column) bool {
		// A plain column has no arguments.
		xArgs, _ := hashArguments(a, x.Expression)
		yArgs, _ := hashArguments(b, y.Expression)
		return x.Type.ValueType() == y.Type.ValueType() && slices.Equal(xArgs, yArgs)
	})
}

// Package rowkey builds the keys of rows as a Flow worker does: it copies the plain columns, evaluates
// the expressions of the others, and finds the partition that a key belongs to.
package rowkey

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/dgryski/go-farm"

	"github.com/flowgo/flowgo/flow-server/internal/query"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Builder builds keys from rows: it copies columns by name, then evaluates the computed ones.
type Builder struct {
	from     []int // for each key column, the row's column or -1
	needed   int   // how many of the row's cells must be read for those
	computed []computedColumn
}

type computedColumn struct {
	table.Column
	at      int
	program *query.Program
}

func newComputedColumn(key *table.Schema, at int) (computedColumn, error) {
	column := key.Columns[at]
	program, err := query.Compile(column.Expression, key)
	if err == nil && program.Type != column.Type.ValueType() {
		err = fmt.Errorf("it is %v, but the column is %v", program.Type, column.Type)
	}
	if err != nil {
		return computedColumn{}, fmt.Errorf("expression %.200q of column %q: %w", column.Expression, column.Name, err)
	}
	return computedColumn{column, at, program}, nil
}

// Scratch is space for taking rows apart. After [Builder.Append] Key holds the cells of the key.
type Scratch struct{ Row, Key []table.Value }

// NewBuilder plans how rows of one schema give keys of another.
func NewBuilder(row, key *table.Schema) (*Builder, error) {
	k := &Builder{}
	for i, column := range key.Columns {
		from := row.Index(column.Name)
		switch {
		case column.Expression != "":
			computed, err := newComputedColumn(key, i)
			if err != nil {
				return nil, err
			}
			k.computed, from = append(k.computed, computed), -1
		case from < 0:
			return nil, fmt.Errorf("key column %q is not in %v", column.Name, row)
		case row.Columns[from].Type.ValueType() != column.Type.ValueType():
			return nil, fmt.Errorf("key column %q is %v, but the rows have %v", column.Name, column.Type, row.Columns[from].Type)
		}
		k.from, k.needed = append(k.from, from), max(k.needed, from+1)
	}
	return k, nil
}

// Append appends the key of a valid row.
func (k *Builder) Append(dst, row []byte, scratch *Scratch) ([]byte, error) {
	var err error
	if scratch.Row, err = table.DecodeHead(scratch.Row[:0], row, k.needed); err != nil {
		return dst, err
	}
	scratch.Key = Pick(scratch.Key[:0], scratch.Row, k.from)
	for i := range k.computed {
		column := &k.computed[i]
		value, err := column.program.Evaluate(scratch.Key)
		if err == nil && value.Type == table.ValueNull && column.Required() {
			err = errors.New("it gives null, but the column is required")
		}
		if err != nil {
			return dst, fmt.Errorf("expression %.200q of column %q, for the row %s: %w", column.Expression, column.Name, table.FormatRow(row), err)
		}
		scratch.Key[column.at].Set(&value)
	}
	return table.AppendRow(dst, scratch.Key), nil
}

// Pick appends the cells at the given positions, with null for a position of -1.
func Pick(dst, row []table.Value, positions []int) []table.Value {
	for _, at := range positions {
		dst = append(dst, table.Value{Type: table.ValueNull})
		if at >= 0 {
			dst[len(dst)-1].Set(&row[at])
		}
	}
	return dst
}

// Partition cuts the range of the leading uint64 into equal parts. Other keys are spread by their bytes.
func Partition(key []byte, count int) int {
	var first table.Value
	_, pos, _ := table.ReadHeader(key)
	_, _, _ = first.Read(key, pos) // The worker has built the key.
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
		return x.Type.ValueType() == y.Type.ValueType() && spec.ByPosition(x.Expression, a.Names()) == spec.ByPosition(y.Expression, b.Names())
	})
}

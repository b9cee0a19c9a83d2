package worker

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/dgryski/go-farm"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// keyer builds keys from rows: it copies columns by name, then evaluates the computed ones.
type keyer struct {
	from   []int // for each key column, the row's column or -1
	hashes []hashColumn
}

type hashColumn struct {
	at   int
	args []hashArgument
}

type hashArgument struct {
	column int
	asText bool // through any_to_yson_string
}

// cells is scratch space for taking rows apart.
type cells struct{ row, key []table.Value }

func newKeyer(row, key *table.Schema) (*keyer, error) {
	k := &keyer{}
	for i, column := range key.Columns {
		from := -1
		if column.Expression != "" {
			args, err := hashArguments(key, column.Expression)
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", column.Name, err)
			}
			k.hashes = append(k.hashes, hashColumn{i, args})
		} else if from = row.Index(column.Name); from < 0 {
			return nil, fmt.Errorf("key column %q is not in %v", column.Name, row)
		} else if found := row.Columns[from].Type; found.ValueType() != column.Type.ValueType() {
			return nil, fmt.Errorf("key column %q is %v, but the rows have %v", column.Name, column.Type, found)
		}
		k.from = append(k.from, from)
	}
	return k, nil
}

func hashArguments(key *table.Schema, text string) ([]hashArgument, error) {
	unmodelled := fmt.Errorf("the embedded worker evaluates only farm_hash of the key's plain columns, not the expression %q", text)
	call, err := spec.ParseExpression(text)
	if err != nil || call.Function != "farm_hash" {
		return nil, unmodelled
	}
	var args []hashArgument
	for _, arg := range call.Args {
		asText := arg.Function == "any_to_yson_string" && len(arg.Args) == 1
		if asText {
			arg = arg.Args[0]
		}
		at := key.Index(arg.Column)
		if at < 0 || key.Columns[at].Expression != "" {
			return nil, unmodelled
		}
		if physical := key.Columns[at].Type.ValueType(); asText != (physical == table.ValueAny || physical == table.ValueComposite) {
			return nil, fmt.Errorf("farm_hash takes scalar columns as they are and others through any_to_yson_string, but %q is %v", arg.Column, key.Columns[at].Type)
		}
		args = append(args, hashArgument{at, asText})
	}
	return args, nil
}

// append appends the key of a valid row, and leaves the key's cells in scratch.key.
func (k *keyer) append(dst, row []byte, scratch *cells) ([]byte, error) {
	var err error
	if scratch.row, err = table.DecodeRow(scratch.row[:0], row); err != nil {
		return dst, err
	}
	scratch.key = pickCells(scratch.key[:0], scratch.row, k.from)
	for _, column := range k.hashes {
		hash, err := column.evaluate(scratch.key)
		if err != nil {
			return dst, err
		}
		scratch.key[column.at] = table.Value{Type: table.ValueUint64, Bits: hash}
	}
	return table.AppendRow(dst, scratch.key), nil
}

// pickCells appends the cells at the given positions, with null for a position of -1.
func pickCells(dst, row []table.Value, positions []int) []table.Value {
	for _, at := range positions {
		value := table.Value{Type: table.ValueNull}
		if at >= 0 {
			value = row[at]
		}
		dst = append(dst, value)
	}
	return dst
}

const hashMultiplier = 0x9ddfea08eb382d69

// evaluate is YTsaurus's farm_hash.
func (h hashColumn) evaluate(key []table.Value) (uint64, error) {
	hash := uint64(0xdeadc0de)
	for _, arg := range h.args {
		value := key[arg.column]
		fingerprint := mix(value.Bits)
		if value.Type == table.ValueString {
			fingerprint = farm.Fingerprint64(value.Bytes)
		} else if arg.asText && value.Type != table.ValueNull {
			text, err := yson.Marshal(yson.RawValue(value.Bytes))
			if err != nil {
				return 0, err
			}
			fingerprint = farm.Fingerprint64(text)
		}
		folded := (hash ^ fingerprint) * hashMultiplier
		hash = mix(fingerprint ^ folded ^ folded>>47)
	}
	return hash ^ uint64(len(h.args)), nil
}

func mix(x uint64) uint64 {
	x *= hashMultiplier
	x = (x ^ x>>44) * hashMultiplier
	return (x ^ x>>41) * hashMultiplier
}

// partitionOf cuts the range of the leading uint64 into equal parts. Other keys are spread by their bytes.
func partitionOf(key []byte, first table.Value, count int) int {
	position := first.Bits
	if first.Type != table.ValueUint64 {
		position = farm.Fingerprint64(key)
	}
	partition, _ := bits.Mul64(position, uint64(count))
	return int(partition)
}

// sortKeys orders valid keys by the given columns.
func sortKeys(keys []string, columns []int) {
	type decoded struct {
		key   string
		cells []table.Value
	}
	rows := make([]decoded, len(keys))
	for i, key := range keys {
		all := keyCells([]byte(key))
		rows[i] = decoded{key, pickCells(nil, all, columns)}
	}
	slices.SortFunc(rows, func(a, b decoded) int {
		if order := slices.CompareFunc(a.cells, b.cells, compareValues); order != 0 {
			return order
		}
		return cmp.Compare(a.key, b.key)
	})
	for i, row := range rows {
		keys[i] = row.key
	}
}

// keyCells takes apart a row that the worker built itself, which cannot be malformed.
func keyCells(key []byte) []table.Value {
	values, _ := table.DecodeRow(nil, key)
	return values
}

func compareValues(a, b table.Value) int {
	switch {
	case a.Type != b.Type:
		return cmp.Compare(a.Type, b.Type)
	case a.Type == table.ValueInt64:
		return cmp.Compare(int64(a.Bits), int64(b.Bits))
	case a.Type == table.ValueDouble:
		return cmp.Compare(math.Float64frombits(a.Bits), math.Float64frombits(b.Bits))
	default:
		return cmp.Or(cmp.Compare(a.Bits, b.Bits), bytes.Compare(a.Bytes, b.Bytes))
	}
}

func optional(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.OptionalOf(table.Type{Kind: kind})}
}

// selectColumns returns the columns of a schema that keep accepts.
func selectColumns(s *table.Schema, keep func(table.Column) bool) *table.Schema {
	return &table.Schema{Columns: slices.DeleteFunc(slices.Clone(s.Columns), func(c table.Column) bool { return !keep(c) })}
}

// positionsIn returns where each of the wanted columns stands in s, or -1.
func positionsIn(s, wanted *table.Schema) []int {
	positions := make([]int, len(wanted.Columns))
	for i, column := range wanted.Columns {
		positions[i] = s.Index(column.Name)
	}
	return positions
}

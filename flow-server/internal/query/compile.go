package query

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var null = table.Value{Type: table.ValueNull}

func boolValue(b bool) table.Value {
	if b {
		return table.Value{Type: table.ValueBool, Bits: 1}
	}
	return table.Value{Type: table.ValueBool}
}

func doubleValue(f float64) table.Value {
	return table.Value{Type: table.ValueDouble, Bits: math.Float64bits(f)}
}

// The types that operators and functions take. A literal tries those of numbers in this order.
var (
	booleans = []table.ValueType{table.ValueBool}
	integers = []table.ValueType{table.ValueInt64, table.ValueUint64}
	numbers  = []table.ValueType{table.ValueInt64, table.ValueUint64, table.ValueDouble}
	scalars  = []table.ValueType{table.ValueInt64, table.ValueUint64, table.ValueDouble, table.ValueBool, table.ValueString}
)

// term is a compiled part of an expression.
type term struct {
	kind     table.ValueType
	evaluate func(row []table.Value) (table.Value, error)
	// literal is set for a part that is made only of literals. Only such a part adapts its type.
	literal *table.Value
}

func literal(kind table.ValueType, value table.Value) term {
	return term{kind, func([]table.Value) (table.Value, error) { return value, nil }, &value}
}

// mayBe reports whether the term has a type or can take it.
func (t term) mayBe(kind table.ValueType) bool {
	from := slices.Index(numbers, t.kind)
	return t.kind == kind || t.kind == table.ValueNull || t.literal != nil && from >= 0 && from < slices.Index(numbers, kind)
}

// as gives a term a type that it may be.
func (t term) as(kind table.ValueType) (term, error) {
	if t.literal == nil {
		return t, nil
	}
	value, err := convert(*t.literal, kind)
	return literal(kind, value), err
}

// convert gives a number another type of number, which must hold it exactly. An int64 is a uint64 by its bit pattern.
func convert(v table.Value, kind table.ValueType) (table.Value, error) {
	switch {
	case v.Type == kind || v.Type == table.ValueNull:
		return v, nil
	case v.Type == table.ValueInt64 && kind == table.ValueUint64:
		return table.Value{Type: kind, Bits: v.Bits}, nil
	}
	if exact := exactNumber(v); exact != nil {
		signed, _ := exact.Int64()
		unsigned, _ := exact.Uint64()
		double, _ := exact.Float64()
		for _, converted := range []table.Value{{Type: table.ValueInt64, Bits: uint64(signed)}, {Type: table.ValueUint64, Bits: unsigned}, doubleValue(double)} {
			if converted.Type == kind && exactNumber(converted).Cmp(exact) == 0 {
				return converted, nil
			}
		}
	}
	return null, fmt.Errorf("%v does not fit %v", v, kind)
}

// exactNumber returns nil for what is not a number.
func exactNumber(v table.Value) *big.Float {
	switch {
	case v.Type == table.ValueInt64:
		return new(big.Float).SetInt64(int64(v.Bits))
	case v.Type == table.ValueUint64:
		return new(big.Float).SetUint64(v.Bits)
	case v.Type == table.ValueDouble && !isNaN(v):
		return big.NewFloat(math.Float64frombits(v.Bits))
	}
	return nil
}

// unify gives an operator's operands the first of its types that all may be.
func unify(operator string, args []term, kinds []table.ValueType) (kind table.ValueType, err error) {
	at := slices.IndexFunc(kinds, func(kind table.ValueType) bool {
		return !slices.ContainsFunc(args, func(t term) bool { return !t.mayBe(kind) })
	})
	switch {
	case at < 0 && len(args) == 1:
		return 0, fmt.Errorf("%q does not take %v", operator, args[0].kind)
	case at < 0:
		return 0, fmt.Errorf("%q does not take %v and %v", operator, args[0].kind, args[1].kind)
	}
	for i := range args {
		if args[i], err = args[i].as(kinds[at]); err != nil {
			return 0, err
		}
	}
	return kinds[at], nil
}

type compiler struct {
	schema    *table.Schema
	positions map[string]int
}

func (c compiler) compile(n *node) (term, error) {
	args, err := c.compileAll(n.args)
	if err != nil {
		return term{}, err
	}
	var result term
	switch n.kind {
	case literalNode:
		return literal(n.value.Type, n.value), nil
	case columnNode:
		return c.column(n.name), nil
	case callNode:
		return call(n.name, args)
	case inNode:
		return in(args[0], args[1:])
	case unaryNode:
		result, err = unary(n.name, args)
	case binaryNode:
		result, err = binary(n.name, args)
	}
	if err != nil || !allLiterals(args) {
		return result, err
	}
	value, err := result.evaluate(nil)
	return literal(result.kind, value), err
}

// compileAll goes on past what is unsupported, since a fault after it is the more useful to report.
func (c compiler) compileAll(nodes []*node) (terms []term, unknown error) {
	for _, n := range nodes {
		t, err := c.compile(n)
		switch {
		case errors.Is(err, ErrUnsupported):
			unknown = err
		case err != nil:
			return nil, err
		}
		terms = append(terms, t)
	}
	return terms, unknown
}

func allLiterals(terms []term) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return t.literal == nil })
}

func (c compiler) column(name string) term {
	at := c.positions[name]
	return term{kind: c.schema.Columns[at].Type.ValueType(), evaluate: func(row []table.Value) (table.Value, error) { return row[at], nil }}
}

// apply1 makes a term of a function of one value.
func apply1(kind table.ValueType, arg term, f func(table.Value) (table.Value, error)) term {
	return term{kind: kind, evaluate: func(row []table.Value) (table.Value, error) {
		x, err := arg.evaluate(row)
		if err != nil {
			return null, err
		}
		return f(x)
	}}
}

// apply2 makes a term of a function of two values. Both are always evaluated.
func apply2(kind table.ValueType, args []term, f func(x, y table.Value) (table.Value, error)) term {
	left, right := args[0].evaluate, args[1].evaluate
	return term{kind: kind, evaluate: func(row []table.Value) (table.Value, error) {
		x, err := left(row)
		if err != nil {
			return null, err
		}
		y, err := right(row)
		if err != nil {
			return null, err
		}
		return f(x, y)
	}}
}

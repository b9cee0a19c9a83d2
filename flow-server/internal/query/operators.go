package query

import (
	"errors"
	"math"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var unaryTypes = map[string][]table.ValueType{"not": booleans, "+": numbers, "-": numbers, "~": integers}

func unary(operator string, args []term) (term, error) {
	kind, err := unify(operator, args, unaryTypes[operator])
	return apply1(kind, args[0], func(x table.Value) (table.Value, error) {
		switch {
		case x.Type == table.ValueNull || operator == "+":
		case operator == "not":
			x.Bits ^= 1
		case operator == "~":
			x.Bits = ^x.Bits
		case kind == table.ValueDouble:
			x = doubleValue(-math.Float64frombits(x.Bits))
		default:
			x.Bits = -x.Bits
		}
		return x, nil
	}), err
}

func binary(operator string, args []term) (term, error) {
	switch operator {
	case "||":
		return term{}, unsupported(`"||"`)
	case "and", "or":
		return logic(operator, args)
	case "+", "-", "*", "/":
		return arithmetic(operator, args, numbers)
	case "%", "<<", ">>", "&", "|":
		return arithmetic(operator, args, integers)
	}
	return comparison(operator, args)
}

func logic(operator string, args []term) (term, error) {
	_, err := unify(operator, args, booleans)
	// One operand with this value settles the result, even beside a null.
	decisive := boolValue(operator == "or")
	return apply2(table.ValueBool, args, func(x, y table.Value) (table.Value, error) {
		switch {
		case x.Type == table.ValueBool && x.Bits == decisive.Bits, y.Type == table.ValueBool && y.Bits == decisive.Bits:
			return decisive, nil
		case y.Type == table.ValueNull:
			return null, nil
		}
		return x, nil
	}), err
}

func arithmetic(operator string, args []term, kinds []table.ValueType) (term, error) {
	kind, err := unify(operator, args, kinds)
	return apply2(kind, args, func(x, y table.Value) (table.Value, error) {
		switch {
		case x.Type == table.ValueNull || y.Type == table.ValueNull:
			return null, nil
		case kind == table.ValueDouble:
			return doubleValue(calculate(operator, math.Float64frombits(x.Bits), math.Float64frombits(y.Bits))), nil
		case y.Bits == 0 && (operator == "/" || operator == "%"):
			return null, errors.New("division by zero")
		case kind == table.ValueUint64:
			return table.Value{Type: kind, Bits: calculateInteger(operator, x.Bits, y.Bits)}, nil
		case int64(x.Bits) == math.MinInt64 && int64(y.Bits) == -1 && (operator == "/" || operator == "%"):
			return null, errors.New("division of the least int64 by -1")
		}
		return table.Value{Type: kind, Bits: uint64(calculateInteger(operator, int64(x.Bits), int64(y.Bits)))}, nil
	}), err
}

func calculate[T int64 | uint64 | float64](operator string, x, y T) T {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	}
	return x / y
}

func calculateInteger[T int64 | uint64](operator string, x, y T) T {
	// The language leaves a shift by 64 or more open. Processors take the low six bits of the count.
	const shiftMask = 63
	switch operator {
	case "%":
		return x % y
	case "<<":
		return x << (y & shiftMask)
	case ">>":
		return x >> (y & shiftMask)
	case "&":
		return x & y
	case "|":
		return x | y
	}
	return calculate(operator, x, y)
}

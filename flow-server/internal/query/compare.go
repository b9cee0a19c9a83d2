package query

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func comparison(operator string, args []term) (term, error) {
	switch kinds := []table.ValueType{args[0].kind, args[1].kind}; {
	case slices.Contains(kinds, table.ValueComposite):
		return term{}, unsupported("a comparison of composite values")
	case !slices.Contains(kinds, table.ValueAny):
		if _, err := unify(operator, args, scalars); err != nil {
			return term{}, err
		}
	}
	if operator == "!=" {
		operator = "<>"
	}
	// An operator now spells the orders for which it is true.
	holds := [3]bool{strings.Contains(operator, "<"), strings.Contains(operator, "="), strings.Contains(operator, ">")}
	return apply2(table.ValueBool, args, func(x, y table.Value) (table.Value, error) {
		order, err := Compare(x, y)
		return boolValue(holds[order+1]), err
	}), nil
}

// Compare returns -1, 0 or 1 for two values of one type. Null is below every value, and an any is the scalar that it holds.
func Compare(x, y table.Value) (int, error) {
	if x.Type == table.ValueNull || y.Type == table.ValueNull {
		return cmp.Compare(x.Type, y.Type), nil // Null has the lowest code.
	}
	x, y = unwrap(x), unwrap(y)
	switch {
	case x.Type != y.Type || x.Type == table.ValueAny || x.Type == table.ValueComposite:
		return 0, fmt.Errorf("the %v %v cannot be compared with the %v %v", x.Type, x, y.Type, y)
	case isNaN(x) || isNaN(y):
		return 0, errors.New("a comparison with NaN")
	case x.Type == table.ValueInt64:
		return cmp.Compare(int64(x.Bits), int64(y.Bits)), nil
	case x.Type == table.ValueDouble:
		return cmp.Compare(math.Float64frombits(x.Bits), math.Float64frombits(y.Bits)), nil
	case x.Type == table.ValueString:
		return bytes.Compare(x.Bytes, y.Bytes), nil
	}
	return cmp.Compare(x.Bits, y.Bits), nil
}

func isNaN(v table.Value) bool {
	return v.Type == table.ValueDouble && math.IsNaN(math.Float64frombits(v.Bits))
}

// unwrap returns the scalar that an any holds, or else the value itself.
func unwrap(v table.Value) table.Value {
	if v.Type != table.ValueAny {
		return v
	}
	switch n, err := yson.Parse(v.Bytes); {
	case err != nil || len(n.Attrs) > 0:
	case n.Kind == yson.KindInt:
		return table.Value{Type: table.ValueInt64, Bits: uint64(n.Int)}
	case n.Kind == yson.KindUint:
		return table.Value{Type: table.ValueUint64, Bits: n.Uint}
	case n.Kind == yson.KindDouble:
		return doubleValue(n.Double)
	case n.Kind == yson.KindBool:
		return boolValue(n.Bool)
	case n.Kind == yson.KindString:
		return table.Value{Type: table.ValueString, Bytes: []byte(n.Text)}
	}
	return v
}

// in looks a value up in a list of literals.
func in(x term, list []term) (term, error) {
	if !allLiterals(list) || !slices.Contains(scalars, x.kind) {
		return term{}, unsupported(`"in" with other than a scalar and a list of literals`)
	}
	values := make([]table.Value, len(list))
	for i, item := range list {
		var err error
		if values[i], err = convert(*item.literal, x.kind); err != nil {
			return term{}, fmt.Errorf(`in the list of "in", %w`, err)
		}
	}
	// The values have one type, and NaN is in no list.
	order := func(a, b table.Value) int {
		result, err := Compare(a, b)
		if err != nil {
			return 1
		}
		return result
	}
	slices.SortFunc(values, order)
	return apply1(table.ValueBool, x, func(v table.Value) (table.Value, error) {
		_, found := slices.BinarySearchFunc(values, v, order)
		return boolValue(found), nil
	}), nil
}

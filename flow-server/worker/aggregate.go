package worker

import (
	"fmt"
	"math"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/query"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// merge gives the new value of a sorted table's cell.
type merge func(stored, written table.Value) table.Value

func overwrite(_, written table.Value) table.Value { return written }

// aggregates are the functions that a column's aggregate attribute may name. None of them meets a null.
var aggregates = map[string]merge{
	"sum":   sum,
	"min":   func(stored, written table.Value) table.Value { return prefer(written, stored, -1) },
	"max":   func(stored, written table.Value) table.Value { return prefer(written, stored, 1) },
	"first": func(stored, _ table.Value) table.Value { return stored },
}

func sum(stored, written table.Value) table.Value {
	if stored.Type == table.ValueDouble {
		stored.Bits = math.Float64bits(math.Float64frombits(stored.Bits) + math.Float64frombits(written.Bits))
	} else {
		stored.Bits += written.Bits
	}
	return stored
}

// prefer returns x if it compares to y with the given order, and else y. NaN has no order.
func prefer(x, y table.Value, order int) table.Value {
	if got, err := query.Compare(x, y); err == nil && got == order {
		return x
	}
	return y
}

// planMerges returns what a sink with these aggregate_columns does to each value column of its table.
func planMerges(t *Table, written *table.Schema, names []string) ([]merge, error) {
	merges := slices.Repeat([]merge{overwrite}, len(t.value.Columns))
	for _, name := range names {
		if written.Index(name) < 0 {
			continue
		}
		at := t.value.Index(name)
		if at < 0 || t.value.Columns[at].Aggregate == "" {
			return nil, fmt.Errorf("aggregate_columns names %q, so the table's schema must give that column a function, "+
				"as in {name = %q; aggregate = sum; ...}", name, name)
		}
		var err error
		if merges[at], err = aggregateOf(t.value.Columns[at]); err != nil {
			return nil, err
		}
	}
	return merges, nil
}

func aggregateOf(column table.Column) (merge, error) {
	function, kind := aggregates[column.Aggregate], column.Type.ValueType()
	isNumber := kind.IsInteger() || kind == table.ValueDouble
	isScalar := isNumber || kind == table.ValueBool || kind == table.ValueString
	switch {
	case function == nil:
		return nil, fmt.Errorf("column %q has the aggregate %q, but the embedded worker models only sum, min, max and first", column.Name, column.Aggregate)
	case column.Aggregate == "sum" && !isNumber || column.Aggregate != "first" && !isScalar:
		return nil, fmt.Errorf("column %q is %v, which the aggregate %s does not take", column.Name, column.Type, column.Aggregate)
	}
	return func(stored, written table.Value) table.Value {
		switch {
		case stored.Type == table.ValueNull:
			return written
		case written.Type == table.ValueNull:
			return stored
		}
		return function(stored, written)
	}, nil
}

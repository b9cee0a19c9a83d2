package infer

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// QueueColumns are those that a cluster adds to each row that is read from a queue.
var QueueColumns = []string{"$tablet_index", "$row_index"}

// Share is the columns that one struct or one other stream brings to a schema.
type Share struct {
	From    string
	Columns []table.Column
}

// NamesColumns reports whether t is a struct whose fields are columns, as flow.Row, a map and a scalar are not.
func NamesColumns(t reflect.Type) bool {
	return t != nil && t.Kind() == reflect.Struct && t != reflect.TypeFor[driver.Row]() && len(gotypes.YSON.Fields(t)) > 0
}

// takesAllColumns reports whether a reader of type t sees whatever columns its stream has.
func takesAllColumns(t reflect.Type) bool {
	return t != nil && (t == reflect.TypeFor[driver.Row]() || t == reflect.TypeFor[map[string]any]())
}

// Derive returns the schema of a type that names columns, or nil once it has reported at p why what has none.
func Derive(p *place.Place, what string, t reflect.Type) *table.Schema {
	schema, err := rowcodec.Derive(t)
	p.Fail(what+": ", err)
	return schema
}

// Unite returns each column of the shares once. A column is required only if every share requires it.
// The error names every column on whose type the shares disagree.
func Unite(shares ...Share) (*table.Schema, error) {
	var columns []table.Column
	var errs []error
	first, index, required := map[string]string{}, map[string]int{}, map[string]int{}
	for _, s := range shares {
		for _, column := range s.Columns {
			if i, found := index[column.Name]; !found {
				first[column.Name], index[column.Name] = s.From, len(columns)
				columns = append(columns, table.Column{Name: column.Name, Type: column.Type})
			} else if have := columns[i].Type.Base(); !have.Equal(*column.Type.Base()) {
				errs = append(errs, fmt.Errorf("column %q is %v in %s, but %v in %s", column.Name, have, first[column.Name], column.Type.Base(), s.From))
			}
			if column.Required() {
				required[column.Name]++
			}
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	for i, column := range columns {
		if column.Required() && required[column.Name] < len(shares) {
			columns[i].Type = table.OptionalOf(column.Type)
		}
	}
	return &table.Schema{Columns: columns}, nil
}

// keyColumns lists the columns that the worker takes from a computation's input or source, to group and to join by.
func keyColumns(computation *spec.Computation, stream string) []table.Column {
	var columns []table.Column
	if !computation.Class.IsSource() {
		columns = slices.Clone(computation.GroupBy.Columns)
	}
	for _, joiner := range order.ByKey(computation.Joiners) {
		if joiner.KeyOverride != nil && joiner.Joins(stream) {
			columns = append(columns, joiner.KeyOverride.Columns...)
		}
	}
	return slices.DeleteFunc(columns, func(column table.Column) bool { return column.Expression != "" })
}

// adoptKeyTypes gives derived columns the exact types that keys have for them, since a Go string does
// not say whether it is a required utf8.
func adoptKeyTypes(schema *table.Schema, keys []table.Column) {
	for _, key := range keys {
		if i := schema.Index(key.Name); i >= 0 && !schema.Columns[i].Required() && mayBe(schema.Columns[i].Type, key.Type) {
			schema.Columns[i].Type = key.Type
		}
	}
}

// addKeys is adoptKeyTypes, but first appends the key columns that the schema lacks.
func addKeys(schema *table.Schema, keys []table.Column) {
	for _, key := range keys {
		if schema.Index(key.Name) < 0 {
			schema.Columns = append(schema.Columns, table.Column{Name: key.Name, Type: key.Type})
		}
	}
	adoptKeyTypes(schema, keys)
}

// mayBe reports whether a field that derives one type could stand for the other. A time.Time can also be text.
func mayBe(derived, other table.Type) bool {
	return derived.ValueType() == other.ValueType() || derived.Base().Kind == table.Timestamp && other.ValueType() == table.ValueString
}

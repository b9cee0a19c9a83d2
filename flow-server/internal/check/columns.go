package check

import (
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// share is the columns that one struct or one other stream brings to a schema.
type share struct {
	from    string
	columns []table.Column
}

// namesColumns reports whether t is a struct whose fields are columns, as flow.Row, a map and a scalar are not.
func namesColumns(t reflect.Type) bool {
	return t != nil && t.Kind() == reflect.Struct && t != reflect.TypeFor[driver.Row]() && len(gotypes.YSON.Fields(t)) > 0
}

// takesAllColumns reports whether a reader of type t sees whatever columns its stream has.
func takesAllColumns(t reflect.Type) bool {
	return t != nil && (t == reflect.TypeFor[driver.Row]() || t == reflect.TypeFor[map[string]any]())
}

// derive returns the schema of a type that names columns, or nil once it has reported why there is none.
func (c *checker) derive(p place, what string, t reflect.Type) *table.Schema {
	schema, err := rowcodec.Derive(t)
	c.failAfter(what+": ", p, err)
	return schema
}

// unite returns each column of the shares once, or nil once it has reported those on whose types they disagree.
// A column is required only if every share requires it.
func (c *checker) unite(p place, what string, shares []share) *table.Schema {
	united, agreed := &table.Schema{}, true
	first, index, required := map[string]string{}, map[string]int{}, map[string]int{}
	for _, s := range shares {
		for _, column := range s.columns {
			if i, found := index[column.Name]; !found {
				first[column.Name], index[column.Name] = s.from, len(united.Columns)
				united.Columns = append(united.Columns, table.Column{Name: column.Name, Type: column.Type})
			} else if have := united.Columns[i].Type.Base(); !have.Equal(*column.Type.Base()) {
				c.errorf(p, "%s: column %q is %v in %s, but %v in %s",
					what, column.Name, have, first[column.Name], column.Type.Base(), s.from)
				agreed = false
			}
			if column.Required() {
				required[column.Name]++
			}
		}
	}
	if !agreed {
		return nil
	}
	for i, column := range united.Columns {
		if column.Required() && required[column.Name] < len(shares) {
			united.Columns[i].Type = table.OptionalOf(column.Type)
		}
	}
	return united
}

// keyColumns lists the columns that the worker takes from a computation's input or source, to group and to join by.
func keyColumns(computation *spec.Computation, stream string) []table.Column {
	var columns []table.Column
	if !computation.Class.IsSource() {
		columns = slices.Clone(computation.GroupBy.Columns)
	}
	for _, name := range sortedKeys(computation.Joiners) {
		joiner := computation.Joiners[name]
		if joiner.KeyOverride != nil && (joiner.KeyProviders == nil || slices.Contains(joiner.KeyProviders, stream)) {
			columns = append(columns, joiner.KeyOverride.Columns...)
		}
	}
	return slices.DeleteFunc(columns, func(column table.Column) bool { return column.Expression != "" })
}

// adoptKeys gives derived columns the exact types that keys have for them, since a Go string does not
// say whether it is a required utf8. With add, it also appends the key columns that the schema lacks.
func adoptKeys(schema *table.Schema, keys []table.Column, add bool) {
	for _, key := range keys {
		i := slices.IndexFunc(schema.Columns, func(column table.Column) bool { return column.Name == key.Name })
		if i < 0 {
			if add {
				schema.Columns = append(schema.Columns, table.Column{Name: key.Name, Type: key.Type})
			}
		} else if column := &schema.Columns[i]; !column.Required() && mayBe(column.Type, key.Type) {
			column.Type = key.Type
		}
	}
}

// mayBe reports whether a field that derives one type could stand for the other. A time.Time can also be text.
func mayBe(derived, other table.Type) bool {
	return derived.ValueType() == other.ValueType() || derived.Base().Kind == table.Timestamp && other.ValueType() == table.ValueString
}

package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// FromParentKey stands in [Route.Added] for the order column, which no other column is copied to.
const FromParentKey = -1

// KeyColumns returns the plain columns of the group_by_schema that a computation's code asks for,
// with the declaration that does so. Both are nil if it leaves the key to the spec.
func KeyColumns(id string, d *driver.Declarations) (columns []string, key *driver.Key) {
	i := slices.IndexFunc(d.Keys, func(k *driver.Key) bool { return k.Columns != nil })
	if i < 0 {
		return nil, nil
	}
	key = d.Keys[i]
	differs := func(in *driver.Input) bool { return in.KeyColumns != nil && !slices.Equal(in.KeyColumns, key.Columns) }
	if !slices.ContainsFunc(d.Inputs, differs) {
		return key.Columns, key
	}
	for _, column := range key.Columns {
		columns = append(columns, table.AddedKeyColumn(column, id))
	}
	return columns, key
}

// declaredPart returns the columns of a stream that the code sees. Their places are the same in both.
func declaredPart(schema *table.Schema) (*table.Schema, error) {
	declared := schema.WithoutAdded()
	if !slices.Equal(declared.Names(), schema.Names()[:len(declared.Columns)]) {
		return nil, errors.New("the columns that flowgo adds must come last in the schema")
	}
	return declared, nil
}

// addedSources says where each added column of an output comes from.
func (p *Plan) addedSources(stream string, schema, declared *table.Schema) (sources []int, err error) {
	for _, name := range schema.Names()[len(declared.Columns):] {
		source := declared.Index(p.Spec.CopiedColumns[stream][name])
		if name == table.OrderColumn {
			source = FromParentKey
		} else if source < 0 {
			return nil, fmt.Errorf("the spec does not say what to copy to the column %q; derive it again from the code", name)
		}
		sources = append(sources, source)
	}
	return sources, nil
}

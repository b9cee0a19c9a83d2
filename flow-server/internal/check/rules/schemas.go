package rules

import (
	"fmt"
	"iter"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// columnsOf yields the columns of a schema with their places.
func columnsOf(p *place.Place, schema *table.Schema) iter.Seq2[*place.Place, table.Column] {
	return func(yield func(*place.Place, table.Column) bool) {
		for i, column := range schema.Columns {
			item := p.Node.Items[i]
			if !yield(p.Child(column.Name, item, item.Pos).Named("column"), column) {
				return
			}
		}
	}
}

// index returns the columns of a schema by name.
func (c *checker) index(schema *table.Schema) *suggest.Index[table.Column] {
	if c.columns[schema] == nil {
		columns := make(map[string]table.Column, len(schema.Columns))
		for _, column := range schema.Columns {
			columns[column.Name] = column
		}
		c.columns[schema] = suggest.NewIndex(columns)
	}
	return c.columns[schema]
}

// checkColumn warns of a misspelt key. A column's keys are open-ended, so only a near miss is worth a word.
func checkColumn(p *place.Place) {
	p.Allow(place.Anything, "name", "type", "type_v3", "required", "expression", "sort_order")
	readStorageKeys(p)
	for key, hint := range p.UnknownKeys() {
		if hint != "" && key.Key != "type_v2" {
			key.Warnf("unknown key %q%s", key.Key, hint)
		}
	}
}

func checkStreamSchema(p *place.Place, schema *table.Schema) {
	for at, column := range columnsOf(p, schema) {
		checkColumn(at)
		if column.SortOrder != "" {
			at.At("sort_order").Errorf("a stream's column cannot have a sort_order")
		}
		if column.Expression != "" {
			at.At("expression").Errorf("a stream's column cannot have an expression; computed columns belong in group_by_schema")
		}
	}
	checkStorage(p, schema)
}

// checkKeySchema checks the columns of a group_by_schema or key_schema_override, and their expressions.
func (c *checker) checkKeySchema(p *place.Place, key *table.Schema) {
	for at, column := range columnsOf(p, key) {
		checkColumn(at)
		if column.Expression == "" {
			continue
		}
		if !isRequiredUint(column) {
			at.Errorf("a computed column must have type = uint64 and required = %%true, but it is %v", column.Type)
		}
		checkKeyExpression(at.At("expression"), column.Expression, key, p.Key)
	}
}

func isRequiredUint(column table.Column) bool {
	return column.Required() && column.Type.ValueType() == table.ValueUint64
}

// checkGroupable checks that the plain columns of a key can be copied from rows of a schema, which may be nil.
// What a launch checks must have the key's very type. Elsewhere the stored type is enough, and the worker adds system columns.
func (c *checker) checkGroupable(p *place.Place, key, rows *table.Schema, origin string, atLaunch bool) {
	if rows == nil {
		return
	}
	for at, column := range columnsOf(p, key) {
		source, found := c.index(rows).ByName[column.Name]
		report, fits := at.Errorf, source.Type.Equal(column.Type) || table.OptionalOf(source.Type).Equal(column.Type)
		if !atLaunch {
			report, fits = at.LocalErrorf, source.Type.ValueType() == column.Type.ValueType()
		}
		switch {
		case column.Expression != "" || !atLaunch && strings.HasPrefix(column.Name, "$"):
		case !found:
			report("the key column is not in %s%s", origin, c.index(rows).Hint(column.Name))
		case !fits:
			report("the key column is %v here, but %v in %s", column.Type, source.Type, origin)
		}
	}
}

// checkKey checks a computation's group_by_schema.
func (c *checker) checkKey(p *place.Place, computation *spec.Computation) {
	at, key := p.At("group_by_schema"), computation.GroupBy
	c.checkKeySchema(at, key)
	for column, model := range columnsOf(at, key) {
		if model.Type.Base().Kind == table.Double {
			column.Errorf("a key column cannot be a double")
		}
	}
	for _, input := range computation.Inputs {
		c.checkGroupable(at, key, c.streamSchema(input), fmt.Sprintf("stream %q", input), true)
	}
	if computation.CompactInput && computation.NonUintKey {
		p.At("use_compact_input_messages").Errorf("use_compact_input_messages cannot be on with experimental_enable_non_uint_key")
	}
	checkFirstKeyColumn(at, computation)
}

// checkFirstKeyColumn checks the column by which a worker partitions keys and visits them.
func checkFirstKeyColumn(at *place.Place, computation *spec.Computation) {
	key := computation.GroupBy
	visited := len(computation.Visitors) > 0
	partitioned := computation.Class.IsStock() && !computation.Class.IsSource() && (visited || len(computation.Inputs) > 0)
	if !partitioned && !visited {
		return
	}
	const usual = `{name = hash; expression = "farm_hash(COLUMN)"; type = uint64; required = %true}`
	if len(key.Columns) == 0 {
		at.Errorf("it needs a group_by_schema, which starts with a column like %s", usual)
		return
	}
	hashed := partitioned && !computation.NonUintKey
	first := key.Columns[0]
	unfit := hashed && !isRequiredUint(first) || visited && first.Type.ValueType() != table.ValueUint64
	if unfit && first.Expression == "" {
		at.At(first.Name).Errorf("the first key column %q is %v, but must be a required uint64, like %s", first.Name, first.Type, usual)
	}
	if hashed && (strings.Contains(first.Expression, "%") || strings.Contains(first.Expression, "bigb_hash")) {
		at.At(first.Name, "expression").Errorf(
			"expression %q must spread keys over all of uint64, so it cannot use %% or bigb_hash", first.Expression)
	}
}

// checkCopy checks that a passthrough can copy rows of a schema, which may be nil, into its output.
func (c *checker) checkCopy(p *place.Place, input string, rows *table.Schema, output string) {
	target := c.streamSchema(output)
	if rows == nil || target == nil {
		return
	}
	for _, to := range target.Columns {
		from, found := c.index(rows).ByName[to.Name]
		if found && from.Type.ValueType() != to.Type.ValueType() {
			p.Errorf("a passthrough cannot copy column %q from %v in %q to %v in %q", to.Name, from.Type, input, to.Type, output)
		} else if !found && to.Required() && p.Parent.Key != "source_streams" {
			p.Errorf("a passthrough cannot fill the required column %q of %q, since %q lacks it%s",
				to.Name, output, input, c.index(rows).Hint(to.Name))
		}
	}
}

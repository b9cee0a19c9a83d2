package spec

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// columnsOf yields the columns of a schema with their places.
func columnsOf(p *place, schema *table.Schema) iter.Seq2[*place, table.Column] {
	return func(yield func(*place, table.Column) bool) {
		for i, column := range schema.Columns {
			at := p.child(column.Name, p.node.Items[i], p.node.Items[i].Pos)
			at.noun = "column"
			if !yield(at, column) {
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

// sourceSchema returns the schema of a source's rows, or nil if it is not known.
func (c *checker) sourceSchema(id, name string) *table.Schema {
	return cmp.Or(c.Computations[id].Sources[name].Schema(), c.options.Sources[id+"/"+name])
}

// Schema returns the schema that the source's class gives its rows, or nil if it is that of a queue or table.
func (s Source) Schema() *table.Schema {
	if s.Class != RandomSource {
		return nil
	}
	text := table.OptionalOf(table.Type{Kind: table.String})
	return &table.Schema{Columns: []table.Column{{Name: "key", Type: text}, {Name: "data", Type: text}}}
}

// checkColumn warns of a misspelt key. A column's keys are open-ended, so only a near miss is worth a word.
func checkColumn(p *place) {
	p.unknownKeys([]string{"name", "type", "type_v3", "required", "expression", "sort_order"}, func(key *place, hint string) {
		if hint != "" && key.key != "type_v2" {
			key.warnf("unknown key %q%s", key.key, hint)
		}
	})
}

func checkStreamSchema(p *place, schema *table.Schema) {
	for at, column := range columnsOf(p, schema) {
		checkColumn(at)
		if column.SortOrder != "" {
			at.at("sort_order").errorf("a stream's column cannot have a sort_order")
		}
		if column.Expression != "" {
			at.at("expression").errorf("a stream's column cannot have an expression; computed columns belong in group_by_schema")
		}
	}
}

// checkKeySchema checks the columns of a group_by_schema or key_schema_override, and their expressions.
func (c *checker) checkKeySchema(p *place, key *table.Schema) {
	for at, column := range columnsOf(p, key) {
		checkColumn(at)
		if column.Expression == "" {
			continue
		}
		if !isRequiredUint(column) {
			at.errorf("a computed column must have type = uint64 and required = %%true, but it is %v", column.Type)
		}
		names, balanced := referencedColumns(column.Expression)
		if !balanced {
			at.at("expression").errorf("the parentheses of expression %q do not match", column.Expression)
		}
		for _, name := range names {
			if _, found := c.index(key).ByName[name]; !found {
				at.at("expression").errorf("the expression uses %q, which is not a column of %s%s", name, p.key, c.index(key).Hint(name))
			}
		}
	}
}

func isRequiredUint(column table.Column) bool {
	return column.Required() && column.Type.ValueType() == table.ValueUint64
}

// checkGroupable checks that the plain columns of a key can be copied from rows of a schema, which may be nil.
func (c *checker) checkGroupable(p *place, key, rows *table.Schema, origin string) {
	if rows == nil {
		return
	}
	for at, column := range columnsOf(p, key) {
		switch source, found := c.index(rows).ByName[column.Name]; {
		case column.Expression != "":
		case !found:
			at.errorf("the key column is not in %s%s", origin, c.index(rows).Hint(column.Name))
		case source.Type.Equal(column.Type), table.OptionalOf(source.Type).Equal(column.Type):
		default:
			at.errorf("the key column is %v here, but %v in %s", column.Type, source.Type, origin)
		}
	}
}

// checkKey checks a computation's group_by_schema.
func (c *checker) checkKey(p *place, computation *Computation) {
	at, key := p.at("group_by_schema"), computation.GroupBy
	c.checkKeySchema(at, key)
	for column, model := range columnsOf(at, key) {
		if model.Type.Base().Kind == table.Double {
			column.errorf("a key column cannot be a double")
		}
	}
	for _, input := range computation.Inputs {
		c.checkGroupable(at, key, c.streamSchema(input), fmt.Sprintf("stream %q", input))
	}
	if computation.compactInput && computation.nonUintKey {
		p.at("use_compact_input_messages").errorf("use_compact_input_messages cannot be on with experimental_enable_non_uint_key")
	}

	visited := len(computation.Visitors) > 0
	partitioned := computation.Class.isStock() && !computation.Class.IsSource() && (visited || len(computation.Inputs) > 0)
	if !partitioned && !visited {
		return
	}
	const usual = `{name = hash; expression = "farm_hash(COLUMN)"; type = uint64; required = %true}`
	if len(key.Columns) == 0 {
		at.errorf("it needs a group_by_schema, which starts with a column like %s", usual)
		return
	}
	hashed := partitioned && !computation.nonUintKey
	first := key.Columns[0]
	unfit := hashed && !isRequiredUint(first) || visited && first.Type.ValueType() != table.ValueUint64
	if unfit && first.Expression == "" {
		at.at(first.Name).errorf("the first key column %q is %v, but must be a required uint64, like %s", first.Name, first.Type, usual)
	}
	if hashed && (strings.Contains(first.Expression, "%") || strings.Contains(first.Expression, "bigb_hash")) {
		at.at(first.Name).at("expression").errorf(
			"expression %q must spread keys over all of uint64, so it cannot use %% or bigb_hash", first.Expression)
	}
}

// checkCopy checks that a passthrough can copy rows of a schema, which may be nil, into its output.
func (c *checker) checkCopy(p *place, input string, rows *table.Schema, output string) {
	target := c.streamSchema(output)
	if rows == nil || target == nil {
		return
	}
	for _, to := range target.Columns {
		from, found := c.index(rows).ByName[to.Name]
		if found && from.Type.ValueType() != to.Type.ValueType() {
			p.errorf("a passthrough cannot copy column %q from %v in %q to %v in %q", to.Name, from.Type, input, to.Type, output)
		} else if !found && to.Required() && p.parent.key != "source_streams" {
			p.errorf("a passthrough cannot fill the required column %q of %q, since %q lacks it%s",
				to.Name, output, input, c.index(rows).Hint(to.Name))
		}
	}
}

// checkAssigner checks the column that event times are read from.
func (c *checker) checkAssigner(p *place, computation *Computation) {
	assigner := computation.Watermarks.Assigner
	block := p.at("watermark_strategy").at("event_timestamp_assigner")
	at := block.at("column")
	for _, output := range computation.Outputs {
		schema := c.streamSchema(output)
		if schema == nil || assigner.Column == "" {
			continue
		}
		column, found := c.index(schema).ByName[assigner.Column]
		if !found {
			at.errorf("the event time column %q is not in output stream %q%s", assigner.Column, output, c.index(schema).Hint(assigner.Column))
		} else if !p.log.unreadable[block.at("format").node] && !assigner.Format.fits(column.Type) {
			at.errorf("the event time column %q is %v in stream %q, which does not fit the format %s",
				assigner.Column, column.Type, output, assigner.Format)
		}
	}
}

func (f TimestampFormat) fits(t table.Type) bool {
	if f == ISO8601 {
		return t.ValueType() == table.ValueString
	}
	// Timestamps count microseconds, which neither numeric format reads.
	kind := t.Base().Kind
	return (t.ValueType() == table.ValueUint64 || t.ValueType() == table.ValueInt64) && kind != table.Timestamp && kind != table.Timestamp64
}

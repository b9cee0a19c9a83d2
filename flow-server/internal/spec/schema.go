package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// schema reads a table schema. The result is nil if it is absent or refused.
func (p *place) schema() *table.Schema {
	if !p.is(yson.KindList, "a list of columns") {
		return nil
	}
	schema, err := table.SchemaFromNode(p.node)
	if err != nil {
		p.refuseSchema(err)
		return nil
	}
	return schema
}

// refuseSchema reports each column's fault at its own position.
func (p *place) refuseSchema(err error) {
	faults := []error{err}
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		faults = joined.Unwrap()
	}
	typeNames := map[yson.Position]string{}
	for _, column := range p.node.Items {
		if name := cmp.Or(column.Get("type"), column.Get("type_v3")); name != nil {
			typeNames[name.Pos] = name.Text
		}
	}
	for _, fault := range faults {
		at, hint := p.child(p.key, nil, p.pos), ""
		if column, ok := errors.AsType[*table.SchemaError](fault); ok {
			at.pos = column.Pos
			if !strings.Contains(column.Message, "; ") { // else it has a hint of its own
				hint = suggestType(typeNames[column.Pos])
			}
		}
		at.errorf("%s: %s%s", p.key, fault, hint)
	}
	p.markUnreadable()
}

// suggestType suggests one of the types that "type" and "type_v3" spell alike.
func suggestType(name string) string {
	var names []string
	for kind := table.Int8; kind < table.Any; kind++ {
		if kind != table.Bool {
			names = append(names, kind.String())
		}
	}
	if name == "" || slices.Contains(names, name) {
		return ""
	}
	return cmp.Or(suggest.Hint(name, names), "; common types are string, utf8, int64, uint64 and double")
}

package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// readSchema reads a table schema. The result is nil if it is absent or refused.
func readSchema(p *place.Place) *table.Schema {
	if !p.Is(yson.KindList, "a list of columns") {
		return nil
	}
	schema, err := table.SchemaFromNode(p.Node)
	if err != nil {
		refuseSchema(p, err)
		return nil
	}
	return schema
}

// refuseSchema reports each column's fault at its own position.
func refuseSchema(p *place.Place, err error) {
	faults := []error{err}
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		faults = joined.Unwrap()
	}
	typeNames := map[yson.Position]string{}
	for _, column := range p.Node.Items {
		if name := cmp.Or(column.Get("type"), column.Get("type_v3")); name != nil {
			typeNames[name.Pos] = name.Text
		}
	}
	for _, fault := range faults {
		at, hint := p, ""
		if column, ok := errors.AsType[*table.SchemaError](fault); ok {
			at = p.Child(p.Key, nil, column.Pos)
			// A message with a semicolon has a hint of its own.
			if !strings.Contains(column.Message, "; ") {
				hint = suggestType(typeNames[column.Pos])
			}
		}
		at.Errorf("%s: %s%s", p.Key, fault, hint)
	}
	p.MarkUnreadable()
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

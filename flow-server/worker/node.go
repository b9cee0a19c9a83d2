package worker

import (
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func textNode(text string) *yson.Node { return &yson.Node{Kind: yson.KindString, Text: text} }
func intNode(n int64) *yson.Node      { return &yson.Node{Kind: yson.KindInt, Int: n} }
func boolNode(b bool) *yson.Node      { return &yson.Node{Kind: yson.KindBool, Bool: b} }

func listNode(texts []string) *yson.Node {
	list := &yson.Node{Kind: yson.KindList}
	for _, text := range texts {
		list.Items = append(list.Items, textNode(text))
	}
	return list
}

// cloneMap copies a map, and gives an empty one for anything else.
func cloneMap(n *yson.Node) *yson.Node {
	if n == nil || n.Kind != yson.KindMap {
		return &yson.Node{Kind: yson.KindMap}
	}
	return n.Clone()
}

func optional(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.OptionalOf(table.Type{Kind: kind})}
}

// selectColumns returns the columns of a schema that keep accepts.
func selectColumns(s *table.Schema, keep func(table.Column) bool) *table.Schema {
	return &table.Schema{Columns: slices.DeleteFunc(slices.Clone(s.Columns), func(c table.Column) bool { return !keep(c) })}
}

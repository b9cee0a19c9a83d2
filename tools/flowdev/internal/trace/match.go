package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// matcher picks the rows of one stream.
type matcher struct {
	schema      *table.Schema
	fromOutside bool // its rows are seen as inputs, since no batch writes them
	conditions  []condition
	values      []yson.Node
	text        []byte
}

// condition is met by a column that prints as one of the spellings.
type condition struct {
	column    int
	spellings []string
}

// newMatchers applies each condition to the sources that have its column, or if none has, to the other streams.
func newMatchers(streams []worker.Stream, conditions []string) (map[string]*matcher, error) {
	matchers := map[string]*matcher{}
	for _, text := range conditions {
		column, value, ok := strings.Cut(text, "=")
		if !ok || column == "" {
			return nil, fmt.Errorf("--trace %s: give a column and its value, as in --trace customer=ann", text)
		}
		having := slices.DeleteFunc(slices.Clone(streams), func(s worker.Stream) bool { return !slices.Contains(columnsOf(s), column) })
		if len(having) == 0 {
			return nil, fmt.Errorf("--trace %s: no source or stream has a column %q; they have %s", text, column, allColumns(streams))
		}
		if slices.ContainsFunc(having, comesFromOutside) {
			having = slices.DeleteFunc(having, func(s worker.Stream) bool { return !comesFromOutside(s) })
		}
		for _, s := range having {
			if matchers[s.Name] == nil {
				matchers[s.Name] = &matcher{schema: s.Schema, fromOutside: comesFromOutside(s)}
			}
			c := condition{slices.Index(s.Schema.Names(), column), spellings(s.Schema.Select(column), value)}
			matchers[s.Name].conditions = append(matchers[s.Name].conditions, c)
		}
	}
	return matchers, nil
}

func comesFromOutside(s worker.Stream) bool { return s.IsSource || s.Writer == "" }

func columnsOf(s worker.Stream) []string {
	if s.Schema == nil {
		return nil
	}
	return s.Schema.WithoutAdded().Names()
}

func allColumns(streams []worker.Stream) string {
	var names []string
	for _, s := range streams {
		names = append(names, columnsOf(s)...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "$") })
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// spellings returns the JSON that a typed value may stand for: itself, a string, and what the column makes of
// that string, as 5.0 of 5 or a time in UTC of one with an offset.
func spellings(column *table.Schema, value string) []string {
	all := []string{value, string(rowjson.AppendString(nil, value))}
	row, err := column.FromValues(nil, []*yson.Node{{Kind: yson.KindString, Text: value}})
	if err != nil {
		return all
	}
	if stored, err := column.ToValues(nil, row, false); err == nil {
		all = append(all, string(rowjson.AppendNode(nil, &stored[0], rowjson.Plain)))
	}
	return all
}

func (m *matcher) matches(row []byte) bool {
	var err error
	m.values, err = m.schema.ToValues(m.values[:0], row, false)
	if err != nil {
		return false // The worker has checked the row, so only a value that cannot be printed gets here.
	}
	for _, c := range m.conditions {
		m.text = rowjson.AppendNode(m.text[:0], &m.values[c.column], rowjson.Plain)
		if slices.ContainsFunc(c.spellings, func(s string) bool { return s == string(m.text) }) {
			return true
		}
	}
	return false
}

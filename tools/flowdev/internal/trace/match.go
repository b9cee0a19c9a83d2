package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/rowjson"
)

// condition is one COLUMN=VALUE.
type condition struct {
	text    string
	streams []string // that it applies to
	met     bool     // by some row so far
}

// matcher picks the rows of one stream.
type matcher struct {
	schema      *table.Schema
	fromOutside bool // its rows are seen as inputs, since no batch writes them
	tests       []test
	values      []yson.Node
	text        []byte
}

// test is a condition for one stream. A column passes it by printing as one of the spellings.
type test struct {
	*condition
	column    int
	spellings []string
}

// addCondition applies a condition to the sources that have its column, or if none has, to the other streams.
func (t *Tracer) addCondition(streams []worker.Stream, text string) error {
	column, value, ok := strings.Cut(text, "=")
	if !ok || column == "" {
		return errors.New("give a column and its value, as in --trace customer=ann")
	}
	having := slices.DeleteFunc(slices.Clone(streams), func(s worker.Stream) bool { return !slices.Contains(columnsOf(s), column) })
	if len(having) == 0 {
		return fmt.Errorf("no source or stream has a column %q; they have %s", column, allColumns(streams))
	}
	if slices.ContainsFunc(having, comesFromOutside) {
		having = slices.DeleteFunc(having, func(s worker.Stream) bool { return !comesFromOutside(s) })
	}
	c := &condition{text: text}
	t.conditions = append(t.conditions, c)
	for _, s := range having {
		c.streams = append(c.streams, s.Name)
		m := t.matchers[s.Name]
		if m == nil {
			m = &matcher{schema: s.Schema, fromOutside: comesFromOutside(s)}
			t.matchers[s.Name] = m
		}
		m.tests = append(m.tests, test{c, slices.Index(s.Schema.Names(), column), spellings(s.Schema.Select(column), value)})
	}
	return nil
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

// matches reports whether a row meets any condition, and marks all that it meets.
func (m *matcher) matches(row []byte) (found bool) {
	var err error
	m.values, err = m.schema.ToValues(m.values[:0], row, false)
	if err != nil {
		return false // The worker has checked the row, so only a value that cannot be printed gets here.
	}
	for _, t := range m.tests {
		m.text = rowjson.AppendNode(m.text[:0], &m.values[t.column], rowjson.Plain)
		if slices.ContainsFunc(t.spellings, func(s string) bool { return s == string(m.text) }) {
			t.met, found = true, true
		}
	}
	return found
}

package table

import (
	"math"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// RowToNode returns a row in the form that people read: a map by column name, with every column.
// A struct is a map by member name, a dict with text keys a map, and a variant [name; value].
// Decimals, UUIDs and times with a zone are text; other times stay the integers that they are stored as.
func (s *Schema) RowToNode(row []byte) (*yson.Node, error) {
	cells, err := s.cells(nil, row)
	if err != nil {
		return nil, err
	}
	result := &yson.Node{Kind: yson.KindMap, Pairs: make([]yson.Pair, len(cells))}
	for i, v := range cells {
		c := &s.Columns[i]
		n, err := c.Type.cellToNode(v)
		if err != nil {
			return nil, inColumn(c.Name, err)
		}
		result.Pairs[i] = pair(c.Name, n)
	}
	return result, nil
}

func (t *Type) cellToNode(v Value) (*yson.Node, error) {
	if v.Type == ValueNull {
		return &yson.Node{}, nil
	}
	if err := t.checkCell(v); err != nil {
		return nil, err
	}
	var n *yson.Node
	switch v.Type {
	case ValueInt64:
		n = intNode(int64(v.Bits))
	case ValueUint64:
		n = &yson.Node{Kind: yson.KindUint, Uint: v.Bits}
	case ValueDouble:
		n = &yson.Node{Kind: yson.KindDouble, Double: math.Float64frombits(v.Bits)}
	case ValueBool:
		n = boolNode(v.Bits == 1)
	case ValueString:
		n = textNode(string(v.Bytes))
	default:
		n = new(yson.Node)
		if err := yson.Unmarshal(v.Bytes, n); err != nil {
			return nil, err
		}
	}
	return n, t.makeReadable(n)
}

// makeReadable rewrites a valid value in place, from its stored form.
func (t *Type) makeReadable(n *yson.Node) error {
	if t = t.base(); n.Kind == yson.KindEntity {
		return nil
	}
	if format, _ := t.textConversions(); format != nil {
		text, err := format(nil, []byte(n.Text))
		n.Text = string(text)
		return err
	}
	if kinds[t.Kind].value != ValueComposite {
		return nil
	}
	if t.Kind == Variant {
		member := &t.Members[n.Items[0].Int]
		if t.hasNames() {
			n.Items[0] = textNode(member.Name)
		}
		return member.Type.makeReadable(n.Items[1])
	}
	item := t.element()
	for i, part := range n.Items {
		if t.Kind == Struct || t.Kind == Tuple {
			item = &t.Members[i].Type
		}
		if err := item.makeReadable(part); err != nil {
			return err
		}
	}
	if t.Kind == Struct {
		structToMap(t, n)
	} else if t.hasTextKeys() {
		dictToMap(n)
	}
	return nil
}

func (t *Type) hasTextKeys() bool { return t.Kind == Dict && t.Key.untagged().Kind.isText() }

func structToMap(t *Type, n *yson.Node) {
	pairs := make([]yson.Pair, len(t.Members))
	for i, m := range t.Members {
		if pairs[i] = pair(m.Name, &yson.Node{}); i < len(n.Items) {
			pairs[i].Value = n.Items[i]
		}
	}
	*n = *mapNode(pairs...)
}

// dictToMap leaves a dict whose keys repeat as it is.
func dictToMap(n *yson.Node) {
	pairs, seen := make([]yson.Pair, len(n.Items)), make(map[string]bool, len(n.Items))
	for i, entry := range n.Items {
		pairs[i] = pair(entry.Items[0].Text, entry.Items[1])
		seen[pairs[i].Key] = true
	}
	if len(seen) == len(pairs) {
		*n = *mapNode(pairs...)
	}
}

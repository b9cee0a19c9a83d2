package rownode

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// ToNode returns a row as a map by column name, with every column.
// A struct is a map by member name, a dict with text keys a map, and a variant [name; value].
// Decimals, UUIDs and times with a zone are text; other times stay the integers that they are stored as.
func ToNode(s *table.Schema, row []byte) (*yson.Node, error) {
	cells, err := s.Cells(nil, row)
	if err != nil {
		return nil, err
	}
	values, pairs := make([]yson.Node, len(cells)), make([]yson.Pair, len(cells))
	for i, v := range cells {
		c := &s.Columns[i]
		if err := setCell(&values[i], &c.Type, v, func(table.Kind, *yson.Node) {}); err != nil {
			return nil, table.InColumn(c.Name, err)
		}
		pairs[i] = yson.Pair{Key: c.Name, Value: &values[i]}
	}
	return &yson.Node{Kind: yson.KindMap, Pairs: pairs}, nil
}

// restyler may change each scalar of a known kind.
type restyler = func(table.Kind, *yson.Node)

// setCell checks a cell and stores it in the zero node n.
func setCell(n *yson.Node, t *table.Type, v table.Value, restyle restyler) error {
	if v.Type == table.ValueNull {
		return nil
	}
	if err := logical.CheckCell(t, v); err != nil {
		return err
	}
	if v.Type <= table.ValueString {
		setScalar(n, v)
	} else if err := yson.Unmarshal(v.Bytes, n); err != nil {
		return err
	}
	return makeReadable(t, n, restyle)
}

func setScalar(n *yson.Node, v table.Value) {
	switch v.Type {
	case table.ValueInt64:
		n.Kind, n.Int = yson.KindInt, int64(v.Bits)
	case table.ValueUint64:
		n.Kind, n.Uint = yson.KindUint, v.Bits
	case table.ValueDouble:
		n.Kind, n.Double = yson.KindDouble, math.Float64frombits(v.Bits)
	case table.ValueBool:
		n.Kind, n.Bool = yson.KindBool, v.Bits == 1
	case table.ValueString:
		n.Kind, n.Text = yson.KindString, string(v.Bytes)
	}
}

// makeReadable rewrites a valid value in place, from its stored form.
func makeReadable(t *table.Type, n *yson.Node, restyle restyler) error {
	t = t.Base()
	switch {
	case n.Kind == yson.KindEntity, t.IsOpaque():
		return nil
	case logical.IsPacked(t.Kind):
		text, err := logical.Unpack(nil, t, []byte(n.Text))
		n.Text = string(text)
		return err
	case t.Kind == table.Variant:
		member := &t.Members[n.Items[0].Int]
		if t.HasNames() {
			n.Items[0] = textNode(member.Name)
		}
		return makeReadable(&member.Type, n.Items[1], restyle)
	case n.Kind == yson.KindList:
		return makeItemsReadable(t, n, restyle)
	}
	restyle(t.Kind, n)
	return nil
}

func makeItemsReadable(t *table.Type, n *yson.Node, restyle restyler) error {
	item := t.Element()
	for i, part := range n.Items {
		if t.Members != nil {
			item = &t.Members[i].Type
		}
		if err := makeReadable(item, part, restyle); err != nil {
			return err
		}
	}
	if t.Kind == table.Struct {
		structToMap(t, n)
	} else if t.HasTextKeys() {
		dictToMap(n)
	}
	return nil
}

func structToMap(t *table.Type, n *yson.Node) {
	pairs := make([]yson.Pair, len(t.Members))
	for i, m := range t.Members {
		pairs[i] = yson.Pair{Key: m.Name, Value: &yson.Node{}}
		if i < len(n.Items) {
			pairs[i].Value = n.Items[i]
		}
	}
	*n = yson.Node{Kind: yson.KindMap, Pairs: pairs}
}

// dictToMap leaves a dict whose keys repeat as it is.
func dictToMap(n *yson.Node) {
	pairs, seen := make([]yson.Pair, len(n.Items)), make(map[string]bool, len(n.Items))
	for i, entry := range n.Items {
		pairs[i] = yson.Pair{Key: entry.Items[0].Text, Value: entry.Items[1]}
		seen[pairs[i].Key] = true
	}
	if len(seen) == len(pairs) {
		*n = yson.Node{Kind: yson.KindMap, Pairs: pairs}
	}
}

func textNode(s string) *yson.Node { return &yson.Node{Kind: yson.KindString, Text: s} }

// ToValues appends a node for each column of a row. It differs from [ToNode] in the scalars, which
// take the forms that people read, and which JSON can hold. With exact, a float keeps all the digits of its double.
func ToValues(dst []yson.Node, s *table.Schema, row []byte, exact bool) ([]yson.Node, error) {
	count, _, err := table.ReadHeader(row)
	if err != nil {
		return dst, err
	}
	if count != len(s.Columns) {
		return dst, fmt.Errorf("the row has %d cells for %d columns", count, len(s.Columns))
	}
	scratch := rowcodec.BorrowScratch()
	defer scratch.Release()
	nodes := slices.Grow(dst, count)[:len(dst)+count]
	clear(nodes[len(dst):])
	restyle := func(k table.Kind, n *yson.Node) { forPeople(k, n, exact) }
	return nodes, table.EachCell(row, func(i, _ int, v table.Value) error {
		c, n := &s.Columns[i], &nodes[len(dst)+i]
		switch k := c.Type.Base().Kind; {
		case v.Type == table.ValueString && k.IsText():
			n.Kind, n.Text = yson.KindString, scratch.Arena.String(v.Bytes) // spares each string an allocation
		case v.Type < table.ValueString:
			setScalar(n, v)
			restyle(k, n)
		default:
			return table.InColumn(c.Name, setCell(n, &c.Type, v, restyle))
		}
		return nil
	})
}

// forPeople gives a scalar the form that people read, wherever that form reads back the same.
func forPeople(k table.Kind, n *yson.Node, exact bool) {
	if n.Kind == yson.KindUint && n.Uint <= math.MaxInt64 {
		n.Kind, n.Int = yson.KindInt, int64(n.Uint) // The type says that it is unsigned.
	}
	switch {
	case n.Kind == yson.KindDouble:
		showDouble(n, k == table.Float && !exact)
	case n.Kind == yson.KindInt && k.IsInstant():
		showTime(n, k)
	case n.Kind == yson.KindInt && k.IsInterval() && n.Int >= -logical.MaxDuration && n.Int <= logical.MaxDuration:
		n.Kind, n.Text = yson.KindString, (time.Duration(n.Int) * time.Microsecond).String()
	}
}

func showDouble(n *yson.Node, asFloat32 bool) {
	switch f := n.Double; {
	case math.IsNaN(f), math.IsInf(f, 0):
		n.Kind, n.Text = yson.KindString, strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+"))
	case asFloat32 && float64(float32(f)) == f && math.Abs(f) < math.MaxFloat32:
		n.Double, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64) // 0.1, not 0.10000000149011612
	}
}

// showTime leaves a time as a number if its year does not have four digits.
func showTime(n *yson.Node, k table.Kind) {
	t, err := logical.TimeOf(k, uint64(n.Int))
	if err != nil || t.Year() < 0 || t.Year() > 9999 {
		return
	}
	layout := time.RFC3339Nano
	if k == table.Date || k == table.Date32 {
		layout = time.DateOnly
	}
	n.Kind, n.Text = yson.KindString, t.Format(layout)
}

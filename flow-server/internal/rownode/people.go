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

package rowjson

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
)

// eachScalar visits the scalars of a known type in a value, which is in any form that
// [table.Schema.RowFromNode] takes. It passes over the parts that do not fit the type.
func eachScalar(t *table.Type, n *yson.Node, visit func(table.Kind, *yson.Node)) {
	switch t.Kind {
	case table.Any, table.Unknown:
	case table.Tagged:
		eachScalar(t.Item, n, visit)
	case table.Optional, table.List:
		if t.Kind == table.Optional && !t.Item.Nullable() {
			eachScalar(t.Item, n, visit)
			return
		}
		for _, item := range n.Items {
			eachScalar(t.Item, item, visit)
		}
	case table.Dict:
		for _, pair := range n.Pairs {
			eachScalar(t.Item, pair.Value, visit)
		}
		for _, entry := range n.Items {
			if len(entry.Items) == 2 {
				eachScalar(t.Key, entry.Items[0], visit)
				eachScalar(t.Item, entry.Items[1], visit)
			}
		}
	case table.Struct, table.Tuple, table.Variant:
		eachMember(t, n, func(i int, value *yson.Node) {
			if i >= 0 && i < len(t.Members) {
				eachScalar(&t.Members[i].Type, value, visit)
			}
		})
	default:
		visit(t.Kind, n)
	}
}

func eachMember(t *table.Type, n *yson.Node, visit func(i int, value *yson.Node)) {
	index := func(name string) int {
		return slices.IndexFunc(t.Members, func(m table.Member) bool { return m.Name == name })
	}
	if len(n.Pairs) > maxScanned {
		index = memberIndex(t)
	}
	for _, pair := range n.Pairs {
		visit(index(pair.Key), pair.Value)
	}
	switch {
	case t.Kind != table.Variant:
		for i, item := range n.Items {
			visit(i, item)
		}
	case len(n.Items) == 2 && n.Items[0].Kind == yson.KindString:
		visit(index(n.Items[0].Text), n.Items[1])
	case len(n.Items) == 2:
		visit(int(n.Items[0].Int), n.Items[1])
	}
}

// maxScanned is how many members are found more quickly by a scan than through a map.
const maxScanned = 32

// memberIndex returns a function that gives the position of a member, or -1.
func memberIndex(t *table.Type) func(name string) int {
	positions := make(map[string]int, len(t.Members))
	for i := range t.Members {
		positions[t.Members[i].Name] = i
	}
	return func(name string) int {
		if i, ok := positions[name]; ok {
			return i
		}
		return -1
	}
}

// fromJSON undoes what the limits of JSON do to a scalar. Numbers come in quotes to keep their
// digits or because they are not finite, and the digits of a decimal must not pass through a double.
func fromJSON(k table.Kind, n *yson.Node) {
	var number yson.Node
	switch {
	case k == table.Decimal && n.Kind == yson.KindDouble && n.Text != "":
		n.Kind = yson.KindString
	case n.Kind != yson.KindString:
	case k == table.Bool && (n.Text == "true" || n.Text == "false"):
		n.Kind, n.Bool = yson.KindBool, n.Text == "true"
	case k >= table.Int8 && k <= table.Double && setNumber(&number, n.Text) == nil:
		*n = number
	}
}

// toJSON gives a scalar the form that people read, wherever that form reads back the same.
func (s Style) toJSON(k table.Kind, n *yson.Node) {
	const longestInterval = math.MaxInt64 / int64(time.Microsecond)
	if n.Kind == yson.KindUint && n.Uint <= math.MaxInt64 {
		n.Kind, n.Int = yson.KindInt, int64(n.Uint) // The type says that it is unsigned.
	}
	switch f := n.Double; {
	case n.Kind == yson.KindDouble && !isFinite(f):
		n.Kind, n.Text = yson.KindString, strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, 64), "+"))
	case n.Kind == yson.KindDouble && k == table.Float && s == Plain && float64(float32(f)) == f && math.Abs(f) < math.MaxFloat32:
		n.Double, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64) // 0.1, not 0.10000000149011612
	case n.Kind != yson.KindInt:
	case k == table.Date, k == table.Date32:
		setTime(n, time.Unix(n.Int*24*60*60, 0), time.DateOnly)
	case k == table.Datetime, k == table.Datetime64:
		setTime(n, time.Unix(n.Int, 0), time.RFC3339)
	case k == table.Timestamp, k == table.Timestamp64:
		setTime(n, time.UnixMicro(n.Int), time.RFC3339Nano)
	case (k == table.Interval || k == table.Interval64) && n.Int >= -longestInterval && n.Int <= longestInterval:
		n.Kind, n.Text = yson.KindString, (time.Duration(n.Int) * time.Microsecond).String()
	}
}

func setTime(n *yson.Node, t time.Time, layout string) {
	if t = t.UTC(); t.Year() >= 0 && t.Year() <= 9999 {
		n.Kind, n.Text = yson.KindString, t.Format(layout)
	}
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

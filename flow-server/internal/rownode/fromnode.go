package rownode

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// FromValues appends the row that has one value for each column, where nil is null. It takes what
// [ToNode] and [ToValues] give, and also: composites in their stored form, a variant as {name=value},
// any number that its column holds exactly, a number or a boolean in quotes, and the document itself
// for json. On an error it returns dst as it was.
func FromValues(dst []byte, s *table.Schema, values []*yson.Node) ([]byte, error) {
	if len(values) != len(s.Columns) {
		return dst, fmt.Errorf("there are %d values for %d columns", len(values), len(s.Columns))
	}
	row := table.AppendHeader(dst, len(values))
	for i, value := range values {
		var err error
		c := &s.Columns[i]
		if row, err = appendCell(row, i, &c.Type, value); err != nil {
			return dst, table.InColumn(c.Name, err)
		}
	}
	return row, nil
}

func appendCell(dst []byte, id int, t *table.Type, n *yson.Node) ([]byte, error) {
	base := t.Base()
	stored := base.Kind.ValueType()
	if n == nil || n.Attrs != nil || n.Kind == yson.KindEntity || stored == table.ValueAny || stored == table.ValueComposite {
		return logical.AppendAsCell(dst, id, t, stored, false, func(dst []byte) ([]byte, error) { return appendNode(t, dst, n) })
	}
	// A scalar takes half the time if it does not go through YSON.
	var v table.Value
	err := checkedScalar(&v, base, n)
	return v.Append(dst, id), err
}

// appendNode appends a value in the form that it has inside a composite. A nil node is null.
func appendNode(t *table.Type, dst []byte, n *yson.Node) ([]byte, error) {
	if n != nil && n.Attrs != nil {
		return dst, logical.ErrAttributes
	}
	if n == nil || n.Kind == yson.KindEntity {
		return logical.AppendNull(t, dst)
	}
	t = t.Base()
	switch t.Kind.ValueType() {
	case table.ValueAny:
		data, err := yson.MarshalFormat(n, yson.FormatBinary)
		return append(dst, data...), err
	case table.ValueComposite:
		return appendComposite(t, dst, n)
	}
	var v table.Value
	err := checkedScalar(&v, t, n)
	if v.Type == table.ValueString {
		return yson.AppendString(dst, raw.String(v.Bytes)), err
	}
	return logical.AppendNumber(dst, v.Type, v.Bits), err
}

// checkedScalar sets a zero value to the cell of a base type that a node stands for.
func checkedScalar(v *table.Value, t *table.Type, n *yson.Node) (err error) {
	if stored := t.Kind.ValueType(); n.Kind == yson.KindInt && stored.IsInteger() {
		v.Type, v.Bits = stored, uint64(n.Int)
		return logical.CheckInteger(t.Kind, v.Bits, true)
	}
	if *v, err = scalarOf(t, n); err != nil {
		return err
	}
	*v, err = logical.Adopt(t, *v)
	return err
}

func unfit(t *table.Type, n *yson.Node) error {
	text := n.Text
	if n.Kind != yson.KindString {
		text = n.String()
	}
	return fmt.Errorf("%v does not take the %v %s", t, n.Kind, table.Quote(text))
}

// scalarOf converts a node as far as that is exact. The result is not yet checked against the type.
func scalarOf(t *table.Type, n *yson.Node) (table.Value, error) {
	switch {
	case n.Kind == yson.KindString:
		return parseScalar(t, n)
	case n.Kind == yson.KindDouble && n.Text != "" && t.Kind == table.Decimal:
		// A reader of JSON keeps the literal, so that its digits need not pass through a double.
		return parseScalar(t, n)
	case t.Kind == table.JSON:
		var document any
		if _, err := n.Decode(&document); err != nil {
			return table.Value{}, err
		}
		text, err := json.Marshal(document)
		return table.Value{Type: table.ValueString, Bytes: text}, err
	case n.Kind == yson.KindBool && t.Kind == table.Bool:
		return boolValue(n.Bool), nil
	default:
		return numberOf(t, n)
	}
}

func boolValue(b bool) table.Value {
	if b {
		return table.Value{Type: table.ValueBool, Bits: 1}
	}
	return table.Value{Type: table.ValueBool}
}

// parseScalar reads the Text of a node.
func parseScalar(t *table.Type, n *yson.Node) (v table.Value, err error) {
	v.Type = t.ValueType()
	switch {
	case logical.IsPacked(t.Kind):
		v.Bytes, err = logical.Pack(nil, t, raw.View(n.Text))
	case v.Type == table.ValueString:
		v.Bytes = raw.View(n.Text)
	case t.Kind.IsInstant():
		var instant time.Time
		if instant, err = logical.ParseTime(n.Text); err == nil {
			v.Bits, err = logical.StepsTo(t.Kind, instant)
		}
	case t.Kind.IsInterval():
		var d time.Duration
		d, err = time.ParseDuration(n.Text)
		v.Bits = uint64(d.Microseconds())
	case t.Kind == table.Bool && (n.Text == "true" || n.Text == "false"):
		v = boolValue(n.Text == "true")
	case t.Kind >= table.Int8 && t.Kind <= table.Double:
		return numberOf(t, unquoteNumber(n))
	default:
		err = unfit(t, n)
	}
	return v, err
}

// unquoteNumber returns the number that a string spells, or else the string. JSON has numbers in
// quotes to keep their digits, or because they are not finite.
func unquoteNumber(n *yson.Node) *yson.Node {
	if i, err := strconv.ParseInt(n.Text, 10, 64); err == nil {
		return &yson.Node{Kind: yson.KindInt, Int: i}
	}
	if u, err := strconv.ParseUint(n.Text, 10, 64); err == nil {
		return &yson.Node{Kind: yson.KindUint, Uint: u}
	}
	if f, err := strconv.ParseFloat(n.Text, 64); err == nil {
		return &yson.Node{Kind: yson.KindDouble, Double: f}
	}
	return n
}

func numberOf(t *table.Type, n *yson.Node) (table.Value, error) {
	// Beyond these, a double may stand for another number than was written.
	const exactLimit, sureDigits = 1 << 53, 15
	var v table.Value
	var f float64
	switch n.Kind {
	case yson.KindInt:
		v, f = table.Value{Type: table.ValueInt64, Bits: uint64(n.Int)}, float64(n.Int)
	case yson.KindUint:
		v, f = table.Value{Type: table.ValueUint64, Bits: n.Uint}, float64(n.Uint)
	case yson.KindDouble:
		v, f = table.Value{Type: table.ValueDouble, Bits: math.Float64bits(n.Double)}, n.Double
	default:
		return v, unfit(t, n)
	}
	exact := math.Abs(f) < exactLimit && f == math.Trunc(f)
	switch value := t.ValueType(); {
	case value == v.Type, value.IsInteger() && v.Type.IsInteger():
		return v, nil
	case value.IsInteger() && exact:
		return table.Value{Type: table.ValueInt64, Bits: uint64(int64(f))}, nil
	case value == table.ValueDouble && exact:
		return table.Value{Type: value, Bits: math.Float64bits(f)}, nil
	case t.Kind == table.Decimal:
		text := strings.TrimSuffix(v.String(), "u")
		if sure, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', sureDigits, 64), 64); n.Kind == yson.KindDouble && math.Abs(sure-f) > 0 {
			return v, fmt.Errorf("%s has more digits than a double keeps; write it as a string", text)
		}
		stored, err := logical.Pack(nil, t, []byte(text))
		return table.Value{Type: value, Bytes: stored}, err
	default:
		return v, unfit(t, n)
	}
}

func appendComposite(t *table.Type, dst []byte, n *yson.Node) ([]byte, error) {
	parts, err := partsOf(t, n)
	if err != nil {
		return dst, err
	}
	dst = append(dst, '[')
	item, first := t.Element(), 0
	if t.Kind == table.Variant {
		first = alternativeOf(t, parts[0])
		if first < 0 {
			return dst, fmt.Errorf("%v has no alternative %s", t, table.Quote(parts[0].String()))
		}
		dst, parts = append(yson.AppendInt(dst, int64(first)), ';'), parts[1:]
	}
	for i, part := range parts {
		if t.Members != nil {
			item = &t.Members[first+i].Type
		}
		dst, err = appendNode(item, dst, part)
		if err != nil && t.Members != nil {
			return dst, table.InMember(t, first+i, err)
		}
		if err != nil {
			return dst, table.InItem(i, err)
		}
		dst = append(dst, ';')
	}
	return append(dst, ']'), nil
}

func alternativeOf(t *table.Type, n *yson.Node) int {
	switch {
	case n.Kind == yson.KindString:
		return slices.Index(t.MemberKeys(), n.Text)
	case n.Kind == yson.KindInt && n.Int >= 0 && n.Int < int64(len(t.Members)):
		return int(n.Int)
	default:
		return -1
	}
}

// partsOf returns the items of the list that a composite is stored as.
func partsOf(t *table.Type, n *yson.Node) ([]*yson.Node, error) {
	if n.Kind == yson.KindMap {
		return partsOfMap(t, n)
	}
	switch k, size := t.Kind, len(n.Items); {
	case n.Kind != yson.KindList:
	case k == table.List, k == table.Dict, k == table.Tuple && size == len(t.Members), k == table.Variant && size == 2, k == table.Optional && size == 1:
		return n.Items, nil
	case k == table.Struct && size <= len(t.Members):
		return append(slices.Clip(n.Items), make([]*yson.Node, len(t.Members)-size)...), nil
	}
	return nil, unfit(t, n)
}

func partsOfMap(t *table.Type, n *yson.Node) ([]*yson.Node, error) {
	switch {
	case t.Kind == table.Variant && len(n.Pairs) == 1:
		return []*yson.Node{textNode(n.Pairs[0].Key), n.Pairs[0].Value}, nil
	case t.Kind == table.Dict:
		entries := make([]*yson.Node, len(n.Pairs))
		for i, p := range n.Pairs {
			entries[i] = &yson.Node{Kind: yson.KindList, Items: []*yson.Node{textNode(p.Key), p.Value}}
		}
		return entries, nil
	case t.Kind == table.Struct:
		members, positions := make([]*yson.Node, len(t.Members)), t.MemberPositions()
		for _, p := range n.Pairs {
			i, ok := positions[p.Key]
			if !ok {
				return nil, fmt.Errorf("%v has no member %s", t, table.Quote(p.Key))
			}
			members[i] = p.Value
		}
		return members, nil
	default:
		return nil, unfit(t, n)
	}
}

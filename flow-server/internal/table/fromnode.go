package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// RowFromNode appends the row that a map by column name describes. An absent column is null, and
// a key that is no column is an error. It takes what [Schema.RowToNode] gives, and also: composites
// in their stored form, a variant as {name=value}, any number that its column holds exactly, RFC 3339
// text for a time, text such as "1h30m" for an interval, and the document itself for json.
// On an error it returns dst as it was.
func (s *Schema) RowFromNode(dst []byte, n *yson.Node) ([]byte, error) {
	if n == nil || n.Kind != yson.KindMap {
		return dst, errors.New("a row must be a map by column name")
	}
	values := make([]*yson.Node, len(s.Columns))
	for _, p := range n.Pairs {
		i, err := s.find(p.Key)
		if err != nil {
			return dst, err
		}
		values[i] = p.Value
	}
	start := len(dst)
	dst = appendHeader(dst, len(values))
	for i, value := range values {
		var err error
		c := &s.Columns[i]
		dst, err = appendAsCell(dst, i, &c.Type, c.Type.ValueType(), false, func(dst []byte) ([]byte, error) {
			return c.Type.appendNode(dst, value)
		})
		if err != nil {
			return dst[:start], inColumn(c.Name, err)
		}
	}
	return dst, nil
}

// appendNode appends a value in the form that it has inside a composite. A nil node is null.
func (t *Type) appendNode(dst []byte, n *yson.Node) ([]byte, error) {
	if n != nil && n.Attrs != nil {
		return dst, errAttributes
	}
	if n == nil || n.Kind == yson.KindEntity {
		return t.appendNull(dst)
	}
	switch t = t.base(); kinds[t.Kind].value {
	case ValueAny:
		data, err := yson.MarshalFormat(n, yson.FormatBinary)
		return append(dst, data...), err
	case ValueComposite:
		return t.appendComposite(dst, n)
	}
	v, err := t.scalarOf(n)
	if err == nil {
		v, err = t.adopt(v)
	}
	if v.Type == ValueString {
		return yson.AppendBytes(dst, v.Bytes), err
	}
	return appendNumber(dst, v.Type, v.Bits), err
}

func unfit(t *Type, n *yson.Node) error {
	text := n.Text
	if n.Kind != yson.KindString {
		text = n.String()
	}
	return fmt.Errorf("%v does not take the %v %s", t, n.Kind, quote(text))
}

// scalarOf converts a node as far as that is exact. The result is not yet checked against the type.
func (t *Type) scalarOf(n *yson.Node) (v Value, err error) {
	value := t.ValueType()
	_, parse := t.textConversions()
	switch {
	case n.Kind == yson.KindString && parse != nil:
		v.Bytes, err = parse(nil, raw.View(n.Text))
	case n.Kind == yson.KindString && value == ValueString:
		v.Bytes = raw.View(n.Text)
	case t.Kind == JSON:
		var document any
		if _, err = n.Decode(&document); err == nil {
			v.Bytes, err = json.Marshal(document)
		}
	case n.Kind == yson.KindString && t.Kind.isInstant():
		var instant time.Time
		if instant, err = parseTime(n.Text); err == nil {
			v.Bits, err = t.Kind.stepsTo(instant)
		}
	case n.Kind == yson.KindString && t.Kind.isInterval():
		var d time.Duration
		d, err = time.ParseDuration(n.Text)
		v.Bits = uint64(d.Microseconds())
	case n.Kind == yson.KindBool && value == ValueBool:
		if n.Bool {
			v.Bits = 1
		}
	default:
		return t.numberOf(n)
	}
	v.Type = value
	return v, err
}

func (t *Type) numberOf(n *yson.Node) (Value, error) {
	// Beyond these, a double may stand for another number than was written.
	const exactLimit, sureDigits = 1 << 53, 15
	var v Value
	var f float64
	switch n.Kind {
	case yson.KindInt:
		v, f = Value{Type: ValueInt64, Bits: uint64(n.Int)}, float64(n.Int)
	case yson.KindUint:
		v, f = Value{Type: ValueUint64, Bits: n.Uint}, float64(n.Uint)
	case yson.KindDouble:
		v, f = Value{Type: ValueDouble, Bits: math.Float64bits(n.Double)}, n.Double
	default:
		return v, unfit(t, n)
	}
	exact := math.Abs(f) < exactLimit && f == math.Trunc(f)
	switch value := t.ValueType(); {
	case value == v.Type, value.isInteger() && v.Type.isInteger():
		return v, nil
	case value.isInteger() && exact:
		return Value{Type: ValueInt64, Bits: uint64(int64(f))}, nil
	case value == ValueDouble && exact:
		return Value{Type: value, Bits: math.Float64bits(f)}, nil
	case t.Kind == Decimal:
		text := strings.TrimSuffix(v.String(), "u")
		if sure, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', sureDigits, 64), 64); n.Kind == yson.KindDouble && math.Abs(sure-f) > 0 {
			return v, fmt.Errorf("%s has more digits than a double keeps; write it as a string", text)
		}
		stored, err := t.parseDecimal(nil, []byte(text))
		return Value{Type: value, Bytes: stored}, err
	default:
		return v, unfit(t, n)
	}
}

func (t *Type) appendComposite(dst []byte, n *yson.Node) ([]byte, error) {
	parts, err := t.partsOf(n)
	if err != nil {
		return dst, err
	}
	dst = append(dst, '[')
	item, first := t.element(), 0
	if t.Kind == Variant {
		if first = t.alternativeOf(parts[0]); first < 0 {
			return dst, fmt.Errorf("%v has no alternative %s", t, quote(parts[0].String()))
		}
		dst, parts = append(yson.AppendInt(dst, int64(first)), ';'), parts[1:]
	}
	for i, part := range parts {
		if t.Members != nil {
			item = &t.Members[first+i].Type
		}
		if dst, err = item.appendNode(dst, part); err != nil && t.Members != nil {
			return dst, inMember(t, first+i, err)
		} else if err != nil {
			return dst, inItem(i, err)
		}
		dst = append(dst, ';')
	}
	return append(dst, ']'), nil
}

func (t *Type) alternativeOf(n *yson.Node) int {
	switch {
	case n.Kind == yson.KindString:
		return slices.Index(t.memberKeys(), n.Text)
	case n.Kind == yson.KindInt && n.Int >= 0 && n.Int < int64(len(t.Members)):
		return int(n.Int)
	default:
		return -1
	}
}

// partsOf returns the items of the list that a composite is stored as.
func (t *Type) partsOf(n *yson.Node) ([]*yson.Node, error) {
	isList, isMap, size := n.Kind == yson.KindList, n.Kind == yson.KindMap, len(n.Items)
	switch k := t.Kind; {
	case isList && (k == List || k == Dict || k == Tuple && size == len(t.Members) || k == Variant && size == 2 || k == Optional && size == 1):
		return n.Items, nil
	case isList && k == Struct && size <= len(t.Members):
		return append(slices.Clip(n.Items), make([]*yson.Node, len(t.Members)-size)...), nil
	case isMap && k == Variant && len(n.Pairs) == 1:
		return []*yson.Node{textNode(n.Pairs[0].Key), n.Pairs[0].Value}, nil
	case isMap && k == Dict:
		entries := make([]*yson.Node, len(n.Pairs))
		for i, p := range n.Pairs {
			entries[i] = listNode(textNode(p.Key), p.Value)
		}
		return entries, nil
	case isMap && k == Struct:
		members, positions := make([]*yson.Node, len(t.Members)), t.memberPositions()
		for _, p := range n.Pairs {
			i, ok := positions[p.Key]
			if !ok {
				return nil, fmt.Errorf("%v has no member %s", t, quote(p.Key))
			}
			members[i] = p.Value
		}
		return members, nil
	default:
		return nil, unfit(t, n)
	}
}

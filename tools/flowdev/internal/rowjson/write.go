package rowjson

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
)

// Style says how much a [Writer] spends on details that leave a value what it is.
type Style int

const (
	// Plain writes the simplest JSON that reads back as an equal value.
	Plain Style = iota
	// Exact also keeps 1u apart from 1 in a value of type any, and gives a float all the digits of its double.
	Exact
)

// Writer writes the rows of one schema as the members of JSON objects.
type Writer struct {
	style   Style
	columns []writerColumn
	cells   []table.Value
	row     []byte
}

type writerColumn struct {
	key   []byte // nil for a column that is left out
	kind  table.Kind
	alone *table.Schema // of just this column
}

// NewWriter returns a Writer for the rows of a schema. It leaves out computed columns.
func NewWriter(schema *table.Schema, style Style) *Writer {
	w := &Writer{style: style}
	for _, c := range schema.Columns {
		column := writerColumn{kind: c.Type.Base().Kind, alone: &table.Schema{Columns: []table.Column{c}}}
		if c.Expression == "" {
			column.key = appendKey(nil, c.Name)
		}
		w.columns = append(w.columns, column)
	}
	return w
}

// Members appends a row's columns to a JSON object that dst has opened, and does not close it.
func (w *Writer) Members(dst, row []byte) (_ []byte, err error) {
	if w.cells, err = table.DecodeRow(w.cells[:0], row); err != nil {
		return dst, err
	}
	if len(w.cells) != len(w.columns) {
		return dst, fmt.Errorf("the row has %d cells for %d columns", len(w.cells), len(w.columns))
	}
	for i := 0; i < len(w.columns) && err == nil; i++ {
		if c := &w.columns[i]; c.key != nil {
			dst, err = w.cell(append(separate(dst), c.key...), c, &w.cells[i])
		}
	}
	return dst, err
}

func (w *Writer) cell(dst []byte, c *writerColumn, v *table.Value) ([]byte, error) {
	var n yson.Node
	switch {
	case c.kind == table.String && v.Type == table.ValueString, c.kind == table.UTF8 && v.Type == table.ValueString:
		return AppendString(dst, v.Bytes), nil
	case c.kind == table.Int64 && v.Type == table.ValueInt64:
		return strconv.AppendInt(dst, int64(v.Bits), 10), nil
	case v.Type == table.ValueNull:
	case v.Type == table.ValueInt64:
		n.Kind, n.Int = yson.KindInt, int64(v.Bits)
	case v.Type == table.ValueUint64:
		n.Kind, n.Uint = yson.KindUint, v.Bits
	case v.Type == table.ValueDouble:
		n.Kind, n.Double = yson.KindDouble, math.Float64frombits(v.Bits)
	case v.Type == table.ValueBool:
		n.Kind, n.Bool = yson.KindBool, v.Bits == 1
	default:
		return w.encodedCell(dst, c, v)
	}
	w.style.toJSON(c.kind, &n)
	return AppendNode(dst, &n, w.style), nil
}

// encodedCell appends a cell whose bytes need decoding, such as a composite or a decimal.
func (w *Writer) encodedCell(dst []byte, c *writerColumn, v *table.Value) ([]byte, error) {
	w.row = table.AppendRow(w.row[:0], []table.Value{*v})
	row, err := c.alone.RowToNode(w.row)
	if err != nil {
		return dst, err
	}
	n := row.Pairs[0].Value
	eachScalar(&c.alone.Columns[0].Type, n, w.style.toJSON)
	return AppendNode(dst, n, w.style), nil
}

// AppendNode appends a YSON value of no known type as JSON.
func AppendNode(dst []byte, n *yson.Node, style Style) []byte {
	if len(n.Attrs) > 0 ||
		n.Kind == yson.KindDouble && !isFinite(n.Double) ||
		n.Kind == yson.KindUint && n.Uint <= math.MaxInt64 && style == Exact ||
		n.Kind == yson.KindMap && slices.ContainsFunc(n.Pairs, func(p yson.Pair) bool { return !isPlainKey(p.Key) }) {
		// Printing a copy keeps the caller's node off the heap.
		return append(AppendString(append(dst, `{"`+ysonKey+`":`...), n.Clone().String()), '}')
	}
	switch n.Kind {
	case yson.KindBool:
		return strconv.AppendBool(dst, n.Bool)
	case yson.KindInt:
		return strconv.AppendInt(dst, n.Int, 10)
	case yson.KindUint:
		return strconv.AppendUint(dst, n.Uint, 10)
	case yson.KindDouble:
		return appendDouble(dst, n.Double)
	case yson.KindString:
		return AppendString(dst, n.Text)
	case yson.KindList:
		dst = append(dst, '[')
		for _, item := range n.Items {
			dst = AppendNode(separate(dst), item, style)
		}
		return append(dst, ']')
	case yson.KindMap:
		dst = append(dst, '{')
		for _, pair := range n.Pairs {
			dst = AppendNode(appendKey(separate(dst), pair.Key), pair.Value, style)
		}
		return append(dst, '}')
	default:
		return append(dst, "null"...)
	}
}

// appendDouble gives a whole number a point, so that it reads back as a double without a schema too.
func appendDouble(dst []byte, f float64) []byte {
	start := len(dst)
	if dst = jsontext.AppendFloat(dst, f, 64); !bytes.ContainsAny(dst[start:], ".e") {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendString appends a JSON string or, for bytes that are not UTF-8, their base64 in an object.
func AppendString[Text string | []byte](dst []byte, text Text) []byte {
	if quoted, err := jsontext.AppendQuote(dst, text); err == nil {
		return quoted
	}
	dst = append(dst, `{"`+base64Key+`":"`...)
	return append(base64.StdEncoding.AppendEncode(dst, []byte(text)), `"}`...)
}

func appendKey(dst []byte, key string) []byte {
	return append(AppendString(dst, strings.ToValidUTF8(key, "\ufffd")), ':')
}

// separate appends the comma that goes before every member or item but the first.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

func isPlainKey(key string) bool { return utf8.ValidString(key) && !isEscapeKey(key) }

package rowjson

import (
	"bytes"
	"encoding/base64"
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
	schema *table.Schema
	style  Style
	keys   [][]byte // by column; nil for one that is left out
	values []yson.Node
}

// NewWriter returns a Writer for the rows of a schema. It leaves out computed columns.
func NewWriter(schema *table.Schema, style Style) *Writer {
	keys := map[string][]byte{}
	for _, name := range schema.WithoutComputed().Names() {
		keys[name] = appendKey(nil, name)
	}
	w := &Writer{schema: schema, style: style}
	for _, name := range schema.Names() {
		w.keys = append(w.keys, keys[name])
	}
	return w
}

// Members appends a row's columns to a JSON object that dst has opened, and does not close it.
func (w *Writer) Members(dst, row []byte) (_ []byte, err error) {
	if w.values, err = w.schema.ToValues(w.values[:0], row, w.style == Exact); err != nil {
		return dst, err
	}
	for i, key := range w.keys {
		if key != nil {
			dst = AppendNode(append(separate(dst), key...), &w.values[i], w.style)
		}
	}
	return dst, nil
}

// AppendNode appends a YSON value of no known type as JSON.
func AppendNode(dst []byte, n *yson.Node, style Style) []byte {
	if len(n.Attrs) > 0 ||
		n.Kind == yson.KindDouble && (math.IsNaN(n.Double) || math.IsInf(n.Double, 0)) ||
		n.Kind == yson.KindUint && n.Uint <= math.MaxInt64 && style == Exact ||
		n.Kind == yson.KindMap && slices.ContainsFunc(n.Pairs, func(p yson.Pair) bool { return !isPlainKey(p.Key) }) {
		return append(AppendString(append(dst, `{"`+ysonKey+`":`...), n.String()), '}')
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
			dst = AppendNode(AppendKey(dst, pair.Key), pair.Value, style)
		}
		return append(dst, '}')
	default:
		return append(dst, "null"...)
	}
}

// appendDouble gives a whole number a point, so that it reads back as a double without a schema too.
func appendDouble(dst []byte, f float64) []byte {
	start := len(dst)
	dst = jsontext.AppendFloat(dst, f, 64)
	if !bytes.ContainsAny(dst[start:], ".e") {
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

// AppendKey begins the next member of a JSON object that dst has opened.
func AppendKey(dst []byte, key string) []byte { return appendKey(separate(dst), key) }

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

// isPlainKey reports whether a key reads back as itself, and not as an escape of ours or as yt's markup.
func isPlainKey(key string) bool {
	return utf8.ValidString(key) && !isEscapeKey(key) && key != "$value" && !strings.HasPrefix(key, "$$")
}

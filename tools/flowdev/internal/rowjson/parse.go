// Package rowjson converts table rows to JSON that people can read, and back without loss.
//
// It knows only the syntax of JSON. A [Parser] makes a YSON tree of a line, and a [Builder] a row of
// that tree; a [Writer] goes the other way. What each column type takes and gives is up to package table.
package rowjson

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// An object with just one of these keys stands for a value that JSON has no form for.
const (
	base64Key = "$base64"
	ysonKey   = "$yson"
)

// Parser reads JSON into YSON trees. The zero value is ready for use.
type Parser struct {
	// Borrow says that the strings of a tree may share the memory of its text, and so change with it.
	Borrow bool

	text    bytes.Buffer
	source  string // The same text. Strings are cut from it, which spares each an allocation.
	decoder jsontext.Decoder
	nodes   []*yson.Node // Reused from one document to the next.
	used    int
}

// Parse returns the tree of one JSON value, valid until the next call. The Text of a double is its
// literal, which keeps the digits that a decimal needs.
func (p *Parser) Parse(text []byte) (*yson.Node, error) {
	n, err := p.parse(text)
	if err == nil {
		return n, nil
	}
	if escaped := escapeNonFinite(text); escaped != nil {
		return p.parse(escaped)
	}
	return nil, err
}

func (p *Parser) parse(text []byte) (*yson.Node, error) {
	p.text, p.source, p.used = *bytes.NewBuffer(text), raw.String(text), 0
	if !p.Borrow {
		p.source = string(text)
	}
	p.decoder.Reset(&p.text)
	n, err := p.value()
	if err != nil {
		return nil, p.explain(err)
	}
	if len(bytes.TrimSpace(text[p.decoder.InputOffset():])) > 0 {
		return nil, errors.New("invalid JSON: more text follows the value")
	}
	return n, nil
}

func (p *Parser) explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("invalid JSON: it ends too early")
	}
	pointer := p.decoder.StackPointer()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		pointer, err = syntax.JSONPointer, fmt.Errorf("invalid JSON: %w", syntax.Err)
	}
	for column := range pointer.Tokens() {
		return inColumn(column, err)
	}
	return err
}

func (p *Parser) newNode() *yson.Node {
	if p.used == len(p.nodes) {
		p.nodes = append(p.nodes, new(yson.Node))
	}
	n := p.nodes[p.used]
	p.used++
	items, pairs := n.Items[:0], n.Pairs[:0]
	*n = yson.Node{}
	n.Items, n.Pairs = items, pairs
	return n
}

// token returns the kind of the next token, and the text of a string or a number.
func (p *Parser) token() (jsontext.Kind, string, error) {
	start := p.decoder.InputOffset()
	token, err := p.decoder.ReadToken()
	kind := token.Kind()
	if err != nil || kind != '"' && kind != '0' {
		return kind, "", err
	}
	text := p.source[start:p.decoder.InputOffset()]
	for text[0] <= ' ' || text[0] == ',' || text[0] == ':' {
		text = text[1:]
	}
	switch {
	case kind == '0':
		return kind, text, nil
	case strings.IndexByte(text, '\\') < 0:
		return kind, text[1 : len(text)-1], nil
	}
	return kind, token.String(), nil
}

func (p *Parser) value() (*yson.Node, error) {
	kind, text, err := p.token()
	if err != nil {
		return nil, err
	}
	if p.decoder.StackDepth() > yson.MaxDepth {
		return nil, fmt.Errorf("the value is nested deeper than %d levels", yson.MaxDepth)
	}
	n := p.newNode()
	switch kind {
	case 't', 'f':
		n.Kind, n.Bool = yson.KindBool, kind == 't'
	case '"':
		n.Kind, n.Text = yson.KindString, text
	case '0':
		err = setNumber(n, text)
	case '[':
		err = p.list(n)
	case '{':
		err = p.object(n)
		if err == nil && len(n.Pairs) == 1 && p.decoder.StackDepth() > 0 {
			return unescape(n)
		}
	}
	return n, err
}

func (p *Parser) list(n *yson.Node) error {
	n.Kind = yson.KindList
	for p.decoder.PeekKind() != ']' {
		item, err := p.value()
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
	_, err := p.decoder.ReadToken()
	return err
}

func (p *Parser) object(n *yson.Node) error {
	n.Kind = yson.KindMap
	for p.decoder.PeekKind() != '}' {
		_, key, err := p.token()
		if err != nil {
			return err
		}
		value, err := p.value()
		if err != nil {
			return err
		}
		// Filling a pair in its place takes a third of the time of copying one there.
		n.Pairs = append(n.Pairs, yson.Pair{})
		pair := &n.Pairs[len(n.Pairs)-1]
		pair.Key, pair.Value = key, value
	}
	_, err := p.decoder.ReadToken()
	return err
}

// setNumber makes n the first of int64, uint64 and double that holds a number's text.
func setNumber(n *yson.Node, text string) (err error) {
	if small, ok := smallInteger(text); ok {
		n.Kind, n.Int = yson.KindInt, small
		return nil
	}
	if strings.IndexByte(text, '.') < 0 {
		if n.Int, err = strconv.ParseInt(text, 10, 64); err == nil {
			n.Kind = yson.KindInt
			return nil
		}
		if n.Uint, err = strconv.ParseUint(text, 10, 64); err == nil {
			n.Kind = yson.KindUint
			return nil
		}
	}
	double, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a number that a double can hold", text)
	}
	n.Kind, n.Double, n.Text = yson.KindDouble, double, text
	return nil
}

// smallInteger reads digits that are too few to overflow, in a third of the time that package strconv takes.
func smallInteger(text string) (n int64, ok bool) {
	const safeDigits = 18
	if len(text) > safeDigits {
		return 0, false
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, true
}

// unescape returns the value that an object of one member stands for, which is usually itself.
func unescape(n *yson.Node) (*yson.Node, error) {
	key, value := n.Pairs[0].Key, n.Pairs[0].Value
	switch {
	case !isEscapeKey(key):
		return n, nil
	case value.Kind != yson.KindString:
		return nil, fmt.Errorf("the value of %q must be a string", key)
	case key == ysonKey:
		return yson.Parse([]byte(value.Text))
	}
	data, err := base64.StdEncoding.DecodeString(value.Text)
	value.Text, value.Pos.Line = string(data), 1
	return value, err
}

// WasEscaped reports whether $base64 or $yson has spelled a parsed value. Only such a value has a position.
func WasEscaped(n *yson.Node) bool { return n.Pos.Line != 0 }

func isEscapeKey(key string) bool { return key == base64Key || key == ysonKey }

func inColumn(name string, err error) error { return fmt.Errorf("column %.256q: %w", name, err) }

package query

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	symbolToken           // an operator, a bracket or a keyword
	nameToken             // of a column or a function
	literalToken
)

type token struct {
	kind tokenKind
	// text is a name without its quotes, or a symbol in lower case.
	text  string
	value table.Value
	// source is the expression from this token on, for messages.
	source string
}

func (t token) is(symbols ...string) bool {
	return t.kind == symbolToken && slices.Contains(symbols, t.text)
}

var keywords = strings.Fields(`and array as asc between case cast desc else end escape false from having ilike in inf is join
	left like limit not null offset on or regexp rlike select then transform true unnest using when where`)

// IsKeyword reports whether a column of this name needs quotes although it is a plain word.
func IsKeyword(word string) bool { return slices.Contains(keywords, strings.ToLower(word)) }

var constants = map[string]table.Value{
	"true": boolValue(true), "%true": boolValue(true), "false": boolValue(false), "%false": boolValue(false),
	"inf": doubleValue(math.Inf(1)), "#": null,
}

var (
	wordPattern   = regexp.MustCompile(`^(?:[A-Za-z_]\w*|%(?i:true|false)|#)`)
	numberPattern = regexp.MustCompile(`^(?:\d+u|(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?)`)
	symbolPattern = regexp.MustCompile(`^(?:<=|>=|!=|<>|<<|>>|\|\||[()*,<=>+\-/%.|&~])`)
)

// lex returns the tokens of a text, and an end token.
func lex(text string) ([]token, error) {
	var tokens []token
	for {
		text = strings.TrimLeft(text, " \t\n\v\f\r")
		if text == "" {
			return append(tokens, token{}), nil
		}
		t, size, err := firstToken(text)
		if err != nil {
			return nil, fmt.Errorf("at %.20q: %w", text, err)
		}
		t.source = text
		tokens = append(tokens, t)
		text = text[size:]
	}
}

func firstToken(text string) (t token, size int, err error) {
	switch {
	case text[0] == '[':
		return bracketedName(text)
	case text[0] == '"' || text[0] == '\'' || text[0] == '`':
		return quoted(text)
	case text[0] == '$':
		return t, 0, errors.New("a name that starts with $ goes in square brackets, as in [$stream_id]")
	case strings.HasPrefix(text, "=="):
		return t, 0, errors.New("equality is a single =")
	}
	if spelling := wordPattern.FindString(text); spelling != "" {
		return word(spelling), len(spelling), nil
	}
	if spelling := numberPattern.FindString(text); spelling != "" {
		value, err := number(spelling)
		return token{kind: literalToken, value: value}, len(spelling), err
	}
	if spelling := symbolPattern.FindString(text); spelling != "" {
		return token{kind: symbolToken, text: spelling}, len(spelling), nil
	}
	return t, 0, errors.New("the language has no such character")
}

func word(spelling string) token {
	lower := strings.ToLower(spelling)
	if value, found := constants[lower]; found {
		return token{kind: literalToken, value: value}
	}
	if IsKeyword(lower) {
		return token{kind: symbolToken, text: lower}
	}
	return token{kind: nameToken, text: spelling}
}

func number(spelling string) (table.Value, error) {
	if strings.ContainsAny(spelling, ".eE") {
		f, _ := strconv.ParseFloat(spelling, 64) // One that is too large is infinite.
		return doubleValue(f), nil
	}
	digits, unsigned := strings.CutSuffix(spelling, "u")
	bits, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return null, errors.New("the number does not fit 64 bits")
	}
	if unsigned {
		return table.Value{Type: table.ValueUint64, Bits: bits}, nil
	}
	return table.Value{Type: table.ValueInt64, Bits: bits}, nil
}

// bracketedName reads a name in square brackets, which may have pairs of them inside.
func bracketedName(text string) (t token, size int, err error) {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '[':
			depth++
		case ']':
			depth--
		}
		if depth == 0 {
			return token{kind: nameToken, text: text[1:i]}, i + 1, nil
		}
	}
	return t, 0, errors.New("the bracket is not closed")
}

// quoted reads a string, or a name in backticks. Their escapes are YSON's, so it respells them for that parser.
func quoted(text string) (t token, size int, err error) {
	respelt := []byte{'"'}
	for size = 1; size < len(text) && text[size] != text[0]; size++ {
		switch {
		case text[size] == '"':
			respelt = append(respelt, '\\')
		case text[size] == '\\' && size+1 < len(text):
			respelt = append(respelt, '\\')
			size++
		}
		respelt = append(respelt, text[size])
	}
	if size == len(text) {
		return t, 0, errors.New("the quote is not closed")
	}
	n, err := yson.Parse(append(respelt, '"'))
	if err != nil {
		return t, 0, err
	}
	if text[0] == '`' {
		return token{kind: nameToken, text: n.Text}, size + 1, nil
	}
	return token{kind: literalToken, value: table.Value{Type: table.ValueString, Bytes: []byte(n.Text)}}, size + 1, nil
}

func isBalanced(tokens []token) bool {
	depth := 0
	for _, t := range tokens {
		switch {
		case t.is("("):
			depth++
		case t.is(")") && depth == 0:
			return false
		case t.is(")"):
			depth--
		}
	}
	return depth == 0
}

// namedColumns needs no tree, so it also serves for the syntax that the parser does not know.
func namedColumns(tokens []token) []string {
	var names []string
	aliases := map[string]bool{}
	for i, t := range tokens {
		switch {
		case t.is("select"):
			return nil // A subquery has columns of its own.
		case t.kind != nameToken || tokens[i+1].is("(", ".") || i > 0 && tokens[i-1].is("."):
		case i > 0 && tokens[i-1].is("as"):
			aliases[t.text] = true
		default:
			names = append(names, t.text)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return aliases[name] })
}

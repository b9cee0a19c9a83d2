package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Expression is the expression of a computed key column: a column, or a function of other expressions.
type Expression struct {
	// Column is set for a reference to a column.
	Column string
	// Function is set for a call, in lower case.
	Function string
	Args     []Expression
}

// deepestCall bounds the nesting of calls.
const deepestCall = 32

// token matches a quoted name, a string, a word or number, or any other single character.
var token = regexp.MustCompile("\\[[^\\]]*\\]|`[^`]*`" + `|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|%(?:true|false)\b|[\w$.]+|\S`)

// ParseExpression reads an expression made of calls and columns, such as farm_hash(a, [b c]).
// The rest of the query language, operators and literals included, is an error.
func ParseExpression(text string) (Expression, error) {
	e, rest, ok := parseTerm(token.FindAllString(text, -1), deepestCall)
	if !ok || len(rest) > 0 {
		return Expression{}, fmt.Errorf("expression %.200q is not made of calls and columns alone, like farm_hash(a, b)", text)
	}
	return e, nil
}

func parseTerm(tokens []string, depth int) (e Expression, rest []string, ok bool) {
	if len(tokens) == 0 || depth == 0 {
		return e, nil, false
	}
	name, rest := identifier(tokens[0]), tokens[1:]
	if name == "" || !startsWith(rest, "(") {
		return Expression{Column: name}, rest, name != ""
	}
	e.Function = strings.ToLower(name)
	for separator := "("; startsWith(rest, separator); separator = "," {
		arg, after, ok := parseTerm(rest[1:], depth-1)
		if !ok {
			return e, nil, false
		}
		e.Args = append(e.Args, arg)
		rest = after
	}
	if !startsWith(rest, ")") {
		return e, nil, false
	}
	return e, rest[1:], true
}

func startsWith(tokens []string, first string) bool { return len(tokens) > 0 && tokens[0] == first }

var keywords = strings.Fields(`and array as asc between case cast desc else end escape false from having ilike in inf is join
	left like limit not null offset on or regexp rlike select then transform true unnest using when where`)

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// InExpression spells a column's name as an expression needs it.
func InExpression(column string) string {
	if plainName.MatchString(column) && !slices.Contains(keywords, strings.ToLower(column)) {
		return column
	}
	return "[" + column + "]"
}

// identifier returns the name that a token spells, or "".
func identifier(token string) string {
	switch first := token[0]; {
	case (first == '[' || first == '`') && len(token) > 1:
		return token[1 : len(token)-1]
	case first == '_' || first == '$' || 'a' <= first && first <= 'z' || 'A' <= first && first <= 'Z':
		if !slices.Contains(keywords, strings.ToLower(token)) {
			return token
		}
	}
	return ""
}

// ReferencedColumns lists the columns in any expression, and reports whether its parentheses match.
func ReferencedColumns(text string) (columns []string, balanced bool) {
	tokens := token.FindAllString(text, -1)
	depth := 0
	for i, t := range tokens {
		switch name := identifier(t); {
		case t == "(":
			depth++
		case t == ")":
			if depth == 0 {
				return nil, false
			}
			depth--
		case name != "" && !startsWith(tokens[i+1:], "(") && (i == 0 || !strings.EqualFold(tokens[i-1], "as")):
			columns = append(columns, name)
		}
	}
	return columns, depth == 0
}

// ByPosition respells any expression with the positions of these columns in place of their names. Two
// that compute the same from renamed columns are then equal, whatever their spaces and quotes.
func ByPosition(text string, columns []string) string {
	tokens := token.FindAllString(text, -1)
	for i, t := range tokens {
		switch name := identifier(t); {
		case name == "":
		case startsWith(tokens[i+1:], "("):
			tokens[i] = strings.ToLower(name)
		case slices.Contains(columns, name):
			tokens[i] = fmt.Sprintf("#%d", slices.Index(columns, name))
		}
	}
	return strings.Join(tokens, " ")
}

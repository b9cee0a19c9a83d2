package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/query"
)

// This file respells expressions. Package query reads and evaluates them.

// token matches a quoted name, a string, a word or number, or any other single character.
// Locks store what [ByPosition] makes of these, so the pattern never changes.
var token = regexp.MustCompile("\\[[^\\]]*\\]|`[^`]*`" + `|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|%(?:true|false)\b|[\w$.]+|\S`)

func startsWith(tokens []string, first string) bool { return len(tokens) > 0 && tokens[0] == first }

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// InExpression spells a column's name as an expression needs it.
func InExpression(column string) string {
	if plainName.MatchString(column) && !query.IsKeyword(column) {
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
		if !query.IsKeyword(token) {
			return token
		}
	}
	return ""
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

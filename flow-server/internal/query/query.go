// Package query reads and evaluates expressions in YTsaurus's query language, as key columns and
// skip_if_expression have them.
//
// It knows columns, literals, arithmetic, comparisons, logic, "in", "is null", farm_hash and
// any_to_yson_string. The language has more, so an error means one of two things: a cluster would refuse
// the expression too, or it is [ErrUnsupported] and may well be right.
//
// [Parse] cuts the text into tokens (lex.go) and builds a tree (parse.go). [Expression.Compile] fixes the
// type of each node against a schema, and makes a function of it (compile.go, operators.go, functions.go).
package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// ErrUnsupported marks a part of the language that this package does not know.
var ErrUnsupported = errors.New("a local run does not evaluate")

func unsupported(what string) error { return fmt.Errorf("%w %s", ErrUnsupported, what) }

// Expression is an expression in which no fault of syntax was found.
type Expression struct {
	columns []string
	root    *node
	// unparsed says why there is no root.
	unparsed error
}

// Parse fails only if a cluster would too.
func Parse(text string) (*Expression, error) {
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	if !isBalanced(tokens) {
		return nil, errors.New("the parentheses do not match")
	}
	root, err := parse(tokens)
	if err != nil && !errors.Is(err, ErrUnsupported) {
		return nil, err
	}
	return &Expression{columns: namedColumns(tokens), root: root, unparsed: err}, nil
}

// Unsupported returns an [ErrUnsupported] for syntax or a function that no schema would let this package evaluate.
func (e *Expression) Unsupported() error {
	if e.root == nil {
		return e.unparsed
	}
	for pending := []*node{e.root}; len(pending) > 0; pending = append(pending[1:], pending[0].args...) {
		if n := pending[0]; n.kind == callNode && !slices.Contains(functions, n.name) {
			if err := unknownFunction(n.name); errors.Is(err, ErrUnsupported) {
				return err
			}
		}
	}
	return nil
}

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	// Type is that of the results that are not null.
	Type table.ValueType
	// Evaluate takes the cells of a row of the schema.
	Evaluate func(row []table.Value) (table.Value, error)
}

// UnknownColumnError says that an expression names a column that its schema lacks.
type UnknownColumnError struct{ Name, Hint string }

func (e *UnknownColumnError) Error() string {
	return fmt.Sprintf("there is no column %q%s", e.Name, e.Hint)
}

// Compile prepares the expression for rows of a schema.
func (e *Expression) Compile(schema *table.Schema) (*Program, error) {
	c := compiler{schema, schema.Positions()}
	for _, name := range e.columns {
		if _, found := c.positions[name]; !found {
			return nil, &UnknownColumnError{name, suggest.Hint(name, schema.Names())}
		}
	}
	if e.root == nil {
		return nil, e.unparsed
	}
	result, err := c.compile(e.root)
	if err != nil {
		return nil, err
	}
	return &Program{Type: result.kind, Evaluate: result.evaluate}, nil
}

// Compile parses an expression and compiles it.
func Compile(text string, schema *table.Schema) (*Program, error) {
	e, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return e.Compile(schema)
}

package query

import (
	"errors"
	"fmt"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

type nodeKind int

const (
	literalNode nodeKind = iota
	columnNode
	callNode
	unaryNode
	binaryNode
	inNode // its first argument is looked for among the others
)

type node struct {
	kind nodeKind
	// name is that of the column, the function or the operator.
	name  string
	value table.Value
	args  []*node
}

const (
	// These two bound the depth of a tree, and so the stack.
	maxNesting = 200
	maxTokens  = 100_000
)

// otherSyntax holds the symbols that only the unsupported parts of the language have.
var otherSyntax = []string{"between", "like", "ilike", "rlike", "regexp", "case", "transform", "cast", "as", "select", "."}

// tightOperators are those that bind tighter than comparisons, from the loosest.
var tightOperators = [][]string{{"|"}, {"&"}, {"<<", ">>"}, {"+", "-", "||"}, {"*", "/", "%"}}

// parser has a method for each level of the grammar. It keeps its first error, and then stands at the end.
type parser struct {
	tokens  []token
	nesting int
	err     error
}

func parse(tokens []token) (*node, error) {
	if len(tokens) > maxTokens {
		return nil, unsupported(fmt.Sprintf("more than %d tokens", maxTokens))
	}
	p := &parser{tokens: tokens}
	root := p.or()
	if p.next().kind != endToken {
		p.expected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

func (p *parser) next() token { return p.tokens[0] }

// take moves past the next token if it is one of the symbols.
func (p *parser) take(symbols ...string) bool {
	if !p.next().is(symbols...) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) need(symbol string) {
	if !p.take(symbol) {
		p.expected(fmt.Sprintf("%q", symbol))
	}
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.tokens = []token{{}}
}

func (p *parser) expected(what string) {
	switch t := p.next(); {
	case t.is(otherSyntax...) || t.is("not") && p.tokens[1].is(otherSyntax...):
		p.fail(unsupported(fmt.Sprintf("%.20q", t.source)))
	case t.kind == endToken:
		p.fail(errors.New("expected " + what + " at the end"))
	case t.kind == symbolToken && IsKeyword(t.text) && !t.is("not", "and", "or", "is", "in", "null"):
		p.fail(fmt.Errorf("at %.20q: %s is a keyword; a column of that name goes in square brackets", t.source, t.text))
	default:
		p.fail(fmt.Errorf("at %.20q: expected %s", t.source, what))
	}
}

// chain reads operands with any of the operators between them, and joins them from the left.
func (p *parser) chain(operand func() *node, operators ...string) *node {
	left := operand()
	for t := p.next(); p.take(operators...); t = p.next() {
		left = &node{kind: binaryNode, name: t.text, args: []*node{left, operand()}}
	}
	return left
}

func (p *parser) or() *node  { return p.chain(p.and, "or") }
func (p *parser) and() *node { return p.chain(p.not, "and") }

func (p *parser) not() *node {
	negated := p.take("not")
	return negate(p.nullTest(), negated)
}

func negate(n *node, negated bool) *node {
	if !negated {
		return n
	}
	return &node{kind: unaryNode, name: "not", args: []*node{n}}
}

func (p *parser) nullTest() *node {
	operand := p.chain(p.relation, "=", "!=", "<>")
	if !p.take("is") {
		return operand
	}
	negated := p.take("not")
	p.need("null")
	return negate(&node{kind: callNode, name: "is_null", args: []*node{operand}}, negated)
}

func (p *parser) relation() *node {
	left := p.tight(0)
	for {
		switch t := p.next(); {
		case p.take("<", "<=", ">", ">="):
			left = &node{kind: binaryNode, name: t.text, args: []*node{left, p.tight(0)}}
		case t.is("in") || t.is("not") && p.tokens[1].is("in"):
			negated := p.take("not")
			p.need("in")
			left = negate(&node{kind: inNode, args: append([]*node{left}, p.list()...)}, negated)
		default:
			return left
		}
	}
}

func (p *parser) tight(level int) *node {
	if level == len(tightOperators) {
		return p.unary()
	}
	return p.chain(func() *node { return p.tight(level + 1) }, tightOperators[level]...)
}

func (p *parser) unary() *node {
	p.nesting++
	defer func() { p.nesting-- }()
	if p.nesting > maxNesting {
		p.fail(unsupported(fmt.Sprintf("more than %d levels of nesting", maxNesting)))
	}
	t := p.next()
	if p.take("+", "-", "~") {
		return &node{kind: unaryNode, name: t.text, args: []*node{p.unary()}}
	}
	return p.atom()
}

func (p *parser) atom() *node {
	switch t := p.next(); {
	case t.is("("):
		return p.parenthesized()
	case p.take("null"):
		return &node{value: null}
	case t.kind == literalToken:
		p.tokens = p.tokens[1:]
		return &node{value: t.value}
	case t.kind == nameToken:
		p.tokens = p.tokens[1:]
		if p.next().is("(") {
			return &node{kind: callNode, name: strings.ToLower(t.text), args: p.list()}
		}
		return &node{kind: columnNode, name: t.text}
	}
	p.expected("a value")
	return nil
}

func (p *parser) parenthesized() *node {
	p.need("(")
	inner := p.or()
	if p.next().is(",") {
		p.fail(unsupported("tuples"))
	}
	p.need(")")
	return inner
}

// list reads any number of expressions in parentheses.
func (p *parser) list() []*node {
	p.need("(")
	if p.take(")") {
		return nil
	}
	items := []*node{p.or()}
	for p.take(",") {
		items = append(items, p.or())
	}
	p.need(")")
	return items
}

package yson

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Parse builds the tree of the one node in data, keeping no pointer into data. Its error is a
// [*SyntaxError]. As in YTsaurus, a key may not repeat in a map, and of repeated attributes the
// last one counts.
func Parse(data []byte) (*Node, error) {
	r := Reader{data: data}
	var b treeBuilder
	if len(data) > shortText {
		b.arena = new(raw.Arena)
	}
	n := b.node(&r)
	if err := r.Finish(); err != nil {
		return nil, err
	}
	return n, nil
}

// shortText is the size of input up to which its few strings cost less than an arena's first chunk.
const shortText = 64

type treeBuilder struct {
	arena          *raw.Arena // nil for a short text
	repeatsAllowed bool

	// The entries of the open containers, so that each container is allocated once, at its size.
	openItems []*Node
	openPairs []Pair
}

func (b *treeBuilder) copyText(r *Reader) string {
	if b.arena == nil {
		return string(r.text)
	}
	return b.arena.String(r.text)
}

func (b *treeBuilder) node(r *Reader) *Node {
	r.peek()
	n := &Node{Pos: r.position(r.pos)}
	if r.BeginAttrs() {
		n.Attrs = b.pairs(r, '>')
	}
	switch n.Kind = r.Next(); n.Kind {
	case KindBool:
		n.Bool = r.Bool()
	case KindInt:
		n.Int = r.Int64()
	case KindUint:
		n.Uint = r.Uint64()
	case KindDouble:
		n.Double = r.Float64()
	case KindString:
		n.Text = b.copyText(r)
	case KindList:
		first := len(b.openItems)
		for r.NextItem() {
			item := b.node(r)
			b.openItems = push(b.openItems, item)
		}
		n.Items = popFrom(&b.openItems, first)
	case KindMap:
		n.Pairs = b.pairs(r, '}')
	default:
	}
	return n
}

func (b *treeBuilder) pairs(r *Reader, closer int) []Pair {
	var index keyIndex
	first := len(b.openPairs)
	for r.nextKey(closer) {
		pair := Pair{Key: b.copyText(r), Pos: r.position(r.start)}
		earlier := index.find(b.openPairs[first:], pair.Key)
		if earlier >= 0 && closer != '>' && !b.repeatsAllowed {
			line := b.openPairs[first+earlier].Pos.Line
			r.fail(r.start, fmt.Sprintf("duplicate key %.100q, first given on line %d", pair.Key, line))
			break
		}
		pair.Value = b.node(r)
		if earlier >= 0 {
			b.openPairs[first+earlier] = pair
		} else {
			b.openPairs = push(b.openPairs, pair)
		}
	}
	return popFrom(&b.openPairs, first)
}

// push is append that always doubles: append's small steps copy a long list five times over.
func push[T any](stack []T, v T) []T {
	if len(stack) == cap(stack) {
		stack = slices.Grow(stack, max(len(stack), 8))
	}
	return append(stack, v)
}

// popFrom moves the top of a stack into a slice of its own, which is never nil.
func popFrom[T any](stack *[]T, first int) []T {
	top := append([]T{}, (*stack)[first:]...)
	*stack = (*stack)[:first]
	return top
}

package yson

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxDepth is how many lists, maps and attribute blocks may nest: what every YTsaurus parser takes.
const MaxDepth = 255

// maxHops bounds the pointers, interfaces and hooks on one path, which nest without adding depth.
const maxHops = 4 * MaxDepth

var errTooDeep = fmt.Errorf("the value is cyclic or nested deeper than %d levels", MaxDepth)

// Position is a place in a document. Line and Column start at 1, and Column counts characters.
// Offset counts bytes from 0. The zero Position means that the place is unknown.
type Position struct {
	Line, Column, Offset int
	// File is for a caller that joins the trees of several documents. This package only carries it along.
	File string
}

// String returns "line:column".
func (p Position) String() string { return strconv.Itoa(p.Line) + ":" + strconv.Itoa(p.Column) }

// advance returns the position after text, which starts at p.
func (p Position) advance(text []byte) Position {
	p.Offset += len(text)
	for _, c := range text {
		if c == '\n' {
			p.Line, p.Column = p.Line+1, 1
		} else if utf8.RuneStart(c) {
			p.Column++
		}
	}
	return p
}

// SyntaxError reports input that is not YSON. It quotes one character of a value at most, because
// configs hold secrets.
type SyntaxError struct {
	Pos     Position
	Message string // without the position
}

// Error returns the position and the message.
func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid YSON at line %d, column %d: %s", e.Pos.Line, e.Pos.Column, e.Message)
}

// DecodeError reports valid YSON that does not fit its Go destination.
type DecodeError struct {
	Path []string // the keys and list indexes that lead to the value; attributes start with @
	Pos  Position
	Err  error
}

// Error returns the path and the cause.
func (e *DecodeError) Error() string { return pathPrefix(e.Path) + e.Err.Error() }

// Unwrap returns the cause.
func (e *DecodeError) Unwrap() error { return e.Err }

// pathPrefix returns "a/b: ", with the middle of a very long path left out.
func pathPrefix(path []string) string {
	const kept = 8
	if len(path) == 0 {
		return ""
	}
	if len(path) > 2*kept {
		path = slices.Concat(path[:kept], []string{"..."}, path[len(path)-kept:])
	}
	quoted := strconv.Quote(strings.Join(path, "/")) // keys may hold control characters
	return quoted[1:len(quoted)-1] + ": "
}

func mismatch(want string, got Kind) error {
	return fmt.Errorf("expected %s, found %s", want, got.phrase())
}

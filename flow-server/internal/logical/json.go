package logical

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var errDeepJSON = fmt.Errorf("the JSON is nested deeper than the limit of %d levels", yson.MaxDepth)

// checkJSON takes what a worker's parser takes. That refuses bytes that are not UTF-8, a high
// surrogate without a low one, and a number too large for a double. It has no limit on nesting, and
// kills the whole worker when its stack runs out, so we set one.
func checkJSON(cell []byte) error {
	text := JSONText(cell)
	depth := 0
	for token := range JSONTokens(text) {
		switch token[0] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case '"':
			if hasUnpairedSurrogate(token) {
				return errors.New("the JSON has half of a surrogate pair")
			}
		default:
			if overflowsDouble(token) {
				return errors.New("the JSON has a number too large for a double")
			}
		}
		if depth > yson.MaxDepth {
			return errDeepJSON
		}
	}
	if !json.Valid(text) || !utf8.Valid(text) {
		return fmt.Errorf("%s is not valid JSON", table.Quote(text))
	}
	return nil
}

// JSONText returns the part of a cell that a worker reads, which ends at a NUL byte.
func JSONText(cell []byte) []byte {
	text, _, _ := bytes.Cut(cell, []byte{0})
	return text
}

// JSONTokens yields the brackets, the strings with their quotes, and the numbers without their signs.
func JSONTokens(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for start, end := 0, 0; start < len(text); start = end {
			end = start + 1
			switch c := text[start]; {
			case c == '"':
				end = stringEnd(text, end)
			case c >= '0' && c <= '9':
				end = len(text) - len(bytes.TrimLeft(text[start:], "0123456789.eE+-"))
			case c != '[' && c != ']' && c != '{' && c != '}':
				continue
			}
			if !yield(text[start:end]) {
				return
			}
		}
	}
}

// stringEnd returns the offset after the closing quote of the string that i lies in.
func stringEnd(text []byte, i int) int {
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return min(i+1, len(text))
}

func hasUnpairedSurrogate(text []byte) bool {
	const escapeSize = len(`\ud800`)
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return false
		}
		unit := escapedRune(text[i:])
		if unit >= 0xd800 && unit < 0xdc00 && utf16.DecodeRune(unit, escapedRune(text[i+escapeSize:])) == utf8.RuneError {
			return true
		}
		text = text[min(i+2, len(text)):]
	}
}

// escapedRune returns the code unit of the \u escape that starts text, or 0.
func escapedRune(text []byte) rune {
	if len(text) < len(`\u0000`) || !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit)
}

func overflowsDouble(number []byte) bool {
	const maxExponent = 308
	e := bytes.IndexAny(number, "eE")
	if e < 0 && len(number) <= maxExponent {
		return false
	}
	if e >= 0 {
		// A worker judges the exponent alone as well, and so refuses 0e999.
		if exponent, _ := strconv.Atoi(string(number[e+1:])); exponent > maxExponent {
			return true
		}
	}
	_, err := strconv.ParseFloat(string(number), 64)
	return errors.Is(err, strconv.ErrRange)
}

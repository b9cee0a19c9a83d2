package yson

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	hintComments = "YSON has no comments"
	hintQuotes   = "put a string that is not a plain word in double quotes"
)

var byteOrderMark = []byte("\xef\xbb\xbf")

// fail records the first fault, at offset at, and makes every later read fail at once.
func (r *Reader) fail(at int, message string) Kind {
	if r.err == nil {
		r.truncated = r.pos >= len(r.data)
		r.stop(&SyntaxError{Pos: r.position(at), Message: message})
	}
	return KindInvalid
}

func (r *Reader) stop(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos, r.fresh = len(r.data), false
}

// expected fails on the next character.
func (r *Reader) expected(what string) Kind {
	if r.err != nil {
		return KindInvalid
	}
	if r.pos >= len(r.data) {
		return r.fail(len(r.data), "expected "+what+", found the end of the input")
	}
	at := r.pos
	if r.data[r.start] == '#' && strings.Trim(string(r.data[r.start:at]), " \t") == "#" &&
		!strings.ContainsRune(",]}>", rune(r.data[at])) {
		return r.fail(r.start, "expected "+what+" after '#', which is the null value ("+hintComments+")")
	}
	char, size := utf8.DecodeRune(r.data[at:])
	found := strconv.QuoteRune(char)
	if char == utf8.RuneError && size == 1 {
		found = fmt.Sprintf("the byte 0x%02x", r.data[at])
	}
	message := "expected " + what + ", found " + found
	if hint := cmp.Or(hintFor(r.data[:at], r.data[at:]), hintForGap(what, r.data[:at], r.data[at])); hint != "" {
		message += " (" + hint + ")"
	}
	return r.fail(at, message)
}

// hintFor guesses which habit from another format led to the unexpected text at the start of rest.
func hintFor(before, rest []byte) string {
	inWord := len(before) > 0 && classes[before[len(before)-1]]&classWord != 0
	afterKey := bytes.HasSuffix(bytes.TrimSpace(before), []byte("="))
	switch c := rest[0]; {
	case closesRunawayString(before):
		return "the string before it spans lines: is a closing quote missing above?"
	case c == ',':
		return "YSON has no commas: separate items with ';'"
	case c == '\'':
		return "strings take double quotes"
	case c == '#', bytes.HasPrefix(rest, []byte("/*")), bytes.HasPrefix(rest, []byte("// ")):
		return hintComments
	case bytes.HasPrefix(rest, []byte("//")) && !afterKey:
		return hintComments + ", and a path needs double quotes"
	case bytes.HasPrefix(rest, byteOrderMark):
		return "a byte-order mark is not YSON"
	case c == ':':
		return "a key is followed by '=', and a string that holds ':' needs double quotes"
	case c < ' ', strings.IndexByte(`;=[]{}<>"`, c) >= 0:
		return ""
	case inWord, classes[c]&classLetter == 0 && afterKey, c == '/', c == '$', c >= utf8.RuneSelf:
		return hintQuotes
	}
	return ""
}

// closesRunawayString reports whether text ends with a quote that is the only one on its line, and so closes a string from above.
func closesRunawayString(text []byte) bool {
	start := bytes.LastIndexByte(text, '\n')
	return start >= 0 && bytes.HasSuffix(text, []byte(`"`)) && bytes.Count(text[start:], []byte(`"`)) == 1
}

// hintForGap guesses what was left out before the character c, which is fine in itself.
func hintForGap(expected string, before []byte, c byte) string {
	startsValue := c == '"' || classes[c]&classWord != 0
	switch {
	case c == '=' && !bytes.ContainsAny(before, "{[<"):
		return "keys stand in a map: put braces around them"
	case !startsValue || !strings.HasPrefix(expected, "';'"):
		return ""
	case bytes.HasSuffix(before, []byte(`"`)):
		return `write a quote inside a string as \"`
	}
	return "is a ';' missing before it?"
}

// position is linear over a document as long as the offsets that it is asked for do not decrease.
func (r *Reader) position(offset int) Position {
	if r.origin.Line == 0 {
		r.origin = Position{Line: 1, Column: 1}
	}
	known := r.cursor.Offset - r.origin.Offset
	if r.cursor.Line == 0 || known > offset {
		r.cursor, known = r.origin, 0
	}
	r.cursor = r.cursor.advance(r.data[known:offset])
	return r.cursor
}

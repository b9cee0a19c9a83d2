package output

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// Escape spells out, as JSON would, each character of some lines that a terminal could take for a command, or that
// reorders the text around it. JSON itself leaves most of them raw, and means the same with them escaped.
func Escape(lines []byte) []byte {
	var escaped []byte
	for {
		at := bytes.IndexFunc(lines, isCommand)
		if at < 0 && escaped == nil {
			return lines
		}
		if at < 0 {
			return append(escaped, lines...)
		}
		r, size := utf8.DecodeRune(lines[at:])
		escaped = fmt.Appendf(append(escaped, lines[:at]...), `\u%04x`, r)
		lines = lines[at+size:]
	}
}

func isCommand(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

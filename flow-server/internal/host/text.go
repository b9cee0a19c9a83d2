package host

import (
	"strings"
	"unicode/utf8"
)

// Truncate returns text as valid UTF-8 of at most limit bytes. An ellipsis marks a cut.
func Truncate(text string, limit int) string {
	const ellipsis = "..."
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	if limit < len(ellipsis) {
		return ellipsis[:max(limit, 0)]
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// Abridge is [Truncate] that cuts from the middle. An error's text starts with the place, and ends
// with the root cause or the stack frames. The limit is at least a few bytes.
func Abridge(text string, limit int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	tail := text[len(text)-limit/2:]
	for tail != "" && !utf8.RuneStart(tail[0]) {
		tail = tail[1:]
	}
	return Truncate(text, limit-len(tail)) + tail
}

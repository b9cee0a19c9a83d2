package secret

import (
	"regexp"
	"strings"
)

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool       { return isLower(c) || isUpper(c) }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }
func isBackslash(c byte) bool    { return c == '\\' }

// inName is for the names of settings and of hosts.
func inName(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

// inWord is false where a URL or a value ends within a sentence.
func inWord(c byte) bool { return c > ' ' && c != '"' }

// count returns how many bytes at the start of text pass the test.
func count(text string, test func(byte) bool) int {
	n := 0
	for n < len(text) && test(text[n]) {
		n++
	}
	return n
}

// countBack returns how many bytes at the end of text pass the test.
func countBack(text string, test func(byte) bool) int {
	n := 0
	for n < len(text) && test(text[len(text)-1-n]) {
		n++
	}
	return n
}

// head returns the start of text that passes the test.
func head(text string, test func(byte) bool) string { return text[:count(text, test)] }

// tail returns the end of text that passes the test.
func tail(text string, test func(byte) bool) string { return text[len(text)-countBack(text, test):] }

// upTo returns the text before the first stop, or all of it.
func upTo(text, stop string) string {
	before, _, _ := strings.Cut(text, stop)
	return before
}

// upToMatch returns the text before the first match of stop, or all of it.
func upToMatch(text string, stop *regexp.Regexp) string {
	if match := stop.FindStringIndex(text); match != nil {
		return text[:match[0]]
	}
	return text
}

func startsWithAny(text, chars string) bool {
	return text != "" && strings.IndexByte(chars, text[0]) >= 0
}

package secret

import (
	"regexp"
	"strings"
)

// punctuation after a value belongs to the text around it.
const punctuation = `,.:;)]}'\`

// pairName matches a name in a query or a connection string, with its "=".
const pairName = `[\w.%\[\]-]+=`

var (
	startsWithPair = regexp.MustCompile(`^` + pairName)
	// valueEnd takes an "&" or a ";" for a part of the value, unless another pair follows.
	valueEnd   = regexp.MustCompile(`[\x00- "]|[&;]` + pairName)
	portNumber = regexp.MustCompile(`^\d{1,5}([^[:alnum:]]|$)`)
)

// pairs finds the values of secret names, as queries, connection strings, headers, JSON, YSON
// and fmt's %+v write them.
func (s *search) pairs() {
	for at := 0; at < len(s.text); at++ {
		if s.text[at] != '=' && s.text[at] != ':' {
			continue
		}
		if value := pairAt(s.text, at).findSecret(s.anyQuery); value.end > value.start {
			s.add(at+1+value.start, value.end-value.start)
			at += value.end
		}
	}
}

// pair is a name and an "=" or a ":", with the text on both sides.
type pair struct {
	before, name, after string
	separator           byte
	// spaced and quoted say what stands between the name and the separator.
	spaced, quoted bool
}

func pairAt(text string, separator int) pair {
	left := strings.TrimSuffix(strings.TrimSuffix(text[:separator], "]"), "%5D") // as in user[password]
	trimmed := strings.TrimRight(left, " ")
	unquoted := strings.TrimRight(trimmed, `"'\`)
	name := tail(unquoted, inName)
	return pair{
		before: unquoted[:len(unquoted)-len(name)], name: name, after: text[separator+1:],
		separator: text[separator], spaced: trimmed != left, quoted: unquoted != trimmed,
	}
}

// findSecret returns the place of a secret value in p.after, or an empty span.
func (p pair) findSecret(anyQuery bool) span {
	if p.separator == '=' && (strings.HasSuffix(p.before, "?") || strings.HasSuffix(p.before, "&")) {
		return p.findInQuery(anyQuery)
	}
	if !isSecretName(p.name) || strings.HasSuffix(p.before, "://") || startsWithAny(p.after, "=:") {
		return span{}
	}
	start := len(p.after) - len(strings.TrimLeft(p.after, " "))
	if start > 0 && p.separator == '=' && !p.spaced {
		return span{} // The value is empty, and the next pair follows.
	}
	value, enclosed := findEnclosed(p.after[start:])
	if !enclosed {
		value.end = len(p.bareValue(start))
	}
	value = span{start + value.start, start + value.end}
	if !mayBeSecret(p.name, p.after[value.start:value.end]) {
		return span{}
	}
	return value
}

func (p pair) findInQuery(anyQuery bool) span {
	_, word := cutLastWord(p.name)
	named := isSecretName(p.name) || containsFold(queryNames, p.name) || word == "signature"
	if !named && !anyQuery {
		return span{}
	}
	value := strings.TrimRight(head(p.after, func(c byte) bool { return inWord(c) && c != '&' }), punctuation)
	if named && mayBeSecret(p.name, value) || anyQuery && !isPlain(value) {
		return span{0, len(value)}
	}
	return span{}
}

// bareValue returns the value without quotes that starts at p.after[start], or "" if that is none.
func (p pair) bareValue(start int) string {
	text := p.after[start:]
	switch {
	case p.separator == '=' && p.inConnectionString():
		return head(text, func(c byte) bool { return c >= ' ' && c != ';' && c != '"' })
	case p.separator == ':' && strings.HasSuffix(p.name, "Cookie") && startsWithPair.MatchString(text):
		return head(text, func(c byte) bool { return c >= ' ' && c != '"' && c != '\\' })
	case p.separator == ':' && start == 0 && !p.quoted && portNumber.MatchString(text):
		return "" // The name is that of a host.
	case p.quoted:
		return head(text, isDigit) // JSON quotes all other values.
	}
	word := upToMatch(text, valueEnd)
	value := strings.TrimRight(word, punctuation)
	// A colon and a space also join an error to its cause, as in "refresh token: connection refused".
	if p.separator == ':' && start > 0 && (isProse(value) || strings.Contains(word, ":") || word[0] == '/') {
		return ""
	}
	return value
}

// isProse is false for a word with digits in it, such as "Summer-2024".
func isProse(word string) bool {
	return isPlain(word) && (len(word) <= minLength || !isLetter(word[0]) || !strings.ContainsAny(word, "0123456789"))
}

// inConnectionString recognises "Server=db;Password=two words", where only a ";" ends a value.
func (p pair) inConnectionString() bool {
	return strings.HasSuffix(p.before, ";") || strings.HasSuffix(p.before, "; ") && isUpper(p.name[0])
}

// findEnclosed returns what is inside the quotes or brackets that text starts with, if it does.
// Where they are never closed, that is all the rest.
func findEnclosed(text string) (inside span, enclosed bool) {
	escapes := count(text, isBackslash)
	switch {
	case startsWithAny(text[escapes:], `"'`):
		return span{escapes + 1, closingQuote(text, escapes)}, true
	case startsWithAny(text, "[{"):
		return span{1, closingBracket(text)}, true
	}
	return span{}, false
}

// closingQuote finds the quote that is escaped as deeply as the opening one. Each %q doubles the
// backslashes before a quote and adds one.
func closingQuote(text string, escapes int) int {
	for i := escapes + 1; i < len(text); i++ {
		if text[i] == text[escapes] && countBack(text[:i], isBackslash)%(2*escapes+2) == escapes {
			return i - escapes
		}
	}
	return len(text)
}

func closingBracket(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(text)
}

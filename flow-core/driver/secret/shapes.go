package secret

import (
	"slices"
	"strings"
)

// span is the place of a secret in a text.
type span struct{ start, end int }

// search looks through one text for the shapes of secrets.
type search struct {
	text string
	// anyQuery takes every value in a query that could be a secret. This suits an error, but would
	// take too much from a parameter.
	anyQuery bool
	found    []span
}

func findShapes(text string, anyQuery bool) []span {
	s := search{text: text, anyQuery: anyQuery}
	s.urls()
	s.dsns()
	s.pairs()
	s.privateKeys()
	s.announced()
	return s.found
}

func (s *search) add(start, length int) {
	if length > 0 {
		s.found = append(s.found, span{start, start + length})
	}
}

// each calls visit for every marker, with the text since the last one and the position after it.
// It skips as many bytes as visit returns, so that no byte is read over and over.
func (s *search) each(marker string, visit func(before string, at int) (skip int)) {
	for at := 0; ; {
		i := strings.Index(s.text[at:], marker)
		if i < 0 {
			return
		}
		before := s.text[at : at+i]
		at += i + len(marker)
		at += visit(before, at)
	}
}

// authSchemes come before the credentials in an Authorization header.
var authSchemes = []string{"Bearer", "bearer", "Basic", "OAuth", "Token"}

// announced finds the secrets that a word announces, as "Bearer" and "--password" do.
func (s *search) announced() {
	s.each(" ", func(before string, at int) int {
		if word := tail(before, inName); isSecretFlag(word) || slices.Contains(authSchemes, word) {
			value := strings.TrimRight(head(s.text[at:], inWord), punctuation)
			// A server's challenge goes on with a name, as in: Bearer realm="api".
			inHeader := strings.HasSuffix(s.text[:at-len(word)-len(" ")], "uthorization: ")
			if inHeader || !isPlain(strings.TrimSuffix(value, "=")) && value[0] != '-' {
				s.add(at, len(value))
			}
		}
		return 0
	})
}

func isSecretFlag(word string) bool { return strings.HasPrefix(word, "-") && isSecretName(word) }

// privateKeys finds what is inside the PEM blocks of private keys.
func (s *search) privateKeys() {
	s.each("PRIVATE KEY-----", func(before string, at int) (length int) {
		if strings.Contains(before, "-----BEGIN") {
			length = len(upTo(s.text[at:], "-----END"))
			s.add(at, length)
		}
		return length
	})
}

// Package secret keeps passwords and tokens out of errors, logs, spans and captures. It is for
// runtimes and modules; business code does not import it.
//
// A secret is recognised in three ways:
//
//   - By its name, as a parameter called api_key is (names.go).
//   - By its shape in a text (shapes.go): the password of a URL (urls.go), or what follows "token="
//     (pairs.go), "Bearer" or the header of a private key.
//   - By its value, once a [Set] has met it under a name or in a shape (known.go). That finds it
//     wherever code quotes it later.
//
// tree.go applies the same three to the values of a spec.
//
// Each secret is replaced with "xxxxx", in time that is linear in the text. The rules are for accidents:
// they do not stop code that means to reveal a secret, and they may grow in any release.
package secret

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// mask is also what url.URL.Redacted writes.
const mask = "xxxxx"

// Set holds the secret values that a process has met. It is safe for concurrent use. The zero Set
// is empty. A nil Set cannot learn, but still hides secrets by name and by shape.
type Set struct {
	mu     sync.RWMutex
	values map[string]bool
	// lengths has the lengths of the values that start with each prefix, in ascending order.
	lengths map[string][]int
}

// Text returns text with its secrets hidden. Call it before cutting a text short, since a part of a
// secret is not recognised.
func (s *Set) Text(text string) string {
	return hide(text, append(findShapes(text, true), s.findKnown(text)...))
}

// Named is [Set.Text] for a value that has a name, such as an attribute of a log record. It hides
// all of the value if the name is that of a secret.
func (s *Set) Named(name, value string) string {
	if isSecret(name, value) {
		return mask
	}
	return s.Text(value)
}

// Error returns err itself if its text has no secret. Otherwise it returns an error that wraps err,
// and whose text has the secrets hidden.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	text := fmt.Sprint(err) // Unlike a plain call, this survives an Error method that panics.
	hidden := s.Text(text)
	if hidden == text {
		return err
	}
	return &hiddenError{hidden, err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e *hiddenError) Error() string { return e.text }
func (e *hiddenError) Unwrap() error { return e.cause }

// hide writes one mask for each run of spans that touch or overlap.
func hide(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var hidden strings.Builder
	done := 0
	for i, secret := range spans {
		if i == 0 || secret.start > done {
			hidden.WriteString(text[done:secret.start])
			hidden.WriteString(mask)
		}
		done = max(done, secret.end)
	}
	hidden.WriteString(text[done:])
	return hidden.String()
}

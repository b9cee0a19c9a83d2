package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
)

const (
	// minLength is that of the shortest value that is searched for. A shorter one is in every text.
	minLength = 4
	// minInnerLength is that of the shortest value that is also found inside a longer word.
	minInnerLength = 6
	// vaultVariable holds all of a job's secure vault as YSON. With a suffix, it holds one entry.
	vaultVariable = "YT_SECURE_VAULT"
)

// LearnEnvironment adds the secrets in the process's variables: those with secret names, those of
// the job's secure vault, where secret_env puts them, and whatever has the shape of one.
func (s *Set) LearnEnvironment() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case name == "PWD":
			// This is the working directory, not a password.
		case name == vaultVariable:
			s.learnVault(value)
		case strings.HasPrefix(name, vaultVariable+"_"), isSecret(name, value), strings.HasSuffix(name, "_KEY") && !isPlain(value):
			s.learnSecret(value)
		default:
			s.learnShapes(value)
		}
	}
}

func (s *Set) learnVault(text string) {
	vault, err := yson.Parse([]byte(text))
	if err != nil {
		return
	}
	for _, entry := range vault.Pairs {
		s.learnSecret(entry.Value.Text)
	}
}

// learnSecret adds a value that is secret as a whole, and the parts that code may take out of it.
func (s *Set) learnSecret(value string) {
	value = strings.TrimSpace(value)
	s.add(value)
	s.learnShapes(value)
	if scheme, credentials, ok := strings.Cut(value, " "); ok && containsFold(authSchemes, scheme) {
		s.add(credentials)
	}
	if _, password, ok := strings.Cut(value, ":"); ok && !strings.ContainsAny(password, "/@ ") {
		s.add(password)
	}
}

// learnShapes adds the secrets that a value has in it.
func (s *Set) learnShapes(value string) {
	for _, found := range findShapes(value, false) {
		s.add(value[found.start:found.end])
	}
	// A parser that splits a URL inside its password quotes a piece of that as the host or the path.
	isDelimiter := func(r rune) bool { return strings.ContainsRune("/?#@", r) }
	inURLs := search{text: value}
	inURLs.urls()
	for _, found := range inURLs.found {
		for piece := range strings.FieldsFuncSeq(value[found.start:found.end], isDelimiter) {
			if !isPlain(piece) {
				s.add(piece)
			}
		}
	}
}

// add makes a value known, in every spelling.
func (s *Set) add(value string) {
	if len(value) < minLength || containsFold(notSecrets, value) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values, s.lengths = map[string]bool{}, map[string][]int{}
	}
	for _, spelling := range spellings(value) {
		if len(spelling) < minLength || s.values[spelling] {
			continue
		}
		s.values[strings.Clone(spelling)] = true
		prefix := strings.Clone(spelling[:minLength])
		if i, listed := slices.BinarySearch(s.lengths[prefix], len(spelling)); !listed {
			s.lengths[prefix] = slices.Insert(s.lengths[prefix], i, len(spelling))
		}
	}
}

// spellings returns a value as it is, and as URLs, %q, JSON, YSON and base64 write it.
func spellings(value string) []string {
	originals := []string{value}
	if decoded, err := url.PathUnescape(value); err == nil && decoded != value {
		originals = append(originals, decoded)
	}
	var all []string
	for _, text := range originals {
		asJSON, _ := json.Marshal(text) // A string always marshals.
		asYSON, _ := yson.Marshal(text)
		quoted := unwrap(strconv.Quote(text))
		all = append(all, text,
			url.QueryEscape(text), url.PathEscape(text), (&url.URL{Path: text}).EscapedPath(), url.User(text).String(),
			quoted, unwrap(strconv.Quote(quoted)), unwrap(strconv.QuoteToASCII(text)), unwrap(string(asJSON)), unwrap(string(asYSON)),
			base64.RawStdEncoding.EncodeToString([]byte(text)))
	}
	return all
}

func unwrap(quoted string) string { return quoted[1 : len(quoted)-1] }

// findKnown finds the values that the set has learned. Most places cost one look-up.
func (s *Set) findKnown(text string) (found []span) {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for at := 0; at+minLength <= len(text); {
		length := s.longestAt(text, at)
		if length > 0 {
			found = append(found, span{at, at + length})
		}
		at += max(length, 1)
	}
	return found
}

// longestAt returns the length of the longest value that starts at a place in text, or 0.
func (s *Set) longestAt(text string, at int) int {
	for _, length := range slices.Backward(s.lengths[text[at:at+minLength]]) {
		end := at + length
		if end > len(text) || !s.values[text[at:end]] {
			continue
		}
		inside := at > 0 && isAlphanumeric(text[at-1]) || end < len(text) && isAlphanumeric(text[end])
		if length >= minInnerLength || !inside {
			return length
		}
	}
	return 0
}

package secret

import (
	"regexp"
	"slices"
	"strings"
)

// These lists are in lower case and in the singular.
var (
	// secretEndings make a name secret even as the end of a longer word, as in PGPASSWORD.
	secretEndings = []string{"password", "passwd", "passphrase", "secret", "token", "credential", "authorization", "cookie", "dsn"}
	// secretWords are too short for that: a bypass is no pass.
	secretWords = []string{"pass", "pwd", "auth", "jwt"}
	// keyKinds tell a secret key from one that groups or sorts.
	keyKinds = []string{"api", "access", "private", "secret", "signing", "encryption", "auth", "account", "license", "hmac"}
	// qualifiers may follow any of them, as in password_old.
	qualifiers = []string{"", "v", "old", "new", "prod", "value", "string", "base", "b", "hex", "pem", "json"}
	// ordinaryKinds make a token or a pass an ordinary thing, as in stop_tokens and first_pass.
	ordinaryKinds = []string{"stop", "base", "quote", "page", "continuation", "first", "second", "last", "final", "single"}
	// queryNames are secret only in the query of a URL.
	queryNames = []string{"key", "sig", "signature", "code", "appid", "session", "sessionid", "pw"}
	// notSecrets are what a setting such as USE_TOKEN or "auth" holds instead of a secret.
	notSecrets = []string{"", mask, "true", "false", "none", "null", "nil", "<nil>", "basic", "bearer", "oauth"}
)

// isSecretName reports whether a name, in any case and with any separators, ends like that of a
// secret. So token_file and token_count are not secret.
func isSecretName(name string) bool {
	rest, word := cutLastWord(name)
	for rest != "" && slices.Contains(qualifiers, word) {
		rest, word = cutLastWord(rest)
	}
	_, previous := cutLastWord(rest)
	if (word == "pass" || strings.HasPrefix(word, "token")) && slices.Contains(ordinaryKinds, previous) {
		return false
	}
	if slices.Contains(secretWords, word) {
		return true
	}
	word = strings.TrimSuffix(word, "s")
	if word == "key" || word == "word" || word == "phrase" {
		word = previous + word
	}
	if kind, isKey := strings.CutSuffix(word, "key"); isKey {
		return endsInAny(kind, keyKinds)
	}
	return endsInAny(word, secretEndings)
}

// cutLastWord returns the last word of a name in lower case, without the digits after it.
func cutLastWord(name string) (rest, word string) {
	end := len(name) - countBack(name, func(c byte) bool { return !isLetter(c) })
	start := end - countBack(name[:end], isLower)
	switch {
	case start == end:
		start -= countBack(name[:end], isUpper)
	case start > 0 && isUpper(name[start-1]):
		start--
	}
	return name[:start], strings.ToLower(name[start:end])
}

func endsInAny(word string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// isSecret reports whether a value is a secret because of its name.
func isSecret(name, value string) bool { return isSecretName(name) && mayBeSecret(name, value) }

// mayBeSecret rules out the switches and counts that go by secret names, as in max_tokens = 4096.
func mayBeSecret(name, value string) bool {
	if count(value, isDigit) == len(value) {
		_, word := cutLastWord(name)
		return len(value) >= minLength && word != "tokens"
	}
	return !containsFold(notSecrets, value)
}

func containsFold(list []string, word string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, word) })
}

const maxPlainLength = 24

var plainWords = regexp.MustCompile(`^([A-Z]+|(([A-Z]?[a-z]+)+|\d+)([-_.,:+](([A-Z]?[a-z]+)+|\d+))*)$`)

// isPlain reports whether a text is very short, or reads as a few words and numbers, as "eu-west-1"
// does. It decides where only the place suggests a secret.
func isPlain(text string) bool {
	return len(text) <= minLength || len(text) <= maxPlainLength && plainWords.MatchString(text)
}

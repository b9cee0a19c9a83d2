package secret

import (
	"regexp"
	"slices"
	"strings"
)

// urls finds the credentials of URLs. It does not use url.Parse, which refuses or misreads
// a list of hosts, a nested scheme, and a password with an unescaped "/", "#" or "%".
func (s *search) urls() {
	s.urlsAfter("://")
	s.urlsAfter(`:\/\/`) // as some writers of JSON escape it
	// url.Parse quotes a password that it takes for a port twice:
	// parse "amqp://user:abc": invalid port ":abc" after host
	const complaint = `invalid port ":`
	s.each(complaint, func(before string, at int) int {
		port := upTo(s.text[at:], `"`)
		if strings.HasSuffix(before, ":"+port+`": `) {
			s.add(at-len(complaint)-len(`": `)-len(port), len(port))
		}
		s.add(at, len(port))
		return 0
	})
}

func (s *search) urlsAfter(marker string) {
	s.each(marker, func(before string, at int) int {
		rest := upTo(upTo(s.text[at:], marker), "\n")
		start, length := findCredential(strings.ToLower(tail(before, isLetter)), rest)
		s.add(at+start, length)
		address, query, _ := strings.Cut(head(rest, inWord), "?")
		if s.anyQuery && !strings.ContainsAny(query, "=@") && !isPlain(query) {
			s.add(at+len(address)+len("?"), len(query))
		}
		return 0
	})
}

// tokenSchemes are those in which a user without a password is a token.
var tokenSchemes = []string{"http", "https", "ws", "wss", "redis", "rediss", "nats"}

// parameter matches the start of an address's parameters.
var parameter = regexp.MustCompile(`[?;]` + pairName)

// findCredential looks at what follows a scheme, up to the next URL or the end of the line.
func findCredential(scheme, rest string) (start, length int) {
	address := head(rest, inWord)
	authority := head(address, func(c byte) bool { return c != '/' && c != '?' && c != '#' })
	name, password, _ := strings.Cut(upTo(authority, "@"), ":")
	if slices.Contains(tokenSchemes, scheme) && password == "" && strings.Count(authority, "@") == 1 {
		return 0, len(name)
	}
	user, _, hasColon := strings.Cut(authority, ":")
	start = len(user) + len(":")
	if !hasColon || strings.HasPrefix(user, "[") || isPort(user, address[start:]) {
		return 0, 0
	}
	if length := passwordLength(address[start:]); length >= 0 {
		return start, length
	}
	// The password may have a space or a quote in it. A quote and a colon end the URL in Go's errors.
	return start, strings.IndexByte(upTo(rest[start:], `": `), '@')
}

// isPort tells "host:80/a@b" from "user:80/a@host", where the password starts with digits.
func isPort(host, afterColon string) bool {
	beforeAt, _, hasAt := strings.Cut(afterColon, "@")
	digits := count(afterColon, isDigit)
	if !hasAt {
		return digits > 0 || afterColon == ""
	}
	path := beforeAt[digits:]
	if digits == 0 || !startsWithAny(path, "/?,") {
		return false
	}
	isHost := host == "localhost" || strings.Contains(host, ".")
	isPath := strings.HasSuffix(path, "/") || strings.Count(path, "/") > 1
	return isHost || isPath || parameter.MatchString(path)
}

// passwordLength returns the place of the "@" that ends a password, or -1. A password may have
// that character too, so it is the last one before the query.
func passwordLength(text string) int {
	first := strings.IndexByte(text, '@')
	if first < 0 {
		return -1
	}
	rest := upTo(text[first:], "/@")
	return first + strings.LastIndexByte(upToMatch(rest, parameter), '@')
}

// dsns finds the passwords of addresses without a scheme, such as "user:abc@tcp(db)/orders".
func (s *search) dsns() {
	s.each("@", func(before string, at int) int {
		start, skip := at-len("@")-countBack(before, inWord), count(s.text[at:], inWord)
		word, separator := upTo(s.text[start:at+skip], "://"), ":"
		if strings.Contains(word, "jdbc:oracle:") {
			separator = "/"
		}
		user, rest, _ := strings.Cut(word, separator)
		if length := passwordLength(rest); length > 0 && isServer(rest[length+1:]) {
			s.add(start+len(user)+len(separator), length)
		}
		return skip
	})
}

// isServer tells what follows the "@" of a DSN from the domain of a mail address, and from a digest.
func isServer(text string) bool {
	host := head(text, inName)
	rest := text[len(host):]
	if port := head(strings.TrimPrefix(rest, ":"), isAlphanumeric); port != "" {
		return count(port, isDigit) == len(port)
	}
	return startsWithAny(rest, "(/[") || host != "" && (isDigit(host[0]) || !strings.Contains(host, "."))
}

package secret

import (
	"slices"
	"strings"
)

// findInURLs finds the credentials of URLs. It does not use url.Parse, which refuses or misreads
// a list of hosts, a nested scheme, and a password with an unescaped "/", "#" or "%".
func findInURLs(found []span, text string, anyQuery bool) []span {
	for at := 0; ; {
		i := strings.Index(text[at:], "://")
		if i < 0 {
			return findBadPorts(found, text)
		}
		scheme := strings.ToLower(tail(text[at:at+i], isLetter))
		at += i + len("://")
		rest := upTo(upTo(text[at:], "://"), "\n")
		if secret := findCredential(scheme, rest); secret.end > secret.start {
			found = append(found, span{at + secret.start, at + secret.end})
		}
		address, query, _ := strings.Cut(head(rest, inWord), "?")
		if anyQuery && !strings.ContainsAny(query, "=@") && !isPlain(query) {
			start := at + len(address) + len("?")
			found = append(found, span{start, start + len(query)})
		}
	}
}

// tokenSchemes are those in which a user without a password is a token.
var tokenSchemes = []string{"http", "https", "ws", "wss", "redis", "rediss", "nats"}

// findCredential looks at what follows a scheme, up to the next URL or the end of the line.
func findCredential(scheme, rest string) span {
	address := head(rest, inWord)
	authority := head(address, func(c byte) bool { return c != '/' && c != '?' && c != '#' })
	user, _, hasColon := strings.Cut(authority, ":")
	name, password, _ := strings.Cut(upTo(authority, "@"), ":")
	if slices.Contains(tokenSchemes, scheme) && password == "" && strings.Count(authority, "@") == 1 {
		return span{0, len(name)}
	}
	if !hasColon || strings.HasPrefix(user, "[") {
		return span{}
	}
	start := len(user) + len(":")
	if isPort(user, address[start:]) {
		return span{}
	}
	if length := passwordLength(address[start:]); length >= 0 {
		return span{start, start + length}
	}
	// The password may have a space or a quote in it. A quote and a colon end the URL in Go's errors.
	length := strings.IndexByte(upTo(rest[start:], `": `), '@')
	return span{start, start + max(length, 0)}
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
	return isHost || isPath || withoutParameters(path) != path
}

// passwordLength returns the place of the "@" that ends a password, or -1. A password may have
// that character too, so it is the last one before the query.
func passwordLength(text string) int {
	first := strings.IndexByte(text, '@')
	if first < 0 {
		return -1
	}
	rest := upTo(text[first:], "/@")
	return first + strings.LastIndexByte(withoutParameters(rest), '@')
}

// withoutParameters cuts an address at its first "?name=" or ";name=".
func withoutParameters(address string) string {
	for i := range len(address) {
		if startsWithAny(address[i:], "?;") && startsWithPair(address[i+1:]) {
			return address[:i]
		}
	}
	return address
}

// findBadPorts finds what url.Parse quotes of a password that it takes for a port:
//
//	parse "amqp://user:abc": invalid port ":abc" after host
func findBadPorts(found []span, text string) []span {
	const complaint = `invalid port ":`
	for at := 0; ; {
		before, after, ok := strings.Cut(text[at:], complaint)
		if !ok {
			return found
		}
		port := upTo(after, `"`)
		if strings.HasSuffix(before, ":"+port+`": `) {
			end := at + len(before) - len(`": `)
			found = append(found, span{end - len(port), end})
		}
		at += len(before) + len(complaint)
		found = append(found, span{at, at + len(port)})
	}
}

// findInDSNs finds the passwords of addresses without a scheme, such as "user:abc@tcp(db)/orders".
func findInDSNs(found []span, text string) []span {
	for at := 0; ; {
		i := strings.IndexByte(text[at:], '@')
		if i < 0 {
			return found
		}
		start := at + i - countBack(text[at:at+i], inWord)
		word := head(text[start:], inWord)
		at = start + len(word)

		word = upTo(word, "://")
		separator := ":"
		if strings.Contains(word, "jdbc:oracle:") {
			separator = "/"
		}
		user, rest, _ := strings.Cut(word, separator)
		length := passwordLength(rest)
		if length > 0 && isServer(rest[length+1:]) {
			start += len(user) + len(separator)
			found = append(found, span{start, start + length})
		}
	}
}

// isServer tells what follows the "@" of a DSN from the domain of a mail address, and from a digest.
func isServer(text string) bool {
	host := head(text, inName)
	rest := text[len(host):]
	if startsWithAny(rest, "(/[") {
		return true
	}
	port := head(strings.TrimPrefix(rest, ":"), isAlphanumeric)
	if port != "" {
		return count(port, isDigit) == len(port)
	}
	return host != "" && (isDigit(host[0]) || !strings.Contains(host, "."))
}

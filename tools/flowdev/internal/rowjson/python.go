package rowjson

import "bytes"

// nonFinite lists the numbers that Python writes although JSON has none, each with what we write for it.
var nonFinite = [...]struct{ word, escape string }{
	{"NaN", `{"` + ysonKey + `":"%nan"}`},
	{"Infinity", `{"` + ysonKey + `":"%inf"}`},
	{"-Infinity", `{"` + ysonKey + `":"%-inf"}`},
}

// escapeNonFinite returns a text with those numbers escaped, or nil if it has none outside its strings.
func escapeNonFinite(text []byte) (escaped []byte) {
	copied, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case !quoted:
			if size, escape := nonFiniteAt(text[i:]); size > 0 {
				escaped = append(append(escaped, text[copied:i]...), escape...)
				copied = i + size
				i = copied - 1
			}
		}
	}
	if escaped == nil {
		return nil
	}
	return append(escaped, text[copied:]...)
}

func nonFiniteAt(text []byte) (size int, escape string) {
	for _, number := range nonFinite {
		if bytes.HasPrefix(text, []byte(number.word)) {
			return len(number.word), number.escape
		}
	}
	return 0, ""
}

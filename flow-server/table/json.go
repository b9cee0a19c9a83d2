package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// checkJSON also refuses what the grammar allows and a worker's parser does not: bytes that are
// not UTF-8, half a surrogate pair, and a number too large for a double.
func checkJSON(text []byte) error {
	if !json.Valid(text) || !utf8.Valid(text) {
		return fmt.Errorf("%s is not valid JSON", quote(text))
	}
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			if r := escapedRune(text[i:]); utf16.IsSurrogate(r) {
				if i += len(`\ud800`); utf16.DecodeRune(r, escapedRune(text[i:])) == utf8.RuneError {
					return errors.New("the JSON has half of a surrogate pair")
				}
			}
			i++
		case !inString && c-'0' <= 9:
			size := len(text[i:]) - len(bytes.TrimLeft(text[i:], "0123456789.eE+-"))
			if overflowsDouble(text[i : i+size]) {
				return errors.New("the JSON has a number too large for a double")
			}
			i += size - 1
		}
	}
	return nil
}

// escapedRune returns the code unit of the \u escape that starts valid JSON text, or 0.
func escapedRune(text []byte) rune {
	if !bytes.HasPrefix(text, []byte(`\u`)) {
		return 0
	}
	unit, _ := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit)
}

func overflowsDouble(number []byte) bool {
	const maxExponent = 308
	e := bytes.IndexAny(number, "eE")
	if e < 0 && len(number) <= maxExponent {
		return false
	}
	if e >= 0 {
		// A worker judges the exponent alone as well, and so refuses 0e999.
		if exponent, _ := strconv.Atoi(string(number[e+1:])); exponent > maxExponent {
			return true
		}
	}
	_, err := strconv.ParseFloat(string(number), 64)
	return err != nil
}

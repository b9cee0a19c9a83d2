package yson

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// What a byte can be in text.
const (
	classSpace   = 1 << iota // has no other class
	classLetter              // starts a bare string
	classWord                // continues one
	classNumber              // continues a number
	classLiteral             // needs no escape between quotes
)

var classes = func() (table [256]uint8) {
	for c := '!'; c <= '~'; c++ {
		if c != '"' && c != '\\' {
			table[c] = classLiteral
		}
	}
	for class, members := range map[uint8]string{
		classSpace:              " \t\n\v\f\r",
		classLetter | classWord: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_",
		classWord:               "0123456789.%-",
		classNumber:             "0123456789+-.eEu",
	} {
		for _, c := range members {
			table[c] |= class
		}
	}
	return table
}()

// span returns the end of the run of bytes of a class that starts at from.
func span(data []byte, from int, class uint8) int {
	for from < len(data) && classes[data[from]]&class != 0 {
		from++
	}
	return from
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func (r *Reader) bareScalar(c int) Kind {
	switch {
	case c == endOfInput:
	case isDigit(byte(c)), c == '-', c == '+':
		return r.number()
	case classes[c]&classLetter != 0:
		r.word()
		return KindString
	case c == '%':
		return r.percentLiteral()
	}
	return r.expected("a value")
}

func (r *Reader) word() {
	r.pos = span(r.data, r.start, classWord)
	r.text = r.data[r.start:r.pos]
}

func (r *Reader) percentLiteral() Kind {
	const quietNaN = 0x7ff8 << 48
	r.pos = span(r.data, r.start, classWord|classNumber)
	switch string(r.data[r.start+1 : r.pos]) {
	case "false":
		r.bits = 0
		return KindBool
	case "true":
		r.bits = 1
		return KindBool
	case "nan":
		r.bits = quietNaN
	case "inf", "+inf":
		r.bits = math.Float64bits(math.Inf(1))
	case "-inf":
		r.bits = math.Float64bits(math.Inf(-1))
	default:
		return r.fail(r.start, "expected %true, %false, %nan, %inf or %-inf")
	}
	return KindDouble
}

// number reads short decimals itself, since they are exact, and leaves the rest to strconv.
func (r *Reader) number() Kind {
	const exactIntDigits, exactDoubleDigits = 18, 15
	data, first := r.data, r.start
	negative := data[first] == '-'
	if !isDigit(data[first]) {
		first++
	}
	value, end := addDigits(0, data, first)
	digits, point := end-first, end
	if end < len(data) && data[end] == '.' {
		value, end = addDigits(value, data, end+1)
		digits = end - first - 1
	}
	r.pos = end
	switch {
	case digits == 0, end < len(data) && classes[data[end]]&(classWord|classNumber) != 0:
	case point == end && digits <= exactIntDigits:
		r.bits = value
		if negative {
			r.bits = -value
		}
		return KindInt
	case point < end && digits <= exactDoubleDigits:
		double := float64(value) / math.Pow10(end-point-1)
		if negative {
			double = -double
		}
		r.bits = math.Float64bits(double)
		return KindDouble
	}
	return r.longNumber()
}

func addDigits(value uint64, data []byte, i int) (sum uint64, end int) {
	for ; i < len(data) && isDigit(data[i]); i++ {
		value = value*10 + uint64(data[i]-'0')
	}
	return value, i
}

func (r *Reader) longNumber() Kind {
	r.pos = span(r.data, r.pos, classNumber)
	if r.pos < len(r.data) && classes[r.data[r.pos]]&classLetter != 0 {
		return r.expected("the end of the number")
	}
	var (
		kind Kind
		err  error
	)
	switch token := r.data[r.start:r.pos]; {
	case token[len(token)-1] == 'u':
		kind = KindUint
		r.bits, err = strconv.ParseUint(string(bytes.TrimPrefix(token[:len(token)-1], []byte("+"))), 10, 64)
	case bytes.ContainsAny(token, ".eE"):
		var double float64
		double, err = strconv.ParseFloat(string(token), 64)
		if math.IsInf(double, 0) {
			err = nil // Too large a double reads as an infinity.
		}
		kind, r.bits = KindDouble, math.Float64bits(double)
	default:
		var integer int64
		integer, err = strconv.ParseInt(string(token), 10, 64)
		kind, r.bits = KindInt, uint64(integer)
	}
	switch {
	case err == nil:
		return kind
	case errors.Is(err, strconv.ErrRange):
		return r.fail(r.start, "expected a number that fits in "+kind.phrase())
	}
	return r.fail(r.start, "expected a number ("+hintQuotes+")")
}

func (r *Reader) quotedString() Kind {
	rest := r.data[r.start+1:]
	for i, c := range rest {
		if c == '"' {
			r.text = rest[:i]
			r.pos += i + 2
			return KindString
		}
		if c == '\\' {
			break
		}
	}
	return r.escapedString(rest)
}

// escapedString finds the closing quote first, so that a string without one costs no memory.
func (r *Reader) escapedString(rest []byte) Kind {
	end := 0
	for ; end < len(rest) && rest[end] != '"'; end++ {
		if rest[end] == '\\' {
			end++
		}
	}
	if end >= len(rest) {
		r.pos = len(r.data)
		return r.fail(r.start, `expected '"' to close the string that starts here, found the end of the input`)
	}
	out := r.unescaped[:0]
	for i := 0; i < end; i++ {
		if rest[i] != '\\' {
			out = append(out, rest[i])
			continue
		}
		var size int
		out, size = appendUnescaped(out, rest[i+1:])
		i += size
	}
	r.text, r.unescaped = out, out
	r.pos += end + 2
	return KindString
}

// appendUnescaped decodes the escape whose backslash came just before s, and returns its length.
func appendUnescaped(out, s []byte) ([]byte, int) {
	const letters, controls = "abfnrtv", "\a\b\f\n\r\t\v"
	switch c := s[0]; c {
	case '0', '1', '2', '3':
		value, size := leadingDigits(s, 8, 3)
		return append(out, byte(value)), size
	case '4', '5', '6', '7':
		value, size := leadingDigits(s, 8, 2)
		return append(out, byte(value)), size
	case 'x':
		if value, size := leadingDigits(s[1:], 16, 2); size > 0 {
			return append(out, byte(value)), 1 + size
		}
	case 'u':
		if value, size := leadingDigits(s[1:], 16, 4); size == 4 {
			return appendUTF16(out, value, s[5:])
		}
	case 'U':
		if value, size := leadingDigits(s[1:], 16, 8); size == 8 {
			return appendCodePoint(out, value), 9
		}
	default:
		if i := bytes.IndexByte([]byte(letters), c); i >= 0 {
			return append(out, controls[i]), 1
		}
	}
	return append(out, s[0]), 1
}

// appendUTF16 joins unit with the escape at the start of rest if they are a surrogate pair.
func appendUTF16(out []byte, unit rune, rest []byte) ([]byte, int) {
	if rest, ok := bytes.CutPrefix(rest, []byte(`\u`)); ok {
		low, _ := leadingDigits(rest, 16, 4)
		if joined := utf16.DecodeRune(unit, low); joined != utf8.RuneError {
			return utf8.AppendRune(out, joined), len(`uD83D\uDE00`)
		}
	}
	return appendCodePoint(out, unit), len(`uD83D`)
}

// appendCodePoint keeps a lone surrogate, as YTsaurus does, where package utf8 would replace it.
func appendCodePoint(out []byte, c rune) []byte {
	if utf16.IsSurrogate(c) {
		return append(out, 0xe0|byte(c>>12), 0x80|byte(c>>6)&0x3f, 0x80|byte(c)&0x3f)
	}
	return utf8.AppendRune(out, c)
}

func leadingDigits(s []byte, base rune, limit int) (value rune, size int) {
	for ; size < min(limit, len(s)) && digitValue(s[size]) < base; size++ {
		value = value*base + digitValue(s[size])
	}
	return value, size
}

// digitValue returns 16 for a byte that is no hexadecimal digit.
func digitValue(c byte) rune {
	if isDigit(c) {
		return rune(c - '0')
	}
	return min(rune((c|0x20)-'a')+10, 16)
}

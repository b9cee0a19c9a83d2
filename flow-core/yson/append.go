package yson

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Format is a way to spell YSON. Every reader takes all of them.
type Format uint8

// The formats.
const (
	FormatBinary Format = iota // compact, and the fastest
	FormatText                 // one line of ASCII, byte for byte as YTsaurus writes it
	FormatPretty               // for people: indented, with bare keys and readable Unicode
)

// AppendString appends a binary string.
func AppendString(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(append(dst, markString), uint64(len(s))<<1), s...)
}

// AppendInt appends a binary int64.
func AppendInt(dst []byte, v int64) []byte { return binary.AppendVarint(append(dst, markInt), v) }

// AppendUint appends a binary uint64.
func AppendUint(dst []byte, v uint64) []byte { return binary.AppendUvarint(append(dst, markUint), v) }

// AppendDouble appends a binary double.
func AppendDouble(dst []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, markDouble), math.Float64bits(v))
}

// AppendBool appends a binary boolean.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, markTrue)
	}
	return append(dst, markFalse)
}

func (f Format) appendString(dst []byte, s string) []byte {
	if f == FormatBinary {
		return AppendString(dst, s)
	}
	return f.appendQuoted(dst, raw.View(s))
}

func (f Format) appendBytes(dst, b []byte) []byte { return f.appendString(dst, raw.String(b)) }

func (f Format) appendInt(dst []byte, v int64) []byte {
	if f == FormatBinary {
		return AppendInt(dst, v)
	}
	return strconv.AppendInt(dst, v, 10)
}

func (f Format) appendUint(dst []byte, v uint64) []byte {
	if f == FormatBinary {
		return AppendUint(dst, v)
	}
	return append(strconv.AppendUint(dst, v, 10), 'u')
}

func (f Format) appendBool(dst []byte, v bool) []byte {
	if f == FormatBinary {
		return AppendBool(dst, v)
	}
	return strconv.AppendBool(append(dst, '%'), v)
}

func (f Format) appendDouble(dst []byte, v float64) []byte {
	switch size := math.Abs(v); {
	case f == FormatBinary:
		return AppendDouble(dst, v)
	case math.IsNaN(v):
		return append(dst, "%nan"...)
	case math.IsInf(v, 1):
		return append(dst, "%inf"...)
	case math.IsInf(v, -1):
		return append(dst, "%-inf"...)
	case size >= 1e21, size < 1e-10 && size > 0:
		return strconv.AppendFloat(dst, v, 'e', -1, 64)
	}
	// No two decimals of 15 digits share a double, so one that reads back as v is the shortest.
	if millionths := math.Floor(math.Abs(v)*1e6 + 0.5); millionths < 1e15 && millionths/1e6 == math.Abs(v) {
		if math.Signbit(v) {
			dst = append(dst, '-')
		}
		return appendMillionths(dst, uint64(int64(millionths)))
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, v, 'f', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, '.')
	}
	return dst
}

func appendMillionths(dst []byte, n uint64) []byte {
	dst = append(strconv.AppendUint(dst, n/1e6, 10), '.')
	for n %= 1e6; n > 0; n = n % 1e5 * 10 {
		dst = append(dst, '0'+byte(n/1e5))
	}
	return dst
}

// needsEscape reports whether any of eight bytes is a quote, a backslash or not printable ASCII.
// Each term sets the high bit of a byte that is, in order: above 0x7f, 0x7f, below a space, a quote, a backslash.
func needsEscape(word uint64) bool {
	const each, highBits = 0x0101010101010101, 0x8080808080808080
	return (word|(word+each)|(word-each*' ')|((word^each*'"')-each)|((word^each*'\\')-each))&highBits != 0
}

// copyPlain copies s to out, a word at a time, and reports whether it was free of escapes. The last
// word overlaps the one before it.
func copyPlain(out, s []byte) bool {
	order, n := binary.LittleEndian, len(s)
	if n >= 8 {
		for i := 0; i < n-8; i += 8 {
			word := order.Uint64(s[i:])
			order.PutUint64(out[i:], word)
			if needsEscape(word) {
				return false
			}
		}
		word := order.Uint64(s[n-8:])
		order.PutUint64(out[n-8:], word)
		return !needsEscape(word)
	}
	if n >= 4 {
		head, tail := order.Uint32(s), order.Uint32(s[n-4:])
		order.PutUint32(out, head)
		order.PutUint32(out[n-4:], tail)
		return !needsEscape(uint64(head)<<32 | uint64(tail))
	}
	word := uint64(0x2020202020202020)
	for i, c := range s {
		out[i], word = c, word<<8|uint64(c)
	}
	return !needsEscape(word)
}

func (f Format) appendQuoted(dst, s []byte) []byte {
	start, end := len(dst), len(dst)+len(s)+2
	if end <= cap(dst) && copyPlain(dst[start+1:end], s) {
		dst = dst[:end]
		dst[start], dst[end-1] = '"', '"'
		return dst
	}
	return f.appendEscaped(dst, s)
}

func (f Format) appendEscaped(dst, s []byte) []byte {
	dst = append(dst, '"')
	for {
		plain := 0
		for plain < len(s) && (classes[s[plain]]&classLiteral != 0 || s[plain] == ' ') {
			plain++
		}
		dst, s = append(dst, s[:plain]...), s[plain:]
		if len(s) == 0 {
			return append(dst, '"')
		}
		if f == FormatPretty {
			if char, size := utf8.DecodeRune(s); size > 1 && unicode.IsPrint(char) {
				dst, s = append(dst, s[:size]...), s[size:]
				continue
			}
		}
		dst, s = appendEscape(dst, s[0], s[1:]), s[1:]
	}
}

// appendEscape picks the shortest escape for c that a C compiler would not run into what follows.
func appendEscape(dst []byte, c byte, rest []byte) []byte {
	const hex = "0123456789ABCDEF"
	next := rune(len(hex))
	if len(rest) > 0 {
		next = digitValue(rest[0])
	}
	switch {
	case c == '"', c == '\\':
		return append(dst, '\\', c)
	case c == '\n':
		return append(dst, `\n`...)
	case c == '\r':
		return append(dst, `\r`...)
	case c == '\t':
		return append(dst, `\t`...)
	case c < 8 && next >= 8:
		return append(dst, '\\', '0'+c)
	case next >= 16:
		return append(dst, '\\', 'x', hex[c>>4], hex[c&15])
	}
	return append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
}

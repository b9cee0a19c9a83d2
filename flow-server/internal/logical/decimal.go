package logical

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// A decimal is stored as the integer value × 10^scale, big-endian, with its sign bit flipped.

// wide is a 256-bit integer in two's complement, least significant word first.
type wide [4]uint64

func (w *wide) negate() {
	borrow := uint64(0)
	for i := range w {
		w[i], borrow = bits.Sub64(0, w[i], borrow)
	}
}

// push appends a decimal digit.
func (w *wide) push(digit byte) {
	carry := uint64(digit - '0')
	for i := range w {
		high, low := bits.Mul64(w[i], 10)
		w[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
}

// appendDigits appends the integer, taken as unsigned, in base ten.
func (w wide) appendDigits(dst []byte) []byte {
	if w[1]|w[2]|w[3] == 0 {
		return strconv.AppendUint(dst, w[0], 10)
	}
	const group = 1e18
	rest := uint64(0)
	for i := len(w) - 1; i >= 0; i-- {
		w[i], rest = bits.Div64(rest, w[i], group)
	}
	dst = w.appendDigits(dst)
	// Adding group keeps the leading zeros, behind a 1 that is then removed.
	return slices.Delete(strconv.AppendUint(dst, group+rest, 10), len(dst), len(dst)+1)
}

func decimalSize(t *table.Type) int {
	switch {
	case t.Precision <= 9:
		return 4
	case t.Precision <= NarrowPrecision:
		return 8
	case t.Precision <= 38:
		return 16
	default:
		return 32
	}
}

// NarrowPrecision is the most digits of a narrow decimal, whose integer fits an int64.
const NarrowPrecision = 18

// PowerOfTen is exact up to narrowPrecision, as those powers are doubles.
func PowerOfTen(n int) int64 { return int64(math.Pow10(n)) }

// NarrowDecimal returns the integer of a stored decimal, if that is narrow, valid and a number.
func NarrowDecimal(t *table.Type, stored []byte) (n int64, ok bool) {
	switch size := len(stored); {
	case size != decimalSize(t), size > 8:
		return 0, false
	case size == 4:
		n = int64(int32(binary.BigEndian.Uint32(stored) ^ 1<<31))
	default:
		n = int64(binary.BigEndian.Uint64(stored) ^ 1<<63)
	}
	limit := PowerOfTen(t.Precision)
	return n, -limit < n && n < limit
}

func AppendNarrowDecimal(t *table.Type, dst []byte, n int64) []byte {
	if decimalSize(t) == 4 {
		return binary.BigEndian.AppendUint32(dst, uint32(n)^1<<31)
	}
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// specialDecimals lists the values that are no numbers, as the byte that fills them and their last byte.
var specialDecimals = [...]struct {
	text       string
	fill, last byte
}{{"nan", 0xff, 0xff}, {"inf", 0xff, 0xfe}, {"+inf", 0xff, 0xfe}, {"-inf", 0, 2}}

// maxDecimalText is room for the text of any stored decimal.
const maxDecimalText = 96

// formatDecimal appends the text of a stored decimal, with every digit of the scale.
func formatDecimal(t *table.Type, dst, stored []byte) ([]byte, error) {
	if n, ok := NarrowDecimal(t, stored); ok {
		if n < 0 {
			dst, n = append(dst, '-'), -n
		}
		return placePoint(t, strconv.AppendInt(dst, n, 10), len(dst)), nil
	}
	size := decimalSize(t)
	if len(stored) != size {
		return dst, fmt.Errorf("a %v has %d bytes, not %d", t, size, len(stored))
	}
	for _, s := range specialDecimals {
		if stored[0] == s.fill && stored[size-1] == s.last && bytes.Count(stored[:size-1], []byte{s.fill}) == size-1 {
			return append(dst, s.text...), nil
		}
	}
	var full [32]byte
	negative := stored[0] < 0x80
	if negative {
		for i := range full {
			full[i] = 0xff
		}
	}
	copy(full[32-size:], stored)
	full[32-size] ^= 0x80
	var w wide
	for i := range w {
		w[i] = binary.BigEndian.Uint64(full[24-8*i:])
	}
	if negative {
		w.negate()
		dst = append(dst, '-')
	}
	start := len(dst)
	if dst = w.appendDigits(dst); len(dst)-start > t.Precision {
		return dst, fmt.Errorf("the value has more digits than a %v", t)
	}
	return placePoint(t, dst, start), nil
}

// placePoint divides the digits in dst[start:] by ten to the scale.
func placePoint(t *table.Type, dst []byte, start int) []byte {
	for len(dst)-start <= t.Scale {
		dst = slices.Insert(dst, start, '0')
	}
	if t.Scale > 0 {
		dst = slices.Insert(dst, len(dst)-t.Scale, '.')
	}
	return dst
}

// parseDecimal appends the stored form of a text such as -3.14, 1e6 or nan. It never rounds.
func parseDecimal(t *table.Type, dst, text []byte) ([]byte, error) {
	size := decimalSize(t)
	whole, fraction, exponent, ok := splitDecimal(text)
	if !ok {
		for _, s := range specialDecimals {
			if bytes.EqualFold(text, []byte(s.text)) {
				return append(append(dst, bytes.Repeat([]byte{s.fill}, size-1)...), s.last), nil
			}
		}
		return dst, fmt.Errorf("%s is not a decimal number", table.Quote(text))
	}
	var w wide
	kept, significant := len(whole)+exponent+t.Scale, 0
	for i := range max(kept, len(whole)+len(fraction)) {
		digit := byte('0')
		if i < len(whole) {
			digit = whole[i]
		} else if i-len(whole) < len(fraction) {
			digit = fraction[i-len(whole)]
		}
		switch {
		case digit == '0' && (i >= kept || significant == 0):
		case i >= kept:
			return dst, fmt.Errorf("%s has more digits after the point than a %v", table.Quote(text), t)
		case significant == t.Precision:
			return dst, fmt.Errorf("%s is too large for a %v", table.Quote(text), t)
		default:
			w.push(digit)
			significant++
		}
	}
	if text[0] == '-' {
		w.negate()
	}
	var full [32]byte
	for i := range w {
		binary.BigEndian.PutUint64(full[24-8*i:], w[i])
	}
	full[32-size] ^= 0x80
	return append(dst, full[32-size:]...), nil
}

// splitDecimal returns the digits before and after the point, and the power of ten.
func splitDecimal(text []byte) (whole, fraction []byte, exponent int, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	if whole, text = cutDigits(text); len(text) > 0 && text[0] == '.' {
		fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 {
		power, err := strconv.ParseInt(string(text[1:]), 10, 12)
		if text[0]|0x20 != 'e' || err != nil {
			return nil, nil, 0, false
		}
		exponent = int(power)
	}
	return whole, fraction, exponent, len(whole)+len(fraction) > 0
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

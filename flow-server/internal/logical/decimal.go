package logical

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// A decimal is stored as the integer value × 10^scale, big-endian, with its sign bit flipped. That is
// the unsigned sum of the integer and the sign bit. A narrow decimal is one whose integer fits an
// int64, which spares it the allocations of package big.

const (
	narrowPrecision = 18
	// maxDecimalText is room for the text of any stored decimal.
	maxDecimalText = 96
)

// specialDecimals lists the values that are no numbers, as the byte that fills them and their last byte.
var specialDecimals = [...]struct {
	text       string
	fill, last byte
}{{"nan", 0xff, 0xff}, {"inf", 0xff, 0xfe}, {"+inf", 0xff, 0xfe}, {"-inf", 0, 2}}

func decimalSize(t *table.Type) int {
	switch {
	case t.Precision <= 9:
		return 4
	case t.Precision <= narrowPrecision:
		return 8
	case t.Precision <= 38:
		return 16
	default:
		return 32
	}
}

func decimalSignBit(size int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*size-1)) }

// powerOfTen is exact up to narrowPrecision, as those powers are doubles.
func powerOfTen(n int) int64 { return int64(math.Pow10(n)) }

// narrowDecimal returns the integer of a stored decimal, if that is narrow, valid and a number.
func narrowDecimal(t *table.Type, stored []byte) (n int64, ok bool) {
	switch size := len(stored); {
	case size != decimalSize(t), size > 8:
		return 0, false
	case size == 4:
		n = int64(int32(binary.BigEndian.Uint32(stored) ^ 1<<31))
	default:
		n = int64(binary.BigEndian.Uint64(stored) ^ 1<<63)
	}
	limit := powerOfTen(t.Precision)
	return n, -limit < n && n < limit
}

func appendNarrowDecimal(t *table.Type, dst []byte, n int64) []byte {
	if decimalSize(t) == 4 {
		return binary.BigEndian.AppendUint32(dst, uint32(n)^1<<31)
	}
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// formatDecimal appends the text of a stored decimal, with every digit of the scale.
func formatDecimal(t *table.Type, dst, stored []byte) ([]byte, error) {
	if n, ok := narrowDecimal(t, stored); ok {
		return placePoint(t, strconv.AppendInt(dst, n, 10), len(dst))
	}
	size := decimalSize(t)
	if len(stored) != size {
		return dst, fmt.Errorf("a %v has %d bytes, not %d", t, size, len(stored))
	}
	for _, s := range specialDecimals {
		if stored[size-1] == s.last && bytes.Count(stored[:size-1], []byte{s.fill}) == size-1 {
			return append(dst, s.text...), nil
		}
	}
	n := new(big.Int).SetBytes(stored)
	return placePoint(t, n.Sub(n, decimalSignBit(size)).Append(dst, 10), len(dst))
}

// placePoint divides the integer in dst[start:] by ten to the scale.
func placePoint(t *table.Type, dst []byte, start int) ([]byte, error) {
	if dst[start] == '-' {
		start++
	}
	if len(dst)-start > t.Precision {
		return dst, fmt.Errorf("the value has more digits than a %v", t)
	}
	for len(dst)-start <= t.Scale {
		dst = slices.Insert(dst, start, '0')
	}
	if t.Scale > 0 {
		dst = slices.Insert(dst, len(dst)-t.Scale, '.')
	}
	return dst, nil
}

// parseDecimal appends the stored form of a text such as -3.14, 1e6 or nan. It never rounds.
func parseDecimal(t *table.Type, dst, text []byte) ([]byte, error) {
	var room [maxDecimalText]byte
	digits, exponent, ok := splitDecimal(room[:0], text)
	if !ok {
		for _, s := range specialDecimals {
			if bytes.EqualFold(text, []byte(s.text)) {
				return append(append(dst, bytes.Repeat([]byte{s.fill}, decimalSize(t)-1)...), s.last), nil
			}
		}
		return dst, fmt.Errorf("%s is not a decimal number", table.Quote(text))
	}
	switch zeros := exponent + t.Scale; {
	case len(digits) == 0:
		return appendDecimal(t, dst, false, nil, 1), nil
	case len(digits)+zeros > t.Precision:
		return dst, fmt.Errorf("%s is too large for a %v", table.Quote(text), t)
	case zeros < 0:
		return dst, fmt.Errorf("%s has more digits after the point than a %v", table.Quote(text), t)
	default:
		return appendDecimal(t, dst, text[0] == '-', digits, zeros), nil
	}
}

// appendDecimal appends the stored form of an integer that is given as its digits and a count of zeros after them.
func appendDecimal(t *table.Type, dst []byte, negative bool, digits []byte, zeros int) []byte {
	if t.Precision <= narrowPrecision {
		n := int64(0)
		for _, digit := range digits {
			n = n*10 + int64(digit-'0')
		}
		if negative {
			n = -n
		}
		return appendNarrowDecimal(t, dst, n*powerOfTen(zeros))
	}
	n, _ := new(big.Int).SetString(string(digits)+strings.Repeat("0", zeros), 10)
	if negative {
		n.Neg(n)
	}
	size := decimalSize(t)
	return append(dst, n.Add(n, decimalSignBit(size)).FillBytes(make([]byte, size))...)
}

// splitDecimal returns the magnitude of a number as digits × 10^exponent. The digits, which it puts
// in room, have no zeros at either end.
func splitDecimal(room, text []byte) (digits []byte, exponent int, ok bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		text = text[1:]
	}
	var fraction []byte
	whole, rest := cutDigits(text)
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if len(rest) > 0 {
		power, err := strconv.ParseInt(string(rest[1:]), 10, 12)
		if rest[0] != 'e' && rest[0] != 'E' || err != nil {
			return nil, 0, false
		}
		exponent = int(power)
	}
	all := append(append(room, whole...), fraction...)
	digits = bytes.TrimRight(all, "0")
	return bytes.TrimLeft(digits, "0"), exponent + len(whole) - len(digits), len(all) > 0
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// Narrow decimals are converted by arithmetic. Wide ones, and every fault, go by way of their text.

// SetRat sets r to a stored decimal.
func SetRat(r *big.Rat, t *table.Type, stored []byte) error {
	if n, ok := narrowDecimal(t, stored); ok {
		setFraction(r, n, powerOfTen(t.Scale))
		return nil
	}
	text, err := formatDecimal(t, nil, stored)
	if err != nil {
		return err
	}
	if _, ok := r.SetString(string(text)); !ok {
		return fmt.Errorf("a big.Rat cannot hold %s; use a string", text)
	}
	return nil
}

// AppendRat appends r as a stored decimal, if that holds it exactly.
func AppendRat(dst []byte, t *table.Type, r *big.Rat) ([]byte, error) {
	if n, ok := scaleRat(t, r); ok {
		return appendNarrowDecimal(t, dst, n), nil
	}
	digits, exact := r.FloatPrec()
	if !exact {
		return dst, fmt.Errorf("%s has no exact decimal form", table.Quote(r.String()))
	}
	return parseDecimal(t, dst, []byte(r.FloatString(digits)))
}

// setFraction is SetFrac64 for a power of ten, which needs no search for a common divisor.
func setFraction(r *big.Rat, n, power int64) {
	for n%2 == 0 && power%2 == 0 {
		n, power = n/2, power/2
	}
	for n%5 == 0 && power%5 == 0 {
		n, power = n/5, power/5
	}
	r.SetInt64(n).Denom().SetInt64(power)
}

// scaleRat returns the integer that a narrow decimal stores for r, if it holds r exactly.
func scaleRat(t *table.Type, r *big.Rat) (int64, bool) {
	if t.Precision > narrowPrecision || !r.Num().IsInt64() || !r.Denom().IsInt64() {
		return 0, false
	}
	n, denominator, power := r.Num().Int64(), r.Denom().Int64(), powerOfTen(t.Scale)
	if power%denominator != 0 {
		return 0, false
	}
	factor := power / denominator
	limit := powerOfTen(t.Precision) / factor
	return n * factor, -limit < n && n < limit
}

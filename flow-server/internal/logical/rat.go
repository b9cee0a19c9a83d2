package logical

import (
	"fmt"
	"math/big"

	"github.com/flowgo/flowgo/flow-server/internal/table"
)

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

package rowcodec

import (
	"fmt"
	"math/big"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var ratType = reflect.TypeFor[big.Rat]()

// ratForm converts narrow decimals by arithmetic, and leaves wide ones and every fault to their text.
func ratForm(t *table.Type) *stringForm {
	text := converted(t, &stringForm{store: storeRatText, load: loadRatText})
	return &stringForm{
		valid: true,
		store: func(b []byte, dst raw.Pointer, arena *raw.Arena) error {
			n, ok := logical.NarrowDecimal(t, b)
			if !ok {
				return text.store(b, dst, arena)
			}
			setRat(raw.As[big.Rat](dst), n, logical.PowerOfTen(t.Scale))
			return nil
		},
		load: func(dst []byte, src raw.Pointer) ([]byte, error) {
			if n, ok := scaleRat(t, raw.As[big.Rat](src)); ok {
				return logical.AppendNarrowDecimal(t, dst, n), nil
			}
			return text.load(dst, src)
		},
	}
}

// setRat is SetFrac64 for a power of ten, which needs no search for a common divisor.
func setRat(r *big.Rat, n, power int64) {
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
	if t.Precision > logical.NarrowPrecision || !r.Num().IsInt64() || !r.Denom().IsInt64() {
		return 0, false
	}
	n, denominator, power := r.Num().Int64(), r.Denom().Int64(), logical.PowerOfTen(t.Scale)
	if power%denominator != 0 {
		return 0, false
	}
	factor := power / denominator
	limit := logical.PowerOfTen(t.Precision) / factor
	return n * factor, -limit < n && n < limit
}

func storeRatText(b []byte, dst raw.Pointer, _ *raw.Arena) error {
	if _, ok := raw.As[big.Rat](dst).SetString(string(b)); !ok {
		return fmt.Errorf("a big.Rat cannot hold %s; use a string", string(b))
	}
	return nil
}

func loadRatText(dst []byte, src raw.Pointer) ([]byte, error) {
	r := raw.As[big.Rat](src)
	digits, exact := r.FloatPrec()
	if !exact {
		return dst, fmt.Errorf("%s has no exact decimal form", table.Quote(r.String()))
	}
	return append(dst, r.FloatString(digits)...), nil
}

package yson

import (
	"fmt"
	"math"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

func (p *plan) loadInt(v raw.Pointer) int64 {
	unused := 64 - 8*p.size
	return int64(v.Load(p.size)<<unused) >> unused
}

// convert turns a scalar into the bits of the plan's bool or number type.
func (p *plan) convert(kind Kind, bits uint64) (uint64, error) {
	switch {
	case p.read == opBool:
		if kind != KindBool {
			return 0, mismatch("a boolean", kind)
		}
		return bits, nil
	case p.read == opFloat:
		return p.convertFloat(kind, bits)
	case kind != KindInt && kind != KindUint:
		return 0, mismatch("an integer", kind)
	}
	highest, unit := uint64(math.MaxUint64)>>(64-8*p.size), uint64(1)
	lowest := int64(0)
	if p.read != opUint {
		highest >>= 1
		lowest = ^int64(highest)
	}
	if p.read == opMilliseconds {
		unit = uint64(time.Millisecond)
		highest, lowest = highest/unit, lowest/int64(unit)
	}
	if negative := kind == KindInt && int64(bits) < 0; negative && int64(bits) < lowest || !negative && bits > highest {
		return 0, fmt.Errorf("expected an integer from %d to %d, the range of %s", lowest, highest, p.typ)
	}
	return bits * unit, nil
}

func (p *plan) convertFloat(kind Kind, bits uint64) (uint64, error) {
	double, ok := asDouble(kind, bits)
	switch {
	case !ok:
		return 0, mismatch("a number", kind)
	case p.size == 8:
		return math.Float64bits(double), nil
	case math.IsInf(float64(float32(double)), 0) && !math.IsInf(double, 0):
		return 0, fmt.Errorf("expected a number in the range of %s", p.typ)
	}
	return uint64(math.Float32bits(float32(double))), nil
}

func asDouble(kind Kind, bits uint64) (float64, bool) {
	switch kind {
	case KindInt:
		return float64(int64(bits)), true
	case KindUint:
		return float64(bits), true
	default:
		return math.Float64frombits(bits), kind == KindDouble
	}
}

// writesBack reports whether a scalar that convert turned into result would be written as it came.
func (p *plan) writesBack(kind Kind, bits, result uint64) bool {
	switch p.read {
	case opFloat:
		return kind == KindDouble && math.Float64bits(p.floatOf(result)) == bits
	case opMilliseconds:
		return kind == KindInt
	default:
		return op(kind) == p.read
	}
}

// roundsInteger reports whether convert made an integer into a float of another value.
func (p *plan) roundsInteger(kind Kind, bits, result uint64) bool {
	if p.read != opFloat || kind == KindDouble {
		return false
	}
	magnitude, float := bits, math.Abs(p.floatOf(result))
	if kind == KindInt && int64(bits) < 0 {
		magnitude = -bits
	}
	return float >= 1<<64 || uint64(float) != magnitude
}

func (p *plan) floatOf(bits uint64) float64 {
	if p.size == 8 {
		return math.Float64frombits(bits)
	}
	return float64(math.Float32frombits(uint32(bits)))
}

// fitsAsItIs reports whether convert would return the bits of any scalar of this kind unchanged.
func (p *plan) fitsAsItIs(kind Kind) bool {
	return op(kind) == p.read && kind <= KindDouble && (p.size == 8 || kind == KindBool)
}

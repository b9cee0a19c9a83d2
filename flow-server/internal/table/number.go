package table

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

var (
	timeType         = reflect.TypeFor[time.Time]()
	durationType     = reflect.TypeFor[time.Duration]()
	ysonDurationType = reflect.TypeFor[yson.Duration]()
)

// isTime also accepts the types that are defined as time.Time, such as yson.Time.
func isTime(g reflect.Type) bool { return g.Kind() == reflect.Struct && g.ConvertibleTo(timeType) }

func isDuration(g reflect.Type) bool { return g == durationType || g == ysonDurationType }

func isZeroTime(src raw.Pointer) bool { return raw.As[time.Time](src).IsZero() }

// scalar plans a type that has no parts.
func (d direction) scalar(t *Type, g reflect.Type) (*codec, error) {
	value := t.ValueType()
	switch k := t.Kind; {
	case value == ValueString:
		return d.text(t, g)
	case k == Bool && g.Kind() == reflect.Bool:
		return boolCodec(t), nil
	case k == Bool:
		return nil, mismatch(t, g, "a bool")
	case value == ValueDouble && g.Kind() == reflect.Float64:
		return floatCodec[float64](t), nil
	case value == ValueDouble && g.Kind() == reflect.Float32:
		return floatCodec[float32](t), nil
	case value == ValueDouble:
		return nil, mismatch(t, g, "a float64 or a float32")
	case k.isInstant() && isTime(g):
		return instantCodec(t), nil
	case k.isInterval() && isDuration(g):
		return intervalCodec(t), nil
	}
	if n, ok := integerOf(g); ok && (!t.Kind.isInstant() || !isDuration(g)) {
		return integerCodec(t, g, n), nil
	}
	switch {
	case t.Kind.isInstant():
		return nil, mismatch(t, g, "a time.Time or an integer")
	case t.Kind.isInterval():
		return nil, mismatch(t, g, "a time.Duration or an integer")
	default:
		return nil, mismatch(t, g, "an integer")
	}
}

// numberCodec makes a codec for a type whose cells are their Bits. load returns only valid ones.
func numberCodec(t *Type, store func(bits uint64, dst raw.Pointer) error, load func(src raw.Pointer) (uint64, error)) *codec {
	value := t.ValueType()
	return &codec{
		read: func(_ *cursor, v Value, dst raw.Pointer, _ *raw.Arena) error {
			if v.Type != value {
				return wrongType(t, v.Type)
			}
			return store(v.Bits, dst)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			bits, err := load(src)
			return appendNumber(dst, value, bits), err
		},
	}
}

// integer describes a Go integer type.
type integer struct {
	bounds
	size   uint8
	signed bool
}

func integerOf(g reflect.Type) (integer, bool) {
	switch k := g.Kind(); {
	case k >= reflect.Int && k <= reflect.Int64:
		return integer{bounds{-1 << (g.Bits() - 1), 1<<(g.Bits()-1) - 1}, uint8(g.Size()), true}, true
	case k >= reflect.Uint && k <= reflect.Uint64:
		return integer{bounds{0, math.MaxUint64 >> (64 - g.Bits())}, uint8(g.Size()), false}, true
	default:
		return integer{}, false
	}
}

func (n *integer) store(dst raw.Pointer, bits uint64) { dst.Store(uintptr(n.size), bits) }

func (n *integer) load(src raw.Pointer) uint64 {
	bits := src.Load(uintptr(n.size))
	if n.size < 8 && n.signed {
		sign := uint64(1) << (8*n.size - 1)
		bits = bits ^ sign - sign
	}
	return bits
}

func integerCodec(t *Type, g reflect.Type, n integer) *codec {
	signed := t.ValueType() == ValueInt64
	return numberCodec(t, func(bits uint64, dst raw.Pointer) error {
		if !n.holds(bits, signed) {
			return outOfRange(bits, signed, g, n.bounds)
		}
		n.store(dst, bits)
		return nil
	}, func(src raw.Pointer) (uint64, error) {
		bits := n.load(src)
		return bits, t.Kind.checkInteger(bits, n.signed)
	})
}

func floatCodec[F float32 | float64](t *Type) *codec {
	return numberCodec(t, func(bits uint64, dst raw.Pointer) error {
		f := math.Float64frombits(bits)
		if math.IsInf(float64(F(f)), 0) && !math.IsInf(f, 0) {
			return fmt.Errorf("%v is outside the range of float32", f)
		}
		*raw.As[F](dst) = F(f)
		return nil
	}, func(src raw.Pointer) (uint64, error) {
		bits := math.Float64bits(float64(*raw.As[F](src)))
		if t.Kind == Double {
			return bits, nil
		}
		return bits, t.checkScalar(Value{Type: ValueDouble, Bits: bits})
	})
}

func boolCodec(t *Type) *codec {
	return numberCodec(t, func(bits uint64, dst raw.Pointer) error {
		*raw.As[bool](dst) = bits == 1
		return nil
	}, func(src raw.Pointer) (uint64, error) {
		return uint64(*raw.As[uint8](src)), nil
	})
}

func instantCodec(t *Type) *codec {
	c := numberCodec(t, func(bits uint64, dst raw.Pointer) (err error) {
		*raw.As[time.Time](dst), err = t.Kind.timeOf(bits)
		return err
	}, func(src raw.Pointer) (uint64, error) {
		return t.Kind.stepsTo(*raw.As[time.Time](src))
	})
	c.unset = isZeroTime
	return c
}

func intervalCodec(t *Type) *codec {
	return numberCodec(t, func(bits uint64, dst raw.Pointer) (err error) {
		*raw.As[time.Duration](dst), err = durationOf(bits)
		return err
	}, func(src raw.Pointer) (uint64, error) {
		bits := uint64(raw.As[time.Duration](src).Microseconds())
		return bits, t.Kind.checkInteger(bits, true)
	})
}

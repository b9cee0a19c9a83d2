package rowcodec

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/gotypes"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var (
	timeType         = reflect.TypeFor[time.Time]()
	durationType     = reflect.TypeFor[time.Duration]()
	ysonDurationType = reflect.TypeFor[yson.Duration]()
)

func isDuration(g reflect.Type) bool { return g == durationType || g == ysonDurationType }

func isZeroTime(src raw.Pointer) bool { return raw.As[time.Time](src).IsZero() }

// scalar plans a type that has no parts.
func (d direction) scalar(t *table.Type, g reflect.Type) (*codec, error) {
	value := t.ValueType()
	n, isInteger := integerOf(g)
	switch k := t.Kind; {
	case value == table.ValueString:
		return d.text(t, g)
	case k == table.Bool && g.Kind() == reflect.Bool:
		return boolCodec(t), nil
	case k == table.Bool:
		return nil, mismatch(t, g, "a bool")
	case value == table.ValueDouble && g.Kind() == reflect.Float64:
		return floatCodec[float64](t), nil
	case value == table.ValueDouble && g.Kind() == reflect.Float32:
		return floatCodec[float32](t), nil
	case value == table.ValueDouble:
		return nil, mismatch(t, g, "a float64 or a float32")
	case k.IsInstant() && gotypes.IsTime(g):
		return instantCodec(t), nil
	case k.IsInstant() && (!isInteger || isDuration(g)):
		return nil, mismatch(t, g, "a time.Time or an integer")
	case k.IsInterval() && isDuration(g):
		return intervalCodec(t), nil
	case k.IsInterval() && !isInteger:
		return nil, mismatch(t, g, "a time.Duration or an integer")
	case !isInteger:
		return nil, mismatch(t, g, "an integer")
	}
	return integerCodec(t, g, n), nil
}

// numberCodec makes a codec for a type whose cells are their Bits. load returns only valid ones.
func numberCodec(t *table.Type, store func(bits uint64, dst raw.Pointer) error, load func(src raw.Pointer) (uint64, error)) *codec {
	value := t.ValueType()
	return &codec{
		read: func(_ *cursor, v table.Value, dst raw.Pointer, _ *raw.Arena) error {
			return store(v.Bits, dst)
		},
		write: func(dst []byte, src raw.Pointer) ([]byte, error) {
			bits, err := load(src)
			return logical.AppendNumber(dst, value, bits), err
		},
	}
}

// integer describes a Go integer type.
type integer struct {
	table.Range
	size   uint8
	signed bool
}

func integerOf(g reflect.Type) (integer, bool) {
	switch k := g.Kind(); {
	case k >= reflect.Int && k <= reflect.Int64:
		return integer{table.Range{Min: -1 << (g.Bits() - 1), Max: 1<<(g.Bits()-1) - 1}, uint8(g.Size()), true}, true
	case k >= reflect.Uint && k <= reflect.Uint64:
		return integer{table.Range{Max: math.MaxUint64 >> (64 - g.Bits())}, uint8(g.Size()), false}, true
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

func integerCodec(t *table.Type, g reflect.Type, n integer) *codec {
	signed := t.ValueType() == table.ValueInt64
	return numberCodec(t, func(bits uint64, dst raw.Pointer) error {
		if !n.Holds(bits, signed) {
			return logical.OutOfRange(bits, signed, g, n.Range)
		}
		n.store(dst, bits)
		return nil
	}, func(src raw.Pointer) (uint64, error) {
		bits := n.load(src)
		return bits, logical.CheckInteger(t.Kind, bits, n.signed)
	})
}

func floatCodec[F float32 | float64](t *table.Type) *codec {
	return numberCodec(t, func(bits uint64, dst raw.Pointer) error {
		f := math.Float64frombits(bits)
		if math.IsInf(float64(F(f)), 0) && !math.IsInf(f, 0) {
			return fmt.Errorf("%v is outside the range of float32", f)
		}
		*raw.As[F](dst) = F(f)
		return nil
	}, func(src raw.Pointer) (uint64, error) {
		bits := math.Float64bits(float64(*raw.As[F](src)))
		if t.Kind == table.Double {
			return bits, nil
		}
		return bits, logical.CheckScalar(t, table.Value{Type: table.ValueDouble, Bits: bits})
	})
}

func boolCodec(t *table.Type) *codec {
	return numberCodec(t, func(bits uint64, dst raw.Pointer) error {
		*raw.As[bool](dst) = bits == 1
		return nil
	}, func(src raw.Pointer) (uint64, error) {
		return uint64(*raw.As[uint8](src)), nil
	})
}

func instantCodec(t *table.Type) *codec {
	c := numberCodec(t, func(bits uint64, dst raw.Pointer) (err error) {
		*raw.As[time.Time](dst), err = logical.TimeOf(t.Kind, bits)
		return err
	}, func(src raw.Pointer) (uint64, error) {
		return logical.StepsTo(t.Kind, *raw.As[time.Time](src))
	})
	c.unset = isZeroTime
	return c
}

func intervalCodec(t *table.Type) *codec {
	return numberCodec(t, func(bits uint64, dst raw.Pointer) error {
		if micros := int64(bits); micros < -logical.MaxDuration || micros > logical.MaxDuration {
			return fmt.Errorf("%d microseconds do not fit a time.Duration; use an int64", micros)
		}
		*raw.As[time.Duration](dst) = time.Duration(bits) * time.Microsecond
		return nil
	}, func(src raw.Pointer) (uint64, error) {
		bits := uint64(raw.As[time.Duration](src).Microseconds())
		return bits, logical.CheckInteger(t.Kind, bits, true)
	})
}

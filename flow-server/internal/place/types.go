package place

import (
	"math"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// Type reads a value only to refuse one of another type, or one out of range.
type Type func(*Place)

// Keys is a table of a map's keys, with the type of each.
type Keys map[string]Type

// The plain types. Int has 32 bits, as most of the worker's integers do.
var (
	Anything Type = func(*Place) {}
	Flag     Type = func(p *Place) { p.Flag(false) }
	Int           = IntFrom(math.MinInt32)
	Int64    Type = func(p *Place) { Value[int64](p, 0) }
	Uint64   Type = func(p *Place) { Value[uint64](p, 0) }
	Float    Type = func(p *Place) { Value(p, 0.0) }
	Size     Type = func(p *Place) { p.Size(0) }
	Duration Type = func(p *Place) { p.Duration(0) }
	Text     Type = func(p *Place) { p.Text("") }
	List     Type = func(p *Place) { p.List() }
	Map      Type = func(p *Place) { p.Map() }
)

// The types whose values are above zero.
var (
	PositiveSize     Type = func(p *Place) { Positive[yson.Size](p, 0) }
	PositiveDuration Type = func(p *Place) { Positive[time.Duration](p, 0) }
	PositiveInt64    Type = func(p *Place) { Positive[int64](p, 0) }
	PositiveInt           = Both(PositiveInt64, IntFrom(1))
)

// Both is for a value that must be of two types.
func Both(first, second Type) Type {
	return func(p *Place) {
		first(p)
		second(p)
	}
}

// Optional also takes #.
func Optional(t Type) Type {
	return func(p *Place) {
		if p.null == nil {
			t(p)
		}
	}
}

// Between is a number within two bounds, both included.
func Between[T int | float64](least, most T) Type {
	return func(p *Place) { Within(p, least, least, most) }
}

// IntFrom is an integer of 32 bits with a lower bound.
func IntFrom(least int) Type { return Between(least, math.MaxInt32) }

// AtLeast is a number or a duration with a lower bound.
func AtLeast[T int64 | float64 | time.Duration](least T) Type {
	return where("at least", least, func(value T) bool { return value >= least })
}

// Above is a number that exceeds a bound.
func Above(bound float64) Type {
	return where("above", bound, func(value float64) bool { return value > bound })
}

// Below is a number that stays under a bound.
func Below(bound float64) Type {
	return where("below", bound, func(value float64) bool { return value < bound })
}

func where[T any](relation string, bound T, holds func(T) bool) Type {
	return func(p *Place) {
		if value := Value(p, bound); p.Node != nil && !holds(value) {
			p.Refusef("%s must be %s %v, not %s", p.subject(), relation, bound, p)
		}
	}
}

// Enum is a member of an enumeration, whose members are numbered from first.
func Enum(first int, members ...string) Type {
	return func(p *Place) {
		if p.Node != nil && p.Node.Kind == yson.KindInt {
			Within(p, first, first, first+len(members)-1)
		} else {
			Choice(p, "", members...)
		}
	}
}

// Struct is a map that has no keys but those of the tables.
func Struct(tables ...Keys) Type {
	return func(p *Place) {
		p.Map()
		for _, keys := range tables {
			p.AllowKeys(keys)
		}
		p.Finish()
	}
}

// Named is a map from names of the given sort to values of one type.
func Named(noun string, t Type) Type {
	return func(p *Place) {
		p.Map()
		for _, entry := range p.Entries(noun) {
			t(entry)
		}
	}
}

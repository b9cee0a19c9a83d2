package yson

import (
	"errors"
	"time"
)

// Marshaler is a type that spells itself as one YSON node, in any format.
type Marshaler interface {
	MarshalYSON() ([]byte, error)
}

// StreamMarshaler is a type that writes itself as one node.
type StreamMarshaler interface {
	MarshalYSON(w *Writer) error
}

// Unmarshaler is a type that reads itself from the bytes of one node, attributes included. It may
// keep them.
type Unmarshaler interface {
	UnmarshalYSON(data []byte) error
}

// StreamUnmarshaler is a type that reads itself from a Reader of one node.
type StreamUnmarshaler interface {
	UnmarshalYSON(r *Reader) error
}

// RawValue is one node that stays encoded. Reading copies its bytes, attributes included. Writing
// checks them and respells them in the format at hand.
type RawValue []byte

// ValueWithAttrs is what an interface receives, by pointer, for a node that has attributes.
type ValueWithAttrs struct {
	Attrs map[string]any `yson:",attrs"`
	Value any            `yson:",value"`
}

// Duration is a time.Duration that is written as whole milliseconds.
type Duration time.Duration

// Size is a number of bytes. [Node.Decode] also reads it from strings such as "500K" and "2Gi".
type Size int64

// Time is a time.Time that is written as YTsaurus writes it: in UTC, to the microsecond.
type Time time.Time

const (
	timeLayout = "2006-01-02T15:04:05.000000Z"
	zeroTime   = "#"
)

// IsZero reports whether t is the zero time.
func (t Time) IsZero() bool { return time.Time(t).IsZero() }

// MarshalText returns the time, or "#" if it is zero.
func (t Time) MarshalText() ([]byte, error) {
	if t.IsZero() {
		return []byte(zeroTime), nil
	}
	utc := time.Time(t).UTC()
	if utc.Year() < 0 || utc.Year() > 9999 {
		return nil, errors.New("the year is outside 0 to 9999")
	}
	return utc.AppendFormat(nil, timeLayout), nil
}

// UnmarshalText reads what MarshalText returns.
func (t *Time) UnmarshalText(text []byte) error {
	if string(text) == zeroTime {
		*t = Time{}
		return nil
	}
	parsed, err := time.Parse(timeLayout, string(text))
	if err != nil {
		return errors.New("expected a time such as " + timeLayout)
	}
	*t = Time(parsed)
	return nil
}

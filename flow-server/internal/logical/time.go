package logical

import (
	"fmt"
	"math"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

const (
	secondsPerDay = 24 * 60 * 60
	// maxSeconds is further from 1970 than any time type reaches, and still fits an int64 as microseconds.
	maxSeconds = math.MaxInt64/1_000_000 - 1
)

// MaxDuration is the most microseconds that a time.Duration holds.
const MaxDuration = int64(math.MaxInt64 / time.Microsecond)

// TimeOf returns the point in time, in UTC, that a cell of an instant kind holds.
func TimeOf(k table.Kind, bits uint64) (time.Time, error) {
	if err := CheckInteger(k, bits, k.ValueType() == table.ValueInt64); err != nil {
		return time.Time{}, err
	}
	return TimeAt(k, bits), nil
}

// TimeAt is [TimeOf] for a cell that is known to be in range.
func TimeAt(k table.Kind, bits uint64) time.Time {
	return time.UnixMicro(int64(bits) * k.Step()).UTC()
}

// StepsTo returns the cell for a point in time, rounded down to the kind's step.
// A date is the one that the calendar shows in t's own location.
func StepsTo(k table.Kind, t time.Time) (uint64, error) {
	valid := k.Range()
	steps := t.Unix()
	switch {
	case steps < -maxSeconds || steps > maxSeconds:
		steps = math.MinInt64
	case k.Step() == 1:
		steps = t.UnixMicro()
	case k == table.Date || k == table.Date32:
		_, offset := t.Zone()
		steps += int64(offset)
		if steps < 0 {
			steps -= secondsPerDay - 1
		}
		steps /= secondsPerDay
	}
	if !valid.Holds(uint64(steps), true) {
		first, last := TimeAt(k, uint64(valid.Min)), TimeAt(k, valid.Max)
		return 0, fmt.Errorf("%s is outside the range of %v, %s to %s",
			t.Format(time.RFC3339), k, first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	return uint64(steps), nil
}

// ParseTime is [yson.ParseTime] for a value of a row, which an error may quote.
func ParseTime(text string) (time.Time, error) {
	t, err := yson.ParseTime(text)
	if err != nil {
		return t, fmt.Errorf("%s is not a time such as 2024-05-01T12:00:00Z", table.Quote(text))
	}
	return t, nil
}

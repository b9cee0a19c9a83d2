package table

import (
	"fmt"
	"math"
	"time"
)

const (
	secondsPerDay = day / second
	// maxDuration is the most microseconds that a time.Duration holds.
	maxDuration = int64(math.MaxInt64 / time.Microsecond)
)

// timeOf returns the point in time, in UTC, that a cell of an instant kind holds.
func (k Kind) timeOf(bits uint64) (time.Time, error) {
	if err := k.checkInteger(bits, kinds[k].value == ValueInt64); err != nil {
		return time.Time{}, err
	}
	return k.timeAt(bits), nil
}

// timeAt is timeOf for a cell that is known to be in range.
func (k Kind) timeAt(bits uint64) time.Time { return time.UnixMicro(int64(bits) * kinds[k].step).UTC() }

// stepsTo returns the cell for a point in time, rounded down to the kind's step.
// A date is the one that the calendar shows in t's own location.
func (k Kind) stepsTo(t time.Time) (uint64, error) {
	info := &kinds[k]
	steps := t.Unix()
	switch {
	case steps < wideStart/second-secondsPerDay || steps > wideEnd/second+secondsPerDay:
		steps = math.MinInt64
	case info.step == microsecond:
		steps = t.UnixMicro()
	case info.step == day:
		_, offset := t.Zone()
		steps += int64(offset)
		if steps < 0 {
			steps -= secondsPerDay - 1
		}
		steps /= secondsPerDay
	}
	if !info.holds(uint64(steps), true) {
		first, last := k.timeAt(uint64(info.min)), k.timeAt(info.max)
		return 0, fmt.Errorf("%s is outside the range of %v, %s to %s",
			t.Format(time.RFC3339), k, first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	return uint64(steps), nil
}

// durationOf returns what a cell of an interval kind holds.
func durationOf(bits uint64) (time.Duration, error) {
	if micros := int64(bits); micros < -maxDuration || micros > maxDuration {
		return 0, fmt.Errorf("%d microseconds do not fit a time.Duration; use an int64", micros)
	}
	return time.Duration(bits) * time.Microsecond, nil
}

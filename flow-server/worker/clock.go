package worker

import (
	"fmt"
	"math"
	"time"
)

const (
	// maxTimestamp, about the year 2100, is the latest time that a message may have.
	maxTimestamp = 4102434000
	infinity     = math.MaxUint64
)

// never is later than any time that the clock can reach.
var never = toTime(maxTimestamp + 1)

// now returns the clock in Unix seconds. Messages, timers and watermarks count whole seconds, as on a
// cluster, but the clock keeps the fraction, so that small steps add up.
func (w *Worker) now() uint64 { return uint64(w.clock.Unix()) }

// moveTo moves the clock up to t, unless it is already past that.
func (w *Worker) moveTo(t time.Time) {
	if t.After(w.clock) {
		w.clock = t.UTC()
	}
}

func (w *Worker) clockFollowsEvents() bool { return !w.fixedClock }

func timestamp(t time.Time) (uint64, error) {
	if seconds := t.Unix(); seconds >= 1 && seconds <= maxTimestamp {
		return uint64(seconds), nil
	}
	return 0, fmt.Errorf("%s is not a Flow timestamp, which lies after 1970-01-01T00:00:00Z and before the year 2100", t.UTC().Format(time.RFC3339))
}

func toTime(timestamp uint64) time.Time { return time.Unix(int64(timestamp), 0).UTC() }

// seconds rounds down, as a real worker does with a delay that it applies to a timestamp.
func seconds(d time.Duration) uint64 { return uint64(max(d, 0) / time.Second) }

// earlier subtracts, stopping at 0.
func earlier(timestamp, by uint64) uint64 { return timestamp - min(timestamp, by) }

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

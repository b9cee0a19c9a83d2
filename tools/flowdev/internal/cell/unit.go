package cell

import (
	"fmt"
	"math"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

const (
	// A count of seconds between these is a time between 1973 and 2106.
	firstLikely, lastLikely = 1e8, 4.3e9
	// A count of days between these is a recent date, whether it starts from 1970 or, as in a spreadsheet, from 1900.
	firstLikelyDay, lastLikelyDay = 15_000, 50_000
)

// checkUnit refuses a number that is likelier to count something else than the steps of its type.
// One that falls in 1970 and has no likelier meaning gets a warning.
func (c *column) checkUnit(t *valueType, n *yson.Node, count float64) error {
	const year = 365 * 24 * 60 * 60
	switch {
	case isDateInDigits(n, count):
		return fmt.Errorf("the time %s is in doubt; put it in quotes if it is a date, or say what it counts since 1970 with %s (d, s, ms, us or ns)",
			literalOf(n), c.Advise("time_unit=s"))
	case c.isUnitInDoubt(t, count):
		return fmt.Errorf("the unit of the time %.80s is in doubt; write it as a date, or say what it counts since 1970 with %s (d, s, ms, us or ns)",
			literalOf(n), c.Advise("time_unit="+likelyUnit(count)))
	case count > 0 && count*t.step.Seconds() < year && !c.warned:
		c.warn("%s is a %s in 1970; time_unit in --format says what it counts", literalOf(n), t.name)
	}
	return nil
}

// isDateInDigits reports whether a number is such as 20250304.
func isDateInDigits(n *yson.Node, count float64) bool {
	if count < 1900_01_01 || count > 2100_01_01 {
		return false
	}
	_, err := time.Parse("20060102", literalOf(n))
	return err == nil
}

// isUnitInDoubt reports whether a number gives an unlikely time in the steps of its type, but a likely one in other units.
func (c *column) isUnitInDoubt(t *valueType, count float64) bool {
	size := math.Abs(count)
	seconds := size * t.step.Seconds()
	switch {
	case count == 0:
		return false
	case c.Spreadsheet && (t.step == day || seconds < firstLikely):
		return true // A spreadsheet counts days, from 1900 or from 1904.
	case seconds < firstLikely:
		return size >= firstLikely || count >= firstLikelyDay && count <= lastLikelyDay
	}
	return seconds >= firstLikely*1e3 && count > 0 && count < lastLikely*1e9
}

func likelyUnit(count float64) string {
	for _, name := range []string{"d", "s", "ms", "us"} {
		if math.Abs(count)*units[name].Seconds() < lastLikely {
			return name
		}
	}
	return "ns"
}

package cell

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

// units are the values of the setting time_unit.
var units = map[string]time.Duration{"d": day, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// timeParts cuts a time into a date, a clock and a zone. It drops a weekday, and a zone's name after its offset.
var timeParts = regexp.MustCompile(`^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?(.+?)` +
	`(?:(?:T|:|,? (?:AT )?)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?) ?` +
	`(?:UTC|GMT|(?:UTC|GMT)?(Z|[+-]\d\d(?::?\d\d)?)(?: [A-Z]+| [+-]\d+| \(.*\)|\[.*\])?)?)?$`)

// The layouts of package time for each part. The names of zones are left out, since several share one.
var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2/Jan/2006",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "2006-Jan-2",
		"Jan. 2, 2006", "2. January 2006", "2 Jan, 2006", "2 January, 2006", "2Jan2006", "2-January-2006",
	}
	orderedLayouts = map[string][]string{
		"dmy": {"2/1/2006", "2.1.2006", "2-1-2006"},
		"mdy": {"1/2/2006", "1.2.2006", "1-2-2006"},
	}
	shortYearLayouts = map[string][]string{
		"dmy": {"2/1/06", "2.1.06", "2-1-06", "2-Jan-06", "2 Jan 06"},
		"mdy": {"1/2/06", "1.2.06", "1-2-06"},
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	zoneLayouts  = []string{"Z07:00", "Z0700", "Z07"}
	// These put the year last.
	wholeLayouts = []string{time.ANSIC, time.RubyDate, "Mon Jan _2 15:04:05 UTC 2006"}
)

func (c *column) adaptInstant(t *valueType, n *yson.Node) error {
	switch n.Kind {
	case yson.KindInt:
		return c.adaptCount(t, n, float64(n.Int))
	case yson.KindUint:
		return c.adaptCount(t, n, float64(n.Uint))
	case yson.KindDouble:
		return c.adaptCount(t, n, n.Double)
	case yson.KindString:
		if !isUsualTime(t, n.Text) {
			return c.adaptTimeText(t, n)
		}
	}
	return nil
}

// isUsualTime reports whether a text is as flowdev writes the type, so that it need not be parsed twice.
func isUsualTime(t *valueType, text string) bool {
	const seconds, microseconds = len("2006-01-02T15:04:05Z"), len("2006-01-02T15:04:05.000000Z")
	switch size := len(text); {
	case size < len(time.DateOnly) || text[4] != '-' || text[7] != '-':
		return false
	case size == len(time.DateOnly):
		return true
	case text[10] != 'T' || text[size-1] != 'Z' || t.step == day:
		return false
	default:
		return size == seconds || size > seconds && size <= microseconds && text[19] == '.' && t.step == time.Microsecond
	}
}

func (c *column) adaptTimeText(t *valueType, n *yson.Node) error {
	instant, err := yson.ParseTime(n.Text)
	if err == nil && (c.TimeUnit == "" || !isInteger(n.Text)) {
		c.setInstant(t, n, instant)
		return nil
	}
	if number, ok := parseNumber(n.Text); ok {
		number.Text = n.Text
		*n = number
		return c.adaptInstant(t, n)
	}
	if instant, err = c.parseTime(n.Text); err != nil {
		return err
	}
	c.setInstant(t, n, instant)
	return nil
}

func (c *column) setInstant(t *valueType, n *yson.Node, instant time.Time) {
	_, offset := instant.Zone()
	if local := instant.Add(time.Duration(offset) * time.Second); !local.Truncate(t.step).Equal(local) {
		c.warn("%s is finer than a %s, which cuts off the rest", instant.Format(time.RFC3339Nano), t.name)
	}
	setText(n, instant.Format(time.RFC3339Nano))
}

func (c *column) parseTime(text string) (time.Time, error) {
	const longest = 100
	var parts []string
	if len(text) <= longest {
		parts = timeParts.FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	}
	if parts != nil {
		date, dateOK, err := c.parseDate(parts[1])
		if err != nil {
			return date, err
		}
		clock, clockOK := parseAny(clockLayouts, cmp.Or(strings.ReplaceAll(parts[2], " ", ""), "0:00"))
		zone, zoneOK := parseAny(zoneLayouts, cmp.Or(parts[3], "Z"))
		if dateOK && clockOK && zoneOK {
			return time.Date(date.Year(), date.Month(), date.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone.Location()), nil
		}
	}
	if instant, ok := parseAny(wholeLayouts, text); ok {
		return instant, nil
	}
	return time.Time{}, fmt.Errorf("%.80q is not a time such as 2024-05-01T12:00:00Z, with UTC or an offset for its zone", text)
}

// parseDate remembers the last date, since trying the layouts is slow and rows tend to come in order.
func (c *column) parseDate(text string) (time.Time, bool, error) {
	if text == c.dateText {
		return c.date, true, nil
	}
	date, ok, err := c.parseNewDate(text)
	if ok {
		c.dateText, c.date = strings.Clone(text), date // The next row takes over the memory of the text.
	}
	return date, ok, err
}

func (c *column) parseNewDate(text string) (_ time.Time, ok bool, _ error) {
	if date, ok := parseAny(dateLayouts, text); ok {
		return date, true, nil
	}
	if c.DateOrder != "" {
		date, ok := parseAny(slices.Concat(orderedLayouts[c.DateOrder], shortYearLayouts[c.DateOrder]), text)
		return date, ok, nil
	}
	dayFirst, isDayFirst := parseAny(orderedLayouts["dmy"], text)
	monthFirst, isMonthFirst := parseAny(orderedLayouts["mdy"], text)
	switch {
	case isDayFirst && (!isMonthFirst || dayFirst.Equal(monthFirst)):
		return dayFirst, true, nil
	case isMonthFirst && !isDayFirst:
		return monthFirst, true, nil
	}
	if _, isShort := parseAny(slices.Concat(shortYearLayouts["dmy"], shortYearLayouts["mdy"]), text); isShort || isDayFirst {
		return time.Time{}, false, fmt.Errorf("the date %q is ambiguous; give the order of day, month and year with %s or mdy",
			text, c.Advise("date_order=dmy"))
	}
	return time.Time{}, false, nil
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// adaptCount reads a number as the steps of its type since 1970, or as the units that the user has named.
func (c *column) adaptCount(t *valueType, n *yson.Node, count float64) error {
	if c.TimeUnit == "" {
		return c.checkUnit(t, n, count)
	}
	literal := literalOf(n)
	const lastSecond = 253402300799 // of the year 9999
	unit := units[c.TimeUnit]
	if !(math.Abs(count)*unit.Seconds() <= lastSecond) {
		return fmt.Errorf("%.80s is no time in the unit %s", literal, c.TimeUnit)
	}
	if n.Kind == yson.KindDouble {
		literal = strconv.FormatFloat(count, 'f', -1, 64)
	}
	exact, _ := new(big.Rat).SetString(literal)
	exact.Mul(exact, big.NewRat(int64(unit), 1))
	nanoseconds := new(big.Int).Div(exact.Num(), exact.Denom())
	seconds, rest := nanoseconds.DivMod(nanoseconds, big.NewInt(int64(time.Second)), new(big.Int))
	c.setInstant(t, n, time.Unix(seconds.Int64(), rest.Int64()).UTC())
	return nil
}

func literalOf(number *yson.Node) string {
	return cmp.Or(number.Text, strings.TrimSuffix(number.String(), "u"))
}

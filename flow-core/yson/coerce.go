package yson

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The patterns compile on first use, so that programs start without paying for them.
var (
	durationPattern = lazyPattern(`^(\d+)(?:\.(\d{1,6})\d*)?(w|d|h|m|s|ms|us|ns|)$`)
	sizePattern     = lazyPattern(`^([+-]?\d+)([KMGTPE]?)(i?)$`)
	timePattern     = lazyPattern(`^(\d{4}-\d\d-\d\d|\d{8})` +
		`(?:[Tt ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?|\d{4}|\d{6})(?:[Zz]|[\s\v]?([+-]\d\d):?(\d\d)?)?)?$`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func toString(n *Node) (string, error) {
	if n.Kind != KindString {
		return "", mismatch("a string", n.Kind)
	}
	return n.Text, nil
}

func toBool(n *Node) (bool, error) {
	switch {
	case n.Kind == KindBool:
		return n.Bool, nil
	case (n.Kind == KindInt || n.Kind == KindUint) && n.bits() <= 1:
		return n.bits() == 1, nil
	case n.Kind == KindString && (n.Text == "true" || n.Text == "1"):
		return true, nil
	case n.Kind == KindString && (n.Text == "false" || n.Text == "0"):
		return false, nil
	}
	return false, mismatch("%true or %false", n.Kind)
}

var errLongDuration = errors.New("expected a duration of at most 292 years")

func toDuration(n *Node) (time.Duration, error) {
	if n.Kind == KindString {
		return parseDuration(n.Text)
	}
	milliseconds, ok := asDouble(n.Kind, n.bits())
	switch {
	case !ok:
		return 0, mismatch(`milliseconds or a duration such as "10s"`, n.Kind)
	case milliseconds < 0, math.IsNaN(milliseconds):
		return 0, errors.New("expected a duration of zero or more")
	case milliseconds > float64(math.MaxInt64/time.Millisecond):
		return 0, errLongDuration
	case n.Kind == KindDouble:
		return time.Duration(milliseconds*1000) * time.Microsecond, nil
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

func parseDuration(text string) (time.Duration, error) {
	parts := durationPattern().FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New(`expected a duration such as "10s" or "1.5h": one number and one of w, d, h, m, s, ms, us, ns`)
	}
	unit := map[string]time.Duration{
		"w": 7 * 24 * time.Hour, "d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second,
		"": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
	}[parts[3]]
	whole, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil || whole > int64(math.MaxInt64/unit) {
		return 0, errLongDuration
	}
	millionths, _ := addDigits(0, []byte(parts[2] + "000000")[:6], 0)
	total := time.Duration(whole)*unit + time.Duration(millionths)*(unit/time.Microsecond)/1000
	if total < 0 {
		return 0, errLongDuration
	}
	return total.Truncate(time.Microsecond), nil
}

func toTime(n *Node) (time.Time, error) {
	if n.Kind == KindString {
		t, err := ParseTime(n.Text)
		return t.UTC().Truncate(time.Microsecond), err
	}
	number, ok := asDouble(n.Kind, n.bits())
	if !ok {
		return time.Time{}, mismatch("a time", n.Kind)
	}
	count := n.bits()
	if n.Kind == KindDouble {
		count = uint64(min(number, 1<<62))
	}
	// The magnitude tells the unit.
	switch {
	case number < 0, math.IsNaN(number), count >= 1<<62:
		return time.Time{}, errors.New("expected a time between 1970 and 2109")
	case count < 1<<42:
		return time.UnixMilli(int64(count)).UTC(), nil
	case count < 1<<52:
		return time.UnixMicro(int64(count)).UTC(), nil
	}
	return time.UnixMicro(int64(count / 1000)).UTC(), nil
}

// ParseTime reads an ISO 8601 time as a Flow worker does: a date, then optionally T or a space with
// hh:mm[:ss[.fraction]], and after that optionally Z or ±hh[:mm], which may follow a space. The dashes may be
// left out, and so may the colons where there is no fraction. A time without an offset is in UTC, and a leap
// second is the start of the next minute. The error does not quote the text.
func ParseTime(text string) (time.Time, error) {
	// The usual spelling needs no pattern. The checks of two bytes rule out 1:02:03 and 01:02:03,4, which only Go accepts.
	if len(text) > len(time.DateTime) && text[13] == ':' && text[19] != ',' {
		if t, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil {
			return t, nil
		}
	}
	if parts := timePattern().FindStringSubmatch(text); parts != nil {
		if t, ok := joinTime(parts[1], parts[2], parts[3], parts[4]); ok {
			return t, nil
		}
	}
	return time.Time{}, errors.New(`expected a time such as "2024-01-31" or "2024-01-31T12:00:00Z"`)
}

// joinTime makes a time of the parts that timePattern has found. All but the date may be empty.
func joinTime(date, clock, zoneHours, zoneMinutes string) (time.Time, bool) {
	clock = strings.ReplaceAll(clock, ":", "")
	clock += "000000"[min(len(clock), 6):]
	var leap time.Duration
	if clock[4:6] == "60" {
		clock, leap = clock[:4]+"59"+clock[6:], time.Second
	}
	zone := cmp.Or(zoneHours, "+00") + cmp.Or(zoneMinutes, "00")
	t, err := time.ParseInLocation("20060102150405-0700", strings.ReplaceAll(date, "-", "")+clock+zone, time.UTC)
	return t.Add(leap), err == nil
}

var errLargeSize = errors.New(`expected a size below "8Ei"`)

func toSize(n *Node) (Size, error) {
	switch {
	case n.Kind == KindString:
		return parseSize(n.Text)
	case n.Kind == KindUint && n.Uint > math.MaxInt64:
		return 0, errLargeSize
	case n.Kind == KindInt, n.Kind == KindUint:
		return Size(n.bits()), nil
	}
	return 0, mismatch(`bytes or a size such as "2Gi"`, n.Kind)
}

func parseSize(text string) (Size, error) {
	parts := sizePattern().FindStringSubmatch(text)
	if parts == nil {
		return 0, errors.New(`expected a size such as "500K" or "2Gi": an integer, one of K, M, G, T, P, E, and i for powers of 1024`)
	}
	size, err := strconv.ParseInt(parts[1], 10, 64)
	if err != nil {
		return 0, errLargeSize
	}
	base := int64(1000)
	if parts[3] == "i" {
		base = 1024
	}
	for range strings.Index(" KMGTPE", parts[2]) {
		if size > math.MaxInt64/base || size < math.MinInt64/base {
			return 0, errLargeSize
		}
		size *= base
	}
	return Size(size), nil
}

package logical

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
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

// A zoned value is a time in UTC and the id that YTsaurus gives a zone. We do not know the zones
// behind the ids, so a time.Time carries the id as the name of a location at UTC, such as "#1".
const zoneMark = "#"

// zonedKinds says that a zoned kind holds a value of the kind base in width bytes.
var zonedKinds = [...]struct {
	base  table.Kind
	width int
}{
	table.TzDate: {table.Date, 2}, table.TzDatetime: {table.Datetime, 4}, table.TzTimestamp: {table.Timestamp, 8},
	table.TzDate32: {table.Date32, 4}, table.TzDatetime64: {table.Datetime64, 8}, table.TzTimestamp64: {table.Timestamp64, 8},
}

// isZoneID reports whether the worker takes an id. 0 is GMT, and two ids are out of use.
func isZoneID(id uint16) bool { return id < 600 && id != 586 && id != 593 }

func zoneName(id uint16) string { return zoneMark + strconv.Itoa(int(id)) }

func parseZoneName(name string) (id uint16, ok bool) {
	digits, marked := strings.CutPrefix(name, zoneMark)
	if !marked {
		return 0, false
	}
	n, err := strconv.ParseUint(digits, 10, 16)
	return uint16(n), err == nil && isZoneID(uint16(n))
}

// signBit returns the bit that a stored value of a zoned kind has flipped, so that its bytes sort as it does.
func signBit(k table.Kind) uint64 {
	if zonedKinds[k].base.ValueType() != table.ValueInt64 {
		return 0
	}
	return 1 << (8*zonedKinds[k].width - 1)
}

// splitZoned returns the time, in UTC, and the zone id of a stored value of a zoned kind.
func splitZoned(k table.Kind, stored []byte) (time.Time, uint16, error) {
	width := zonedKinds[k].width
	if len(stored) != width+2 {
		return time.Time{}, 0, fmt.Errorf("a %v has %d bytes, not %d", k, width+2, len(stored))
	}
	id := binary.BigEndian.Uint16(stored[width:])
	if !isZoneID(id) {
		return time.Time{}, 0, fmt.Errorf("%d is not the id of a time zone", id)
	}
	var full [8]byte
	copy(full[8-width:], stored)
	t, err := TimeOf(zonedKinds[k].base, binary.BigEndian.Uint64(full[:])-signBit(k))
	return t, id, err
}

// ZonedTime returns a stored value of a zoned kind as a time that is written back unchanged.
func ZonedTime(k table.Kind, stored []byte) (time.Time, error) {
	t, id, err := splitZoned(k, stored)
	if id != 0 {
		t = t.In(time.FixedZone(zoneName(id), 0))
	}
	return t, err
}

// AppendZoned appends the stored form of t. UTC and time.Local are stored as GMT.
func AppendZoned(k table.Kind, dst []byte, t time.Time) ([]byte, error) {
	name := t.Location().String()
	id, ok := parseZoneName(name)
	if !ok && t.Location() != time.UTC && t.Location() != time.Local {
		return dst, notZoneID(cmp.Or(name, t.Format("-07:00")))
	}
	info := zonedKinds[k]
	steps, err := StepsTo(info.base, t)
	var full [8]byte
	binary.BigEndian.PutUint64(full[:], steps+signBit(k))
	return binary.BigEndian.AppendUint16(append(dst, full[8-info.width:]...), id), err
}

func notZoneID(name string) error {
	return fmt.Errorf("%s is not a time zone id: use UTC, or name the location by YTsaurus's number for it, as in #1", table.Quote(name))
}

// formatZoned appends a text such as 2024-05-01T12:00:00Z[#1].
func formatZoned(k table.Kind, dst, stored []byte) ([]byte, error) {
	t, id, err := splitZoned(k, stored)
	dst = t.AppendFormat(dst, time.RFC3339Nano)
	if id != 0 {
		dst = append(append(append(dst, '['), zoneName(id)...), ']')
	}
	return dst, err
}

func parseZoned(k table.Kind, dst, text []byte) ([]byte, error) {
	instant, name, named := strings.Cut(strings.TrimSuffix(string(text), "]"), "[")
	t, err := ParseTime(instant)
	if err != nil {
		return dst, err
	}
	if named {
		if _, ok := parseZoneName(name); !ok {
			return dst, notZoneID(name)
		}
		_, offset := t.Zone()
		t = t.In(time.FixedZone(name, offset))
	}
	return AppendZoned(k, dst, t)
}

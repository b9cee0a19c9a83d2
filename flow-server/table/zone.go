package table

import (
	_ "embed" // for the list of zones
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A job's container may have no zone files.
)

// zoneNames lists the zones in the order of the ids that YTsaurus gives them. A dash is an id out of use.
//
//go:embed zones.txt
var zoneNames string

type zone struct {
	name string
	load func() (*time.Location, error)
}

type zoneTable struct {
	byID []zone
	ids  map[string]uint16
}

var zones = sync.OnceValue(func() zoneTable {
	table := zoneTable{ids: map[string]uint16{}}
	for id, name := range strings.Fields(zoneNames) {
		z := zone{}
		if name != "-" {
			z = zone{name, sync.OnceValues(func() (*time.Location, error) { return time.LoadLocation(name) })}
			table.ids[name] = uint16(id)
		}
		table.byID = append(table.byID, z)
	}
	return table
})

// signBit returns the bit that a stored value of a zoned kind has flipped, so that its bytes sort as it does.
func (k Kind) signBit() uint64 {
	if kinds[kinds[k].base].value != ValueInt64 {
		return 0
	}
	return 1 << (8*kinds[k].width - 1)
}

// splitZoned returns the time, in UTC, and the zone of a stored value of a zoned kind.
func (k Kind) splitZoned(stored []byte) (time.Time, zone, error) {
	width := kinds[k].width
	if len(stored) != width+2 {
		return time.Time{}, zone{}, fmt.Errorf("a %v has %d bytes, not %d", k, width+2, len(stored))
	}
	id, known := int(binary.BigEndian.Uint16(stored[width:])), zones().byID
	if id >= len(known) || known[id].name == "" {
		return time.Time{}, zone{}, fmt.Errorf("%d is not the id of a time zone", id)
	}
	var full [8]byte
	copy(full[8-width:], stored)
	t, err := kinds[k].base.timeOf(binary.BigEndian.Uint64(full[:]) - k.signBit())
	return t, known[id], err
}

// zonedTime returns a stored value of a zoned kind in its own location. A date is given as the
// UTC day that holds the zone's midnight, so it is the local day in which that UTC day ends.
func (k Kind) zonedTime(stored []byte) (time.Time, error) {
	t, z, err := k.splitZoned(stored)
	if err != nil {
		return t, err
	}
	location, err := z.load()
	if err != nil {
		return t, err
	}
	if kinds[kinds[k].base].step == day {
		return startOfDay(t.Add(24*time.Hour - time.Second).In(location)), nil
	}
	return t.In(location), nil
}

func startOfDay(t time.Time) time.Time {
	year, month, date := t.Date()
	start := time.Date(year, month, date, 0, 0, 0, 0, t.Location())
	if start.Day() != date {
		// The clocks jumped over midnight.
		_, start = start.ZoneBounds()
	}
	return start
}

// appendZoned appends the stored form of t. time.Local has no name to store, so it counts as UTC.
func (k Kind) appendZoned(dst []byte, t time.Time) ([]byte, error) {
	info, ids := &kinds[k], zones().ids
	id, named := ids[t.Location().String()]
	if !named {
		if _, offset := t.Zone(); offset != 0 && t.Location() != time.Local {
			return dst, fmt.Errorf("%v needs a named time zone, and %s has none that YTsaurus knows", k, t.Format(time.RFC3339))
		}
		id = ids["UTC"]
	} else if kinds[info.base].step == day {
		t = startOfDay(t).UTC()
	}
	steps, err := info.base.stepsTo(t)
	var full [8]byte
	binary.BigEndian.PutUint64(full[:], steps+k.signBit())
	return binary.BigEndian.AppendUint16(append(dst, full[8-info.width:]...), id), err
}

// formatZoned appends a text such as 2024-05-01T12:00:00+02:00[Europe/Berlin].
func (k Kind) formatZoned(dst, stored []byte) ([]byte, error) {
	t, err := k.zonedTime(stored)
	if err != nil {
		return dst, err
	}
	name := t.Location().String()
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC() // The layout has no room for the seconds of an old local mean time.
	}
	return fmt.Appendf(t.AppendFormat(dst, time.RFC3339Nano), "[%s]", name), nil
}

func (k Kind) parseZoned(dst, text []byte) ([]byte, error) {
	instant, name, named := strings.Cut(strings.TrimSuffix(string(text), "]"), "[")
	t, err := parseTime(instant)
	if err != nil {
		return dst, err
	}
	if named {
		id, known := zones().ids[name]
		if !known {
			return dst, fmt.Errorf("%s is not a time zone that YTsaurus knows", quote(name))
		}
		location, err := zones().byID[id].load()
		if err != nil {
			return dst, err
		}
		if len(instant) == len(time.DateOnly) {
			t = startOfDay(time.Date(t.Year(), t.Month(), t.Day(), 12, 0, 0, 0, location))
		}
		t = t.In(location)
	}
	return k.appendZoned(dst, t)
}

// parseTime reads an RFC 3339 time, or a date. A time without an offset is in UTC.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.UTC); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is not a time such as 2024-05-01T12:00:00Z", quote(text))
}

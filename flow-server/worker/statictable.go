package worker

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// All rows of a static table take their times from its attributes, and by default the event time from its name.
// A local table has only a name, which stands for whichever attribute a locator reads.

// tableTimes are those of a table's rows. A zero time stands for the clock.
type tableTimes struct {
	event, write time.Time
	// err says why a row without an event time of its own cannot be read.
	err error
}

func checkLocator(p *place.Place, locator spec.Locator) {
	if locator.Attribute == spec.NameAttribute && locator.Format != spec.ISO8601 {
		p.Errorf("%s reads a table's name, which is a string, so its format must be iso8601", p.Key)
	}
	if _, err := time.LoadLocation(locator.Zone); err != nil {
		p.At("timezone").Errorf("%v", err)
	}
}

// openTable gives a partition the times of its table, by the given name or else by the one in the config.
func (s *source) openTable(p *partition, name string) {
	names := []string{name}
	if p.index < len(s.spec.Tables) {
		names = append(names, path.Base(s.spec.Tables[p.index].Name))
	}
	p.table = &tableTimes{}
	p.table.write, _ = locate(s.spec.SystemTime, names)
	event, found := locate(s.spec.EventTime, names)
	switch {
	case !found && s.stream.owner.spec.Watermarks.Assigner.Column == "":
		p.table.err = fmt.Errorf("its rows take their event time from the table's attribute %q, and the name %q gives none; "+
			"name the table or its file like %s, or set event_timestamp_locator = {attribute = creation_time}",
			s.spec.EventTime.Attribute, name, exampleNames[s.spec.EventTime.Format])
	case !event.IsZero():
		p.table.event = event
		p.promised = max(p.promised, earlier(uint64(event.Unix()), seconds(s.spec.WatermarkDelay)))
	}
}

var exampleNames = map[spec.TimestampFormat]string{spec.ISO8601: "2025-01-31", spec.Seconds: "1738281600", spec.MilliSeconds: "1738281600000"}

// locate returns the time that the first fitting name gives.
func locate(locator spec.Locator, names []string) (_ time.Time, found bool) {
	if locator.Attribute == "creation_time" || locator.Attribute == "modification_time" {
		return time.Time{}, true // A local table has just been made.
	}
	for _, name := range names {
		t, err := parseTableName(locator, name)
		if _, outside := timestamp(t); err == nil && outside == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func parseTableName(locator spec.Locator, name string) (time.Time, error) {
	if locator.Format != spec.ISO8601 {
		count, err := strconv.ParseInt(name, 10, 64)
		if locator.Format == spec.MilliSeconds {
			count /= 1000
		}
		return time.Unix(count, 0), err
	}
	t, err := yson.ParseTime(name)
	if err != nil {
		return t, err
	}
	// A time that has no offset yet can take one.
	if _, err := yson.ParseTime(name + "Z"); err != nil && len(name) > len(time.DateOnly) {
		return t, nil
	}
	zone, err := time.LoadLocation(locator.Zone)
	if err != nil {
		return t, err
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone), nil
}

// stamp gives a row the times that it lacks.
func (t *tableTimes) stamp(row *Row) error {
	if row.WriteTime.IsZero() {
		row.WriteTime = t.write
	}
	if !row.EventTime.IsZero() {
		return nil
	}
	row.EventTime = t.event
	return t.err
}

// inOrderOfTime sorts the feeds of static tables into groups that are read one after another.
func inOrderOfTime(tables []*feed) (groups [][]*feed) {
	slices.SortStableFunc(tables, func(a, b *feed) int { return a.table.event.Compare(b.table.event) })
	for i, f := range tables {
		if i == 0 || !f.table.event.Equal(tables[i-1].table.event) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], f)
	}
	return groups
}

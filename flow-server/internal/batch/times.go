package batch

import (
	"cmp"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

const (
	// maxTimestamp is the latest time that the worker accepts, at the turn of the year 2100.
	maxTimestamp = 4102434000
	// endOfTime stands for an infinite watermark: the last second of the year 9999.
	endOfTime = 253402300799
)

func timeOf(seconds uint64) time.Time { return time.Unix(int64(min(seconds, endOfTime)), 0).UTC() }

func eventTimestamp(options *driver.Options) (uint32, error) {
	if !options.HasEventTime {
		return 0, nil
	}
	return timestamp("the event time", options.EventTime)
}

func timestamp(what string, t time.Time) (uint32, error) {
	if seconds := t.Unix(); seconds >= 1 && seconds <= maxTimestamp {
		return uint32(seconds), nil
	}
	return 0, fmt.Errorf("%s, %v, is not between 1970 and 2100: is it unset, or were milliseconds taken for seconds?", what, t.UTC().Format(time.RFC3339))
}

// checkAssignedTime fails a message from which the worker could take no event time. There it would
// fail the whole job, out of the reach of OnFailure.
func (l *lane) checkAssignedTime(row []byte, column int) (err error) {
	l.rowCells, err = table.DecodeRow(l.rowCells[:0], row)
	if err != nil {
		return err
	}
	if a, cell := &l.plan.Spec.Watermarks.Assigner, l.rowCells[column]; !assignable(a, &cell) {
		return fmt.Errorf("column %q holds %v, which the event_timestamp_assigner cannot read as a time between 1970 and 2100 in the format %s", a.Column, cell, a.Format)
	}
	return nil
}

func assignable(a *spec.Assigner, cell *table.Value) bool {
	seconds := instantIn(cell, a.Format).seconds
	return seconds >= 1 && (seconds <= maxTimestamp || a.LimitBySystemTime)
}

// instant is a time since 1970. It is zero if there is none.
type instant struct {
	seconds uint64
	nanos   uint32
}

func instantOf(t time.Time) instant {
	if t.Unix() < 0 {
		return instant{}
	}
	return instant{uint64(t.Unix()), uint32(t.Nanosecond())}
}

func (i instant) time() time.Time {
	return time.Unix(int64(min(i.seconds, endOfTime)), int64(i.nanos)).UTC()
}

func (i instant) compare(other instant) int {
	return cmp.Or(cmp.Compare(i.seconds, other.seconds), cmp.Compare(i.nanos, other.nanos))
}

// instantIn reads a time as the worker's assigner does, but keeps the fraction of a second.
func instantIn(cell *table.Value, format spec.TimestampFormat) instant {
	isNumber := cell.Type == table.ValueUint64 || cell.Type == table.ValueInt64 && int64(cell.Bits) >= 0
	switch {
	case format == spec.Seconds && isNumber:
		return instant{seconds: cell.Bits}
	case format == spec.MilliSeconds && isNumber:
		return instant{cell.Bits / 1000, uint32(cell.Bits%1000) * uint32(time.Millisecond)}
	case format == spec.ISO8601:
		t, _ := yson.ParseTime(string(cell.Bytes)) // the zero time is before 1970
		return instantOf(t)
	}
	return instant{}
}

// readEventTimes takes each row's event time from the column that the code names.
func (b *batch) readEventTimes() {
	b.ownTimes = resize(b.ownTimes, len(b.origins))
	for i, from := range b.origins {
		in := &b.request.Inputs[i]
		if from.Time == nil {
			b.ownTimes[i] = instant{seconds: b.request.Number(in.EventTime)}
		} else {
			b.ownTimes[i] = readEventTime(from.Time, b.request.Row(in, &b.lane.row))
		}
	}
}

// readEventTime returns zero unless the row has a time that the worker accepts.
func readEventTime(column *plan.TimeColumn, row []byte) instant {
	var cell table.Value
	cell.ReadColumn(row, column.Index)
	at := instantIn(&cell, column.Format)
	if column.Format == "" && cell.Type == column.Kind.ValueType() {
		t, _ := logical.TimeOf(column.Kind, cell.Bits) // as above
		at = instantOf(t)
	}
	if at.seconds < 1 || at.seconds > maxTimestamp {
		return instant{}
	}
	if !column.Exact {
		at.nanos = 0
	}
	return at
}

func badEventTime(column *plan.TimeColumn, row []byte) error {
	var cell table.Value
	cell.ReadColumn(row, column.Index)
	advice := ""
	if column.Format == spec.Seconds && cell.Bits > maxTimestamp && cell.Bits/1000 <= maxTimestamp {
		advice = "; if it counts milliseconds, use " + column.Method + "Millis"
	}
	return fmt.Errorf("the event time column %q holds %.100v, which is no time between 1970 and 2100%s", column.Name, cell, advice)
}

// eventTime returns an input's event time. A row without a sound one gets the watermark, so that what
// OnFailure makes of it cannot move that forward.
func (b *batch) eventTime(input int32) instant {
	if !b.plan.OwnTimes {
		return instant{seconds: b.request.Number(b.request.Inputs[input].EventTime)}
	}
	if at := b.ownTimes[input]; at.seconds != 0 {
		return at
	}
	return instant{seconds: min(max(uint64(b.watermark.Unix()), 1), maxTimestamp)}
}

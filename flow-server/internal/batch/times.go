package batch

import (
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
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
	if a, cell := &l.plan.Spec.Watermarks.Assigner, l.rowCells[column]; !assignable(a, cell) {
		return fmt.Errorf("column %q holds %v, which the event_timestamp_assigner cannot read as a time between 1970 and 2100 in the format %s", a.Column, cell, a.Format)
	}
	return nil
}

func assignable(a *spec.Assigner, cell table.Value) bool {
	seconds, readable := cell.Bits, cell.Type == table.ValueUint64 || cell.Type == table.ValueInt64 && int64(cell.Bits) >= 0
	switch a.Format {
	case spec.ISO8601:
		t, err := yson.ParseTime(string(cell.Bytes))
		seconds, readable = uint64(max(t.Unix(), 0)), err == nil
	case spec.MilliSeconds:
		seconds /= 1000
	}
	return readable && seconds >= 1 && (seconds <= maxTimestamp || a.LimitBySystemTime)
}

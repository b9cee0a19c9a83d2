package batch

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// The worker fails the whole job for a message or a state that is too large. Refusing it here fails
// only the call that made it, which OnFailure can take.
const (
	// maxStateSize is the 16 MiB of a table's cell, less the YSON that the worker puts around the value.
	maxStateSize = table.MaxValueSize - 32
	// The worker counts a message as it lies in its memory: these bytes, its row, its id and its stream's name.
	messageOverhead = 88
	nameOverhead    = 25
)

var errTooLarge = errors.New("the batch's outputs exceed 2 GiB; lower max_rows_per_batch in the dynamic spec")

func checkStateSize(size int) error {
	if size > maxStateSize {
		return fmt.Errorf("the value has %d bytes, and the worker stores at most 16 MiB for a key; drop old entries, or use a finer key", size)
	}
	return nil
}

func (l *lane) checkMessageSize(row []byte, stream string, idLength int) error {
	size := messageOverhead + table.MemorySize(row) + nameOverhead + idLength + nameOverhead + len(stream)
	if size > l.plan.Spec.MaxMessageSize {
		return fmt.Errorf("the message takes %d bytes with its id and %d for each column, which is above the worker's limit of %d MiB",
			size, table.CellMemorySize, l.plan.Spec.MaxMessageSize>>20)
	}
	return nil
}

// idLength returns the most bytes that the worker's id for a message can have.
func (l *lane) idLength(group int32, stream string, options *driver.Options) int {
	const epochLength, positionLength, hashLength = 16, 9, 32
	length := len("-") + len(stream) + len(":")
	switch options.ID {
	case driver.IDFromSuffix:
		length += 2*len(options.Suffix) + 1 // escaped and ended
	case driver.IDFromPayload:
		length += hashLength
	default:
		length += positionLength
	}
	inputs := l.batch.request.Inputs
	switch {
	case !l.plan.Swift:
		return length + epochLength
	case group >= 0:
		return length + inputs[group].ID.Len()
	}
	longest := 0
	for _, parent := range l.draft.Families[^group] {
		longest = max(longest, inputs[parent].ID.Len())
	}
	return length + longest + len("-") + hashLength
}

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

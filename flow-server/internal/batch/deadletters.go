package batch

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/deadletter"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// These bound the parts of a dead letter, in bytes. The message gets what is left.
const (
	maxLetterError = 8 << 10
	maxLetterID    = 4 << 10
	maxLetterKey   = 16 << 10
	// letterRoom is for those three, and for the small columns.
	letterRoom = 32 << 10
)

// untimed is the event time with which a reader passes on a row that has no sound one. It moves no watermark.
const untimed = 1

// callRecovery gives a message that has failed to its input's OnFailure, or to its dead letters.
func (l *lane) callRecovery(in *plan.Input, call *driver.Call, cause error) error {
	if l.plan.Spec.Class.IsSource() {
		// The fast path of an output would leave the event time to the worker.
		unrestricted := l.unrestricted
		l.unrestricted, l.holdsWatermark = 0, true
		defer func() { l.unrestricted, l.holdsWatermark = unrestricted, false }()
	}
	cause = l.plan.Host.HideSecrets(cause)
	if in.OnFailure != nil {
		return in.OnFailure(call, cause)
	}
	out := in.DeadLetters.Output.Handle.(*output)
	letter := l.newLetter(call, cause, l.batch.streams.Routes[out.index])
	emission := out.Begin(call)
	*raw.As[flow.DeadLetter](emission.Value) = letter
	out.Finish(call, emission)
	l.batch.dead[call.Index()], l.batch.causes[call.Index()] = true, cause
	return nil
}

// holdWatermark gives what a source emits for a failed message an event time that cannot move its
// watermark. That of the message is not to be trusted, and in a backfill its write time is far ahead.
func (l *lane) holdWatermark(call *driver.Call, options *driver.Options) {
	if !l.holdsWatermark || options.HasEventTime || scopeOf(call).own != nil {
		return
	}
	b := l.batch
	options.EventTime = timeOf(max(min(b.eventTime(call.Index()).seconds, uint64(b.watermark.Unix())), untimed))
	options.HasEventTime = true
}

// newLetter takes a route that is nil if the worker has not listed the stream.
func (l *lane) newLetter(call *driver.Call, cause error, route *plan.Route) flow.DeadLetter {
	b, i := l.batch, call.Index()
	from, input := b.origins[i], &b.request.Inputs[i]
	letter := flow.DeadLetter{
		Version:     1,
		Computation: l.plan.Computation,
		Stream:      from.Name,
		MessageID:   host.Abridge(string(b.request.Bytes(input.ID)), maxLetterID),
		Cause:       deadletter.Causes[deadletter.CauseOf(cause)],
		Error:       host.Abridge(fmt.Sprint(cause), maxLetterError),
		Cut:         true,
	}
	row := b.request.Row(input, &l.row)
	if b.missingTime(from, i, row) == nil {
		letter.EventTime = timeOf(b.eventTime(i).seconds)
	}
	if key := l.plan.DeadLetters.Key; key != nil {
		letter.Key = letterKey(key, b.request.Bytes(input.Key))
	}
	schema := from.Schema.Schema()
	cells, err := schema.Cells(nil, from.DeclaredRow(row, new([]byte)))
	if err == nil && route != nil {
		letter.Message, letter.Cut = deadletter.Columns(schema.Columns, cells, min(route.SafeSize, table.MaxValueSize)-letterRoom)
	}
	return letter
}

// letterKey returns the columns of a key that the code knows of, or nil if there are none.
func letterKey(schema *table.Schema, key []byte) []byte {
	all, err := schema.Cells(nil, key)
	if err != nil {
		return nil
	}
	var columns []table.Column
	var cells []table.Value
	for i, column := range schema.Columns {
		if column.Expression == "" && !table.IsAdded(column.Name) {
			columns, cells = append(columns, column), append(cells, all[i])
		}
	}
	if columns == nil {
		return nil
	}
	encoded, _ := deadletter.Columns(columns, cells, maxLetterKey) // The message has the same values.
	return encoded
}

// passUntimed lets the rows without a sound event time through a reader.
func (b *batch) passUntimed() {
	for i, at := range b.ownTimes {
		b.ownTimes[i].seconds = max(at.seconds, untimed)
	}
}

// missingTime returns the column in which a message should have had an event time, or nil if it has one.
func (b *batch) missingTime(from *plan.Origin, i int32, row []byte) *plan.TimeColumn {
	switch {
	case from.Time != nil && b.ownTimes[i].seconds == 0:
		return from.Time
	case from.ReadersTime != nil && b.eventTime(i).seconds == untimed && readEventTime(from.ReadersTime, row).seconds == 0:
		return from.ReadersTime
	}
	return nil
}

// countLetters fails a batch that has set too much aside. It runs when all calls have ended, so that
// neither their order nor their repeats matter.
func (b *batch) countLetters() error {
	letters := b.plan.DeadLetters
	if letters == nil || len(b.dead) == 0 {
		return nil
	}
	if err := b.runner.window.Add(b.request.Bytes(b.request.Inputs[0].ID), b.dead, letters.MaxShare); err != nil {
		first := slices.Index(b.dead, true)
		return fmt.Errorf("%w. The first in this batch is %s: %w", err, b.describe(int32(first)), b.causes[first])
	}
	for _, cause := range b.causes {
		if cause != nil {
			letters.Counters[deadletter.CauseOf(cause)].Add(1)
		}
	}
	return nil
}

// DecodeLetter implements [driver.LetterDecoder].
func (sc *scope) DecodeLetter(message []byte, dst any) error { return deadletter.Decode(message, dst) }

// misconfigured returns an error that is the fault of the config, and so makes no dead letter.
func misconfigured(format string, args ...any) error {
	return &driver.ConfigError{Err: fmt.Errorf(format, args...)}
}

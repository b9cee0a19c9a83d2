package flow

import (
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// FromQueue declares a queue whose rows are the stream of this name. T is a struct whose yson tags
// name its columns. Either one [Source] reads it, or any number of [Transform]s.
//
// A program that declares a source or a sink has its spec derived from its code. Its config then
// holds only what a deployment knows, and by default the queue lies beside the pipeline's node.
func FromQueue[T any](name string, options ...SourceOption) Component {
	return newSource(driver.Source{Name: name, Type: rowType[T](), Site: driver.CallSite()}, options)
}

// FromTable is [FromQueue] for a static table, which is read once.
func FromTable[T any](name string, options ...SourceOption) Component {
	return newSource(driver.Source{Name: name, Type: rowType[T](), Static: true, Site: driver.CallSite()}, options)
}

func newSource(source driver.Source, options []SourceOption) Component {
	for _, option := range options {
		option.set(&source)
	}
	return &driver.Registry{Sources: []driver.Source{source}}
}

// SourceOption says more about a queue or a table that is read.
type SourceOption struct{ set func(*driver.Source) }

// EventTime names the column that holds each row's event time: a time.Time, ISO 8601 text, or an
// integer of seconds since 1970. The watermark stays behind the latest one by disorder, so a row that
// is further behind is late. By default the event time is when the row was written.
func EventTime(column string, disorder time.Duration) SourceOption {
	return SourceOption{func(s *driver.Source) { s.TimeColumn, s.TimeInMillis, s.Disorder = column, false, disorder }}
}

// EventTimeMillis is [EventTime] for an integer of milliseconds.
func EventTimeMillis(column string, disorder time.Duration) SourceOption {
	return SourceOption{func(s *driver.Source) { s.TimeColumn, s.TimeInMillis, s.Disorder = column, true, disorder }}
}

// Disorder is the bound of [EventTime] alone, for a [Source] that finds the time itself and emits [WithEventTime].
func Disorder(disorder time.Duration) SourceOption {
	return SourceOption{func(s *driver.Source) { s.Disorder = disorder }}
}

// IdleAfter lets the watermark go on without a partition that has been silent for that long. Old rows
// that reach it afterwards are late. By default one silent partition holds back every event-time timer.
func IdleAfter(silence time.Duration) SourceOption {
	return SourceOption{func(s *driver.Source) { s.IdleAfter = silence }}
}

// ToQueue writes a stream to a queue, exactly once. By default that has the stream's name, and lies
// beside the pipeline's node.
//
//go:noinline
func ToQueue(stream string) Component {
	// Inlined into a package's variable, this would lose its caller's line.
	return &driver.Registry{Sinks: []driver.Sink{{Stream: stream, Site: driver.CallSite()}}}
}

// ToTable is [ToQueue] for a sorted table with these key columns. A row replaces the one with its key.
func ToTable(stream string, keyColumns ...string) Component {
	return &driver.Registry{Sinks: []driver.Sink{{Stream: stream, Sorted: true, KeyColumns: slices.Clone(keyColumns), Site: driver.CallSite()}}}
}

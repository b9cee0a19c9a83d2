package driver

import (
	"reflect"
	"time"
)

// Source is a queue or a static table that the pipeline reads. A program with a source or a sink
// has its spec derived from its code.
type Source struct {
	Name string
	// Type is the struct that names the columns, or Row.
	Type reflect.Type
	// Static is set for a static table.
	Static bool
	// TimeColumn holds the event time, or is empty. An integer there counts seconds, unless TimeInMillis is set.
	TimeColumn   string
	TimeInMillis bool
	// Disorder is how far a row's event time may be behind that of an earlier row of its partition.
	Disorder time.Duration
	// IdleAfter is how long a partition may be silent and still hold the watermark. 0 means for ever.
	IdleAfter time.Duration
	// Site is the file and line of the declaration.
	Site string
}

// Sink is a queue or a sorted table that a stream is written to.
type Sink struct {
	Stream string
	// Sorted is set for a table, whose key has KeyColumns.
	Sorted     bool
	KeyColumns []string
	// Site is the file and line of the declaration.
	Site string
}

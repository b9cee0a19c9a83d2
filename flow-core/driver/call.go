package driver

import (
	"context"
	"time"
)

// Call is one call of a handler. It is the memory behind flow.Context, and is kept small because
// every message gets a new one.
type Call struct {
	scope Scope
	index int32
	live  bool
}

// Begin starts a call. The index is the runtime's own name for the call's inputs.
func (c *Call) Begin(scope Scope, index int32) { *c = Call{scope, index, true} }

// End marks the handler as returned.
func (c *Call) End() { c.live = false }

// Live reports whether the handler is still running.
func (c *Call) Live() bool { return c.live }

// Scope returns the batch that the call belongs to.
func (c *Call) Scope() Scope { return c.scope }

// Index returns what was given to Begin.
func (c *Call) Index() int32 { return c.index }

// Scope is the runtime's side of a running batch. Every method that takes a call panics if that call has ended.
type Scope interface {
	// Context works for ever, also after the batch.
	Context() context.Context
	Stream(*Call) string
	MessageID(*Call) string
	EventTime(*Call) time.Time
	SystemTime(*Call) time.Time
	Row(*Call) Row
	Watermark(*Call) time.Time
	StreamWatermarks(call *Call, stream string) (event, system time.Time)
	Epoch(*Call) Epoch
	// Merge returns a call with the inputs of all the parents, and with those inputs' own times.
	Merge(parents []*Call) *Call
	// At returns a call with the same inputs, and its own event time and watermark. The messages and
	// timers that it makes inherit that event time. It ends with the running handler.
	At(call *Call, eventTime, watermark time.Time) *Call
	// Fail makes the running handler fail when it returns. The first error counts.
	Fail(*Call, error)
}

// MergingScope is a [Scope] that can tell a call with several inputs.
type MergingScope interface {
	// HasManyTimes reports whether the call has several inputs, and no event time of its own.
	HasManyTimes(*Call) bool
}

// SlotsKey is the key of a *sync.Map in the context of a batch. That map is shared by all the
// batch's calls and is empty in the next batch, so it suits what must not change during one.
type SlotsKey struct{}

// FinalSlotsKey is [SlotsKey] for what makes a batch's outputs depend on each other. It has a value only where that is
// safe: all of them are committed or none, they are never made again from their inputs, and they move no watermark.
type FinalSlotsKey struct{}

// ComputationKey is the key of the computation's id, a string, in the context of a batch.
type ComputationKey struct{}

// HorizonKey is the key of a [Horizon] in the context of a batch. Only a local run whose input has ended has one.
type HorizonKey struct{}

// Horizon ends work that would repeat for ever, in a run that lasts until no work is left.
type Horizon struct {
	// Length is how long work may keep repeating, in event time.
	Length time.Duration
	// Stopped tells the run of work that was dropped for going beyond that.
	Stopped func()
}

// RunVariable is the environment variable in which a local run gives its companion a name for that run.
// Local runs number their messages alike, so only this tells the messages of two runs apart.
const RunVariable = "FLOWGO_RUN"

// Epoch holds what newer workers say about the epoch of a batch. Zero fields were not sent.
type Epoch struct {
	Time   time.Time
	Number uint64
}

// Row is an encoded row with its schema. Schema is nil if there is no row.
type Row struct {
	Schema Schema
	Data   string
}

// Schema reads the rows of one stream.
type Schema interface {
	Columns() []string
	Decode(row []byte, dst any) error
	DecodeColumn(row []byte, name string, dst any) error
	// YSON returns the row as a map by column name, in text form.
	YSON(row []byte) ([]byte, error)
}

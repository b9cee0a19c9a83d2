package driver

import (
	"context"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// A handle is the runtime's side of a declaration. None returns an error: a fault fails the running
// handler when that returns. A handler's goroutines may use handles at once.

// Messages are the messages of one per-key or whole-batch call.
type Messages interface {
	Len() int
	// Decode fills a zero value with the i-th message, and returns that message's own call.
	Decode(i int, value raw.Pointer) (*Call, error)
}

// OutputHandle writes to a stream. Every Begin is followed by Finish.
type OutputHandle interface {
	// Begin returns scratch space for one message, so that the caller's value need not escape.
	Begin(*Call) *Emission
	// Finish sends the emission that Begin returned.
	Finish(*Call, *Emission)
}

// Emission is a message on its way out.
type Emission struct {
	Value      raw.Pointer
	HasOptions bool
	Options
}

// Options are the settings of one message or timer.
type Options struct {
	EventTime     time.Time
	HasEventTime  bool
	Undistributed bool
	ID            IDMode
	Suffix        string
}

// IDMode says how the worker ends a message's id.
type IDMode uint8

// The modes, numbered as on the wire.
const (
	IDFromPosition IDMode = iota
	IDFromPayload
	IDFromSuffix
)

// KeyHandle reads a call's key.
type KeyHandle interface {
	// Get returns a value that is borrowed for the call, or a nil pointer if there is none.
	Get(*Call) raw.Pointer
}

// StateHandle reads and writes a state of the call's key. A joined state takes only Get.
type StateHandle interface {
	KeyHandle
	Mutate(*Call) raw.Pointer
	// Detach makes the value that Mutate returned share no memory with anything else.
	Detach(*Call)
	Clear(*Call)
}

// TimerHandle sets timers.
type TimerHandle interface {
	Set(call *Call, due time.Time, options Options)
}

// ResourceHandle finds a job's resource.
type ResourceHandle interface {
	// Get returns the instance that the batch behind ctx has leased. It has the declared type.
	Get(ctx context.Context) any
}

package driver

import (
	"context"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Job is the runtime's side of a set-up. A declaration that does not fit the spec still returns a
// handle; the runtime reports all such faults together when the set-up returns.
//
// Values cross this boundary as raw pointers to the type that their handle was declared with.
type Job interface {
	Host
	ComputationID() string
	Inputs() []string
	Outputs() []string
	Parameters(dst any) error
	DynamicParameters(dst any) error
	SetConcurrency(keys int)
	OnVisit(func(*Call) error)

	Input(t reflect.Type, streams []string) Input
	Output(t reflect.Type, stream string) Output
	State(t reflect.Type, name string) State
	Joined(t reflect.Type, name string) Reader
	Key(t reflect.Type) Reader
	Timer(stream string) Timer
	Resource(t reflect.Type, alias string) Binding
}

// Input takes the handlers of some input streams.
type Input interface {
	// OnMessage sets a handler that passes on a copy of the value, and zeroes it before it returns.
	OnMessage(func(call *Call, value raw.Pointer) error)
	OnKey(func(call *Call, messages Messages) error)
	OnBatch(func(ctx context.Context, messages Messages) error)
	OnFailure(func(call *Call, cause error) error)
}

// Messages are the messages of one per-key or whole-batch call.
type Messages interface {
	Len() int
	// Decode fills a zero value with the i-th message, and returns that message's own call.
	Decode(i int, value raw.Pointer) (*Call, error)
}

// Output writes to a stream. Every Begin is followed by Finish.
type Output interface {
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

// Reader gives a call's key, or a state of that key.
type Reader interface {
	// Get returns a value that is borrowed for the call, or a nil pointer if there is none.
	Get(*Call) raw.Pointer
}

// State is a Reader that can also be written.
type State interface {
	Reader
	Mutate(*Call) raw.Pointer
	// Detach makes the value that Mutate returned share no memory with anything else.
	Detach(*Call)
	Clear(*Call)
}

// Timer is a timer stream.
type Timer interface {
	Set(call *Call, due time.Time, options Options)
	OnFire(func(call *Call, due time.Time) error)
}

// Binding is a job's alias of a resource.
type Binding interface {
	// Get returns the instance that the batch behind ctx has leased. It has the declared type.
	Get(ctx context.Context) any
}

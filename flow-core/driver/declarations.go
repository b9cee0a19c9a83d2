package driver

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/yson"
)

// Setup runs a set-up function, which adds what it declares to the declarations.
type Setup func(Environment, *Declarations) error

// Environment is what a set-up function may ask about its job.
type Environment struct {
	// Host may be nil. The set-up then logs nothing, and its metrics record nothing.
	Host          Host
	ComputationID string
	// Inputs and Outputs return the sorted names of the job's streams.
	Inputs, Outputs func() []string
	// Spec and DynamicSpec are the computation's entries, which hold its parameters. Either may be nil.
	Spec, DynamicSpec *yson.Node
}

// Declarations are what a set-up function yields, each kind in the order of the code. They have not
// been held against any spec. A runtime that will run batches sets each Handle first.
//
// Values cross this boundary as raw pointers to the Type of their declaration. A Site is the file and line of one.
type Declarations struct {
	Inputs     []*Input
	Outputs    []*Output
	States     []*State
	Keys       []*Key
	Timers     []*Timer
	Visitors   []*Visitor
	Uses       []*Use
	Parameters []Parameters
	// Concurrency is how many keys may run at once. 0 means one.
	Concurrency int
	// Deterministic says that the same input always gives the same outputs.
	Deterministic bool `driver:"hint"`
	// ExactTimes gives the messages of a declared source the time in its time column, fraction included.
	ExactTimes bool
	// Updates names what makes the job send results again after the watermark has passed them, or is empty.
	Updates string `driver:"hint"`
	// Faults are mistakes that show without a spec, such as a handler that is set twice. A runtime refuses the job.
	Faults []error
}

// Input is the handlers of some input or source streams. A sound one has exactly one of OnMessage, OnKey and OnBatch.
type Input struct {
	Type reflect.Type
	// Streams is empty if the input reads all of them.
	Streams []string
	// OnMessage passes on a copy of the value, and zeroes the value before it returns.
	OnMessage func(call *Call, value raw.Pointer) error
	OnKey     func(call *Call, messages Messages) error
	OnBatch   func(ctx context.Context, messages Messages) error
	OnFailure func(call *Call, cause error) error
	// KeyColumns are this input's own names for the key's columns, or nil.
	KeyColumns []string
	// DeadLetters takes the place of OnFailure, or is nil.
	DeadLetters *DeadLetters
	// TimeColumn holds each message's exact event time, or is empty. It is read as that of a [Source].
	TimeColumn   string
	TimeInMillis bool
	// RefusesUpdates says that the input would go wrong behind a job that has Updates.
	RefusesUpdates bool   `driver:"hint"`
	Site           string `driver:"hint"`
}

// Output is a writer of an output stream.
type Output struct {
	Type   reflect.Type
	Stream string
	Handle OutputHandle
	Site   string `driver:"hint"`
}

// State is an internal or external state, or a joined one, which is only read.
type State struct {
	Type   reflect.Type
	Name   string
	Joined bool
	Handle StateHandle
	// JoinColumns are the columns of a message that find its joined row, or nil if the key does.
	JoinColumns []string
	// From names the state whose values move to this one. Package flow moves them; the lock records it.
	From string `driver:"hint"`
	// Settings are those that the stored values depend on, by name, for the lock.
	Settings map[string]string `driver:"hint"`
	// Unshared says that a value changes only through Mutate, whatever its type.
	Unshared bool   `driver:"hint"`
	Site     string `driver:"hint"`
}

// Key is a reader of keys.
type Key struct {
	Type   reflect.Type
	Handle KeyHandle
	// Columns are those that the job is grouped by, or nil if that is left to the spec.
	Columns []string
	Site    string `driver:"hint"`
}

// Timer is a timer stream.
type Timer struct {
	Stream string
	OnFire func(call *Call, due time.Time) error
	Handle TimerHandle
	// Clock is a time_type of the spec, or empty if that is left to the spec.
	Clock string
	// Retired says that the code only takes the timers that earlier code has set.
	Retired bool   `driver:"hint"`
	Site    string `driver:"hint"`
}

// Visitor is the handler of a key visitor. Without a Stream, it serves those that have none of their own.
type Visitor struct {
	Stream  string
	OnVisit func(*Call) error
	Period  time.Duration `driver:"hint"`
	// States are those whose keys it visits. Nil means all.
	States []string `driver:"hint"`
	Site   string   `driver:"hint"`
}

// Use is a job's need of a resource.
type Use struct {
	Type   reflect.Type
	Alias  string
	Handle ResourceHandle
	Site   string `driver:"hint"`
}

// JobParameters returns the parameters in a computation's static or dynamic spec, overlaid by its
// processing_function_parameters. The map is new, but shares its values.
func JobParameters(computation *yson.Node) *yson.Node {
	merged := &yson.Node{Kind: yson.KindMap}
	place := map[string]int{}
	for _, section := range []*yson.Node{computation.Get("parameters"), computation.Get("processing_function_parameters")} {
		if section == nil {
			continue
		}
		merged.Pos = cmp.Or(merged.Pos, section.Pos)
		for _, pair := range section.Pairs {
			if i, overlaid := place[pair.Key]; overlaid {
				merged.Pairs[i] = pair
				continue
			}
			place[pair.Key] = len(merged.Pairs)
			merged.Pairs = append(merged.Pairs, pair)
		}
	}
	return merged
}

// Parameters is the outcome of reading a job's or a resource's parameters into one value.
type Parameters struct {
	Dynamic bool
	// Value is the pointer that they were read into.
	Value any
	// Unknown lists the keys that the value has no field for.
	Unknown []yson.UnknownKey
	// Err is the error of decoding, or else that of the value's Validate method.
	Err error
}

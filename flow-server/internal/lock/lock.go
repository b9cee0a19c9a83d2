// Package lock records what a live pipeline's stored data depends on, and judges changes to that.
// Flow itself takes any new spec over the old data, and never compares the two.
//
// Package describe makes a [Lock] from a config and its code. That is kept as text beside the config, or in
// a folder of saved state. [Judge] later holds a new one against it:
//
//	text.go    writes and reads the text, and file.go the file
//	judge.go   walks the computations, and names each change so that a user can accept it
//	states.go  judges states, with fields.go for their shapes
//	dropped.go remembers what was dropped, and judges its return
//	heirs.go   follows sources and tables from one computation to another
//	keys.go    judges keys
//	drain.go   judges what is safe only if no message is in flight
//
// A lock holds nothing that differs between environments, so it sees no path, cluster or partition.
package lock

import "strings"

// Version is that of the text. Every later release must read every earlier one.
const Version = 1

// Top is the path of a state's own struct. [Join] gives those of the structs inside it.
const Top = "."

// maxDepth is how many different structs deep the lock looks, which is far beyond any real state.
const maxDepth = 64

// IsTooDeep reports whether the lock leaves out the fields at a path, to stay within the nesting that YSON allows.
func IsTooDeep(path string) bool { return strings.Count(path, "/") >= maxDepth }

// Message is the type of a protobuf message.
const Message = "message"

// These start the type of a value that its own methods encode. The lock cannot see inside one,
// and so goes by the name of its Go type.
const (
	OwnForm  = "own form of "
	OwnCodec = "state codec of "
)

// Lock is the shape of all that a pipeline stores.
type Lock struct {
	Version      int                    `yson:"version"`
	Computations map[string]Computation `yson:"computations"`
	// Streams has the type of each column of each stream.
	Streams map[string]map[string]string `yson:"streams,omitempty"`
	// Dropped has each state and field whose loss was accepted, by its path. Their data is still stored.
	Dropped map[string]Dropped `yson:"dropped,omitempty"`
	// Undrained lists the streams and computations with changes that need a drain, and that no launch is known to have deployed.
	Undrained []string `yson:"undrained,omitempty"`
}

// Computation is what one computation stores, and where it stands in the graph.
type Computation struct {
	Sources []string `yson:"sources,omitempty"`
	// Reads is the code's name for the source, if the computation is a reader that derivation has added.
	Reads   string      `yson:"reads,omitempty"`
	Inputs  []string    `yson:"inputs,omitempty"`
	Outputs []string    `yson:"outputs,omitempty"`
	Key     []KeyColumn `yson:"key,omitempty"`
	// KeyedBy has the key's plain columns in each input that has other names for them.
	KeyedBy map[string][]string `yson:"keyed_by,omitempty"`
	States  map[string]State    `yson:"states,omitempty"`
	Timers  map[string]Timer    `yson:"timers,omitempty"`
	Sinks   map[string]Sink     `yson:"sinks,omitempty"`
}

// KeyColumn is a column of a group_by_schema.
type KeyColumn struct {
	Name       string `yson:"name"`
	Type       string `yson:"type"`
	Expression string `yson:"expression,omitempty"`
}

// State is an internal state, or a table of the user's.
type State struct {
	Table bool `yson:"table,omitempty"`
	Shape
	// From is the state whose values migrate to this one.
	From     string            `yson:"from,omitempty"`
	Settings map[string]string `yson:"settings,omitempty"`
}

// Shape is the stored form of a value.
type Shape struct {
	// Type is spelled as in Go, but without names and pointers, as in "map[string][]struct".
	Type string `yson:"type"`
	// Was has the earlier names of a field.
	Was []string `yson:"was,omitempty"`
	// Fields are those of the struct that Type ends with.
	Fields map[string]Field `yson:"fields,omitempty"`
	// Like stands for Fields where a state has one struct twice. It is the path of the first.
	Like string `yson:"like,omitempty"`
}

// Field is the shape of a field. In the text it is just its type, if it has no more.
type Field Shape

// Dropped is what a state or a field last stored. In the text it is just its type, if it has no more.
type Dropped State

// Timer is a timer stream.
type Timer struct {
	Clock string `yson:"clock"`
	// Watches lists the streams that make a timer due, unless those are just the inputs.
	Watches []string `yson:"watches,omitempty"`
	Retired bool     `yson:"retired,omitempty"`
}

// Sink writes streams to a queue or a table.
type Sink struct {
	Streams []string `yson:"streams"`
	// Key is that of a sorted table, if the code declares it.
	Key []string `yson:"key,omitempty"`
}

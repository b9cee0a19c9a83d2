// Package worker is for users who drive the embedded worker themselves; most tests use flowtest instead.
//
// It holds the names needed to start a worker and feed it. They are those of
// [github.com/flowgo/flowgo/flow-server/worker], which has their documentation and the rest.
package worker

import (
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
)

type (
	// Worker runs one pipeline.
	Worker = worker.Worker
	// Options is all that a run needs besides the config.
	Options = worker.Options
	// Process is a companion that runs as a command.
	Process = worker.Process
	// Launch is what the Start method of any other companion is given.
	Launch = worker.Launch
	// Input is one partition of a source, for Run.
	Input = worker.Input
	// Row is one input row.
	Row = worker.Row
	// Message is a message on a stream between computations.
	Message = worker.Message
	// Sink is a queue sink.
	Sink = worker.Sink
	// Retry describes a batch that is about to be sent again.
	Retry = worker.Retry
	// RuleError is a response that a real worker would reject or abort on.
	RuleError = worker.RuleError
)

// New plans a pipeline and starts nothing.
func New(config *spec.Config, options Options) (*Worker, error) { return worker.New(config, options) }

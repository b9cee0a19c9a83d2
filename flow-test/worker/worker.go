// Package worker runs a pipeline without a cluster.
package worker

import "github.com/flowgo/flowgo/flow-server/worker"

// Companion is [worker.Companion].
type Companion = worker.Companion

// Input is [worker.Input].
type Input = worker.Input

// Launch is [worker.Launch].
type Launch = worker.Launch

// Message is [worker.Message].
type Message = worker.Message

// New is [worker.New].
var New = worker.New

// Options is [worker.Options].
type Options = worker.Options

// Process is [worker.Process].
type Process = worker.Process

// Row is [worker.Row].
type Row = worker.Row

// Sink is [worker.Sink].
type Sink = worker.Sink

// Source is [worker.Source].
type Source = worker.Source

// Table is [worker.Table].
type Table = worker.Table

// Worker is [worker.Worker].
type Worker = worker.Worker

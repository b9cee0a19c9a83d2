package flow

import (
	"fmt"
	"log/slog"
	"net/http"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// maxConcurrency is far above what a batch of keys can use, and below what would exhaust memory.
const maxConcurrency = 10_000

// Job is one partition of a computation, while its set-up function runs. Declarations are checked
// against the spec, and all faults are reported together when that function returns. Declaring
// anything later panics.
type Job struct {
	environment  driver.Environment
	declarations *driver.Declarations // nil once the set-up function has returned
	checks       []func() error
	shared       map[reflect.Type]any
}

// eraseSetup returns nil for nil, which leaves the choice of a set-up to the spec.
func eraseSetup(setup func(*Job) error) driver.Setup {
	if setup == nil {
		return nil
	}
	return func(environment driver.Environment, declarations *driver.Declarations) error {
		if environment.Host == nil {
			environment.Host = detachedHost{slog.New(slog.DiscardHandler)}
		}
		job := &Job{environment: environment, declarations: declarations}
		defer func() { job.declarations = nil }()
		if err := setup(job); err != nil {
			return err
		}
		job.runChecks()
		return nil
	}
}

// declare starts each declaration. A running job's handles must not change under its batches.
func (j *Job) declare() *driver.Declarations {
	if j.declarations == nil {
		panic("flow: handles, handlers and metrics are declared in the set-up function, and that has returned")
	}
	return j.declarations
}

// fault fails the set-up when it returns, so that all its faults are reported together.
func (j *Job) fault(format string, args ...any) {
	d := j.declare()
	d.Faults = append(d.Faults, fmt.Errorf(format, args...))
}

// checkHandler fails the set-up at the line at fault. The runtime sees only a wrapper, which is never nil.
func (j *Job) checkHandler(method string, isNil bool) {
	j.declare()
	if isNil {
		panic("flow: " + method + " got a nil handler")
	}
}

// ComputationID returns the computation's id in the spec.
func (j *Job) ComputationID() string { return j.environment.ComputationID }

// Inputs returns the sorted names of the input and source streams.
func (j *Job) Inputs() []string { return j.environment.Inputs() }

// Outputs returns the sorted names of the output streams.
func (j *Job) Outputs() []string { return j.environment.Outputs() }

// SetConcurrency lets the handlers of that many different keys run at once. Each key's inputs stay
// in order, and the result is that of a serial run. The default is 1.
func (j *Job) SetConcurrency(keys int) {
	if keys < 1 || keys > maxConcurrency {
		j.fault("SetConcurrency(%d): the number must be from 1 to %d", keys, maxConcurrency)
		return
	}
	j.declare().Concurrency = keys
}

// SetDeterministic promises that each message always gives the same outputs in the same order. Flow
// then recomputes them after a failure, which is cheaper than storing them. A broken promise loses or
// repeats messages. It has no effect on a job with state, timers, OnKey or OnBatch, nor on a Transform with a sink.
func (j *Job) SetDeterministic() { j.declare().Deterministic = true }

// SetExactTimes has every input that reads a declared source take [Input.TimeBy] from that source's
// [EventTime] or [EventTimeMillis], unless it names a column itself. Operators call it.
func (j *Job) SetExactTimes() { j.declare().ExactTimes = true }

// SetUpdates says that the job sends results again after the watermark has passed them, because of
// the named cause. Flow has no retractions, so some readers cannot take that: see [Input.RefuseUpdates].
func (j *Job) SetUpdates(cause string) { j.declare().Updates = cause }

// HTTPClient returns the process's shared client for http URLs. It needs flowhttp.Module in main.
func (j *Job) HTTPClient() *http.Client { return j.environment.Host.HTTPClient() }

// HTTPSClient returns the process's shared client for https URLs. It needs flowhttp.Module in main.
func (j *Job) HTTPSClient() *http.Client { return j.environment.Host.HTTPSClient() }

// Logger returns a logger that carries the ids of the computation and the job.
func (j *Job) Logger() *slog.Logger { return j.environment.Host.Logger() }

// host is for metrics. After the set-up, nobody would report their faults.
func (j *Job) host() driver.Host {
	j.declare()
	return j.environment.Host
}

package flow

import (
	"log/slog"
	"net/http"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Job is one partition of a computation, while its set-up function runs. Declarations are checked
// against the spec, and all faults are reported together when that function returns. Declaring
// anything later panics.
type Job struct{ job driver.Job }

// ComputationID returns the computation's id in the spec.
func (j *Job) ComputationID() string { return j.job.ComputationID() }

// Inputs returns the sorted names of the input and source streams.
func (j *Job) Inputs() []string { return j.job.Inputs() }

// Outputs returns the sorted names of the output streams.
func (j *Job) Outputs() []string { return j.job.Outputs() }

// Parameters decodes the spec's parameters, overlaid by processing_function_parameters, into dst,
// which holds the defaults. Both "10s" and 10000 give a duration of ten seconds. If dst has a
// method Validate() error, it runs afterwards. A key that neither the worker nor dst knows is
// logged at run time, and is an error in the offline check.
func (j *Job) Parameters(dst any) error { return j.job.Parameters(dst) }

// DynamicParameters is [Job.Parameters] for the dynamic spec. When that changes, the set-up
// function runs again.
func (j *Job) DynamicParameters(dst any) error { return j.job.DynamicParameters(dst) }

// SetConcurrency lets the handlers of that many different keys run at once. Each key's inputs stay
// in order, and the result is that of a serial run. The default is 1.
func (j *Job) SetConcurrency(keys int) { j.job.SetConcurrency(keys) }

// OnVisit sets the handler of the spec's key visitors. [Context.Stream] tells them apart.
func (j *Job) OnVisit(handler func(ctx *Context) error) {
	refuseNil("OnVisit", handler == nil)
	j.job.OnVisit(func(call *driver.Call) error { return handler((*Context)(call)) })
}

// HTTPClient returns the process's shared client for http URLs. It needs flowhttp.Module in main.
func (j *Job) HTTPClient() *http.Client { return j.job.HTTPClient() }

// HTTPSClient returns the process's shared client for https URLs. It needs flowhttp.Module in main.
func (j *Job) HTTPSClient() *http.Client { return j.job.HTTPSClient() }

// Logger returns a logger that carries the ids of the computation and the job.
func (j *Job) Logger() *slog.Logger { return j.job.Logger() }

func (j *Job) host() driver.Host { return j.job }

// refuseNil fails the set-up at the line at fault. The runtime sees only a wrapper, which is never nil.
func refuseNil(method string, isNil bool) {
	if isNil {
		panic("flow: " + method + " got a nil handler")
	}
}

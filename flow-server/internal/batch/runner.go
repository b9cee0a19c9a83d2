package batch

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/deadletter"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// Options are what a runner needs beside its plan.
type Options struct {
	// Streams are the job's own, for the requests that list none.
	Streams *plan.Streams
	// Lease holds the job's resources whenever a batch runs.
	Lease   *resource.Lease
	Metrics *monitor.Computation
	// Audit reads state back and compares it.
	Audit bool
}

// Runner runs the batches of one job, one at a time.
type Runner struct {
	plan    *plan.Plan
	options Options
	audits  bool
	// notesCalls says that there is work to do after each call: for undoing, for auditing, or to hold its outputs.
	notesCalls bool

	states []*state
	keys   []*key
	uses   []*use

	// window is nil unless the job has dead letters.
	window *deadletter.Window
	// override is the latest numbering of streams that a request has brought.
	override *plan.Streams
	// warnOfNoClock runs when the code first asks for what its worker does not send.
	warnOfNoClock sync.Once
}

// NewRunner sets the handles of a plan's declarations. The plan has no faults.
func NewRunner(p *plan.Plan, options Options) *Runner {
	r := &Runner{plan: p, options: options, audits: options.Audit && len(p.States) > 0}
	r.notesCalls = r.audits || r.holdsOutputs()
	if p.DeadLetters != nil {
		r.window = new(deadletter.Window)
	}
	for i, declared := range p.Declared.Outputs {
		declared.Handle = r.newOutput(i, declared)
	}
	for _, declared := range p.Declared.Timers {
		declared.Handle = &timer{runner: r, stream: declared.Stream, target: slices.Index(p.Targets, declared.Stream)}
	}
	for i, planned := range p.States {
		r.states = append(r.states, r.newState(i, planned))
		planned.Handle = r.states[i]
	}
	for i, declared := range p.Declared.Keys {
		r.keys = append(r.keys, r.newKey(i, declared.Type))
		declared.Handle = r.keys[i]
	}
	for i, planned := range p.Uses {
		r.uses = append(r.uses, &use{Use: planned, runner: r})
		planned.Handle = r.uses[i]
	}
	return r
}

// holdsOutputs reports whether calls may run out of order or again, so that their outputs can be
// written only when all have ended.
func (r *Runner) holdsOutputs() bool { return r.plan.Undoes || r.plan.Concurrency > 1 }

// Result is how a batch ended.
type Result struct {
	Err error
	// SetAside counts the messages that went to OnFailure or became dead letters.
	SetAside int
	// Progress is zero after an error.
	Progress monitor.Progress
}

// Run passes a request to the job's handlers, and writes what they produce to the response. It gives
// the result to ended, which is called also if a handler exits the goroutine and Run never returns.
func (r *Runner) Run(ctx context.Context, request *wire.Request, response *wire.Response, ended func(Result)) {
	b := batches.Get().(*batch)
	b.runner, b.plan, b.request, b.response = r, r.plan, request, response
	host.Run(func() error { return b.run(ctx) }, func(err error, _ bool) {
		result := Result{SetAside: b.setAside}
		if err != nil {
			result.Err = b.explain(ctx, err)
		} else {
			result.Progress = b.progress()
		}
		b.free()
		ended(result)
	})
}

// GivenUp reports whether nobody waits for a batch any more. A handler's socket can time out just
// before its context does, so the deadline itself counts too.
func GivenUp(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}

func (b *batch) explain(ctx context.Context, err error) error {
	if !GivenUp(ctx) {
		return fmt.Errorf("computation %q: %w", b.plan.Computation, err)
	}
	return fmt.Errorf("computation %q: the worker gave up on the batch after %d of %d inputs, and will send it again; "+
		"if it is too slow, lower max_rows_per_batch in the dynamic spec, raise job.SetConcurrency (now %d), or raise the companion manager's timeout: %w",
		b.plan.Computation, b.handled, len(b.request.Inputs), b.plan.Concurrency, err)
}

// streamsOf returns the numbering that holds for a request and its response.
func (r *Runner) streamsOf(request *wire.Request) (*plan.Streams, error) {
	if len(request.Streams) == 0 {
		return r.options.Streams, nil
	}
	same := func(a, b wire.Stream) bool {
		return a.ID == b.ID && bytes.Equal(a.Name, b.Name) && bytes.Equal(a.Schema, b.Schema)
	}
	if r.override == nil || !slices.EqualFunc(r.override.Listed, request.Streams, same) {
		streams, err := r.plan.Bind(request.Streams)
		if err != nil {
			return nil, err
		}
		r.override = streams
	}
	return r.override, nil
}

// Package plan holds what a set-up function declared against a computation's spec. The result is a
// [Plan], which never changes, or the faults that stand in its way. The server runs batches by a
// plan, and the offline check reports its faults, so both judge code by the same rules.
//
// A [Catalog] has a program's components, and finds the set-up function of a computation.
// [Catalog.Plan] runs that function, and checks each kind of declaration. Schemas come later and may
// change between batches, so [Plan.Bind] makes the codecs for them apart, as [Streams].
package plan

import (
	"errors"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// Job is what a plan is made for.
type Job struct {
	Computation string
	Spec        *spec.Computation
	DynamicSpec *yson.Node
	// Resources are those that the worker leases to the job.
	Resources []resource.Reference
	Host      *host.Host
}

// Plan is a job's declarations, checked and numbered. It can run only if it has no Faults.
type Plan struct {
	Job
	Faults []*finding.Fault
	// UnknownStatic and UnknownDynamic are the parameters that neither the worker nor the code knows.
	UnknownStatic, UnknownDynamic []yson.UnknownKey

	Declared driver.Declarations
	States   []*State
	Uses     []Use
	// KeyDecoders has a decoder for each declared key.
	KeyDecoders []*rowcodec.Decoder
	// InputOf has the input of each input or source stream.
	InputOf map[string]*Input
	// Timers and Visitors have the declaration for each such stream of the spec.
	Timers   map[string]*driver.Timer
	Visitors map[string]*driver.Visitor
	// Targets are the output and timer streams that the code writes to.
	Targets []string

	Concurrency int
	Swift       bool
	// Grouped says that some handler takes several messages.
	Grouped bool
	// DeadLetters is nil unless some input has them.
	DeadLetters *DeadLetters
	// Undoes says that some input has OnFailure or dead letters, and that a failed call could spoil state.
	Undoes bool
	// FinalOutputs says that a batch commits all that its calls emit, once, and that those move no watermark.
	FinalOutputs bool
	// Keyed says that a batch must tell its keys apart.
	Keyed bool
	// OwnTimes says that some stream's event times are in a column, which the worker knows nothing of.
	OwnTimes bool

	sources []driver.Source // all that the program declares
	timed   map[string]timeSetting
	// reads is set if the job is the reader of a source.
	reads *driver.Source
}

// Err joins the plan's faults.
func (p *Plan) Err() error {
	var all []error
	for _, fault := range p.Faults {
		all = append(all, fault.Err)
	}
	return errors.Join(all...)
}

// path leads from a computation's spec to a place in it.
type path = []string

func (p *Plan) fault(at path, format string, args ...any) {
	p.Faults = append(p.Faults, finding.Faultf(at, format, args...))
}

// Plan runs a computation's set-up function, and checks what it declares.
func (c *Catalog) Plan(job Job) *Plan {
	p := &Plan{
		Job: job, Swift: job.Spec.Class.IsSwift(),
		InputOf: map[string]*Input{}, Timers: map[string]*driver.Timer{}, Visitors: map[string]*driver.Visitor{},
	}
	p.sources = c.Sources
	if source, isReader := c.readers[job.Computation]; isReader {
		p.reads = &source
	}
	setup := c.setupOf(p)
	if setup == nil {
		return p
	}
	setupErr := p.run(setup)
	p.addDeadLetters() // Its metrics may have faults to report.
	p.addReportedFaults()
	p.addInputs()
	c.addTimeColumns(p)
	p.addOutputs()
	p.addStates()
	p.addKeys()
	p.addTimers()
	p.addVisitors()
	p.addUses()
	p.addOutcome(setupErr)
	if setupErr == nil {
		p.checkHandlers()
	}
	p.summarize()
	return p
}

// Failed returns a plan that has only the faults of a set-up itself, for a spec that could not be derived without it.
func Failed(job Job, declared driver.Declarations, setupErr error) *Plan {
	p := &Plan{Job: job, Declared: declared}
	p.addReportedFaults()
	p.addOutcome(setupErr)
	return p
}

func (p *Plan) addReportedFaults() {
	for _, err := range slices.Concat(refuseUnknown(&p.Declared), p.Declared.Faults, p.Host.Faults()) {
		p.fault(nil, "%w", err)
	}
}

// addOutcome adds the faults of the parameters, and the set-up's error unless it is one of the faults.
func (p *Plan) addOutcome(setupErr error) {
	p.addParameters(setupErr == nil)
	if setupErr != nil && !slices.ContainsFunc(p.Faults, func(f *finding.Fault) bool { return errors.Is(setupErr, f.Err) }) {
		p.fault(nil, "set-up failed: %w", setupErr)
	}
}

func (p *Plan) run(setup driver.Setup) (err error) {
	defer host.Recover(&err)
	return setup(driver.Environment{
		Host: p.Host, ComputationID: p.Computation, Spec: UsersPart(p.Spec.Node), DynamicSpec: p.DynamicSpec,
		Inputs:  p.inputStreams,
		Outputs: func() []string { return slices.Sorted(slices.Values(p.Spec.Outputs)) },
	}, &p.Declared)
}

// summarize works out which parts of the batch engine the job needs.
func (p *Plan) summarize() {
	inputs := p.Declared.Inputs
	recovers := slices.ContainsFunc(inputs, Recovers)
	p.OwnTimes = len(p.timed) > 0
	p.Concurrency = max(p.Declared.Concurrency, 1)
	p.Grouped = slices.ContainsFunc(inputs, func(in *driver.Input) bool { return in.OnMessage == nil })
	p.Undoes = recovers && slices.ContainsFunc(p.States, func(s *State) bool { return !s.Joined })
	p.FinalOutputs = !recovers && !p.Swift && len(p.Spec.Sources) == 0
	p.Keyed = p.Grouped || p.Concurrency > 1 || len(p.States)+len(p.Declared.Keys) > 0
}

package derive

import (
	"cmp"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
)

// step is a computation of the code, or the reader of a source, with its entry in the spec.
type step struct {
	entry
	driver.Declarations
	id       string
	isSource bool
	// reads is set for a reader.
	reads *driver.Source
	// sources has the declaration of each source stream that has one.
	sources map[string]driver.Source
	// inputs and outputs are sorted. The inputs of a source computation are its sources.
	inputs, outputs []string
	// addsColumns says that some output has a column for the SDK to fill.
	addsColumns bool
	// host is what the set-up ran with, or nil if there is none to run. setupErr is what it returned.
	host     *host.Host
	setupErr error
}

func (d *deriver) newStep(id, site string) *step {
	s := &step{entry: d.root.from(site).named("spec", "computation", id), id: id}
	d.steps[id] = s
	return s
}

func (d *deriver) eachStep(visit func(*step)) {
	for _, s := range order.ByKey(d.steps) {
		visit(s)
	}
}

func (s *step) dynamic() entry {
	dynamic := s.d.root.named("dynamic_spec", "computation", s.id)
	dynamic.site = s.site
	return dynamic
}

func (d *deriver) addSteps() {
	services := host.Offline(d.catalog.Modules)
	for _, computation := range d.catalog.Computations {
		s := d.newStep(computation.ID, computation.Site)
		s.isSource = computation.Source
		setup := computation.Setup
		if setup == nil {
			setup = d.catalog.Function(s.text("processing_function"))
		}
		if setup != nil {
			s.host = services.ForJob(s.id, "")
			s.setupErr = s.declare(setup)
		}
		s.listStreams()
	}
}

// reportFailure has package plan word the faults of a step's set-up, which takes the finished spec.
func (d *deriver) reportFailure(s *step) {
	config := d.result.Config
	job := plan.Job{Computation: s.id, Spec: config.Computations[s.id], DynamicSpec: config.Dynamic[s.id].Node, Host: s.host}
	switch {
	case s.reads != nil:
	case s.host == nil:
		d.result.Failed = append(d.result.Failed, d.catalog.Plan(job))
	case s.setupErr != nil || s.Faults != nil:
		d.result.Failed = append(d.result.Failed, plan.Failed(job, s.Declarations, s.setupErr))
	}
}

func (s *step) declare(setup driver.Setup) (err error) {
	defer host.Recover(&err)
	return setup(driver.Environment{
		Host: s.host, ComputationID: s.id, Inputs: s.knownInputs, Outputs: s.knownOutputs,
		Spec: plan.UsersPart(s.node), DynamicSpec: s.d.root.get("dynamic_spec", "computations", s.id),
	}, &s.Declarations)
}

// listedInputs returns those that the config names.
func (s *step) listedInputs() []string {
	if s.isSource {
		return s.keys("source_streams")
	}
	return s.list("input_stream_ids")
}

// knownInputs returns the streams that the config and the declarations so far name.
func (s *step) knownInputs() []string {
	names := s.listedInputs()
	for _, in := range s.Inputs {
		names = append(names, in.Streams...)
	}
	if len(names) == 0 && s.d.Alone != nil {
		return []string{"input"}
	}
	return distinct(names)
}

func (s *step) knownOutputs() []string {
	names := append(s.list("output_stream_ids"), s.written()...)
	if len(names) == 0 && s.d.Alone != nil {
		return []string{"output"}
	}
	return distinct(names)
}

func (s *step) written() (streams []string) {
	for _, out := range s.Outputs {
		streams = append(streams, out.Stream)
	}
	return distinct(streams)
}

// listStreams writes down the step's streams. A source computation's inputs are left to addSources.
func (s *step) listStreams() {
	s.inputs, s.outputs = s.knownInputs(), s.written()
	if !s.isSource {
		read := slices.DeleteFunc(slices.Clone(s.inputs), func(input string) bool { return s.inputOf(input).Type == nil })
		s.insistOnStreams("input_stream_ids", "read", read, s.inputSite)
	}
	s.insistOnStreams("output_stream_ids", "write", s.outputs, s.outputSite)
}

// insistOnStreams lets the config only repeat the streams that the code has. A test may list more.
func (s *step) insistOnStreams(key, verb string, streams []string, site func(string) yson.Position) {
	s.fillNames(key, streams, site)
	listed := s.list(key)
	for _, stream := range distinct(slices.Concat(listed, streams)) {
		switch {
		case !slices.Contains(listed, stream):
			s.contradicted(key, "%s lacks %q, which the code %ss; remove the list", key, stream, verb)
			return
		case !slices.Contains(streams, stream) && s.d.Alone == nil:
			s.contradicted(key, "%s has %q, which the code does not %s", key, stream, verb)
			return
		}
	}
}

// inputOf returns the declaration that reads a stream, or an empty one.
func (s *step) inputOf(stream string) *driver.Input {
	for _, in := range s.Inputs {
		if len(in.Streams) == 0 || slices.Contains(in.Streams, stream) {
			return in
		}
	}
	return &driver.Input{}
}

func (s *step) inputSite(stream string) yson.Position {
	return cmp.Or(plan.PositionOf(s.inputOf(stream).Site), s.site)
}

func (s *step) outputSite(stream string) yson.Position {
	if i := slices.IndexFunc(s.Outputs, func(out *driver.Output) bool { return out.Stream == stream }); i >= 0 {
		return cmp.Or(plan.PositionOf(s.Outputs[i].Site), s.site)
	}
	return s.site
}

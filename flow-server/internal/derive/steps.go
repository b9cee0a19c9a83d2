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
		if setup == nil || s.declare(setup, services.ForJob(s.id, "")) != nil || s.Faults != nil {
			d.result.SetUpFailed = true
		}
		s.listStreams()
	}
}

func (s *step) declare(setup driver.Setup, h *host.Host) (err error) {
	defer host.Recover(&err)
	return setup(driver.Environment{
		Host: h, ComputationID: s.id, Inputs: s.knownInputs, Outputs: s.knownOutputs,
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

// listStreams writes down the step's streams. Where the config lists others, the check of the code reports that.
func (s *step) listStreams() {
	s.inputs, s.outputs = s.knownInputs(), s.written()
	if len(s.inputs) == 0 && len(s.Inputs) > 0 {
		s.from(s.Inputs[0].Site).errorf(`the input names no stream; write flow.NewInput[T](job, "name")`)
	}
	if !s.isSource {
		s.fillStreams("input_stream_ids", s.inputs, s.inputSite)
	}
	s.fillStreams("output_stream_ids", s.outputs, s.outputSite)
	for _, listed := range s.list("output_stream_ids") {
		if !slices.Contains(s.outputs, listed) && s.d.Alone == nil {
			s.contradicted("output_stream_ids", "output_stream_ids has %q, which the code does not write", listed)
		}
	}
}

// fillStreams gives each stream of a new list the position of its own declaration.
func (s *step) fillStreams(key string, streams []string, site func(string) yson.Position) {
	if s.has(key) {
		return
	}
	s.set(key, append([]string{}, streams...))
	for _, item := range s.get(key).Items {
		item.Pos = site(item.Text)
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
	return cmp.Or(siteOf(s.inputOf(stream).Site), s.site)
}

func (s *step) outputSite(stream string) yson.Position {
	if i := slices.IndexFunc(s.Outputs, func(out *driver.Output) bool { return out.Stream == stream }); i >= 0 {
		return cmp.Or(siteOf(s.Outputs[i].Site), s.site)
	}
	return s.site
}

package rules

import (
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

var computationClasses = []string{
	string(spec.Transform), string(spec.SwiftMap), string(spec.SwiftSource), string(spec.TransformSource),
	string(spec.Passthrough), string(spec.SwiftPassthrough), string(spec.SwiftPassthroughSource),
}

// checkClass checks what a computation's class demands of the rest of its spec.
func (c *checker) checkClass(p *place.Place, computation *spec.Computation) {
	class := computation.Class
	checkClassName(p.At("computation_class_name"), string(class), computationClasses...)
	strategy := p.At("watermark_strategy")
	switch {
	case class.IsSource():
		checkSourceClass(p, computation)
	case class.IsStock():
		checkKeyedClass(p, computation)
	case len(computation.Sources) == 0:
		forbid(strategy, "a computation without sources", "watermark_generator")
		forbid(strategy.At("watermark_alignment"), "a computation without sources", "read_delays")
		if len(computation.Inputs)+len(computation.Visitors) == 0 {
			p.At("input_stream_ids").Errorf("it reads nothing: it has no input_stream_ids, source_streams or key_visitor_streams")
		}
	}
	if class.IsPassthrough() {
		c.checkPassthrough(p, computation)
	}
}

// forbid reports each of the keys that holds something.
func forbid(p *place.Place, who string, keys ...string) {
	for _, key := range keys {
		at := p.At(key)
		// An empty generator or alignment still switches it on.
		if at.HasContent() || at.Node != nil && p.Key == "watermark_strategy" {
			at.Errorf("%s cannot have %s", who, key)
		}
	}
}

func checkSourceClass(p *place.Place, c *spec.Computation) {
	forbid(p, "a source computation", "input_stream_ids", "timer_streams", "key_visitor_streams", "external_state_managers")
	for entry := range place.Each(p.At("external_state_joiners"), "joiner", c.Joiners) {
		if override := entry.At("join_on", "key_schema_override"); override.Node == nil {
			override.Errorf("a source has no key to join on, so it needs join_on.key_schema_override")
		}
	}
	if sources := p.At("source_streams"); len(c.Sources) == 0 {
		sources.Errorf("a source computation needs an entry in source_streams")
	} else if len(c.Sources) > 1 && c.Class == spec.TransformSource {
		sources.Errorf("a transform source reads exactly one source, not %s", place.Quoted(order.Keys(c.Sources), " and "))
	}
	if c.Class == spec.TransformSource {
		forbid(p, "a transform source", "group_by_schema")
	}
}

// checkKeyedClass checks a transform or a swift map.
func checkKeyedClass(p *place.Place, c *spec.Computation) {
	who := "a transform"
	if c.Class.IsSwift() {
		who = "a swift map"
	}
	forbid(p, who, "source_streams")
	forbid(p.At("watermark_strategy"), who, "watermark_generator", "watermark_alignment")
	if len(c.Inputs) == 0 && (c.Class.IsSwift() || len(c.Visitors) == 0) {
		p.At("input_stream_ids").Errorf("%s needs a stream in input_stream_ids", who)
	}
	for entry, manager := range place.Each(p.At("external_state_managers"), "state manager", c.Managers) {
		if c.Class == spec.Transform && !manager.AutoPreload {
			entry.At("auto_preload").Errorf("a companion cannot load state on demand, so auto_preload must stay on")
		}
	}
	if c.Class.IsSwift() {
		checkSwiftMap(p, c)
	}
}

func checkSwiftMap(p *place.Place, c *spec.Computation) {
	forbid(p, "a swift map", "sinks")
	for _, output := range c.Outputs {
		for _, parent := range c.Dependencies[output] {
			if _, source := c.Sources[parent]; !source && c.IsPrivate(parent) {
				p.At("streams_dependency", output).Errorf(
					"output %q of a swift map cannot depend on %q; list only inputs for it in streams_dependency", output, parent)
			}
		}
	}
}

func (c *checker) checkPassthrough(p *place.Place, computation *spec.Computation) {
	if computation.Class == spec.Passthrough {
		forbid(p, "a passthrough", "timer_streams", "key_visitor_streams")
	}
	outputs := p.At("output_stream_ids")
	if len(computation.Outputs) != 1 {
		outputs.Errorf("a passthrough needs exactly one output stream, not %d", len(computation.Outputs))
		return
	}
	output := computation.Outputs[0]
	for name, at := range p.At("input_stream_ids").Names() {
		c.checkCopy(at, name, c.streamSchema(name), output)
	}
	for name, at := range p.At("source_streams").Entries("") {
		c.checkCopy(at, name, c.options.Source(c.Config, p.Key, name), output)
	}
}

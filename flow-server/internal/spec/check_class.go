package spec

var (
	computationClasses = []string{
		string(Transform), string(SwiftMap), string(SwiftSource), string(TransformSource),
		string(Passthrough), string(SwiftPassthrough), string(SwiftPassthroughSource),
	}
	sourceClasses = []string{QueueSource, RandomSource, StaticTableSource, "NYT::NFlow::TServiceLogSource"}
	sinkClasses   = []string{
		SyncQueueSink, AsyncQueueSink, SyncTableSink, AsyncTableSink,
		"NYT::NFlow::TAsyncMultiClusterQueueSink", "NYT::NFlow::NStaticTableConnector::TArrivalOrderTableSink",
	}
)

func (c Class) isStock() bool { return c.IsCompanion() || c.IsPassthrough() }

// checkClass checks what a computation's class demands of the rest of its spec.
func (c *checker) checkClass(p *place, computation *Computation) {
	class := computation.Class
	checkClassName(p.at("computation_class_name"), string(class), computationClasses...)
	for entry, source := range each(p.at("source_streams"), "source", computation.Sources) {
		checkClassName(entry.at("source_class_name"), source.Class, sourceClasses...)
	}
	strategy := p.at("watermark_strategy")
	switch {
	case class.IsSource():
		checkSourceClass(p, computation)
	case class.isStock():
		checkKeyedClass(p, computation)
	case len(computation.Sources) == 0:
		forbid(strategy, "a computation without sources", "watermark_generator")
		forbid(strategy.at("watermark_alignment"), "a computation without sources", "read_delays")
		if len(computation.Inputs)+len(computation.Visitors) == 0 {
			p.at("input_stream_ids").errorf("it reads nothing: it has no input_stream_ids, source_streams or key_visitor_streams")
		}
	}
	if class.IsPassthrough() {
		c.checkPassthrough(p, computation)
	}
}

// forbid reports each of the keys that holds something.
func forbid(p *place, who string, keys ...string) {
	for _, key := range keys {
		at := p.at(key)
		// An empty generator or alignment still switches it on.
		if at.node != nil && (len(at.node.Items)+len(at.node.Pairs) > 0 || p.key == "watermark_strategy") {
			at.errorf("%s cannot have %s", who, key)
		}
	}
}

func checkSourceClass(p *place, c *Computation) {
	forbid(p, "a source computation", "input_stream_ids", "timer_streams", "key_visitor_streams", "external_state_managers")
	for entry := range each(p.at("external_state_joiners"), "joiner", c.Joiners) {
		if override := entry.at("join_on").at("key_schema_override"); override.node == nil {
			override.errorf("a source has no key to join on, so it needs join_on.key_schema_override")
		}
	}
	if sources := p.at("source_streams"); len(c.Sources) == 0 {
		sources.errorf("a source computation needs an entry in source_streams")
	} else if len(c.Sources) > 1 && c.Class == TransformSource {
		sources.errorf("a transform source reads exactly one source, not %s", quoted(sortedKeys(c.Sources), " and "))
	}
	if c.Class == TransformSource {
		forbid(p, "a transform source", "group_by_schema")
	}
}

// checkKeyedClass checks a transform or a swift map.
func checkKeyedClass(p *place, c *Computation) {
	who := "a transform"
	if c.Class.IsSwift() {
		who = "a swift map"
	}
	forbid(p, who, "source_streams")
	forbid(p.at("watermark_strategy"), who, "watermark_generator", "watermark_alignment")
	if len(c.Inputs) == 0 && (c.Class.IsSwift() || len(c.Visitors) == 0) {
		p.at("input_stream_ids").errorf("%s needs a stream in input_stream_ids", who)
	}
	if c.Class == Transform {
		for entry, manager := range each(p.at("external_state_managers"), "state manager", c.Managers) {
			if !manager.AutoPreload {
				entry.at("auto_preload").errorf("a companion cannot load state on demand, so auto_preload must stay on")
			}
		}
	}
	if !c.Class.IsSwift() {
		return
	}
	forbid(p, who, "sinks")
	for _, output := range c.Outputs {
		for _, parent := range c.Dependencies[output] {
			if _, source := c.Sources[parent]; !source && c.isPrivate(parent) {
				p.at("streams_dependency").at(output).errorf(
					"output %q of a swift map cannot depend on %q; list only inputs for it in streams_dependency", output, parent)
			}
		}
	}
}

func (c *checker) checkPassthrough(p *place, computation *Computation) {
	if computation.Class == Passthrough {
		forbid(p, "a passthrough", "timer_streams", "key_visitor_streams")
	}
	outputs := p.at("output_stream_ids")
	if len(computation.Outputs) != 1 {
		outputs.errorf("a passthrough needs exactly one output stream, not %d", len(computation.Outputs))
		return
	}
	output := computation.Outputs[0]
	for name, at := range p.at("input_stream_ids").names() {
		c.checkCopy(at, name, c.streamSchema(name), output)
	}
	for name, at := range p.at("source_streams").entries("") {
		c.checkCopy(at, name, c.sourceSchema(p.key, name), output)
	}
}

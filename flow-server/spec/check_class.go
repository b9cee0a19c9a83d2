package spec

import (
	"cmp"
	"maps"
	"slices"
)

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

// checkParameters checks the keys of a computation's static parameters, and its processing function.
func (c *checker) checkParameters(p *place, computation *Computation) {
	class := computation.Class
	if !class.isStock() {
		return
	}
	parameters := p.at("parameters")
	if ids := parameters.at("function_ids"); class.IsCompanion() && ids.node != nil {
		if len(ids.node.Items) == 0 {
			ids.errorf("function_ids is empty; name a function or remove the key")
		} else if repeat := firstRepeat(computation.FunctionIDs); repeat != "" {
			ids.errorf("function_ids lists %q twice", repeat)
		}
	}
	own := workerParameters(class)
	for key, at := range parameters.entries("") {
		if slices.Contains(own, key) {
			continue
		}
		if IsWorkerParameter(key) {
			at.ignoredf("parameter %q has no effect in the class %s", key, class)
		} else {
			c.checkUserParameter(at, class, own)
		}
	}

	function := p.at("processing_function").forCluster()
	switch {
	case computation.Function == "":
	case !c.options.WithCode:
		function.warnf("processing_function %q is not in a stock flow_server, which then needs abort_on_specs_parseability_error off",
			computation.Function)
	case function.ignored == SeverityError:
		function.errorf("flow_server does not know processing_function %q; turn abort_on_specs_parseability_error off", computation.Function)
	}
}

// checkUserParameter judges a key of a computation's parameters that is not among the worker's own.
func (c *checker) checkUserParameter(p *place, class Class, own []string) {
	hint := Suggest(p.key, own)
	switch {
	case !class.IsCompanion():
		p.ignoredf("unknown key %q in parameters%s", p.key, hint)
	case p.ignored == SeverityError:
		p.forCluster().errorf("flow_server does not know parameter %q, and abort_on_specs_parseability_error is on%s", p.key,
			cmp.Or(hint, "; move it to processing_function_parameters"))
	case !c.options.WithCode:
		p.warnf("flow_server does not know parameter %q; it logs that and passes it to the companion%s", p.key, hint)
	}
}

// checkDynamic checks what the dynamic spec of each computation refers to.
func (c *checker) checkDynamic() {
	throttlers := maps.Collect(c.dynamic.at("throttlers").entries("throttler"))
	for id, at := range throttlers {
		checkID(at, id)
	}
	known := candidatesOf(throttlers)
	for p, computation := range each(c.dynamic.at("computations"), "computation", c.Computations) {
		for key, at := range p.at("parameters").entries("") {
			if computation.Class.isStock() && !IsWorkerDynamicParameter(key) {
				c.checkUserParameter(at, computation.Class, workerDynamicParameters)
			}
		}
		checkDynamicStates(p, computation)
		rows, bytes := checkThrottler(p, "input_rows_throttler", known), checkThrottler(p, "input_bytes_throttler", known)
		if rows != "" && rows == bytes {
			p.at("input_bytes_throttler_id").errorf("throttler %q cannot count both rows and bytes", rows)
		}
	}
}

// checkThrottler checks the throttler and the quota class under a pair of keys, and returns the throttler's id.
func checkThrottler(p *place, prefix string, throttlers *candidates[*place]) string {
	at, classAt := p.at(prefix+"_id"), p.at(prefix+"_class_id")
	id, class := at.text(""), classAt.text("")
	throttler := throttlers.set[id]
	if id != "" && throttler == nil {
		at.errorf("throttler %q is not in dynamic_spec.throttlers%s", id, throttlers.suggest(id))
	}
	if class == "" {
		return id
	}
	checkID(classAt, class)
	if at.node == nil {
		classAt.errorf("quota class %q needs %s", class, at.key)
	}
	if throttler == nil || class == "default" {
		return id
	}
	for _, setting := range throttler.entries("") {
		if setting.has(class) {
			return id
		}
	}
	classAt.warnf("quota class %q is not declared in throttler %q", class, id)
	return id
}

package spec

import (
	"cmp"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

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
		if slices.Contains(anyWorkerParameters, key) {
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
	case function.ignored == finding.Error:
		function.errorf("flow_server does not know processing_function %q; turn abort_on_specs_parseability_error off", computation.Function)
	}
}

// checkUserParameter judges a key of a computation's parameters that is not among the worker's own.
func (c *checker) checkUserParameter(p *place, class Class, own []string) {
	hint := suggest.Hint(p.key, own)
	switch {
	case !class.IsCompanion():
		p.ignoredf("unknown key %q in parameters%s", p.key, hint)
	case p.ignored == finding.Error:
		p.forCluster().errorf("flow_server does not know parameter %q, and abort_on_specs_parseability_error is on%s", p.key,
			cmp.Or(hint, "; move it to processing_function_parameters"))
	case !c.options.WithCode:
		p.warnf("flow_server does not know parameter %q; it logs that and passes it to the companion%s", p.key, hint)
	}
}

package rules

import (
	"cmp"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// NoFunctionIDs is the finding about function_ids. It is an error where the companion is known to be ours.
const NoFunctionIDs = "a flowgo companion does not support function_ids, so no job would start; remove the key"

// checkParameters checks the keys of a computation's static parameters, and its processing function.
func (c *checker) checkParameters(p *place.Place, computation *spec.Computation) {
	class := computation.Class
	if !class.IsStock() {
		return
	}
	parameters := p.At("parameters")
	if ids := parameters.At("function_ids"); class.IsCompanion() && ids.Node != nil {
		if len(ids.Node.Items) == 0 {
			ids.Errorf("function_ids is empty; name a function or remove the key")
		} else if repeat := firstRepeat(computation.FunctionIDs); repeat != "" {
			ids.Errorf("function_ids lists %q twice", repeat)
		} else if !c.options.WithCode {
			ids.Warnf("%s", NoFunctionIDs)
		}
	}
	own := class.Parameters()
	for key, at := range parameters.Entries("") {
		if slices.Contains(own, key) {
			continue
		}
		if slices.Contains(spec.WorkerParameters(), key) {
			at.Ignoredf("parameter %q has no effect in the class %s", key, class)
		} else {
			c.checkUserParameter(at, class, own)
		}
	}

	function := p.At("processing_function").ForCluster()
	switch {
	case computation.Function == "":
	case !c.options.WithCode:
		function.Warnf("processing_function %q is not in a stock flow_server, which then needs abort_on_specs_parseability_error off",
			computation.Function)
	case function.Ignored == finding.Error:
		function.Errorf("flow_server does not know processing_function %q; turn abort_on_specs_parseability_error off", computation.Function)
	}
}

// checkUserParameter judges a key of a computation's parameters that is not among the worker's own.
func (c *checker) checkUserParameter(p *place.Place, class spec.Class, own []string) {
	hint := suggest.Hint(p.Key, own)
	switch {
	case !class.IsCompanion():
		p.UnknownKeyf("", "unknown key %q in parameters%s", p.Key, hint)
	case p.Ignored == finding.Error:
		p.ForCluster().Errorf("flow_server does not know parameter %q, and abort_on_specs_parseability_error is on%s%s", p.Key,
			cmp.Or(hint, "; move it to processing_function_parameters"), p.WayRound())
	case !c.options.WithCode:
		p.Warnf("flow_server does not know parameter %q; it logs that and passes it to the companion%s", p.Key, hint)
	}
}

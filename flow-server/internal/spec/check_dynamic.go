package spec

import (
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// checkDynamic checks what the dynamic spec of each computation refers to.
func (c *checker) checkDynamic() {
	throttlers := maps.Collect(c.dynamic.at("throttlers").entries("throttler"))
	for id, at := range throttlers {
		checkID(at, id)
	}
	known := suggest.NewIndex(throttlers)
	for p, computation := range each(c.dynamic.at("computations"), "computation", c.Computations) {
		for key, at := range p.at("parameters").entries("") {
			if computation.Class.isStock() && !slices.Contains(workerDynamicParameters, key) {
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
func checkThrottler(p *place, prefix string, throttlers *suggest.Index[*place]) string {
	at, classAt := p.at(prefix+"_id"), p.at(prefix+"_class_id")
	id, class := at.text(""), classAt.text("")
	throttler := throttlers.ByName[id]
	if id != "" && throttler == nil {
		at.errorf("throttler %q is not in dynamic_spec.throttlers%s", id, throttlers.Hint(id))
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

// checkDynamicStates checks the state names in a computation's dynamic spec.
func checkDynamicStates(p *place, c *Computation) {
	for _, key := range []string{"external_state_managers", "external_state_joiners", "state_joiners"} {
		static := suggest.NewIndex(keysOf(c.Node.Get(key)))
		for name, at := range p.at(key).entries("") {
			if checkStateName(at, name) && !static.ByName[name] {
				at.warnf("%q is in the %s of dynamic_spec but not of spec%s", name, key, static.Hint(name))
			}
		}
	}
	for name, at := range p.at("state_manager").at("format_overrides").entries("") {
		checkStateName(at, name)
	}
}

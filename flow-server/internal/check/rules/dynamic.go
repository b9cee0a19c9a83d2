package rules

import (
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// checkDynamic checks what the dynamic spec of each computation refers to.
func (c *checker) checkDynamic() {
	throttlers := maps.Collect(c.places.Dynamic.At("throttlers").Entries("throttler"))
	for id, at := range throttlers {
		checkID(at, id)
	}
	known, workerKeys := suggest.NewIndex(throttlers), spec.WorkerDynamicParameters()
	for p, computation := range place.Each(c.places.Dynamic.At("computations"), "computation", c.Computations) {
		for key, at := range p.At("parameters").Entries("") {
			if computation.Class.IsStock() && !slices.Contains(workerKeys, key) {
				c.checkUserParameter(at, computation.Class, workerKeys)
			}
		}
		checkLimits(p, c.Dynamic[p.Key])
		c.checkSkipIf(p.At("skip_if_expression"), p.Key, computation)
		checkDynamicStates(p, computation)
		rows, bytes := checkThrottler(p, "input_rows_throttler", known), checkThrottler(p, "input_bytes_throttler", known)
		if rows != "" && rows == bytes {
			p.At("input_bytes_throttler_id").Errorf("throttler %q cannot count both rows and bytes", rows)
		}
	}
}

// checkLimits checks the sizes of batches and the partition counts.
func checkLimits(p *place.Place, d *spec.Dynamic) {
	for _, key := range []string{"max_rows_per_batch", "max_bytes_per_batch"} {
		if limit := p.At(key); limit.Size(1) < 1 {
			limit.LocalErrorf("%s must be above 0, not %s", key, limit)
		}
	}
	parameters := p.At("parameters")
	if d.MinPartitions > d.MaxPartitions {
		parameters.At("min_partition_count").Errorf("min_partition_count %d is above max_partition_count %d", d.MinPartitions, d.MaxPartitions)
	} else if count := d.StartPartitions(); count < 1 {
		parameters.LocalErrorf("the partition count must be above 0, not %d", count)
	}
}

// checkThrottler checks the throttler and the quota class under a pair of keys, and returns the throttler's id.
func checkThrottler(p *place.Place, prefix string, throttlers *suggest.Index[*place.Place]) string {
	at, classAt := p.At(prefix+"_id"), p.At(prefix+"_class_id")
	id, class := at.Text(""), classAt.Text("")
	throttler := throttlers.ByName[id]
	if id != "" && throttler == nil {
		at.Errorf("throttler %q is not in dynamic_spec.throttlers%s", id, throttlers.Hint(id))
	}
	if class == "" {
		return id
	}
	checkID(classAt, class)
	if at.Node == nil {
		classAt.Errorf("quota class %q needs %s", class, at.Key)
	}
	if throttler == nil || class == "default" {
		return id
	}
	for _, setting := range throttler.Entries("") {
		if setting.Node.Get(class) != nil {
			return id
		}
	}
	classAt.Warnf("quota class %q is not declared in throttler %q", class, id)
	return id
}

// checkDynamicStates checks the state names in a computation's dynamic spec.
func checkDynamicStates(p *place.Place, c *spec.Computation) {
	checkKnownStates(p.At("external_state_managers"), c.Managers)
	checkKnownStates(p.At("external_state_joiners"), c.Joiners)
	checkKnownStates(p.At("state_joiners"), c.StateJoiners)
	for name, at := range p.At("state_manager", "format_overrides").Entries("") {
		checkStateName(at, name)
	}
}

func checkKnownStates[T any](p *place.Place, static map[string]T) {
	known := suggest.NewIndex(static)
	for name, at := range p.Entries("") {
		if checkStateName(at, name) && !known.Has(name) {
			at.Warnf("%q is in the %s of dynamic_spec but not of spec%s", name, p.Key, known.Hint(name))
		}
	}
}

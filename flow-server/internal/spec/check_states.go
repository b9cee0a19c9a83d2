package spec

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// join is what joiners of external and of internal state have in common.
type join struct {
	override  *table.Schema
	providers []string
}

// joinsOf yields the join_on block of every joiner of a computation.
func joinsOf(p *place, c *Computation) iter.Seq2[*place, join] {
	return func(yield func(*place, join) bool) {
		for entry, j := range each(p.at("external_state_joiners"), "joiner", c.Joiners) {
			if !yield(entry.at("join_on"), join{j.KeyOverride, j.KeyProviders}) {
				return
			}
		}
		for entry, j := range each(p.at("state_joiners"), "state joiner", c.StateJoiners) {
			if !yield(entry.at("join_on"), join{j.KeyOverride, j.KeyProviders}) {
				return
			}
		}
	}
}

// checkStateName reports a malformed name, and returns whether the name is sound.
func checkStateName(p *place, name string) bool {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	sound := "/" + strings.Join(parts, "/")
	switch {
	case len(parts) == 0:
		p.errorf(`state name %q must be a path like "/state"`, name)
	case name != sound:
		p.errorf(`state name %q must start with "/" and have no empty part; did you mean %q?`, name, sound)
	}
	return len(parts) > 0 && name == sound
}

func (c *checker) checkStates() {
	ids := suggest.NewIndex(c.Computations)
	for p, computation := range c.computations() {
		for entry, manager := range each(p.at("external_state_managers"), "state manager", computation.Managers) {
			checkStateName(entry, entry.key)
			checkClassName(classPlace(entry, "external_state_manager_class_name"), manager.Class, SimpleManager)
		}
		for entry, joiner := range each(p.at("external_state_joiners"), "joiner", computation.Joiners) {
			checkStateName(entry, entry.key)
			checkClassName(classPlace(entry, "external_state_joiner_class_name"), joiner.Class, SimpleJoiner, VisitorJoiner)
			if _, managed := computation.Managers[entry.key]; managed {
				entry.errorf("the name is also in external_state_managers")
			}
		}
		for entry, joiner := range each(p.at("state_joiners"), "state joiner", computation.StateJoiners) {
			checkStateJoiner(entry, joiner, computation, ids)
		}
		for on, j := range joinsOf(p, computation) {
			c.checkJoin(on, j, computation)
		}
		checkVisitors(p, computation)
	}
}

func (c *checker) checkJoin(p *place, j join, computation *Computation) {
	if j.override == nil {
		return
	}
	at := p.at("key_schema_override")
	c.checkKeySchema(at, j.override)
	for _, visitor := range sortedKeys(computation.Visitors) {
		if j.providers == nil || slices.Contains(j.providers, visitor) {
			at.errorf("key visitor %q has no payload to compute key_schema_override from; leave it out of key_provider_streams", visitor)
		}
	}
	for _, stream := range j.providers {
		if _, timer := computation.Timers[stream]; timer {
			c.checkGroupable(at, j.override, computation.GroupBy, fmt.Sprintf("the key of timer stream %q", stream))
		} else if slices.Contains(computation.Inputs, stream) {
			c.checkGroupable(at, j.override, c.streamSchema(stream), fmt.Sprintf("stream %q", stream))
		}
	}
}

func checkStateJoiner(p *place, j StateJoiner, c *Computation, ids *suggest.Index[*Computation]) {
	checkStateName(p, p.key)
	if j.State != "" {
		checkStateName(p.at("state_name"), j.State)
	}
	at, target := p.at("computation_id"), ids.ByName[j.Computation]
	if target == nil {
		if j.Computation != "" {
			at.errorf("there is no computation %q%s", j.Computation, ids.Hint(j.Computation))
		}
		return
	}
	key := c.GroupBy
	if j.KeyOverride != nil {
		key = j.KeyOverride
	}
	if !slices.EqualFunc(key.Columns, target.GroupBy.Columns, func(a, b table.Column) bool { return a.Type.Base().Equal(*b.Type.Base()) }) {
		at.errorf("the key %v does not have the types of the key of computation %q, %v", key, j.Computation, target.GroupBy)
	}
}

// checkVisitors checks the states that key visitors cover.
func checkVisitors(p *place, c *Computation) {
	if len(c.Visitors) == 0 {
		return
	}
	external, internal := map[string]bool{}, map[string]bool{}
	for _, name := range slices.Concat(sortedKeys(c.Managers), sortedKeys(c.Joiners)) {
		external[name] = true
	}
	for _, name := range c.InternalStates {
		internal["/"+name] = true
	}
	externalNames, internalNames := suggest.NewIndex(external), suggest.NewIndex(internal)
	drivers := map[string]string{}
	for entry, visitor := range each(p.at("key_visitor_streams"), "key visitor", c.Visitors) {
		for name, at := range entry.at("names").names() {
			if checkStateName(at, name) && c.Class.IsCompanion() && !internal[name] {
				at.warnf("%q is not in parameters.internal_states, so it has no keys to visit%s", name, internalNames.Hint(name))
			}
		}
		for name, at := range entry.at("external_names").names() {
			switch {
			case !checkStateName(at, name):
			case !external[name]:
				at.errorf("%q is neither a state manager nor a joiner%s", name, externalNames.Hint(name))
			case c.Joiners[name].Class != VisitorJoiner:
			case drivers[name] != "" && drivers[name] != entry.key:
				at.errorf("joiner %q is already driven by key visitor %q", name, drivers[name])
			default:
				drivers[name] = entry.key
			}
		}
		for name, at := range entry.at("weak_external_names").names() {
			switch joiner, found := c.Joiners[name]; {
			case !checkStateName(at, name):
			case !found || joiner.Class == SimpleJoiner:
				at.errorf("weak_external_names needs a joiner that a visitor drives, which %q is not", name)
			case slices.Contains(visitor.ExternalNames, name):
				at.errorf("%q is in both external_names and weak_external_names", name)
			}
		}
	}
}

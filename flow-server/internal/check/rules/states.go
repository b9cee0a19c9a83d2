package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// checkStateName reports a malformed name, and returns whether the name is sound.
func checkStateName(p *place.Place, name string) bool {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	sound := "/" + strings.Join(parts, "/")
	switch {
	case len(parts) == 0:
		p.Errorf(`state name %q must be a path like "/state"`, name)
	case name != sound:
		p.Errorf(`state name %q must start with "/" and have no empty part; did you mean %q?`, name, sound)
	}
	return len(parts) > 0 && name == sound
}

func (c *checker) checkStates() {
	ids := suggest.NewIndex(c.Computations)
	for p, computation := range c.computations() {
		for entry, manager := range place.Each(p.At("external_state_managers"), "state manager", computation.Managers) {
			checkStateName(entry, entry.Key)
			checkClassName(spec.ClassPlace(entry, "external_state_manager_class_name"), manager.Class, spec.SimpleManager)
		}
		for entry, joiner := range place.Each(p.At("external_state_joiners"), "joiner", computation.Joiners) {
			checkStateName(entry, entry.Key)
			checkClassName(spec.ClassPlace(entry, "external_state_joiner_class_name"), joiner.Class, spec.SimpleJoiner, spec.VisitorJoiner)
			c.checkJoin(entry.At("join_on"), joiner.JoinOn, p.Key, true)
			if _, managed := computation.Managers[entry.Key]; managed {
				entry.Errorf("the name is also in external_state_managers")
			}
		}
		for entry, joiner := range place.Each(p.At("state_joiners"), "state joiner", computation.StateJoiners) {
			if computation.Class.IsCompanion() {
				entry.Warnf("a worker never sends state_joiners to a companion; keep the state in a table, and use external_state_joiners")
			}
			c.checkStateJoiner(entry, joiner, computation, ids)
			c.checkJoin(entry.At("join_on"), joiner.JoinOn, p.Key, false)
		}
		checkVisitors(p, computation)
	}
}

// checkJoin checks that the streams of computation id can supply a joiner's own key. A launch checks only the
// inputs and timers that the joiner lists. A local run joins external state by the others too, so they must fit as well.
func (c *checker) checkJoin(p *place.Place, j spec.JoinOn, id string, external bool) {
	if j.KeyOverride == nil {
		return
	}
	at, computation := p.At("key_schema_override"), c.Computations[id]
	c.checkKeySchema(at, j.KeyOverride)
	for visitor := range computation.Visitors {
		if j.Joins(visitor) {
			at.Errorf("key visitor %q has no payload to compute key_schema_override from; leave it out of key_provider_streams", visitor)
		}
	}
	check := func(stream string, rows *table.Schema, origin string, atLaunch bool) {
		if j.Joins(stream) && (atLaunch || external) {
			c.checkGroupable(at, j.KeyOverride, rows, fmt.Sprintf("%s %q", origin, stream), atLaunch)
		}
	}
	for _, stream := range computation.Inputs {
		check(stream, c.streamSchema(stream), "stream", j.KeyProviders != nil)
	}
	for stream := range computation.Timers {
		check(stream, computation.GroupBy, "the key of timer stream", j.KeyProviders != nil)
	}
	for stream := range computation.Sources {
		check(stream, c.options.Source(c.Config, id, stream), "source", false)
	}
}

func (c *checker) checkStateJoiner(p *place.Place, j spec.StateJoiner, owner *spec.Computation, ids *suggest.Index[*spec.Computation]) {
	checkStateName(p, p.Key)
	if j.State != "" {
		checkStateName(p.At("state_name"), j.State)
	}
	at, target := p.At("computation_id"), ids.ByName[j.Computation]
	if target == nil {
		if j.Computation != "" && !c.options.Embedded {
			at.Errorf("there is no computation %q%s", j.Computation, ids.Hint(j.Computation))
		}
		return
	}
	key := cmp.Or(j.KeyOverride, owner.GroupBy)
	if !slices.EqualFunc(key.Columns, target.GroupBy.Columns, func(a, b table.Column) bool { return a.Type.Base().Equal(*b.Type.Base()) }) {
		at.Errorf("the key %v does not have the types of the key of computation %q, %v", key, j.Computation, target.GroupBy)
	}
}

// checkVisitors checks the states that key visitors cover.
func checkVisitors(p *place.Place, c *spec.Computation) {
	internal, external := suggest.NewIndex(map[string]bool{}), suggest.NewIndex(map[string]bool{})
	for _, name := range c.InternalStates {
		internal.ByName["/"+name] = true
	}
	for _, name := range slices.Concat(order.Keys(c.Managers), order.Keys(c.Joiners)) {
		external.ByName[name] = true
	}
	drivers := map[string]string{}
	for entry, visitor := range place.Each(p.At("key_visitor_streams"), "key visitor", c.Visitors) {
		for name, at := range entry.At("names").Names() {
			if checkStateName(at, name) && c.Class.IsCompanion() && !internal.Has(name) {
				at.LocalErrorf("%q is not in parameters.internal_states, so it has no keys to visit%s", name, internal.Hint(name))
			}
		}
		checkExternalNames(entry, c, external, drivers)
		checkWeakNames(entry, c, visitor)
	}
}

// checkExternalNames checks the tables that the visitor at p covers. Drivers holds the visitor that drives each joiner.
func checkExternalNames(p *place.Place, c *spec.Computation, external *suggest.Index[bool], drivers map[string]string) {
	for name, at := range p.At("external_names").Names() {
		switch {
		case !checkStateName(at, name):
		case !external.Has(name):
			at.Errorf("%q is neither a state manager nor a joiner%s", name, external.Hint(name))
		case c.Joiners[name].Class == spec.SimpleJoiner:
			at.Warnf("joiner %q only looks rows up, so a key visitor never sweeps it and gets no keys from it", name)
		case c.Joiners[name].Class != spec.VisitorJoiner:
		case drivers[name] != "" && drivers[name] != p.Key:
			at.Errorf("joiner %q is already driven by key visitor %q", name, drivers[name])
		default:
			drivers[name] = p.Key
		}
	}
}

func checkWeakNames(p *place.Place, c *spec.Computation, visitor spec.Visitor) {
	for name, at := range p.At("weak_external_names").Names() {
		switch joiner, found := c.Joiners[name]; {
		case !checkStateName(at, name):
		case !found || joiner.Class == spec.SimpleJoiner:
			at.Errorf("weak_external_names needs a joiner that a visitor drives, which %q is not", name)
		case slices.Contains(visitor.ExternalNames, name):
			at.Errorf("%q is in both external_names and weak_external_names", name)
		}
	}
}

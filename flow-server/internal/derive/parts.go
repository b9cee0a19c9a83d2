package derive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

func (d *deriver) addParts() { d.eachStep((*step).addParts) }

func (s *step) addParts() {
	// The worker's passthrough would turn a column that the queue lacks into nulls, and take one of
	// another time type for ours. So only a config chooses it, or a test in which no reader runs.
	if s.reads != nil && s.d.Alone != nil {
		s.fill("computation_class_name", spec.SwiftPassthroughSource)
	}
	needsCode := !s.isPassthrough() || s.addsColumns
	if s.isSource {
		s.addWatermarks()
		needsCode = s.addEventTime() || needsCode
	}
	s.addClass(needsCode)
	s.d.passUntimedRows(s)
	s.addStates()
	s.addVisitors()
	s.addTimers()
	s.addDependencies()
	if s.d.Alone != nil && !s.isSource {
		s.dynamic().at("parameters").fill("desired_partition_count", 1)
	}
}

func (s *step) isPassthrough() bool {
	return s.reads != nil && s.text("computation_class_name") == string(spec.SwiftPassthroughSource)
}

// addClass takes the cheapest class that is sure to be right. The config may choose a dearer one.
func (s *step) addClass(needsCode bool) {
	const key = "computation_class_name"
	right := []spec.Class{spec.SwiftMap, spec.Transform}
	if s.isSource {
		right = []spec.Class{spec.SwiftSource, spec.TransformSource}
	}
	switch {
	case !needsCode:
		right = slices.Insert(right, 0, spec.SwiftPassthroughSource)
	case s.reads == nil && !s.maySwift():
		right = right[1:]
	}
	s.fill(key, right[0])
	switch given := spec.Class(s.text(key)); {
	case slices.Contains(right, given), s.d.Alone != nil:
	case s.isPassthrough():
		s.contradicted(key, "a passthrough cannot read an event time of a time type, nor fill a column for a key; remove %s", key)
	case !given.IsCompanion():
		s.contradicted(key, "the class %q runs no companion code, so this code would never run; remove %s", given, key)
	case given.IsSwift() && !s.Deterministic:
		s.contradicted(key, "the class %q needs deterministic code; remove %s, and call job.SetDeterministic if that is so", given, key)
	default:
		s.contradicted(key, "the class %q cannot run this code; remove %s", given, key)
	}
}

// maySwift reports whether the step's outputs can be computed again instead of stored.
func (s *step) maySwift() bool {
	if s.d.Alone != nil && s.d.Alone.Swift {
		return true
	}
	takesSeveral := slices.ContainsFunc(s.Inputs, func(in *driver.Input) bool { return in.OnMessage == nil })
	return s.Deterministic && !takesSeveral && len(s.States)+len(s.Timers)+len(s.Visitors) == 0 && (s.isSource || len(s.pairs("sinks")) == 0)
}

func isOwn(state *driver.State) bool      { return !state.Joined }
func isExternal(state *driver.State) bool { return !state.Joined && strings.HasPrefix(state.Name, "/") }

func (s *step) addStates() {
	internal := map[string]yson.Position{}
	for _, state := range s.States {
		declaration, path := s.from(state.Site), s.d.paths.beside(state.Name)
		switch {
		case state.Joined:
			s.addJoiner(declaration.at("external_state_joiners", state.Name), state, path)
		case isExternal(state):
			manager := declaration.at("external_state_managers", state.Name)
			if !manager.has("class_name") {
				manager.fill("external_state_manager_class_name", spec.SimpleManager)
			}
			manager.at("parameters").fillPath("path", path)
		case state.Name == "":
			declaration.errorf("a state needs a name")
		default:
			internal[state.Name] = declaration.site
		}
	}
	if len(internal) > 0 {
		s.at("parameters").fillNames("internal_states", order.Keys(internal), func(name string) yson.Position { return internal[name] })
	}
}

func (s *step) addJoiner(joiner entry, state *driver.State, path string) {
	if !joiner.has("class_name") {
		joiner.fill("external_state_joiner_class_name", spec.SimpleJoiner)
	}
	joiner.at("parameters").fillPath("path", path)
	switch {
	case state.JoinColumns != nil:
		s.addJoinKey(joiner, state.JoinColumns)
	case !s.isSource || joiner.has("join_on", "key_schema_override"):
	case s.keyOfTest() != nil:
		s.addJoinKey(joiner, s.keyOfTest())
	default:
		joiner.errorf(`a source has no key to find the rows of %q by; name their columns, as in flow.NewJoined[T](job, %[1]q).By("column")`, state.Name)
	}
}

// addVisitors names the states to visit, since Flow's code and its manual disagree on the default.
func (s *step) addVisitors() {
	var named []string
	for _, visitor := range s.Visitors {
		if visitor.Stream != "" {
			named = append(named, visitor.Stream)
			s.from(visitor.Site).at("key_visitor_streams", visitor.Stream).cover(visitor.States)
			s.dynamic().from(visitor.Site).at("key_visitor_streams", visitor.Stream).fill("period", seconds(visitor.Period))
		}
	}
	if len(named) < len(s.Visitors) && (s.d.Alone != nil || slices.Equal(s.keys("key_visitor_streams"), distinct(named))) {
		s.at("key_visitor_streams", "visit")
	}
	for _, name := range s.keys("key_visitor_streams") {
		all := append(s.list("parameters", "internal_states"), s.keys("external_state_managers")...)
		s.at("key_visitor_streams", name).cover(append([]string{}, all...))
	}
}

// cover gives a visitor these states, unless they are nil or it has some.
func (e entry) cover(states []string) {
	if states == nil || e.has("names") || e.has("external_names") {
		return
	}
	internal, external := []string{}, []string{}
	for _, name := range states {
		if strings.HasPrefix(name, "/") {
			external = append(external, name)
		} else {
			internal = append(internal, "/"+name)
		}
	}
	e.set("names", internal)
	e.set("external_names", external)
}

func (s *step) timerStreams() []string {
	var retired, live []string
	for _, timer := range s.Timers {
		if timer.Retired {
			retired = append(retired, timer.Stream)
		} else {
			live = append(live, timer.Stream)
		}
	}
	return append(distinct(retired), distinct(live)...)
}

// addTimers has each timer watch the inputs alone. One that watched itself would never be due.
func (s *step) addTimers() {
	for _, timer := range s.Timers {
		e := s.from(timer.Site).at("timer_streams", timer.Stream)
		e.fill("time_type", cmp.Or(timer.Clock, string(spec.EventTime)))
		if !e.has("streams_with_delays") {
			e.fill("streams", append([]string{}, s.inputs...))
		}
		s.fill("allow_timer_self_dependency", true)
	}
}

// addDependencies lets every handler emit and set timers, which Flow's defaults do not. As there may be
// no cycle, a timer's handler can set only its own timer and those whose names sort after it.
func (s *step) addDependencies() {
	// The SDK's own visitors only delete state, and as parents their lag would hold watermarks back.
	visitors := slices.DeleteFunc(s.keys("key_visitor_streams"), func(name string) bool { return strings.HasPrefix(name, "flowgo_") })
	parents := slices.Concat(s.inputs, visitors)
	if len(parents) == len(s.inputs) && len(s.Timers) == 0 {
		return
	}
	dependencies := s.at("streams_dependency")
	for _, timer := range s.timerStreams() {
		parents = append(parents, timer)
		dependencies.fill(timer, parents)
	}
	for _, output := range s.outputs {
		dependencies.fill(output, parents)
	}
}

package flowtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// Alone starts one computation or function without a config file. The code may also hold resource
// classes and modules. The spec follows from what the set-up declares:
//
//   - The class is a transform, or a transform source, unless [Swift] is given. There is one partition.
//   - An input that names no stream reads "input".
//   - A state is external if its name starts with a slash, else internal.
//   - Timers follow event time. OnVisit gets a key visitor named "visit".
//   - A resource's id is its alias. It is a [Fake], or of the code's only class with the type that is asked for.
//
// [Spec] changes any of that.
func Alone(t TB, code flow.Component, options ...Option) *Pipeline {
	t.Helper()
	registry, s := registryOf(code), newSettings(options)
	config, err := deriveConfig(registry, s)
	must(t, err)
	s.only = append(s.only, registry.Computations[0].ID)
	return start(t, config, registry, s)
}

// The classes of a stock flow_server that a derived config uses.
const (
	transformClass       = "NYT::NFlow::NCompanion::TTransformCompanionComputation"
	swiftMapClass        = "NYT::NFlow::NCompanion::TSwiftMapCompanionComputation"
	swiftSourceClass     = "NYT::NFlow::NCompanion::TSwiftOrderedSourceCompanionComputation"
	transformSourceClass = "NYT::NFlow::NCompanion::TTransformOrderedSourceCompanionComputation"
	readerClass          = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation"
	queueClass           = "NYT::NFlow::TQueueSource"
	managerClass         = "NYT::NFlow::NCompanion::TCompanionManager"
	resourceClass        = "NYT::NFlow::NCompanion::TCompanionResource"
)

// object is a YSON map of a config in the making.
type object = map[string]any

var onWorker = object{"worker": true, "controller": false}

func deriveConfig(code *driver.Registry, s *settings) (*spec.Config, error) {
	hosted, err := soleComputation(code)
	if err != nil {
		return nil, err
	}
	d, err := declare(hosted, s.edits)
	if err != nil {
		return nil, err
	}
	resources, required, err := d.resourceSpecs(code.ResourceClasses, s.fakes)
	if err != nil {
		return nil, err
	}
	computation := d.commonSpec()
	computation["required_resource_ids"] = required
	computations, dynamic := object{d.id: computation}, object{}
	if hosted.Source {
		computation["computation_class_name"] = map[bool]string{false: transformSourceClass, true: swiftSourceClass}[s.swift]
		computation["source_streams"] = queues(d.inputs()...)
	} else {
		computation["computation_class_name"] = map[bool]string{false: transformClass, true: swiftMapClass}[s.swift]
		computation["input_stream_ids"] = d.inputs()
		dynamic[d.id] = object{"parameters": object{"desired_partition_count": 1}}
		// The check wants a producer for each input. These never run.
		for _, input := range d.inputs() {
			computations["producer-of-"+input] = object{
				"computation_class_name": readerClass,
				"source_streams":         queues("queue-of-" + input),
				"output_stream_ids":      []string{input},
			}
		}
	}
	if err := d.addKey(computation, hosted.Source, s); err != nil {
		return nil, err
	}
	text, err := yson.Marshal(object{
		"spec":         object{"computations": computations, "resources": resources},
		"dynamic_spec": object{"computations": dynamic},
	})
	if err != nil {
		return nil, err
	}
	return spec.Parse("", text)
}

// soleComputation returns the code's one computation, after giving it the code's one function if it needs it.
func soleComputation(code *driver.Registry) (driver.Computation, error) {
	if len(code.Functions) == 1 {
		function := code.Functions[0]
		if len(code.Computations) == 0 {
			code.Computations = []driver.Computation{{ID: function.Name, Site: function.Site}}
		}
		if code.Computations[0].Setup == nil {
			code.Computations[0].Setup = function.Setup
		}
	}
	if len(code.Computations) != 1 || code.Computations[0].Setup == nil {
		return driver.Computation{}, fmt.Errorf("flowtest.Alone takes one computation or function, but the code has %d and %d; "+
			"to pick from a whole pipeline, give flowtest.New the option Only", len(code.Computations), len(code.Functions))
	}
	return code.Computations[0], nil
}

// commonSpec returns the keys that do not depend on the class. Every output and timer may derive
// from every input, timer and visit, as far as that makes no cycle.
func (d *declarations) commonSpec() object {
	internal, managers, joiners := []string{}, object{}, object{}
	for _, name := range d.states(false) {
		if strings.HasPrefix(name, "/") {
			managers[name] = object{}
		} else {
			internal = append(internal, name)
		}
	}
	for _, name := range d.states(true) {
		joiners[name] = object{}
	}
	timers, visitors, dependencies, parents := object{}, object{}, object{}, d.inputs()
	if len(d.Visitors) > 0 {
		visitor := object{}
		if len(managers) > 0 {
			visitor = object{"external_names": slices.Sorted(maps.Keys(managers)), "names": slashed(internal)}
		}
		visitors["visit"], parents = visitor, append(parents, "visit")
	}
	var timerStreams []string
	for _, timer := range d.Timers {
		timerStreams = append(timerStreams, timer.Stream)
	}
	for _, name := range distinct(timerStreams) {
		parents = append(parents, name)
		timers[name], dependencies[name] = object{"streams": d.inputs()}, parents
	}
	for _, name := range d.written() {
		dependencies[name] = parents
	}
	computation := object{
		"output_stream_ids":           d.written(),
		"external_state_managers":     managers,
		"external_state_joiners":      joiners,
		"timer_streams":               timers,
		"key_visitor_streams":         visitors,
		"streams_dependency":          dependencies,
		"allow_timer_self_dependency": true,
	}
	if len(internal) > 0 {
		computation["parameters"] = object{"internal_states": internal}
	}
	return computation
}

func slashed(names []string) []string {
	with := make([]string, len(names))
	for i, name := range names {
		with[i] = "/" + name
	}
	return with
}

func queues(names ...string) object {
	sources := object{}
	for _, name := range names {
		sources[name] = object{"source_class_name": queueClass}
	}
	return sources
}

// resourceSpecs returns the spec's resources, and the computation's requirement of them.
func (d *declarations) resourceSpecs(classes []driver.ResourceClass, fakes map[string]any) (resources, required object, err error) {
	resources = object{spec.ManagerAlias: object{"resource_class_name": managerClass}}
	required = object{spec.ManagerAlias: onWorker}
	for _, use := range d.Uses {
		alias := use.Alias
		var fitting []string
		for _, class := range classes {
			if class.Type.AssignableTo(use.Type) {
				fitting = append(fitting, class.Name)
			}
		}
		if _, faked := fakes[alias]; faked {
			fitting = []string{alias}
		}
		if len(fitting) != 1 {
			return nil, nil, fmt.Errorf("the resource %q needs one class that gives a %v, but the code has %d; bundle one, or add the option flowtest.Fake(%[1]q, value)",
				alias, use.Type, len(fitting))
		}
		required[alias] = onWorker
		resources[alias] = object{
			"resource_class_name": resourceClass,
			"parameters":          object{"companion_resource_class": fitting[0]},
			"dependencies":        object{spec.ManagerAlias: onWorker},
		}
	}
	return resources, required, nil
}

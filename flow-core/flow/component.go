// Package flow is for users: it is all that the business code of a YTsaurus Flow companion sees.
//
// A computation is a set-up function given to [Transform] or [Source]. It declares typed handles
// ([NewInput], [NewOutput], [NewState], [NewTimer], [Use]) and the handlers that use them. It runs
// whenever the worker starts or reconfigures a job, and also offline when a config is checked, so
// it does no I/O. What needs opening and closing is a resource: see [ResourceClass].
//
// Each declaration gives a [Component], and main hands the components to the server. With sources and
// sinks among them ([FromQueue], [ToQueue]), the pipeline's spec is derived from the code.
package flow

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Component is a part of a companion: a computation, a source, a sink, a function, a resource class,
// an optional module, or a bundle of these.
type Component interface {
	// Register is for the runtime to call.
	Register(*driver.Registry)
}

// Transform hosts the computation with this id, which reads streams.
// It serves the transform and the swift map class. With a nil setup, the spec's
// processing_function selects a [Function].
func Transform(id string, setup func(*Job) error) Component {
	return &driver.Registry{Computations: []driver.Computation{{ID: id, Setup: eraseSetup(setup), Site: driver.CallSite()}}}
}

// Source is [Transform] for a computation that reads a queue or a table itself, partition by partition,
// which spares the rows a hop. It has no key and no timers. It serves both ordered source classes.
func Source(id string, setup func(*Job) error) Component {
	return &driver.Registry{Computations: []driver.Computation{{ID: id, Source: true, Setup: eraseSetup(setup), Site: driver.CallSite()}}}
}

// Function names a set-up, so that a spec can select it with processing_function.
func Function(name string, setup func(*Job) error) Component {
	return &driver.Registry{Functions: []driver.Function{{Name: name, Setup: eraseSetup(setup), Site: driver.CallSite()}}}
}

// Bundle makes one component of several. It panics if one is nil.
func Bundle(components ...Component) Component {
	all := &driver.Registry{}
	for i, component := range components {
		if component == nil {
			panic(fmt.Sprintf("flow.Bundle at %s: component %d is nil", driver.CallSite(), i+1))
		}
		component.Register(all)
	}
	return all
}

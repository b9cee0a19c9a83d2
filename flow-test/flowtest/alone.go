package flowtest

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// Alone starts one computation or function by itself. The code may also hold resource classes and
// modules. The spec is derived as a whole pipeline's is, with these differences:
//
//   - The test pushes to its inputs, and nothing needs to read its outputs. There is one partition.
//   - An input that names no stream reads "input".
//   - [KeyBy] and [Swift] can say what the code does not.
//
// [Spec] changes the rest.
func Alone(t TB, code flow.Component, options ...Option) *Pipeline {
	t.Helper()
	p, s := &Pipeline{t: t, code: registryOf(code), options: options}, newSettings(options)
	must(t, p.isolate(s))
	must(t, p.configure("", s))
	p.start(s)
	return p
}

// isolate has the code's one computation run by itself.
func (p *Pipeline) isolate(s *settings) error {
	computation, err := soleComputation(p.code)
	s.only = append(s.only, computation.ID)
	p.alone = &spec.Alone{Swift: s.swift, Key: s.keyBy}
	return err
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

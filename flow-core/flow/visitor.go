package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Visitor calls its handler for each key that has state, again and again. It suits clearing old state.
type Visitor struct {
	job      *Job
	declared driver.Visitor
}

// NewVisitor declares a key visitor whose passes take about that long each. It needs [Visitor.OnVisit].
func NewVisitor(job *Job, stream string, period time.Duration) *Visitor {
	if stream == "" || period < time.Second {
		job.fault("NewVisitor(%q, %v): a visitor needs a name, and a period of at least a second", stream, period)
	}
	v := &Visitor{job, driver.Visitor{Stream: stream, Period: period, Site: driver.CallSite()}}
	d := job.declare()
	d.Visitors = append(d.Visitors, &v.declared)
	return v
}

// Only narrows the visits to the keys that have one of these states. It needs a spec that is derived from the code.
func (v *Visitor) Only(states ...string) *Visitor {
	v.declared.States = slices.Clone(states)
	v.job.Check(func() error {
		for _, name := range v.declared.States {
			isNamed := func(s *driver.State) bool { return s.Name == name && !s.Joined }
			if !slices.ContainsFunc(v.job.declare().States, isNamed) {
				return fmt.Errorf("the visitor %q is only for the state %q, which the job does not have", v.declared.Stream, name)
			}
		}
		return nil
	})
	return v
}

// OnVisit sets the handler.
func (v *Visitor) OnVisit(handler func(ctx *Context) error) {
	v.job.checkHandler("OnVisit", handler == nil)
	if v.declared.OnVisit != nil {
		v.job.fault("the visitor %q has OnVisit twice", v.declared.Stream)
	}
	v.declared.OnVisit = func(call *driver.Call) error { return handler((*Context)(call)) }
}

// OnVisit sets the handler of the key visitors that only the config names. [Context.Stream] tells them apart.
func (j *Job) OnVisit(handler func(ctx *Context) error) {
	v := &Visitor{j, driver.Visitor{Site: driver.CallSite()}}
	v.OnVisit(handler)
	d := j.declare()
	d.Visitors = append(d.Visitors, &v.declared)
}

package flow

import (
	"context"
	"reflect"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Binding is a job's way to a resource.
type Binding[T any] struct{ declared driver.Use }

// Use declares that the job needs the resource with this id, or the one that the config binds to this
// alias. In a derived spec, its class is the one that is named like it, or else the only one that gives a T.
// T is the resource's type, or an interface that it implements.
// Each batch checks that before user code runs.
func Use[T any](job *Job, alias string) *Binding[T] {
	b := &Binding[T]{driver.Use{Type: reflect.TypeFor[T](), Alias: alias, Site: driver.CallSite()}}
	d := job.declare()
	d.Uses = append(d.Uses, &b.declared)
	return b
}

// Get returns the resource. ctx is a handler's context, or one derived from it. The resource is
// borrowed until the handler returns, since the next batch may get another instance. Other jobs
// use it at the same time.
func (b *Binding[T]) Get(ctx context.Context) T { return b.declared.Handle.Get(ctx).(T) }

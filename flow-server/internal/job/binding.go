package job

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
)

// binding is the handle of flow.Binding.
type binding struct {
	job       *Job
	alias     string
	typ       reflect.Type
	reference int
	// fits is the latest type that was found to fit. It belongs to the batch that has the job's turn.
	fits reflect.Type
}

func (s *setup) Resource(t reflect.Type, alias string) driver.Binding {
	s.declaring()
	j := s.job
	b := &binding{job: j, alias: alias, typ: t}
	b.reference = slices.IndexFunc(j.references, func(r resource.Reference) bool { return r.Alias == alias && alias != "" })
	if b.reference >= 0 {
		j.bindings = append(j.bindings, b)
		return b
	}
	var aliases []string
	for _, r := range j.references {
		if r.ID == alias && r.Alias != "" {
			s.entryFault("required_resource_ids", r.ID, "the code uses the resource %q, which required_resource_ids binds under the alias %q; use that", alias, r.Alias)
			return b
		}
		if r.Alias != "" {
			aliases = append(aliases, r.Alias)
		}
	}
	s.fault("required_resource_ids", "the code uses the resource %q, but required_resource_ids binds no companion resource to that alias%s", alias, choices(alias, aliases))
	return b
}

// check makes sure that the leased instance has the declared type.
func (b *binding) check() error {
	lease := &b.job.lease
	if t := reflect.TypeOf(lease.Value(b.reference)); t != b.fits {
		if !b.accepts(t) {
			return fmt.Errorf("the resource under the alias %q has the class %q and the type %v, but the code uses it as %v", b.alias, lease.Class(b.reference), t, b.typ)
		}
		b.fits = t
	}
	return nil
}

func (b *binding) accepts(t reflect.Type) bool {
	return t == b.typ || b.typ.Kind() == reflect.Interface && t.Implements(b.typ)
}

func (b *binding) Get(ctx context.Context) any {
	if own, ok := ctx.(*flow.Context); ok {
		b.job.enter((*driver.Call)(own))
	} else if batch, _ := ctx.Value(batchContextKey{}).(*batchContext); batch == nil || batch.job != b.job || batch.ended.Load() {
		panic(fmt.Sprintf("flow: the resource %q was asked for with a context that does not derive from a running handler of its job", b.alias))
	}
	return b.job.lease.Value(b.reference)
}

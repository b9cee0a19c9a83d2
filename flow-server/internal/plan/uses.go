package plan

import (
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
)

// Use is a declared need of a resource that the spec binds.
type Use struct {
	*driver.Use
	// Reference is the resource's place in the job's Resources.
	Reference int
}

// Accepts reports whether the code takes an instance of type t.
func (u Use) Accepts(t reflect.Type) bool {
	return t == u.Type || u.Type.Kind() == reflect.Interface && t.Implements(u.Type)
}

func (p *Plan) addUses() {
	for _, use := range p.Declared.Uses {
		i := slices.IndexFunc(p.Resources, func(r resource.Reference) bool { return r.Alias == use.Alias })
		if i < 0 || use.Alias == "" {
			p.refuseUnbound(use.Alias)
			continue
		}
		p.Uses = append(p.Uses, Use{use, i})
	}
}

func (p *Plan) refuseUnbound(alias string) {
	var aliases []string
	for _, r := range p.Resources {
		if r.Alias == "" {
			continue // it is only a dependency of another
		}
		if r.ID == alias {
			p.fault(path{"required_resource_ids", r.ID}, "the code uses the resource %q, which required_resource_ids binds under the alias %q; use that", alias, r.Alias)
			return
		}
		aliases = append(aliases, r.Alias)
	}
	p.fault(path{"required_resource_ids"}, "the code uses the resource %q, but required_resource_ids binds no companion resource to that alias%s", alias, Choices(alias, aliases))
}

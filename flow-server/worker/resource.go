package worker

import (
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// defaultInitRetries is the invocation_count of a resource's init_backoff.
const defaultInitRetries = 5

func (w *Worker) planResources(f *faults) {
	hosted := map[string]*client.Resource{}
	var roots []*client.Resource
	for id, r := range order.ByKey(w.config.Resources) {
		if r.Class != spec.CompanionResource {
			continue
		}
		static := cloneMap(r.Node)
		setDefault(static, "dependencies", cloneMap(nil))
		fillRequirements(static.Get("dependencies"), r.Dependencies)
		hosted[id] = &client.Resource{ID: id, Spec: static, Incarnation: client.NewGUID(), DynamicSpec: resourceDynamicAsSent(r), InitRetries: defaultInitRetries}
		_, err := r.Node.Get("parameters", "init_backoff", "invocation_count").Decode(&hosted[id].InitRetries)
		f.check(fmt.Sprintf("resource %q", id), err)
		if isOn(r.Node.Get("always_on")) || isOn(r.Node.Get("preload_required")) {
			roots = append(roots, hosted[id])
		}
	}
	resolve := func(place string, requirements map[string]spec.Requirement) (found []client.Dependency) {
		for id, requirement := range order.ByKey(requirements) {
			if w.config.Resources[id] == nil && requirement.Alias != spec.ManagerAlias {
				f.addf("%s needs the resource %q, which is not in the spec", place, id)
			} else if hosted[id] != nil && requirement.Worker {
				found = append(found, client.Dependency{Resource: hosted[id], Alias: requirement.Alias})
			}
		}
		return found
	}
	for id, r := range order.ByKey(hosted) {
		r.Dependencies = resolve(fmt.Sprintf("resource %q", id), w.config.Resources[id].Dependencies)
	}
	for _, c := range w.computations {
		c.resources = resolve(c.place(), c.spec.Resources)
		roots = append(roots, client.Targets(c.resources)...)
	}
	var cyclic []*client.Resource
	w.resources, cyclic = order.ByDependency(roots, (*client.Resource).Needs)
	for _, r := range cyclic {
		f.addf("resource %q depends on itself", r.ID)
	}
}

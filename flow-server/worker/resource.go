package worker

import (
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// planResources lists the resources that the companion must load: those that a computation needs,
// those that are always on, and all that these depend on.
func (w *Worker) planResources() {
	hosted := map[string]*client.Resource{}
	var roots []client.Dependency
	for id, r := range order.ByKey(w.config.Resources) {
		if r.Class != spec.CompanionResource {
			continue
		}
		hosted[id] = &client.Resource{ID: id, Spec: resourceAsSent(r), Incarnation: client.NewGUID(), DynamicSpec: resourceDynamicAsSent(r), InitRetries: r.InitRetries}
		if r.AlwaysOn || r.Preload {
			roots = append(roots, client.Dependency{Resource: hosted[id]})
		}
	}
	for id, r := range hosted {
		r.Dependencies = hostedAmong(w.config.Resources[id].Dependencies, hosted)
	}
	for _, c := range w.computations {
		c.resources = hostedAmong(c.spec.Resources, hosted)
		roots = append(roots, c.resources...)
	}
	w.resources = client.Closure(roots)
}

// hostedAmong returns the requirements that a worker meets through its companion.
func hostedAmong(requirements map[string]spec.Requirement, hosted map[string]*client.Resource) (found []client.Dependency) {
	for id, requirement := range order.ByKey(requirements) {
		if hosted[id] != nil && requirement.Worker {
			found = append(found, client.Dependency{Resource: hosted[id], Alias: requirement.Alias})
		}
	}
	return found
}

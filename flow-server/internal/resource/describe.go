package resource

import "github.com/flowgo/flowgo/flow-server/internal/capture"

// Describe returns the specs of the leased instances and of all that they depend on, each after its
// dependencies. The specs are the store's own, for reading only.
func (l *Lease) Describe() (units []capture.Unit) {
	seen := map[string]bool{}
	var add func(holds)
	add = func(instances holds) {
		for _, i := range instances {
			if seen[i.id] {
				continue
			}
			seen[i.id] = true
			add(i.dependencies)
			state := i.progress.Load().state
			units = append(units, capture.Unit{ID: i.id, Spec: state.spec, DynamicSpec: state.dynamicSpec, Uses: ByAlias(state.dependencies)})
		}
	}
	add(l.held)
	return units
}

// ByAlias returns the ids of the references that have an alias.
func ByAlias(refs []Reference) map[string]string {
	ids := map[string]string{}
	for _, ref := range refs {
		if ref.Alias != "" {
			ids[ref.Alias] = ref.ID
		}
	}
	return ids
}

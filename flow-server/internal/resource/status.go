package resource

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

// phase is a step in the life of an instance.
type phase string

const (
	loading       phase = "loading"
	serving       phase = "ready"
	reconfiguring phase = "reconfiguring"
	draining      phase = "draining" // out of service, but still held
	unloading     phase = "unloading"
)

// progress is what Status shows of an instance.
type progress struct {
	phase phase
	state *desired
}

func (i *instance) enter(next phase) { i.progress.Store(&progress{next, i.progress.Load().state}) }

// Status describes every instance that has not yet unloaded, and every id that has none, in the
// order of ids. Holders are dependent resources; the store does not know jobs. It waits for nothing,
// so the figures of a resource that is changing may be a step apart.
func (s *Store) Status() []monitor.ResourceStatus {
	var live []*instance
	dependents := map[*instance][]string{}
	for key := range s.live.Range {
		i := key.(*instance)
		live = append(live, i)
		for _, held := range i.dependencies {
			dependents[held] = append(dependents[held], i.id)
		}
	}
	var all []monitor.ResourceStatus
	listed := map[string]bool{}
	for _, i := range live {
		all = append(all, i.status(dependents[i]))
		listed[i.id] = true
	}
	for _, value := range s.entries.Range {
		e := value.(*entry)
		if known := e.incarnation.Load(); known != nil && !listed[e.id] {
			all = append(all, known.status(e.id))
		}
	}
	slices.SortFunc(all, func(a, b monitor.ResourceStatus) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.IncarnationGeneration, b.IncarnationGeneration), cmp.Compare(a.State, b.State))
	})
	return all
}

func (i *instance) status(dependents []string) monitor.ResourceStatus {
	now := i.progress.Load()
	leases := int(i.holders.Load()) - len(dependents)
	if now.phase != draining && now.phase != unloading {
		leases-- // the hold of the publication or the command
	}
	status := monitor.ResourceStatus{
		ID:                      i.id,
		Class:                   i.class.Name,
		State:                   string(now.phase),
		IncarnationID:           now.state.incarnation.String(),
		IncarnationGeneration:   now.state.incarnationGeneration,
		ConfigurationGeneration: now.state.generation,
		Holders:                 slices.Compact(slices.Sorted(slices.Values(dependents))),
		Leases:                  max(leases, 0),
	}
	if now.phase == serving || now.phase == reconfiguring {
		status.Facts, status.Problem = i.health()
	}
	for _, held := range i.dependencies {
		status.Dependencies = append(status.Dependencies, held.id)
	}
	return status
}

// obstacleOf says what keeps an instance from having unloaded. It is empty for an id without one.
func obstacleOf(status monitor.ResourceStatus) string {
	switch phase(status.State) {
	case loading:
		return "its Load has not returned"
	case reconfiguring:
		return "its Reconfigure has not returned"
	case unloading:
		return "its Unload has not returned"
	case serving, draining:
		if len(status.Holders) > 0 {
			return fmt.Sprintf("its dependents %q have not", status.Holders)
		}
		if status.Leases > 0 {
			return "a batch still holds it"
		}
		return "no time was left"
	}
	return ""
}

func (n *incarnation) status(id string) monitor.ResourceStatus {
	state := "not loaded"
	if n.retired {
		state = "retired"
	}
	return monitor.ResourceStatus{ID: id, State: state, IncarnationID: n.id.String(), IncarnationGeneration: n.generation}
}

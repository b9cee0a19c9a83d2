package resource

import (
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
)

// Reference names one configuration of one incarnation of a resource.
type Reference struct {
	ID          string
	Incarnation guid.GUID
	Generation  uint64
	// Alias is the name that the holder knows the resource by. The store does not match on it.
	Alias string
}

// Lease keeps instances from unloading. The zero value is empty, and a released one can be used again.
type Lease struct{ held holds }

// Acquire fills an empty lease with the instances behind refs, or leaves it empty and returns false
// if one of them is not in service at exactly that incarnation and generation. It takes no lock.
func (s *Store) Acquire(lease *Lease, refs []Reference) bool {
	if s.acquire(lease, refs) != nil {
		return false
	}
	for _, held := range lease.held {
		held.leases.Acquired()
	}
	return true
}

// acquire returns the first reference that does not resolve.
func (s *Store) acquire(lease *Lease, refs []Reference) *Reference {
	for i := range refs {
		e := s.find(refs[i].ID)
		if p := e.resolve(&refs[i]); p == nil || !lease.take(e, p) {
			lease.empty()
			return &refs[i]
		}
	}
	return nil
}

// take adds a hold, which is good only if the instance is still published afterwards.
func (l *Lease) take(e *entry, p *publication) bool {
	p.instance.holders.Add(1)
	l.held = append(l.held, p.instance)
	return e.ready.Load() == p
}

// find returns nil for an id that no command has named.
func (s *Store) find(id string) *entry {
	found, _ := s.entries.Load(id)
	e, _ := found.(*entry)
	return e
}

// resolve returns nil on a miss, as it does for a nil entry.
func (e *entry) resolve(ref *Reference) *publication {
	if e == nil || e.store.closed.Load() {
		return nil
	}
	if p := e.ready.Load(); p != nil && p.incarnation == ref.Incarnation && p.generation == ref.Generation {
		return p
	}
	return nil
}

// Value returns the user's object for the i-th reference.
func (l *Lease) Value(i int) any { return l.held[i].value }

// Class returns the class name of the i-th reference's resource.
func (l *Lease) Class(i int) string { return l.held[i].class.Name }

// Release empties the lease. An instance that has left service and has no other holder unloads,
// which Release waits for only briefly.
func (l *Lease) Release() {
	for _, held := range l.held {
		held.leases.Released()
	}
	l.empty()
}

func (l *Lease) empty() {
	l.held.release(nil)
	clear(l.held)
	l.held = l.held[:0]
}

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
			units = append(units, capture.Unit{ID: i.id, Spec: state.spec, DynamicSpec: state.dynamicSpec, Revision: state.revision, Uses: ByAlias(state.dependencies)})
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

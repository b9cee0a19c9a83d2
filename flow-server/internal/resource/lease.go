package resource

import (
	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// Reference names one configuration of one incarnation of a resource.
type Reference struct {
	ID          string
	Incarnation spec.GUID
	Generation  uint64
	// Alias is the name that the holder knows the resource by. The store does not match on it.
	Alias string
}

// Lease keeps instances from unloading. The zero value is empty, and a released one can be used again.
type Lease struct{ held holds }

// holds are instances whose count of holders includes this list.
type holds []*instance

// Acquire fills an empty lease with the instances behind refs, or leaves it empty and returns false
// if one of them is not in service at exactly that incarnation and generation. It takes no lock.
func (s *Store) Acquire(lease *Lease, refs []Reference) bool {
	if s.acquire(&lease.held, refs) != nil {
		return false
	}
	for _, held := range lease.held {
		held.leases.Acquired()
	}
	return true
}

// acquire fills an empty list, or leaves it empty and returns the first reference that does not resolve.
func (s *Store) acquire(held *holds, refs []Reference) *Reference {
	for i := range refs {
		e, p := s.resolve(&refs[i])
		if p != nil {
			p.instance.holders.Add(1)
			*held = append(*held, p.instance)
		}
		// The hold counts only if the instance was still published after it was taken.
		if p == nil || e.ready.Load() != p {
			held.release(nil)
			held.reset()
			return &refs[i]
		}
	}
	return nil
}

// resolve returns a nil publication on a miss.
func (s *Store) resolve(ref *Reference) (*entry, *publication) {
	found, ok := s.entries.Load(ref.ID)
	if !ok || s.closed.Load() {
		return nil, nil
	}
	e := found.(*entry)
	if p := e.ready.Load(); p != nil && p.incarnation == ref.Incarnation && p.generation == ref.Generation {
		return e, p
	}
	return nil, nil
}

// Value returns the user's object for the i-th reference.
func (l *Lease) Value(i int) any { return l.held[i].value }

// Class returns the class name of the i-th reference's resource.
func (l *Lease) Class(i int) string { return l.held[i].class.Name }

// Release empties the lease. An instance that has left service and has no other holder unloads
// before Release returns.
func (l *Lease) Release() {
	for _, held := range l.held {
		held.leases.Released()
	}
	l.held.release(nil)
	l.held.reset()
}

func (h *holds) release(metadata driver.Metadata) {
	for _, held := range *h {
		held.release(metadata)
	}
}

func (h *holds) reset() {
	clear(*h)
	*h = (*h)[:0]
}

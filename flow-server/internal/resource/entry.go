package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
)

// entry is all that is known of one resource id. It is never removed, because it is needed to refuse late commands.
type entry struct {
	store *Store
	id    string
	// turn is full while a command runs.
	turn chan struct{}
	// ready is nil unless an instance is in service. Whoever swaps a publication out inherits its hold.
	ready atomic.Pointer[publication]
	// incarnation is nil before the first command.
	incarnation atomic.Pointer[incarnation]
	// lastUnload is the latest that has begun among the entry's instances, or nil.
	lastUnload atomic.Pointer[unload]
	// applied is the last success of this incarnation, or nil. It belongs to the running command.
	applied *desired
}

type incarnation struct {
	id         guid.GUID
	generation uint64
	retired    bool
}

// publication is an instance in service under one reference. It holds the instance.
type publication struct {
	*desired
	instance *instance
}

// init brings the entry to the state that the worker wants, unless it has moved past that.
func (e *entry) init(want *desired, metadata driver.Metadata) error {
	if err := e.advance(want, metadata); err != nil {
		return err
	}
	applied, ready := e.applied, e.ready.Load()
	switch {
	case applied == nil:
		return e.build(want, metadata)
	case want.generation < applied.generation && ready != nil:
		return nil
	case want.generation < applied.generation:
		return fmt.Errorf("%w: configuration %d is older than %d, which has no instance in service",
			errNotInitialized, want.generation, applied.generation)
	case !want.spec.Equal(applied.spec):
		return errors.New("the static spec changed within one incarnation")
	case want.generation == applied.generation && !want.sameDynamic(applied):
		return fmt.Errorf("the dynamic spec or the revision changed within configuration %d", want.generation)
	case ready == nil || !slices.Equal(want.dependencies, applied.dependencies) || e.outdated(ready.instance):
		return e.build(want, metadata)
	case want.generation == applied.generation:
		return nil
	}
	return e.reconfigure(ready, want, metadata)
}

func (d *desired) sameDynamic(other *desired) bool {
	return d.dynamicSpec.Equal(other.dynamicSpec) && d.revision.Equal(other.revision)
}

// advance refuses an old incarnation and moves to a new one. The move stands even if the load then fails.
func (e *entry) advance(want *desired, metadata driver.Metadata) error {
	switch known := e.incarnation.Load(); {
	case known == nil:
	case known.id == want.incarnation && known.retired:
		return fmt.Errorf("%w: %v was unloaded", errStale, want.incarnation)
	case known.id == want.incarnation && known.generation == want.incarnationGeneration:
		return nil
	case want.incarnationGeneration <= known.generation:
		return fmt.Errorf("%w: %v of generation %d does not supersede %v of generation %d",
			errStale, want.incarnation, want.incarnationGeneration, known.id, known.generation)
	}
	e.become(incarnation{id: want.incarnation, generation: want.incarnationGeneration}, metadata)
	return nil
}

// unload retires an incarnation. If it comes before any init, the inits that it overtook are refused.
func (e *entry) unload(id guid.GUID, metadata driver.Metadata) {
	switch known := e.incarnation.Load(); {
	case known == nil:
		e.become(incarnation{id: id, retired: true}, metadata)
	case known.id == id:
		e.become(incarnation{id: id, generation: known.generation, retired: true}, metadata)
	}
}

func (e *entry) become(next incarnation, metadata driver.Metadata) {
	e.incarnation.Store(&next)
	e.applied = nil
	e.withdraw(metadata)
}

// outdated reports whether a dependency has been rebuilt under the reference that it had before.
func (e *entry) outdated(current *instance) bool {
	for i, held := range current.dependencies {
		if p := e.store.find(held.id).resolve(&e.applied.dependencies[i]); p != nil && p.instance != held {
			return true
		}
	}
	return false
}

// build replaces the instance. The old one keeps serving if the new one cannot even be attempted.
func (e *entry) build(want *desired, metadata driver.Metadata) error {
	next, err := e.prepare(want)
	if err != nil {
		return err
	}
	e.withdraw(metadata)
	err = e.awaitUnload()
	if err == nil {
		err = next.load(metadata)
	}
	if err != nil {
		next.retire(metadata)
		return err
	}
	return e.publish(next, want, metadata)
}

func (e *entry) reconfigure(ready *publication, want *desired, metadata driver.Metadata) error {
	current := ready.instance
	dynamic, err := current.accept("dynamic", DecodeDynamic(current.class, want.dynamicSpec.Get("parameters")))
	if err != nil {
		return err
	}
	if !e.ready.CompareAndSwap(ready, nil) {
		return errClosed
	}
	current.enter(reconfiguring)
	if err := current.reconfigure(dynamic, want.revision, metadata); err != nil {
		current.retire(metadata)
		return err
	}
	return e.publish(current, want, metadata)
}

// publish puts an instance in service, and takes over the caller's hold on it.
func (e *entry) publish(next *instance, want *desired, metadata driver.Metadata) error {
	e.applied = want
	next.progress.Store(&progress{serving, want})
	e.ready.Store(&publication{want, next})
	// Close interrupts first and withdraws second. So either it finds this publication, or this finds the interruption.
	err := context.Cause(e.store.serving)
	if err != nil {
		e.withdraw(metadata)
	}
	return err
}

func (e *entry) withdraw(metadata driver.Metadata) {
	if p := e.ready.Swap(nil); p != nil {
		p.instance.retire(metadata)
	}
}

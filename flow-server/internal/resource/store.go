// Package resource hosts a companion's resources: it obeys the worker's init and unload commands,
// and lends instances to batches.
//
// An instance is counted by its holders: its publication, leases, dependents and the command that
// is working on it. When the last lets go, a new goroutine runs Unload and then lets go of the
// dependencies, so a dependent always unloads first. Commands on one id run one at a time. Only
// Close waits long for an Unload.
package resource

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/internal/host"
)

// Store holds the resources of one process. It is safe for concurrent use.
type Store struct {
	classes  map[string]*driver.ResourceClass
	services *host.Services
	entries  sync.Map // id to *entry
	live     sync.Map // *instance, from before its factory call to the end of its Unload
	objects  sync.Map // identity to the *instance that owns it

	// serving is the context of Load and Reconfigure, which Interrupt cancels with the cause errClosed.
	// unloading is that of Unload, which ends when Close returns.
	serving, unloading context.Context
	stopServing        context.CancelCauseFunc
	stopUnloading      context.CancelFunc

	closed  atomic.Bool
	gate    sync.Mutex     // orders additions to work before the wait for it
	work    sync.WaitGroup // commands and instances
	drained chan struct{}
}

// NewStore returns an empty store. The classes have distinct names and no faults.
func NewStore(classes []driver.ResourceClass, services *host.Services) *Store {
	s := &Store{classes: map[string]*driver.ResourceClass{}, services: services, drained: make(chan struct{})}
	for _, class := range classes {
		s.classes[class.Name] = &class
	}
	s.serving, s.stopServing = context.WithCancelCause(context.Background())
	s.unloading, s.stopUnloading = context.WithCancel(context.Background())
	return s
}

// inTurn runs a command after those that came earlier for this id. ctx bounds only the wait.
func (s *Store) inTurn(ctx context.Context, id string, command func(*entry) error) error {
	if !s.admit() {
		return errClosed
	}
	defer s.work.Done()
	found, _ := s.entries.LoadOrStore(id, &entry{store: s, id: id, turn: make(chan struct{}, 1)})
	e := found.(*entry)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-s.serving.Done():
	case <-ctx.Done():
		return fmt.Errorf("gave up waiting for an earlier command: %w", ctx.Err())
	}
	if err := context.Cause(s.serving); err != nil {
		return err
	}
	return command(e)
}

func (s *Store) admit() bool {
	s.gate.Lock()
	defer s.gate.Unlock()
	if s.serving.Err() != nil {
		return false
	}
	s.work.Add(1)
	return true
}

// Interrupt begins a shutdown: it refuses further commands, and cancels every running Load and
// Reconfigure. What is in service stays there, for the batches that have yet to finish.
func (s *Store) Interrupt() {
	s.gate.Lock()
	defer s.gate.Unlock()
	s.stopServing(errClosed)
}

// Close interrupts the store, refuses further acquisitions, and takes everything out of service. It
// waits until every instance has unloaded, or until ctx ends; the error then names those that have
// not, and what each waits for. It may be called again.
func (s *Store) Close(ctx context.Context) error {
	s.Interrupt()
	if !s.closed.Swap(true) {
		go s.drain()
	}
	defer s.stopUnloading()
	select {
	case <-s.drained:
		return nil
	case <-ctx.Done():
	}
	var left []error
	for _, status := range s.Status() {
		if obstacle := obstacleOf(status); obstacle != "" {
			left = append(left, fmt.Errorf("resource %q has not unloaded, because %s: %w", status.ID, obstacle, ctx.Err()))
		}
	}
	return errors.Join(left...)
}

// drain withdraws all entries at once, so that one stuck Unload does not hold up unrelated ones.
func (s *Store) drain() {
	var withdrawals sync.WaitGroup
	for _, e := range s.entries.Range {
		withdrawals.Go(func() { e.(*entry).withdraw(nil) })
	}
	withdrawals.Wait()
	s.work.Wait()
	close(s.drained)
}

// unloadContext is never over at the start, not even for a lease that outlasted Close.
func (s *Store) unloadContext() context.Context {
	if s.unloading.Err() != nil {
		return context.Background()
	}
	return s.unloading
}

// report puts a failure in the log and on the status page.
func (s *Store) report(id string, err error) {
	s.services.Logger.Error("resource failed", "resource_id", id, "error", err)
	s.services.Metrics.RecordError("resource "+id, s.services.Secrets.Error(err))
}

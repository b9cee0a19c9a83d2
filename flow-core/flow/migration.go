package flow

import (
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver"
)

// Migration brings the values of an earlier state into a state of T. Make one with [From].
type Migration[T any] struct {
	name    string
	declare func(*Job) *earlierState[T]
}

// From says that a state replaces the one with this name, which holds values of Old. When a key's
// state is next read or mutated, convert gives its new value and the earlier one is removed. Set and
// Clear only remove it. If a key has both, as it may after a rollback, the new one counts.
//
// A key that is never touched stays as it is, so the migration must stay in the code. If the earlier
// state had a migration of its own, give that last:
//
//	flow.NewState(job, "card_v3", flow.From("card_v2", v2ToV3, flow.From("card", v1ToV2)))
func From[Old, T any](name string, convert func(Old) T, from ...Migration[Old]) Migration[T] {
	site := driver.CallSite()
	return Migration[T]{name, func(job *Job) *earlierState[T] {
		job.checkHandler("From", convert == nil)
		old := newState(job, name, site, from)
		return &earlierState[T]{
			has:  old.isStored,
			drop: old.drop,
			read: func(ctx *Context) (value T, ok bool) {
				stored, ok := old.Get(ctx)
				if !ok {
					return value, false // Its own migration gave a value that counts as cleared.
				}
				return convert(stored), true
			},
		}
	}}
}

// earlierState is the state that a migration reads, with its type erased.
type earlierState[T any] struct {
	has  func(*Context) bool
	read func(*Context) (T, bool)
	drop func(*Context)
	// moving keeps a handler's goroutines from moving one value twice, or from seeing half of it.
	moving sync.Mutex
}

func (s *State[T]) addMigration(from []Migration[T]) {
	switch {
	case len(from) == 0:
	case len(from) > 1:
		s.job.fault("the state %q has %d migrations; chain them, as in flow.From(\"b\", bToC, flow.From(\"a\", aToB))", s.declared.Name, len(from))
	case from[0].declare == nil:
		s.job.fault("the state %q has an empty migration; make one with flow.From", s.declared.Name)
	case from[0].name == s.declared.Name:
		s.job.fault("the state %q migrates from itself; give the new type a new name", s.declared.Name)
	default:
		s.declared.From = from[0].name
		s.earlier = from[0].declare(s.job)
	}
}

// migrate moves the key's earlier value, if it has one. That is removed last, so whoever finds none may go on without the lock.
func (s *State[T]) migrate(ctx *Context) {
	if !s.earlier.has(ctx) {
		return
	}
	s.earlier.moving.Lock()
	defer s.earlier.moving.Unlock()
	if !s.hasOwnValue(ctx) {
		if value, ok := s.earlier.read(ctx); ok {
			s.store(ctx, value)
		}
	}
	s.earlier.drop(ctx)
}

func (s *State[T]) hasOwnValue(ctx *Context) bool { return !s.declared.Handle.Get(ctx.call()).IsNil() }

// isStored reports whether the key has a value in this state or in one before it.
func (s *State[T]) isStored(ctx *Context) bool {
	return s.earlier != nil && s.earlier.has(ctx) || s.hasOwnValue(ctx)
}

// drop is Clear for a key that most likely has no value, and should then cost the worker no write.
func (s *State[T]) drop(ctx *Context) {
	if s.isStored(ctx) {
		s.Clear(ctx)
	}
}

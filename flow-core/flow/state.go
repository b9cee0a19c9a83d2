package flow

import (
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-core/internal/declared"
)

// State is a value of T for each key. It is committed together with the batch's outputs.
type State[T any] struct {
	declared driver.State
	// earlier is nil unless the state has a [Migration].
	earlier *earlierState[T]
	job     *Job
	operatorLink
}

// operatorLink is an alias, so that the embedded field is not exported.
type operatorLink = declared.Link

// NewState declares a state. One whose name starts with a slash is external: a sorted table that
// others may read. Any other is internal, and Flow keeps it. T decides how it is stored:
//
//   - a generated protobuf message (the struct, not a pointer to it): as protobuf
//   - a type whose pointer is a [StateCodec]: as that says
//   - []byte: as it is
//   - any other: as binary YSON if internal, and as a row of the state's table if external
//
// Internal state that encodes to no bytes, and a row of nulls, count as cleared. A type of which a
// part would be lost, such as an unexported field, fails the set-up.
//
// A state that replaces another in a live pipeline takes one migration: see [From].
func NewState[T any](job *Job, name string, from ...Migration[T]) *State[T] {
	return newState(job, name, driver.CallSite(), from)
}

func newState[T any](job *Job, name, site string, from []Migration[T]) *State[T] {
	s := &State[T]{job: job, declared: driver.State{Type: reflect.TypeFor[T](), Name: name, Site: site}}
	s.operatorLink = declared.LinkTo(&s.declared)
	d := job.declare()
	d.States = append(d.States, &s.declared)
	s.addMigration(from)
	return s
}

// ShapedBy names a setting that the stored values depend on, such as a unit or the size of a bucket.
// The pipeline's lock records its value, and refuses code that has another.
func (s *State[T]) ShapedBy(setting, value string) *State[T] {
	s.job.declare()
	if _, given := s.declared.Settings[setting]; given {
		s.job.fault("the state %q is shaped by %q twice", s.declared.Name, setting)
	}
	if s.declared.Settings == nil {
		s.declared.Settings = map[string]string{}
	}
	s.declared.Settings[setting] = value
	return s
}

// SetUnshared promises that no code changes the maps, slices or pointers of a value except through [State.Mutate].
// It is for a handle that keeps those to itself. The audit and OnFailure then need not watch what Get returns.
func (s *State[T]) SetUnshared() *State[T] {
	s.job.declare()
	s.declared.Unshared = true
	return s
}

// StateCodec gives a state type its own stored form. Equal values should give equal bytes.
type StateCodec interface {
	MarshalState() ([]byte, error)
	// UnmarshalState may keep data.
	UnmarshalState(data []byte) error
}

// Get returns the key's value, and whether it has one. The value's maps, slices and pointers are
// for reading: change them through [State.Mutate].
func (s *State[T]) Get(ctx *Context) (T, bool) {
	if s.earlier != nil {
		s.migrate(ctx)
	}
	return load[T](s.declared.Handle.Get(ctx.call()))
}

// Mutate returns the key's value for changing in place, a zero value if it had none. The pointer is
// valid until the handler returns or clears the state. The state owns the maps and slices that are put into it.
func (s *State[T]) Mutate(ctx *Context) *T {
	if s.earlier != nil {
		s.migrate(ctx)
	}
	return raw.As[T](s.declared.Handle.Mutate(ctx.call()))
}

// Set replaces the key's value with a deep copy, so the caller may go on to reuse what it passed.
func (s *State[T]) Set(ctx *Context, value T) {
	if s.earlier != nil {
		s.earlier.drop(ctx)
	}
	s.store(ctx, value)
}

func (s *State[T]) store(ctx *Context, value T) {
	*raw.As[T](s.declared.Handle.Mutate(ctx.call())) = value
	s.declared.Handle.Detach(ctx.call())
}

// Clear removes the key's value.
func (s *State[T]) Clear(ctx *Context) {
	if s.earlier != nil {
		s.earlier.drop(ctx)
	}
	s.declared.Handle.Clear(ctx.call())
}

// Joined is a read-only table that the worker looks up for each input.
type Joined[T any] struct {
	job      *Job
	declared driver.State
}

// NewJoined declares a table to read, whose name starts with a slash. T is a struct whose
// yson tags name columns, or for a protobuf state one of the types that [NewState] lists.
func NewJoined[T any](job *Job, name string) *Joined[T] {
	j := &Joined[T]{job, driver.State{Type: reflect.TypeFor[T](), Name: name, Joined: true, Site: driver.CallSite()}}
	d := job.declare()
	d.States = append(d.States, &j.declared)
	return j
}

// Get returns the row for the input's key, or for the columns of [Joined.By],
// and whether there is one. The value is for reading only.
func (j *Joined[T]) Get(ctx *Context) (T, bool) { return load[T](j.declared.Handle.Get(ctx.call())) }

// By looks the row up by these columns of each message, instead of by its key. They are the table's
// key columns too, under the same names. A [Source] has no key, and so needs this.
func (j *Joined[T]) By(columns ...string) *Joined[T] {
	j.job.declare()
	if len(columns) == 0 || j.declared.JoinColumns != nil {
		j.job.fault("the joined state %q takes By once, with at least one column", j.declared.Name)
	}
	j.declared.JoinColumns = slices.Clone(columns)
	return j
}

func load[T any](p raw.Pointer) (value T, ok bool) {
	if p.IsNil() {
		return value, false
	}
	return *raw.As[T](p), true
}

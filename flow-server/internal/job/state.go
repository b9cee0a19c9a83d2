package job

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// state is the handle of flow.State and flow.Joined.
type state struct {
	job       *Job
	index     int
	name      string
	kind      wire.StateKind
	typ       reflect.Type
	sliceType reflect.Type
	// opaque stores values as plain bytes. It is nil for an external state that must be a row.
	opaque *codec
	joiner spec.Joiner
	// lends says that a failed call must be undone even if it only got the value.
	lends bool

	received, sent *monitor.State

	// The plan for the latest table schema. It belongs to the batch that has the job's turn.
	rowSchema []byte
	rows      *codec
}

func (s *setup) State(t reflect.Type, name string) driver.State {
	s.declaring()
	c := s.job.spec
	_, external := c.Managers[name]
	_, joined := c.Joiners[name]
	switch {
	case s.job.swift:
		s.fault("computation_class_name", "the code has the state %q, but the Swift classes have no state", name)
	case external && c.Class != spec.Transform:
		s.fault("computation_class_name", "the code has the external state %q, but only the class %s can write one", name, spec.Transform)
	case external:
		return s.addState(t, name, wire.External)
	case joined:
		s.entryFault("external_state_joiners", name, "the state %q is a joiner, which is read-only; use flow.NewJoined", name)
	case !slices.Contains(c.InternalStates, name):
		known := append(sortedKeys(c.Managers), c.InternalStates...)
		s.entryFault("parameters", "internal_states", "the code has the state %q, which is in neither parameters.internal_states nor external_state_managers%s", name, choices(name, known))
	}
	return s.addState(t, name, wire.Internal)
}

func (s *setup) Joined(t reflect.Type, name string) driver.Reader {
	s.declaring()
	c := s.job.spec
	if _, ok := c.Joiners[name]; s.job.swift {
		s.fault("computation_class_name", "the code joins the state %q, but the Swift classes have no state", name)
	} else if !ok {
		s.fault("external_state_joiners", "the code joins the state %q, which is not in external_state_joiners%s", name, choices(name, sortedKeys(c.Joiners)))
	}
	return s.addState(t, name, wire.Joined)
}

func (s *setup) addState(t reflect.Type, name string, kind wire.StateKind) *state {
	j := s.job
	st := &state{job: j, index: len(j.states), name: name, kind: kind, typ: t, sliceType: reflect.SliceOf(t)}
	if kind == wire.Joined {
		st.joiner = j.spec.Joiners[name]
	} else if slices.ContainsFunc(j.states, func(other *state) bool { return other.name == name }) {
		s.fault("parameters", "the code declares the state %q twice", name)
	}
	var err error
	if st.opaque, err = opaqueCodec(t, kind == wire.Internal); err != nil {
		s.fault("parameters", "state %q: %w", name, err)
	}
	if err == nil && !storesItself(t) {
		s.checkType("parameters", fmt.Sprintf("state %q", name), t, decoding)
	}
	j.states = append(j.states, st)
	return st
}

func (s *state) Get(call *driver.Call) raw.Pointer {
	sc, l := s.job.enter(call)
	cs := &l.batch.states[s.index]
	cell := l.batch.keyOf[call.Index()]
	if sc.mixedKeys || s.joiner.KeyOverride != nil || s.joiner.KeyProviders != nil {
		var err error
		if cell, err = l.batch.cellOf(s, sc, call.Index()); err != nil {
			l.fail(fmt.Errorf("state %q: %w", s.name, err))
			return raw.Pointer{}
		}
	}
	if cell == none || cs.cells[cell].flags&present == 0 {
		return raw.Pointer{}
	}
	if s.lends {
		l.lend(s, cell)
	}
	if cs.codec.isBlank != nil && cs.cells[cell].flags&dirty != 0 && l.vanishes(cs, cell) {
		return raw.Pointer{}
	}
	return cs.value(cell)
}

// vanishes reports whether a changed value will be stored as none. The next batch would not find
// it, so neither may the next call.
func (l *lane) vanishes(cs *cells, cell int32) bool {
	if !cs.codec.isBlank(cs.value(cell)) {
		return false
	}
	l.lock()
	defer l.mu.Unlock()
	encoded, err := cs.encode(l.scratch[:0], l.batch.request, cell)
	if err != nil {
		return false // storing it will report that
	}
	l.scratch = encoded
	return cs.isNone(encoded)
}

func (s *state) Mutate(call *driver.Call) raw.Pointer {
	sc, l := s.job.enter(call)
	if (sc.mixedKeys || s.job.guarded) && !s.mayChange(sc, call) {
		return raw.New(s.typ)
	}
	cs, cell := &l.batch.states[s.index], l.batch.keyOf[call.Index()]
	c := &cs.cells[cell]
	if c.flags&(present|cleared) == cleared {
		cs.zero(cell) // a pointer from before Clear may have been written through
	}
	c.flags |= present | dirty
	return cs.value(cell)
}

// Detach copies the value by way of its stored form.
func (s *state) Detach(call *driver.Call) {
	sc, l := s.job.enter(call)
	if sc.mixedKeys {
		return // Mutate has failed the call
	}
	l.lock()
	defer l.mu.Unlock()
	cs, cell := &l.batch.states[s.index], l.batch.keyOf[call.Index()]
	encoded, err := cs.encode(l.scratch[:0], l.batch.request, cell)
	cs.zero(cell)
	if err == nil {
		l.scratch = encoded
		err = cs.decode(encoded, cell, &l.arena)
	}
	if err != nil {
		l.failLocked(fmt.Errorf("state %q: %w", s.name, err))
	}
}

func (s *state) Clear(call *driver.Call) {
	if sc, l := s.job.enter(call); s.mayChange(sc, call) {
		cs, cell := &l.batch.states[s.index], l.batch.keyOf[call.Index()]
		cs.cells[cell].flags = cs.cells[cell].flags&^present | dirty | cleared
		cs.zero(cell)
	}
}

// mayChange notes that a call is about to change its key's cell. It is false if the call has no one key.
func (s *state) mayChange(sc *scope, call *driver.Call) bool {
	if l := sc.lane; sc.mixedKeys {
		l.fail(fmt.Errorf("state %q: %w", s.name, errMixedKeys))
	} else if s.job.guarded {
		l.touch(s, l.batch.keyOf[call.Index()])
	}
	return !sc.mixedKeys
}

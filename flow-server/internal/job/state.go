package job

import (
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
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
	flat   bool // a copy of a value shares nothing with it
	// watchesChanges and watchesGets say that the calls which change or get a value must be noted.
	watchesChanges, watchesGets bool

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
	st := &state{job: j, index: len(j.states), name: name, kind: kind, typ: t, sliceType: reflect.SliceOf(t), flat: isFlat(t)}
	if kind == wire.Joined {
		st.joiner = j.spec.Joiners[name]
	} else if slices.ContainsFunc(j.states, func(other *state) bool { return other.name == name }) {
		s.fault("parameters", "the code declares the state %q twice", name)
	}
	var err error
	st.opaque, err = opaqueCodec(t, kind == wire.Internal)
	if err == nil && st.opaque == nil {
		err = rowcodec.CheckRowType(t, st.isWritable())
	}
	if err != nil {
		s.fault("parameters", "state %q: %w", name, err)
	}
	j.states = append(j.states, st)
	return st
}

func (s *state) isWritable() bool { return s.kind != wire.Joined }

// watch works out what undo.go and audit.go need to hear of.
func (s *state) watch() {
	j := s.job
	needsNoAudit := s.flat && s.kind == wire.Internal && s.opaque != nil && s.opaque.readsBack
	s.watchesChanges = j.undoes || j.audits && !needsNoAudit
	s.watchesGets = !s.flat && (j.audits || j.undoes && s.isWritable())
}

func (s *state) Get(call *driver.Call) raw.Pointer {
	sc, l := s.job.enter(call)
	cs := &l.batch.states[s.index]
	cell := l.batch.keyOf[call.Index()]
	if sc.mixedKeys || s.joiner.KeyOverride != nil || s.joiner.KeyProviders != nil {
		var err error
		if cell, err = l.cellOf(s, sc, call.Index()); err != nil {
			l.fail(fmt.Errorf("state %q: %w", s.name, err))
			return raw.Pointer{}
		}
	}
	if cell == none || !cs.cells[cell].has(present) {
		return raw.Pointer{}
	}
	if s.watchesGets && s.isWritable() {
		// A call can change the value through what it gets, as it does on its way from Get to Set.
		l.touch(s, cell, lent)
	} else if s.watchesGets {
		cs.cells[cell].set(suspect) // several lanes may share this cell
	}
	if cs.codec.isBlank != nil && cs.cells[cell].has(dirty) && l.vanishes(cs, cell) {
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
	s := borrowScratch()
	defer s.release()
	var err error
	s.bytes, err = cs.encode(s.bytes, l.batch.request, cell)
	return err == nil && cs.isNone(s.bytes) // storing it will report an error
}

func (s *state) Mutate(call *driver.Call) raw.Pointer {
	sc, l := s.job.enter(call)
	if (sc.mixedKeys || s.watchesChanges) && !s.mayChange(sc, call) {
		return raw.New(s.typ)
	}
	cs, cell := &l.batch.states[s.index], l.batch.keyOf[call.Index()]
	c := &cs.cells[cell]
	if c.has(cleared) && !c.has(present) {
		l.revive(cs, cell)
	}
	c.set(present | dirty)
	return cs.value(cell)
}

// revive gives a cleared cell a zero value. A pointer from before Clear may have been written through.
func (l *lane) revive(cs *cells, cell int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := &cs.cells[cell]; !c.has(present) {
		cs.zero(cell)
		c.set(present)
	}
}

// Detach copies the value by way of its stored form.
func (s *state) Detach(call *driver.Call) {
	sc, l := s.job.enter(call)
	if sc.mixedKeys {
		return // Mutate has failed the call
	}
	if err := s.detach(l.batch, l.batch.keyOf[call.Index()]); err != nil {
		l.fail(fmt.Errorf("state %q: %w", s.name, err))
	}
}

func (s *state) detach(b *batch, cell int32) (err error) {
	cs := &b.states[s.index]
	var given raw.Pointer
	if s.job.audits && !cs.codec.readsBack {
		given = raw.New(s.typ)
		given.Value(s.typ).Set(cs.value(cell).Value(s.typ))
	}
	work := borrowScratch()
	defer work.release()
	work.bytes, err = cs.encode(work.bytes, b.request, cell)
	cs.zero(cell)
	if err != nil {
		return err
	}
	if err := cs.decode(work.bytes, cs.value(cell), &work.arena); err != nil || given.IsNil() {
		return err
	}
	return cs.compareStored(given, cs.value(cell), true)
}

func (s *state) Clear(call *driver.Call) {
	sc, l := s.job.enter(call)
	if !s.mayChange(sc, call) {
		return
	}
	cs, cell := &l.batch.states[s.index], l.batch.keyOf[call.Index()]
	cs.cells[cell].set(dirty | cleared)
	atomic.AndUint32(&cs.cells[cell].flags, ^uint32(present))
	cs.zero(cell)
}

// mayChange notes that a call is about to change its key's cell. It is false if the call has no one key.
func (s *state) mayChange(sc *scope, call *driver.Call) bool {
	if l := sc.lane; sc.mixedKeys {
		l.fail(fmt.Errorf("state %q: %w", s.name, errMixedKeys))
	} else if s.watchesChanges {
		l.touch(s, l.batch.keyOf[call.Index()], changed)
	}
	return !sc.mixedKeys
}

// touch notes that the running call has a cell in hand: how is changed or lent.
func (l *lane) touch(s *state, cell int32, how uint32) {
	before := l.batch.states[s.index].cells[cell].set(how)
	if before&(changed|lent) == 0 {
		l.mu.Lock()
		l.touched = append(l.touched, cellAddress{s, cell})
		l.mu.Unlock()
	}
}

// endTouches forgets which cells the call that has just succeeded had in hand.
func (l *lane) endTouches() {
	for _, at := range l.touched {
		c := &l.batch.cellsOf(at).cells[at.cell]
		if c.has(changed) {
			c.flags |= unsaved
		}
		c.flags &^= changed | lent
	}
	l.touched = l.touched[:0]
}

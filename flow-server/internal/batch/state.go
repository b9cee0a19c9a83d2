package batch

import (
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
	"github.com/flowgo/flowgo/flow-server/internal/statecodec"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// state is the handle of flow.State and flow.Joined.
type state struct {
	*plan.State
	runner    *Runner
	index     int
	sliceType reflect.Type
	// ownKey says that the state is a joiner which does not go by every input's key.
	ownKey bool
	// watchesChanges and watchesGets say that undo.go or audit.go must hear of the calls which change or get a value.
	watchesChanges, watchesGets bool

	received, sent *monitor.State

	// rows is the codec for rowSchema, the latest schema of the state's table.
	rowSchema []byte
	rows      *statecodec.Codec
}

func (r *Runner) newState(index int, planned *plan.State) *state {
	s := &state{State: planned, runner: r, index: index, sliceType: reflect.SliceOf(planned.Type)}
	s.ownKey = s.Joiner.KeyOverride != nil || s.Joiner.KeyProviders != nil

	flat := s.Unshared || statecodec.IsFlat(s.Type) // nothing changes a value through a copy of it
	needsNoAudit := flat && s.Kind == wire.Internal && s.Opaque.ReadsBack
	s.watchesChanges = r.plan.Undoes || r.audits && !needsNoAudit
	s.watchesGets = !flat && (r.audits || r.plan.Undoes && !s.Joined)

	kind := [...]monitor.StateKind{wire.Internal: monitor.InternalState, wire.External: monitor.ExternalState, wire.Joined: monitor.JoinedState}[s.Kind]
	s.received = r.options.Metrics.State(s.Name, kind, monitor.Request)
	if !s.Joined {
		s.sent = r.options.Metrics.State(s.Name, kind, monitor.Response)
	}
	return s
}

func (s *state) Get(call *driver.Call) raw.Pointer {
	sc, l := s.runner.enter(call)
	cs := &l.batch.states[s.index]
	cell := l.batch.keyOf[call.Index()]
	if sc.mixedKeys || s.ownKey {
		var err error
		cell, err = l.cellOf(s, sc, call.Index())
		if err != nil {
			l.fail(fmt.Errorf("state %q: %w", s.Name, err))
			return raw.Pointer{}
		}
	}
	if cell == none || !cs.cells[cell].has(present) {
		return raw.Pointer{}
	}
	if s.watchesGets && !s.Joined {
		// A call can change the value through what it gets, as it does on its way from Get to Set.
		l.touch(s, cell, lent)
	} else if s.watchesGets {
		cs.cells[cell].set(suspect) // several lanes may share this cell
	}
	if cs.codec.IsBlank != nil && cs.cells[cell].has(dirty) && l.vanishes(cs, cell) {
		return raw.Pointer{}
	}
	return cs.value(cell)
}

// vanishes reports whether a changed value will be stored as none. The next batch would not find
// it, so neither may the next call.
func (l *lane) vanishes(cs *cells, cell int32) bool {
	if !cs.codec.IsBlank(cs.value(cell)) {
		return false
	}
	s := rowcodec.BorrowScratch()
	defer s.Release()
	var err error
	s.Bytes, err = cs.encode(s.Bytes, l.batch.request, cell)
	return err == nil && cs.isNone(s.Bytes) // storing it will report an error
}

func (s *state) Mutate(call *driver.Call) raw.Pointer {
	sc, l := s.runner.enter(call)
	if (sc.mixedKeys || s.watchesChanges) && !s.mayChange(sc, call) {
		return raw.New(s.Type)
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
	sc, l := s.runner.enter(call)
	if sc.mixedKeys {
		return // Mutate has failed the call
	}
	if err := s.detach(l.batch, l.batch.keyOf[call.Index()]); err != nil {
		l.fail(fmt.Errorf("state %q: %w", s.Name, err))
	}
}

func (s *state) detach(b *batch, cell int32) (err error) {
	cs := &b.states[s.index]
	var given raw.Pointer
	if s.runner.audits && !cs.codec.ReadsBack {
		given = raw.New(s.Type)
		given.Value(s.Type).Set(cs.value(cell).Value(s.Type))
	}
	work := rowcodec.BorrowScratch()
	defer work.Release()
	work.Bytes, err = cs.encode(work.Bytes, b.request, cell)
	cs.zero(cell)
	if err != nil {
		return err
	}
	if err := cs.decode(work.Bytes, cs.value(cell), &work.Arena); err != nil || given.IsNil() {
		return err
	}
	return cs.compareStored(given, cs.value(cell), true)
}

func (s *state) Clear(call *driver.Call) {
	sc, l := s.runner.enter(call)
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
	l := sc.lane
	if sc.mixedKeys {
		l.fail(fmt.Errorf("state %q: %w", s.Name, errMixedKeys))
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
		l.batch.cellAt(at).flags &^= changed | lent
	}
	l.touched = l.touched[:0]
}

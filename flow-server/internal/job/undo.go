package job

import (
	"fmt"
	"slices"
)

// In a job with OnFailure, a call that fails must leave no trace in state. Go cannot take back
// changes to a value, so each cell has a checkpoint, its encoded form, to be decoded again.
//
// A checkpoint costs as much as the state is large. A key with little state gets one after every call.
// For a key with more, the calls since the checkpoint are kept in a journal instead. If a later call
// spoils the state, they run again from the checkpoint, and their new outputs replace the old. So a
// batch without failures pays for a large state once, and each failure pays for it once more.

// smallState is the most bytes of a key's changed states that are saved after every call.
const smallState = 1 << 10

// step is a call of an input's handler, or with a cause, of its OnFailure.
type step struct {
	input int32
	cause error
}

// checkpoint is a cell as it was when it was last saved.
type checkpoint struct {
	data  []byte
	flags uint32
}

// cellAddress names a cell of the running batch.
type cellAddress struct {
	state *state
	cell  int32
}

func (b *batch) cellsOf(at cellAddress) *cells { return &b.states[at.state.index] }

// record notes a call of one input that has succeeded.
func (l *lane) record(s step) error {
	b := l.batch
	key := b.keyOf[s.input]
	b.journals[key] = append(b.journals[key], s)
	size := 0
	for _, at := range l.unsavedCells(key) {
		size += len(b.cellsOf(at).checkpoints[key].data)
	}
	if size > smallState {
		return nil
	}
	return l.settle(key)
}

// unsavedCells returns the cells of a key that have changed since their checkpoints. The list lasts until the next one.
func (l *lane) unsavedCells(key int32) []cellAddress {
	l.unsaved = l.unsaved[:0]
	for _, s := range l.job.states {
		if s.isWritable() && l.batch.states[s.index].cells[key].has(unsaved) {
			l.unsaved = append(l.unsaved, cellAddress{s, key})
		}
	}
	return l.unsaved
}

// settle saves a key's state and empties its journal. A value that cannot be stored fails the call
// that made it, which is found by halving the journal.
func (l *lane) settle(key int32) error {
	b := l.batch
	steps := b.journals[key]
	if len(steps) == 0 {
		return nil
	}
	err := l.save(l.unsavedCells(key))
	if err == nil {
		clear(steps)
		b.journals[key] = steps[:0]
		return nil
	}
	b.journals[key] = nil
	l.restore(l.unsavedCells(key))
	if len(steps) == 1 {
		return l.recoverFrom(steps[0], err)
	}
	if err := l.repeat(key, steps[:len(steps)/2]); err != nil {
		return err
	}
	return l.repeat(key, steps[len(steps)/2:])
}

// repeat runs steps of a key whose state is at its checkpoint, and saves the result.
func (l *lane) repeat(key int32, steps []step) error {
	for _, s := range steps {
		if err := l.runStep(s); err != nil {
			return err
		}
	}
	return l.settle(key)
}

// undo brings the state that a failed call had in hand back to what it was before that call.
func (l *lane) undo(input int32) error {
	b := l.batch
	needsJournal := slices.ContainsFunc(l.touched, func(at cellAddress) bool { return b.cellsOf(at).cells[at.cell].has(unsaved) })
	l.restore(l.touched)
	l.touched = l.touched[:0]
	if !needsJournal {
		return nil
	}
	key := b.keyOf[input]
	steps := b.journals[key]
	b.journals[key] = nil
	l.restore(l.unsavedCells(key))
	return l.repeat(key, steps)
}

// save makes checkpoints of all these cells that have changed, or of none.
func (l *lane) save(list []cellAddress) (err error) {
	b := l.batch
	l.encoded, l.encodedEnds = l.encoded[:0], l.encodedEnds[:0]
	for _, at := range list {
		cs := b.cellsOf(at)
		if c := &cs.cells[at.cell]; c.has(present) && c.has(changed|unsaved) {
			l.encoded, err = cs.encodeSafely(l.encoded, b.request, at.cell)
			if err != nil {
				return fmt.Errorf("state %q: %w", at.state.name, err)
			}
		}
		l.encodedEnds = append(l.encodedEnds, len(l.encoded))
	}
	start := 0
	for i, at := range list {
		cs := b.cellsOf(at)
		if c := &cs.cells[at.cell]; c.has(changed | unsaved) {
			c.flags &^= changed | unsaved
			cs.checkpoints[at.cell] = checkpoint{l.arena.Bytes(l.encoded[start:l.encodedEnds[i]]), c.flags &^ lent}
		}
		start = l.encodedEnds[i]
	}
	return nil
}

// restore takes cells back to their checkpoints.
func (l *lane) restore(list []cellAddress) {
	for _, at := range list {
		cs := l.batch.cellsOf(at)
		saved := cs.checkpoints[at.cell]
		cs.cells[at.cell].flags = saved.flags
		if saved.flags&dirty != 0 {
			cs.cells[at.cell].flags |= unaudited
		}
		cs.zero(at.cell)
		if saved.flags&present == 0 {
			continue
		}
		if err := cs.decode(saved.data, cs.value(at.cell), &l.arena); err != nil {
			// This is outside any handler's recovery, so it fails the batch and cannot reach OnFailure.
			panic(fmt.Errorf("state %q does not decode from what it encoded to: %w", at.state.name, err))
		}
	}
}

package batch

import "fmt"

// In a job with OnFailure, a call that fails must leave no trace in state. Go cannot take back
// changes to a value, so each cell has a checkpoint, its encoded form, to be decoded again.
//
// A checkpoint costs as much as the state is large. A key with little state gets one after every call.
// For a key with more, the calls since the checkpoint are kept in a journal instead. If a later call
// spoils the state, they run again from the checkpoint, and their new outputs replace the old. So a
// batch without failures pays for a large state once, and each failure pays for it once more.

// smallState is the most bytes of a key's changed states that are saved after every call.
const smallState = 1 << 10

// checkpoint is a cell as it was at some time. Without flags, it stands for a cell that the request had nothing for.
type checkpoint struct {
	data  []byte
	flags uint32
}

// checkpoints are those of one cell.
type checkpoints struct {
	// saved is the cell before the calls in its key's journal.
	saved checkpoint
	// latest is a small cell after those calls, or else has no flags. A failure that spoils only such cells needs no call again.
	latest checkpoint
}

func (b *batch) checkpointsOf(at cellAddress) *checkpoints {
	return &b.cellsOf(at).checkpoints[at.cell]
}

// record notes a call of one input that has succeeded.
func (l *lane) record(s step) error {
	b := l.batch
	key := b.keyOf[s.input]
	b.journals[key] = append(b.journals[key], s)
	for _, at := range l.touched {
		if c := b.cellAt(at); c.has(changed) {
			c.flags |= unsaved
		}
	}
	size := 0
	for _, at := range l.unsavedCells(key) {
		size += len(b.checkpointsOf(at).saved.data)
	}
	if size <= smallState {
		l.endTouches()
		return l.settle(key)
	}
	for _, at := range l.touched {
		if b.cellAt(at).has(changed) {
			l.saveLatest(at)
		}
	}
	l.endTouches()
	return nil
}

// saveLatest makes the latest checkpoint of a cell, if it is small and can be stored.
func (l *lane) saveLatest(at cellAddress) {
	b := l.batch
	points, c := b.checkpointsOf(at), b.cellAt(at)
	points.latest.flags = 0
	if max(len(points.saved.data), len(points.latest.data)) > smallState {
		return
	}
	var err error
	if c.has(present) {
		points.latest.data, err = b.cellsOf(at).encodeSafely(points.latest.data[:0], b.request, at.cell)
	}
	if err == nil {
		points.latest.flags = c.flags &^ (changed | lent)
	}
}

// unsavedCells returns the cells of a key that have changed since their checkpoints. The list lasts until the next one.
func (l *lane) unsavedCells(key int32) []cellAddress {
	l.unsaved = l.unsaved[:0]
	for _, s := range l.runner.states {
		if !s.Joined && l.batch.states[s.index].cells[key].has(unsaved) {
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
	l.rewind(key)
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

// settleKeysOf settles the keys of some inputs, if the job undoes calls.
func (l *lane) settleKeysOf(inputs []int32) error {
	if !l.plan.Undoes {
		return nil
	}
	for _, input := range inputs {
		if err := l.settle(l.batch.keyOf[input]); err != nil {
			return err
		}
	}
	return nil
}

// undo brings the state that a failed call had in hand back to what it was before that call.
func (l *lane) undo(input int32) error {
	b, needsJournal := l.batch, false
	for _, at := range l.touched {
		points := b.checkpointsOf(at)
		switch {
		case !b.cellAt(at).has(unsaved):
			l.restore(at, points.saved)
		case points.latest.flags != 0:
			l.restore(at, points.latest)
		default:
			needsJournal = true
		}
	}
	l.touched = l.touched[:0]
	if !needsJournal {
		return nil
	}
	key := b.keyOf[input]
	return l.repeat(key, l.rewind(key))
}

// rewind takes a key back to before the calls in its journal, and returns those.
func (l *lane) rewind(key int32) []step {
	b := l.batch
	for _, at := range l.unsavedCells(key) {
		l.restore(at, b.checkpointsOf(at).saved)
	}
	steps := b.journals[key]
	b.journals[key] = nil
	return steps
}

// save makes checkpoints of all these cells that have changed, or of none.
func (l *lane) save(list []cellAddress) (err error) {
	b := l.batch
	l.encoded, l.encodedEnds = l.encoded[:0], l.encodedEnds[:0]
	for _, at := range list {
		if c := b.cellAt(at); c.has(present) && c.has(changed|unsaved) {
			l.encoded, err = b.cellsOf(at).encodeSafely(l.encoded, b.request, at.cell)
			if err != nil {
				return fmt.Errorf("state %q: %w", at.state.Name, err)
			}
		}
		l.encodedEnds = append(l.encodedEnds, len(l.encoded))
	}
	start := 0
	for i, at := range list {
		if c := b.cellAt(at); c.has(changed | unsaved) {
			c.flags &^= changed | unsaved
			data := l.arena.Bytes(l.encoded[start:l.encodedEnds[i]])
			*b.checkpointsOf(at) = checkpoints{saved: checkpoint{data, c.flags &^ lent}}
		}
		start = l.encodedEnds[i]
	}
	return nil
}

func (l *lane) restore(at cellAddress, to checkpoint) {
	cs, c := l.batch.cellsOf(at), l.batch.cellAt(at)
	c.flags = to.flags
	if c.has(dirty) {
		c.flags |= unaudited
	}
	cs.zero(at.cell)
	if !c.has(present) {
		return
	}
	if err := cs.decode(to.data, cs.value(at.cell), &l.arena); err != nil {
		// This is outside any handler's recovery, so it fails the batch and cannot reach OnFailure.
		panic(fmt.Errorf("state %q does not decode from what it encoded to: %w", at.state.Name, err))
	}
}

package job

import "fmt"

// A job with OnFailure is guarded: after each call that succeeds, the states that it changed are
// encoded as a checkpoint, and after one that fails they are decoded from there again.

// draftMark is how long a lane's draft was when a call began.
type draftMark struct{ bytes, items int }

type cellAddress struct {
	state *state
	cell  int32
	lent  bool // as opposed to changed
}

// touch notes that the running call changes a cell.
func (l *lane) touch(s *state, cell int32) {
	c := &l.batch.states[s.index].cells[cell]
	if c.flags&touched == 0 {
		c.flags |= touched
		l.lock()
		l.touched = append(l.touched, cellAddress{state: s, cell: cell})
		l.mu.Unlock()
	}
}

// lend notes that the running call could change a cell through what Get gave it, as it does if it
// fails on its way from Get to Set.
func (l *lane) lend(s *state, cell int32) {
	l.lock()
	defer l.mu.Unlock()
	if c := &l.batch.states[s.index].cells[cell]; !c.lent {
		c.lent = true
		l.touched = append(l.touched, cellAddress{s, cell, true})
	}
}

// checkpoint keeps the running call's changes. A value that cannot be stored fails that call.
func (l *lane) checkpoint() error {
	b := l.batch
	l.scratch, l.scratchEnds = l.scratch[:0], l.scratchEnds[:0]
	for _, at := range l.touched {
		if cs := &b.states[at.state.index]; !at.lent && cs.cells[at.cell].flags&present != 0 {
			encoded, err := cs.encode(l.scratch, b.request, at.cell)
			if err != nil {
				return fmt.Errorf("state %q: %w", at.state.name, err)
			}
			l.scratch = encoded
		}
		l.scratchEnds = append(l.scratchEnds, len(l.scratch))
	}
	start := 0
	for i, at := range l.touched {
		cs := &b.states[at.state.index]
		c := &cs.cells[at.cell]
		if c.lent = false; at.lent {
			continue
		}
		c.flags &^= touched
		c.saved = c.flags
		if kept, encoded := &cs.checkpoints[at.cell], l.scratch[start:l.scratchEnds[i]]; *kept == nil {
			*kept = l.arena.Bytes(encoded)
		} else {
			*kept = append((*kept)[:0], encoded...)
		}
		start = l.scratchEnds[i]
	}
	l.touched = l.touched[:0]
	return nil
}

// undo takes back all that the running call did.
func (l *lane) undo(start draftMark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.draft.Bytes, l.draft.Items = l.draft.Bytes[:start.bytes], l.draft.Items[:start.items]
	l.fault, l.riskyIDs = nil, false
	clear(l.inputSlots) // one may hold half a message
	for _, at := range l.touched {
		cs := &l.batch.states[at.state.index]
		c := &cs.cells[at.cell]
		c.flags, c.lent = c.saved, false
		cs.zero(at.cell)
		if c.flags&present == 0 {
			continue
		}
		data := cs.checkpoints[at.cell]
		if c.flags&dirty == 0 {
			data = l.batch.request.Bytes(c.stored)
		}
		if err := cs.decode(data, at.cell, &l.arena); err != nil {
			// This is outside any handler's recovery, so it fails the batch and cannot reach OnFailure.
			panic(fmt.Errorf("state %q does not decode from what it encoded to: %w", at.state.name, err))
		}
	}
	l.touched = l.touched[:0]
}

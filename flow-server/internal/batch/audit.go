package batch

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/diff"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/rowcodec"
)

// Within a batch a later call sees a state's value itself, and in the next batch what was read back.
// If the two differ, the result depends on where the worker cuts batches. Tests and local runs audit
// state to find that: they read each value back, and compare.
//
// An audit costs as much as the state is large, so those after single calls have a budget of
// bytes. Whatever is left unaudited when that is spent is audited once, as the batch ends.
const (
	auditBudget         = 256 << 10
	auditBudgetPerInput = 128
)

// auditError is a fault of the program and not of a message, so it never reaches OnFailure.
type auditError struct{ text string }

func (e *auditError) Error() string { return e.text }

func isAuditError(err error) bool {
	_, ok := errors.AsType[*auditError](err)
	return ok
}

// auditCall audits the cells that the call which has just succeeded had in hand.
func (l *lane) auditCall() error {
	b := l.batch
	l.auditCredit += auditBudgetPerInput
	for _, at := range l.touched {
		cs := b.cellsOf(at)
		c := &cs.cells[at.cell]
		if c.has(changed) {
			c.flags |= unaudited
		} else {
			c.flags |= suspect
		}
		if l.auditCredit <= 0 {
			continue
		}
		if err := b.audit(at); err != nil {
			return fmt.Errorf("state %q: %w", at.state.Name, err)
		}
		l.auditCredit -= len(cs.audited[at.cell])
	}
	return nil
}

// auditRest audits all cells that still need it.
func (b *batch) auditRest() error {
	if !b.runner.audits {
		return nil
	}
	for _, s := range b.runner.states {
		if err := b.auditState(s); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) auditState(s *state) error {
	if b.states[s.index].audited == nil {
		return nil
	}
	for i := range int32(len(b.states[s.index].cells)) {
		at := cellAddress{s, i}
		if !b.cellAt(at).has(unaudited | suspect) {
			continue
		}
		err := b.audit(at)
		if err != nil && s.Joined {
			return fmt.Errorf("state %q: %w", s.Name, err)
		}
		if err != nil {
			return b.inState(s, i, err)
		}
	}
	return nil
}

// audit compares a cell's value with what the next batch would get. A value that cannot be stored
// passes, since storing it reports that.
func (b *batch) audit(at cellAddress) (err error) {
	defer host.Recover(&err)
	cs := b.cellsOf(at)
	c := &cs.cells[at.cell]
	wasChanged := c.has(unaudited)
	if !c.has(present) {
		c.flags &^= unaudited | suspect
		return nil
	}
	s := rowcodec.BorrowScratch()
	defer s.Release()
	if wasChanged {
		s.Bytes, err = cs.encodeSafely(s.Bytes, b.request, at.cell)
		if err != nil {
			return nil
		}
		cs.audited[at.cell] = s.Arena.Bytes(s.Bytes)
	} else if !c.has(dirty) {
		cs.audited[at.cell] = b.request.Bytes(c.stored)
	}
	c.flags &^= unaudited | suspect
	if wasChanged && cs.codec.ReadsBack {
		return nil
	}

	if !wasChanged && cs.isIntact(at.cell, s) {
		return nil
	}
	held, read := cs.value(at.cell), raw.New(cs.typ)
	if err := cs.decode(cs.audited[at.cell], read, &s.Arena); err != nil {
		return &auditError{fmt.Sprintf("the value does not read back once it is stored: %v", err)}
	}
	if wasChanged {
		return cs.compareStored(held, read, false)
	}
	return cs.compareLent(held, read, b.request.Bytes(c.stored))
}

// isIntact is a quick proof that a value which was only got has not changed. False proves nothing.
func (cs *cells) isIntact(cell int32, s *rowcodec.Scratch) bool {
	if !cs.codec.ReadsBack {
		return false
	}
	var err error
	s.Bytes, err = cs.codec.Encode(s.Bytes[:0], cs.value(cell), nil)
	return err == nil && bytes.Equal(s.Bytes, cs.audited[cell])
}

// compareStored refuses a value that reads back as another.
func (cs *cells) compareStored(held, read raw.Pointer, conversions bool) error {
	d := diff.First(cs.typ, held, read, diff.Rules{Row: cs.codec.IsRow, Conversions: conversions})
	if d == nil || d.Private && cs.encodeAlike(held, read, nil) {
		return nil
	}
	return &auditError{partOf(d) + " " + d.Text}
}

// compareLent refuses a value that has changed although it was only got.
func (cs *cells) compareLent(held, read raw.Pointer, stored []byte) error {
	d := diff.First(cs.typ, held, read, diff.Rules{Row: cs.codec.IsRow})
	if d == nil || cs.codec.Encode == nil && d.Private || cs.codec.Encode != nil && cs.encodeAlike(held, read, stored) {
		return nil
	}
	return &auditError{partOf(d) + " was changed through what Get returned, and no Set followed, so the change would last only until the batch ends; " +
		"change a state through Mutate, or change a copy"}
}

// encodeAlike reports whether two values have one stored form.
func (cs *cells) encodeAlike(a, b raw.Pointer, stored []byte) bool {
	first, firstErr := cs.codec.Encode(nil, a, stored)
	second, secondErr := cs.codec.Encode(nil, b, stored)
	return bytes.Equal(first, second) && (firstErr == nil) == (secondErr == nil)
}

func partOf(d *diff.Difference) string {
	switch {
	case d.Path == "":
		return "the value"
	case d.Path[0] == '[':
		return "the entry " + d.Path
	}
	return "the field " + d.Path
}

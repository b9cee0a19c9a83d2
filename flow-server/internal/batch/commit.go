package batch

import (
	"bytes"

	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// draftSize is how much output a serial run gathers between commits. It stays in the cache.
const draftSize = 4 << 10

// heldSize is the least that a job which undoes calls gathers instead. Each of its commits saves all changed
// state, so it also waits for a share of the request's size, which bounds that state.
const heldSize = 1 << 20

// outcome is the items that an input's call left in a lane's draft.
type outcome struct {
	lane       *lane
	start, end int
}

// commitDraft moves the lane's draft to the response. It holds the outputs of the calls that began at these inputs.
func (l *lane) commitDraft(first, end int32) error {
	b := l.batch
	// What is committed cannot be taken back, so no call before here may have to run again.
	for key := range int32(len(b.journals)) {
		if err := l.settle(key); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.draft.Reset()
	if b.runner.holdsOutputs() {
		return b.commitOutcomes(first, end)
	}
	b.commit(outcome{l, 0, len(l.draft.Items)})
	return b.checkResponseSize()
}

// commitOutcomes writes the outputs of some calls in the order of a serial run without failures.
func (b *batch) commitOutcomes(first, end int32) error {
	for i := first; i < end; i++ {
		switch {
		case !b.plan.Grouped:
			b.commit(b.outcomes[i])
		case !b.calls.follows[i]:
			// The messages of one call have outcomes of their own if they were run apart.
			for message := range b.calls.from(i) {
				b.commit(b.outcomes[message])
			}
		}
		if err := b.checkResponseSize(); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) commit(o outcome) {
	if o.end > o.start {
		b.response.Groups(b.request, &o.lane.draft, o.lane.draft.Items[o.start:o.end])
	}
}

func (b *batch) checkResponseSize() error {
	if b.response.Size() > wire.MaxSize {
		return errTooLarge
	}
	return nil
}

// commitStates writes the states that have changed to the response.
func (b *batch) commitStates() error {
	for _, s := range b.runner.states {
		if s.Joined {
			continue
		}
		if key, err := b.collectChanges(s); err != nil {
			return b.inState(s, key, err)
		}
		if len(b.changes) > 0 {
			size := b.response.State(b.request, s.Kind, s.Name, b.states[s.index].format, b.changes, b.values)
			s.sent.Observe(size, len(b.changes))
		}
	}
	return b.checkResponseSize()
}

// collectChanges returns the key at which it failed, also if a user's codec panicked.
func (b *batch) collectChanges(s *state) (key int32, err error) {
	defer host.Recover(&err)
	cs := &b.states[s.index]
	b.changes, b.values = b.changes[:0], b.values[:0]
	for key = range int32(len(cs.cells)) {
		c := &cs.cells[key]
		if !c.has(dirty) {
			continue
		}
		change := wire.StateChange{Key: b.keys.spans[key], Start: len(b.values), Erase: true}
		if c.has(present) {
			values, err := cs.encode(b.values, b.request, key)
			if err != nil {
				return key, err
			}
			value := values[change.Start:]
			if c.has(stored) && bytes.Equal(value, b.request.Bytes(c.stored)) {
				continue
			}
			b.values, change.End = values, len(values)
			change.Erase = len(value) == 0 && cs.format != wire.FormatProto // the worker rejects any other empty value
		}
		b.changes = append(b.changes, change)
	}
	return key, nil
}

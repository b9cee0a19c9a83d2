package job

import (
	"bytes"
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// commitDraft moves the lane's draft to the response.
func (l *lane) commitDraft() error {
	l.mu.Lock()
	err := l.commit(l.draft.Items)
	l.draft.Reset()
	l.mu.Unlock()
	return err
}

// outcome is the items that an input's call left in a lane's draft.
type outcome struct {
	lane       *lane
	start, end int
}

// commitOutcomes writes the outputs of all calls in the order of a serial run without failures.
func (b *batch) commitOutcomes() error {
	for i := range int32(len(b.outcomes)) {
		if b.job.grouped && b.calls.follows[i] {
			continue
		}
		// The messages of one call have outcomes of their own if they were run apart.
		for member, more := i, true; more; {
			if o := b.outcomes[member]; o.end > o.start {
				if err := o.lane.commit(o.lane.draft.Items[o.start:o.end]); err != nil {
					return err
				}
			}
			more = b.job.grouped && b.calls.next[member] != 0
			if more {
				member = b.calls.next[member]
			}
		}
	}
	return nil
}

// commit writes items of the lane's draft to the response.
func (l *lane) commit(items []wire.Item) error {
	b := l.batch
	if b.response.Groups(b.request, &l.draft, items); b.response.Size() > wire.MaxSize {
		return errTooLarge
	}
	return nil
}

// commitStates writes the states that have changed to the response.
func (b *batch) commitStates() error {
	for _, s := range b.job.states {
		if !s.isWritable() {
			continue
		}
		if key, err := b.collectChanges(s); err != nil {
			return fmt.Errorf("state %q of key %s: %w", s.name, table.FormatRow(b.request.Bytes(key)), err)
		}
		if len(b.changes) > 0 {
			size := b.response.State(b.request, s.kind, s.name, b.states[s.index].format, b.changes, b.values)
			s.sent.Observe(size, len(b.changes))
		}
	}
	if b.response.Size() > wire.MaxSize {
		return errTooLarge
	}
	return nil
}

// collectChanges returns the key at which it failed, also if a user's codec panicked.
func (b *batch) collectChanges(s *state) (key wire.Span, err error) {
	defer host.Recover(&err)
	cs := &b.states[s.index]
	b.changes, b.values = b.changes[:0], b.values[:0]
	for i, c := range cs.cells {
		if c.flags&dirty == 0 {
			continue
		}
		key = b.keys.spans[i]
		change := wire.StateChange{Key: key, Start: len(b.values), Erase: true}
		if c.flags&present != 0 {
			values, err := cs.encode(b.values, b.request, int32(i))
			if err != nil {
				return key, err
			}
			value := values[change.Start:]
			if c.flags&stored != 0 && bytes.Equal(value, b.request.Bytes(c.stored)) {
				continue
			}
			// The worker rejects an empty value, except as protobuf.
			b.values, change.End, change.Erase = values, len(values), len(value) == 0 && cs.format != wire.FormatProto
		}
		b.changes = append(b.changes, change)
	}
	return wire.Span{}, nil
}

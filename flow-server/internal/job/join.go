package job

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

// joinKey says how the inputs of one stream find their row of a joined state.
type joinKey struct {
	provided bool // the worker looks up rows for these inputs
	// columns are the places, in such an input, of the plain columns of the joiner's own key.
	columns []int
}

var errManyJoinKeys = errors.New("the context has messages that join different rows; use one message's Context")

func (s *state) joinKey(stream string, schema *table.Schema) (joinKey, error) {
	key := joinKey{provided: s.joiner.KeyProviders == nil || slices.Contains(s.joiner.KeyProviders, stream)}
	if !key.provided || s.joiner.KeyOverride == nil {
		return key, nil
	}
	for _, column := range s.joiner.KeyOverride.Columns {
		if column.Expression != "" {
			continue
		}
		place := schema.Index(column.Name)
		if place < 0 {
			return key, fmt.Errorf("the state %q is joined by the column %q, which this stream lacks", s.name, column.Name)
		}
		key.columns = append(key.columns, place)
	}
	return key, nil
}

// matchJoinKeys finds each input's item in a state that is joined by its own key. The worker has
// added computed columns to the items' keys, so only the plain ones can be compared.
func (b *batch) matchJoinKeys(s *state, items []wire.StateItem) (err error) {
	var plain []int
	for i, column := range s.joiner.KeyOverride.Columns {
		if column.Expression == "" {
			plain = append(plain, i)
		}
	}
	var picker columnPicker
	itemOf := make(map[string]int32, len(items))
	for i, item := range items {
		key, err := picker.pick(b.request.Bytes(item.Key), plain)
		if err != nil {
			return fmt.Errorf("a stored key: %w", err)
		}
		itemOf[b.lane.arena.String(key)] = int32(i)
	}

	cs := &b.states[s.index]
	cs.ofInput = resize(cs.ofInput, len(b.request.Inputs))
	for i := range int32(len(cs.ofInput)) {
		from, in := b.origin(i), &b.request.Inputs[i]
		cs.ofInput[i] = none
		if !from.joinKeys[s.index].provided {
			continue
		}
		row := b.request.Bytes(in.Key) // timers and visits have only that
		if from.input != nil {
			row = b.request.Row(in, &b.lane.row)
		}
		key, err := picker.pick(row, from.joinKeys[s.index].columns)
		if err != nil {
			return fmt.Errorf("%s: %w", b.describe(i), err)
		}
		if item, ok := itemOf[string(key)]; ok {
			cs.ofInput[i] = item
		}
	}
	return nil
}

// columnPicker makes a row of some columns of another. The result lasts until the next call.
type columnPicker struct {
	all, picked []table.Value
	row         []byte
}

func (p *columnPicker) pick(row []byte, columns []int) (_ []byte, err error) {
	if p.all, err = table.DecodeRow(p.all[:0], row); err != nil {
		return nil, err
	}
	p.picked = p.picked[:0]
	for _, column := range columns {
		if column >= len(p.all) {
			return nil, fmt.Errorf("the row has only %d columns", len(p.all))
		}
		p.picked = append(p.picked, p.all[column])
	}
	p.row = table.AppendRow(p.row[:0], p.picked)
	return p.row, nil
}

// cellOf finds a call's cell where its key does not say: it has several, or the state is a joiner
// that has its own key or takes keys only from some streams.
func (l *lane) cellOf(s *state, sc *scope, input int32) (int32, error) {
	if s.joiner.KeyOverride == nil && s.joiner.KeyProviders == nil {
		return none, errMixedKeys
	}
	if sc.parents == nil {
		return l.batch.joinedCell(s, []int32{input})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if sc.joined == nil {
		sc.joined = l.numbers(len(l.job.states))
	}
	if sc.joined[s.index] == 0 {
		cell, err := l.batch.joinedCell(s, sc.parents)
		if err != nil {
			return none, err
		}
		sc.joined[s.index] = cell + 2
	}
	return sc.joined[s.index] - 2, nil
}

// joinedCell returns the one row that some inputs join, or none.
func (b *batch) joinedCell(s *state, inputs []int32) (int32, error) {
	cellOf := b.keyOf
	if s.joiner.KeyOverride != nil {
		cellOf = b.states[s.index].ofInput
	}
	cell, found := int32(none), false
	for _, i := range inputs {
		if !b.origin(i).joinKeys[s.index].provided {
			continue
		}
		if found && cellOf[i] != cell {
			return none, errManyJoinKeys
		}
		cell, found = cellOf[i], true
	}
	if !found {
		return none, fmt.Errorf("the worker does not look it up for %q; add that to its key_provider_streams", b.origin(inputs[0]).name)
	}
	return cell, nil
}

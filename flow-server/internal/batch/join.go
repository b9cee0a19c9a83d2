package batch

import (
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

var errManyJoinKeys = errors.New("the context has messages that join different rows; use one message's Context")

// matchJoinKeys finds each input's item in a state that is joined by its own key.
func (b *batch) matchJoinKeys(s *state, items []wire.StateItem) error {
	var picker columnPicker
	itemOf, err := b.indexItems(s, items, &picker)
	if err != nil {
		return fmt.Errorf("a stored key: %w", err)
	}
	cs := &b.states[s.index]
	cs.ofInput = resize(cs.ofInput, len(b.origins))
	for i, from := range b.origins {
		cs.ofInput[i] = none
		if !from.JoinKeys[s.index].Provided {
			continue
		}
		in := &b.request.Inputs[i]
		row := b.request.Bytes(in.Key) // timers and visits have only that
		if from.Input != nil {
			row = b.request.Row(in, &b.lane.row)
		}
		key, err := picker.pick(row, from.JoinKeys[s.index].Columns)
		if err != nil {
			return fmt.Errorf("%s: %w", b.describe(int32(i)), err)
		}
		if item, ok := itemOf[string(key)]; ok {
			cs.ofInput[i] = item
		}
	}
	return nil
}

// indexItems goes by the plain columns of the items' keys. The worker has added the computed ones, which no input has.
func (b *batch) indexItems(s *state, items []wire.StateItem, picker *columnPicker) (map[string]int32, error) {
	var plain []int
	for i, column := range s.Joiner.KeyOverride.Columns {
		if column.Expression == "" {
			plain = append(plain, i)
		}
	}
	itemOf := make(map[string]int32, len(items))
	for i, item := range items {
		key, err := picker.pick(b.request.Bytes(item.Key), plain)
		if err != nil {
			return nil, err
		}
		itemOf[b.lane.arena.String(key)] = int32(i)
	}
	return itemOf, nil
}

// columnPicker makes a row of some columns of another. The result lasts until the next call.
type columnPicker struct {
	all, picked []table.Value
	row         []byte
}

func (p *columnPicker) pick(row []byte, columns []int) (_ []byte, err error) {
	p.all, err = table.DecodeRow(p.all[:0], row)
	if err != nil {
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
	if !s.ownKey {
		return none, errMixedKeys
	}
	if sc.parents == nil {
		return l.batch.joinedCell(s, []int32{input})
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if sc.joined == nil {
		sc.joined = l.numbers(len(l.runner.states))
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
	if s.Joiner.KeyOverride != nil {
		cellOf = b.states[s.index].ofInput
	}
	cell, found := int32(none), false
	for _, i := range inputs {
		if !b.origins[i].JoinKeys[s.index].Provided {
			continue
		}
		if found && cellOf[i] != cell {
			return none, errManyJoinKeys
		}
		cell, found = cellOf[i], true
	}
	if !found {
		return none, misconfigured("the worker does not look it up for %q; add that to its key_provider_streams", b.origins[inputs[0]].Name)
	}
	return cell, nil
}

package worker

import (
	"context"
	"errors"
	"slices"
)

// Rerun shows what a batch would have done with only some of its inputs, given by their positions in order, and
// with these values in place of the states that it found. The companion gets one more call, as when a batch is
// sent again, and nothing of its answer is committed. It works only while OnBatch has a committed batch.
func (b *Batch) Rerun(ctx context.Context, inputs []int, states []Lookup) (*Batch, error) {
	w := b.worker
	if w == nil {
		return nil, errors.New("a batch can be run again only from the OnBatch that was given it")
	}
	if len(inputs) == 0 {
		return &Batch{Computation: b.Computation}, nil
	}
	w.mu.data.Lock()
	defer w.mu.data.Unlock()
	var found []Lookup
	for _, c := range b.Changes {
		found = append(found, Lookup{c.Table, c.Key, c.Before})
	}
	defer replace(replace(append(found, states...)))

	again := b.sent
	again.inputs = make([]input, len(inputs))
	for i, at := range inputs {
		again.inputs[i] = b.sent.inputs[at]
	}
	r, err := w.process(ctx, again)
	if err != nil {
		return nil, publicError(err)
	}
	return again.describe(r), nil
}

// replace stores the values, and returns those that undo it.
func replace(values []Lookup) (undo []Lookup) {
	for _, v := range values {
		undo = append(undo, v.Table.lookUp(v.Key))
		change := write{table: v.Table, key: []byte(v.Key), value: v.Value, erase: v.Value == nil}
		change.apply()
	}
	slices.Reverse(undo)
	return undo
}

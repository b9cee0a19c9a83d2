package worker

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Batch is what one call of a computation took and did. See [Options.OnBatch].
type Batch struct {
	Computation string
	// Inputs are messages, timers that have fired and visits. Outputs are messages and new timers.
	Inputs, Outputs []Item
	// Skipped holds messages that skip_if_expression has dropped. A Batch with these has nothing else.
	Skipped []Item
	// Changes are those of the whole batch, since a response does not say which input made them.
	Changes []Change
	// Err is set if the batch has failed, and so has done nothing. Culprit is the input at fault, if that is known.
	Err     error
	Culprit *Item

	worker *Worker // nil once OnBatch has returned
	sent   batch
}

// ItemKind tells messages, timers and visits apart.
type ItemKind int

// The kinds of item.
const (
	MessageItem ItemKind = iota
	TimerItem
	VisitItem
)

func (k ItemKind) String() string { return [...]string{"message", "timer", "visit"}[k] }

// Item is an input or an output of a batch.
type Item struct {
	Kind ItemKind
	// ID stays the same when an output becomes an input. Timers of one stream, key and trigger may be
	// merged, and then fire under the ID of one of them.
	ID, Stream string
	// Row is the payload of a message.
	Row []byte
	// Key is a row of [Node.Key]. An output that is a message has none.
	Key                string
	EventTime, Trigger time.Time
	// Parents are the positions of the inputs that an output derives from. Outputs may share the slice.
	Parents []int
	// Late is set for a message that came behind the computation's watermark.
	Late bool
	// Hidden is set for an output of a source that only moves the watermark.
	Hidden bool
	// Lookups are what an input found in the tables that the computation joins.
	Lookups []Lookup
}

// Change is what a batch did to one key of a state. A nil value is an absent one.
type Change struct {
	Table         *Table
	Key           string
	Before, After []byte
}

// Lookup is the value of one key of a table, or nil if it has none.
type Lookup struct {
	Table *Table
	Key   string
	Value []byte
}

// runLock guards all that changes in a run. It has two levels, so that a run can be read between
// two batches, while nothing else may change it.
type runLock struct {
	turn sync.Mutex // of the one goroutine that may change the run
	data sync.Mutex
}

func (l *runLock) Lock() {
	l.turn.Lock()
	l.data.Lock()
}

func (l *runLock) Unlock() {
	l.data.Unlock()
	l.turn.Unlock()
}

// observer is the part of a worker that serves OnBatch.
type observer struct {
	err     error  // what OnBatch has failed the run with
	skipped []Item // in the current step
}

// report calls OnBatch, and lets the run be read meanwhile.
func (w *Worker) report(c *computation, b *Batch) error {
	w.showStats(c)
	w.mu.data.Unlock()
	defer w.mu.data.Lock()
	w.observer.err = w.options.OnBatch(b)
	b.worker, b.sent = nil, batch{}
	return w.observer.err
}

func (w *Worker) noteSkipped(m *message) {
	if w.options.OnBatch != nil {
		w.observer.skipped = append(w.observer.skipped, m.item())
	}
}

func (w *Worker) reportSkipped(c *computation) error {
	skipped := w.observer.skipped
	if skipped == nil {
		return nil
	}
	w.observer.skipped = nil
	return w.report(c, &Batch{Computation: c.name, Skipped: skipped})
}

// batchError remembers which batch has failed.
type batchError struct {
	error
	batch batch
}

func (e *batchError) Unwrap() error { return e.error }

// reportFailure shows OnBatch the batch that has failed a step, if one has, and returns the error for the run.
func (w *Worker) reportFailure(ctx context.Context, c *computation, err error) error {
	if w.observer.err != nil {
		return w.observer.err // It is not the computation's fault.
	}
	failure, ok := errors.AsType[*batchError](err)
	err = c.blame(err)
	if ok && w.options.OnBatch != nil && ctx.Err() == nil {
		b := failure.batch.describe(nil)
		b.Err = publicError(err)
		b.Culprit = findCulprit(b.Inputs, err.Error())
		_ = w.report(c, b) // The batch's own error says more.
	}
	return err
}

// findCulprit returns the only input, or the one whose id an error has as a word of its own.
func findCulprit(inputs []Item, text string) *Item {
	if len(inputs) == 1 {
		return &inputs[0]
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n\t'\",;()", r) })
	for i, in := range inputs {
		if slices.Contains(words, in.ID) || strings.Contains(text, strconv.Quote(in.ID)) {
			return &inputs[i]
		}
	}
	return nil
}

// describe copies out a batch, and its result if it has one. That must not have been committed yet.
func (b batch) describe(r *result) *Batch {
	c := b.job.computation
	described := &Batch{Computation: c.name, Inputs: make([]Item, len(b.inputs))}
	lateBefore := c.lateBefore()
	for i, in := range b.inputs {
		item := in.item()
		item.Key, item.Lookups = in.key, b.lookUp(in)
		item.Late = item.Kind == MessageItem && in.event < lateBefore
		described.Inputs[i] = item
	}
	if r == nil {
		return described
	}
	outputs := r.outputs[len(b.job.outputs):]
	described.Outputs = make([]Item, len(outputs))
	for i := range outputs {
		described.Outputs[i] = outputs[i].item()
		described.Outputs[i].Parents = r.families[outputs[i].family]
	}
	described.Changes = changesOf(r.writes)
	return described
}

func (m *message) item() Item {
	item := Item{Kind: m.stream.kind(), ID: string(m.id), Stream: m.stream.name, Row: m.payload, Key: m.key, EventTime: toTime(m.event), Hidden: m.hidden}
	if item.Kind == TimerItem {
		item.Trigger = toTime(m.trigger)
	}
	return item
}

func (s *stream) kind() ItemKind {
	switch {
	case s.timers != nil:
		return TimerItem
	case s.visitor != nil:
		return VisitItem
	}
	return MessageItem
}

// lookUp passes over a key that cannot be computed, which has failed the batch.
func (b batch) lookUp(in input) (found []Lookup) {
	for _, s := range b.job.computation.joined {
		if key, joins, err := b.call.request.joinKey(s, in); joins && err == nil {
			found = append(found, s.table.lookUp(key))
		}
	}
	return found
}

func (t *Table) lookUp(key string) Lookup {
	found := Lookup{Table: t, Key: key}
	if value, present := t.find(key); present {
		found.Value = append([]byte{}, value...)
	}
	return found
}

// changesOf leaves out the writes that change nothing. Of several to one key, the last counts.
func changesOf(writes []write) (changes []Change) {
	type place struct {
		table *Table
		key   string
	}
	positions := make(map[place]int, len(writes))
	for _, w := range writes {
		key := string(w.key)
		at, known := positions[place{w.table, key}]
		if !known {
			at = len(changes)
			positions[place{w.table, key}] = at
			changes = append(changes, Change{Table: w.table, Key: key, Before: w.table.lookUp(key).Value})
		}
		changes[at].After = nil
		if !w.erase {
			changes[at].After = append([]byte{}, w.value...)
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return (c.Before == nil) == (c.After == nil) && bytes.Equal(c.Before, c.After)
	})
}

// family returns the position of an output's parents among the batch's families.
func (d *deriver) family(l *lineage) int32 {
	if l.family < 0 {
		l.family = int32(len(d.families))
		d.families = append(d.families, slices.Clone(l.kept))
	}
	return l.family
}

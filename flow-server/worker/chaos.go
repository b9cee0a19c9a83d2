package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

const maxPieces = 4

// chaos does to batches what a cluster's failures do. It leaves alone what goes into a step, and the ids
// and times that come out, so correct code gives the result of a calm run, unless its batching is relaxed.
type chaos struct {
	random *rand.Rand
	// killOdds grows with every kill, since a companion may take seconds to start.
	killOdds int
}

func newChaos(seed uint64) *chaos {
	return &chaos{random: rand.New(rand.NewPCG(seed, seed)), killOdds: 3}
}

func (c *chaos) oneIn(n int) bool { return c.random.IntN(n) == 0 }

// split cuts a batch into at least the given number of pieces, if it has that many inputs.
func (c *chaos) split(b batch, least int) []batch {
	count := min(len(b.inputs), least+c.random.IntN(maxPieces-least+1))
	ends := append(c.random.Perm(len(b.inputs) - 1)[:count-1], len(b.inputs)-1)
	slices.Sort(ends)
	pieces, start := make([]batch, count), 0
	for i, end := range ends {
		pieces[i] = b
		pieces[i].inputs, pieces[i].seq, start = b.inputs[start:end+1], b.seq+1+uint64(i), end+1
	}
	return pieces
}

func (w *Worker) runChaotically(ctx context.Context, wave []batch) error {
	for _, b := range wave {
		if err := w.runInPieces(ctx, b); err != nil {
			return fmt.Errorf("with chaos seed %d: %w", w.options.Seed, err)
		}
	}
	return nil
}

func (w *Worker) runInPieces(ctx context.Context, b batch) error {
	settings := b.job.computation.spec
	if settings.RelaxedBatching && settings.Class == spec.SwiftMap {
		return w.runAndReplay(ctx, b)
	}
	compare := settings.Class.IsSwift()
	least := 1
	var whole []message
	if compare || w.chaos.oneIn(4) {
		// The whole batch runs once more, and that answer is never committed.
		r, err := w.process(ctx, b)
		if err != nil {
			return err
		}
		whole, least = slices.Clone(r.outputs[b.firstOutput:]), 2
		for i := range whole {
			whole[i].id = bytes.Clone(whole[i].id)
		}
	}
	for _, piece := range w.chaos.split(b, least) {
		r, err := w.processDisturbed(ctx, piece)
		if err != nil {
			return err
		}
		if err := w.commit(piece, r); err != nil {
			return err
		}
	}
	if compare {
		return compareRuns(b, whole, b.job.outputs[b.firstOutput:])
	}
	return nil
}

// runAndReplay fails a job with relaxed batching just after a batch's outputs have reached their consumers. The next job
// batches the inputs differently. Consumers drop the ids that they have had, but an id depends on all of an output's parents.
func (w *Worker) runAndReplay(ctx context.Context, b batch) error {
	whole, err := w.processDisturbed(ctx, b)
	if err != nil {
		return err
	}
	if err := w.commit(b, whole); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, m := range b.job.outputs[b.firstOutput:] {
		seen[string(m.id)] = true
	}
	for _, piece := range w.chaos.split(b, 2) {
		r, err := w.process(ctx, piece)
		if err != nil {
			return err
		}
		before := len(b.job.outputs)
		duplicates := slices.DeleteFunc(r.outputs[before:], func(m message) bool { return seen[string(m.id)] })
		b.job.computation.duplicated += len(duplicates)
		r.outputs, r.tally = r.outputs[:before+len(duplicates)], nil
		if err := w.commit(piece, r); err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) processDisturbed(ctx context.Context, b batch) (*result, error) {
	if w.chaos.oneIn(4) {
		if _, err := w.process(ctx, b); err != nil {
			return nil, err
		}
	}
	var err error
	switch {
	case w.chaos.oneIn(w.chaos.killOdds):
		w.chaos.killOdds *= 4
		if w.chaos.oneIn(2) {
			return w.processThroughKill(ctx, b)
		}
		err = w.client.Restart(ctx)
	case w.chaos.oneIn(8) && b.job.running:
		err = b.job.evict(ctx, w.client) // the next batch heals it
	case w.chaos.oneIn(8):
		err = b.job.remove(ctx, w.client) // the next batch starts a new one
	}
	if err != nil {
		return nil, err
	}
	return w.process(ctx, b)
}

// processThroughKill kills the companion while it has a batch. The moment depends on timing,
// but the result must not.
func (w *Worker) processThroughKill(ctx context.Context, b batch) (*result, error) {
	// A first call, whose answer is dropped, measures how long one takes.
	began := time.Now()
	if _, err := w.process(ctx, b); err != nil {
		return nil, err
	}
	pause, restarted := time.Duration(w.chaos.random.Float64()*float64(time.Since(began))), make(chan error)
	time.AfterFunc(pause, func() { restarted <- w.client.Restart(ctx) })
	r, err := w.process(ctx, b)
	return r, cmp.Or(<-restarted, err)
}

// compareRuns checks that every input of a swift batch gave the same outputs both times. With one parent
// to an output, the output's id begins with its parent's.
func compareRuns(b batch, first, second []message) error {
	byParent := func(outputs []message) map[string][]message {
		grouped := map[string][]message{}
		for _, m := range outputs {
			parent := string(m.id[:m.originSize])
			grouped[parent] = append(grouped[parent], m)
		}
		return grouped
	}
	once, again := byParent(first), byParent(second)
	for _, in := range b.inputs {
		one, other := once[string(in.id)], again[string(in.id)]
		for i := range max(len(one), len(other)) {
			if i < min(len(one), len(other)) && sameOutput(one[i], other[i]) {
				continue
			}
			return fmt.Errorf("a swift computation must be deterministic, or a replay loses and repeats data, but output %d of message %s %s "+
				"was %s, and then %s when its batch was split differently", i+1, in.id, table.FormatRow(in.payload), describeOutput(one, i), describeOutput(other, i))
		}
	}
	return nil
}

func sameOutput(a, b message) bool {
	return bytes.Equal(a.id, b.id) && bytes.Equal(a.payload, b.payload) && a.event == b.event && a.hidden == b.hidden
}

func describeOutput(outputs []message, i int) string {
	if i >= len(outputs) {
		return "missing"
	}
	m := outputs[i]
	text := fmt.Sprintf("%s (id ...%s, event time %d", table.FormatRow(m.payload), m.id[m.originSize:], m.event)
	if m.hidden {
		text += ", not distributed"
	}
	return text + ")"
}

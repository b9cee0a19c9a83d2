package worker

import (
	"context"
	"slices"
)

// A round is one batch from each input. Usually the pipeline finishes with a round before the next is read.
// Each partition downstream then gets a fraction of a batch, and a key's state travels once a round.
//
// A cluster that works off a backlog fills its batches instead. So does a run on long files: the sources read
// several rounds, a turn, before the rest of the pipeline runs. That saves a third of the CPU of examples/nexmark.
// It hides no late row, since a round that has one starts a turn of its own.
const (
	// calmRounds must pass without a late row before turns get longer. So a short input never sees them.
	calmRounds = 16
	// A turn ends at the first of these limits, which bound its memory, and what one key may gather before its timers fire.
	maxTurnRounds   = 12
	maxTurnMessages = 12_000
	maxTurnBytes    = 1 << 20
)

// backlog is the state of the current turn.
type backlog struct {
	rounds int // those whose messages wait
	calm   int // the rounds since the latest late row
	late   uint64
	// A job reuses the memory of its outputs in its next step, so it takes other memory while they wait.
	waiting, spare []outputSpace
}

type outputSpace struct {
	outputs []message
	ids     []byte
}

// mark is where a reader of a source's outputs stood before a round.
type mark struct {
	reader *reader
	queued int
	// watermark is what its stream would have had, had those messages been processed.
	watermark uint64
}

func (m mark) added() []*message { return m.reader.queue[m.queued:] }

func (m mark) hasLateMessage() bool {
	return slices.ContainsFunc(m.added(), func(added *message) bool { return added.event < m.watermark })
}

// readAhead may run the sources on the round that has been pushed. It reports whether the turn goes on.
// If not, the caller settles and calls endTurn.
func (w *Worker) readAhead(ctx context.Context, feeds []*feed) (goesOn bool, err error) {
	b := &w.backlog
	isAllowed := b.calm >= calmRounds && w.hasBacklog(feeds)
	if !isAllowed && b.rounds == 0 {
		return false, nil
	}
	marks := w.markReaders()
	if _, err := w.stepEach(ctx, true); err != nil {
		return false, err
	}
	w.keepSourceOutputs()
	if slices.ContainsFunc(marks, mark.hasLateMessage) {
		return false, w.settleUpTo(ctx, marks)
	}
	b.rounds++
	return isAllowed && b.rounds < maxTurnRounds && hasRoom(marks), nil
}

// hasBacklog reports whether all inputs are files, and nothing in the config sets the pace of a source.
func (w *Worker) hasBacklog(feeds []*feed) bool {
	isPaced := func(s *source) bool {
		c := s.stream.owner
		return len(c.delays) > 0 || c.dynamic.Node.Get("max_rows_per_batch") != nil
	}
	isNoFile := func(f *feed) bool { return f.Live || f.stream.source == nil }
	return len(feeds) > 0 && !slices.ContainsFunc(w.sources, isPaced) && !slices.ContainsFunc(feeds, isNoFile)
}

func (w *Worker) markReaders() (marks []mark) {
	w.updateWatermarks()
	for _, c := range w.computations {
		for _, r := range c.inputs {
			if owner := r.stream.owner; owner != nil && owner.spec.Class.IsSource() {
				marks = append(marks, mark{r, len(r.queue), max(r.stream.event, r.stream.inherit(w.now()))})
			}
		}
	}
	return marks
}

// hasRoom reports whether every reader could take another round.
func hasRoom(marks []mark) bool {
	for _, m := range marks {
		if len(m.reader.queue) >= maxTurnMessages || m.reader.bytes >= maxTurnBytes {
			return false
		}
	}
	return true
}

func (w *Worker) keepSourceOutputs() {
	b := &w.backlog
	for _, s := range w.sources {
		for _, p := range s.partitions {
			var next outputSpace
			if last := len(b.spare) - 1; last >= 0 {
				next, b.spare = b.spare[last], b.spare[:last]
			}
			b.waiting = append(b.waiting, outputSpace{p.job.outputs, p.job.ids})
			p.job.outputs, p.job.ids = next.outputs, next.ids
		}
	}
}

// settleUpTo finishes with the rounds before the marks, so that the watermarks get as far as without reading ahead.
func (w *Worker) settleUpTo(ctx context.Context, marks []mark) error {
	for _, m := range marks {
		// All readers of a stream have the same messages after their marks.
		s := m.reader.stream
		s.setAside = m.reader.splitOff(m.queued)
		s.setAside.event = m.watermark
	}
	err := w.settle(ctx)
	for _, s := range w.streams {
		if s.setAside == nil {
			continue
		}
		for _, m := range s.setAside.queue {
			s.deliver(m)
		}
		s.setAside = nil
	}
	return err
}

// splitOff keeps the first messages, and returns a reader of no computation that has the rest.
func (r *reader) splitOff(kept int) *reader {
	queue, rest := slices.Clone(r.queue), new(reader)
	r.empty()
	rest.empty()
	for _, m := range queue[:kept] {
		r.deliver(m)
	}
	for _, m := range queue[kept:] {
		rest.deliver(m)
	}
	return rest
}

// endTurn comes once the pipeline has settled. After a late row anywhere, turns are single rounds for a while,
// since a row that only becomes late inside the pipeline could be missed in a long one.
func (w *Worker) endTurn() {
	b := &w.backlog
	b.spare, b.waiting = append(b.spare, b.waiting...), b.waiting[:0]
	b.rounds = 0
	b.calm++
	if late := w.lateSoFar(); late != b.late {
		b.late, b.calm = late, 0
	}
}

// lateSoFar grows with every late row, whether the worker or an operator has counted it.
func (w *Worker) lateSoFar() (late uint64) {
	for _, c := range w.computations {
		late += uint64(c.stats.Late)
		for name, count := range c.tally {
			if name.counter == "late_rows" {
				late += count
			}
		}
	}
	return late
}

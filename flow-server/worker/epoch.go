package worker

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// input is an item on its way into a job.
type input struct {
	*message
	key  string
	rank int32 // its place among the inputs of the step, across partitions
}

// batch is one call's worth of a job's inputs: messages, then timers, then visits.
type batch struct {
	job    *job
	call   *call
	inputs []input
	now    uint64
	// seq is the epoch's number. The ids of a transform's outputs start with origin, and count from
	// the position firstOutput among the job's outputs.
	seq         uint64
	origin      []byte
	firstOutput int
}

// stepSpace is the memory that one step of a computation leaves to the next. Fresh memory would be in no cache.
type stepSpace struct {
	inbox     []*message
	due       []message // timers and visits
	routes    []route
	keyBuffer []byte
	scratch   rowkey.Scratch
	starts    []int32
	merged    []*message
}

// step processes all that waits for a computation, with the watermarks as they stand, and publishes the
// outputs. It reports whether anything happened.
func (w *Worker) step(ctx context.Context, c *computation) (moved bool, err error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	count, moved, err := w.gather(c)
	if err != nil {
		return moved, c.blame(err)
	}
	if err := w.reportSkipped(c); err != nil || count == 0 {
		return moved, err
	}
	defer w.showStats(c)
	for wave := w.cutWave(c); len(wave) > 0; wave = w.cutWave(c) {
		if err := w.runWave(ctx, wave); err != nil {
			return true, w.reportFailure(ctx, c, err)
		}
	}
	w.endReads(c)
	return true, w.publish(c, count)
}

// endReads comes after a source's batches, whose event times may have moved the clock.
func (w *Worker) endReads(c *computation) {
	for _, j := range c.jobs {
		if j.partition == nil || len(j.inputs) == 0 {
			continue
		}
		j.partition.lastRead = w.clock
		if c.holdsOutputs() {
			j.partition.hold()
		}
	}
}

// gather hands every job its inputs, and counts them.
func (w *Worker) gather(c *computation) (count int32, moved bool, err error) {
	if count, moved, err = w.readSources(c); err != nil {
		return 0, true, err
	}
	c.mergeInputs()
	moved = moved || len(c.inbox) > 0
	if err := w.filterInbox(c); err != nil {
		return 0, true, err
	}
	c.countLate()
	if len(c.inbox) > 0 {
		if count, err = c.routeMessages(); err != nil {
			return 0, true, err
		}
	}
	c.stats.RowsIn += int64(count)

	due := c.due[:0]
	for _, s := range c.timers {
		due = s.takeDueTimers(due, w.now())
	}
	if len(c.timers) > 1 {
		slices.SortStableFunc(due, func(a, b message) int { return cmp.Compare(a.trigger, b.trigger) })
	}
	timers := len(due)
	for _, s := range c.visitors {
		var passed bool
		due, passed = w.takeVisits(due, s)
		moved = moved || passed
	}
	c.due = due
	for i := range due {
		m := &due[i]
		j := c.jobOf(m.key)
		j.inputs = append(j.inputs, input{m, m.key, count})
		count++
		if i < timers {
			j.timers--
		}
	}
	c.stats.TimersFired += int64(timers)
	return count, moved, nil
}

// cutWave takes the next batch of every job that has inputs left.
func (w *Worker) cutWave(c *computation) []batch {
	var wave []batch
	for _, j := range c.jobs {
		if rest := j.inputs[j.taken:]; len(rest) > 0 {
			size, seq := batchSize(rest, c.dynamic), w.nextSeq()
			j.taken += size
			wave = append(wave, batch{job: j, call: &w.calls[len(wave)%maxCalls], inputs: rest[:size], now: w.now(), seq: seq, origin: seqText(seq), firstOutput: len(j.outputs)})
		}
	}
	return wave
}

// batchSize returns how many of the inputs fit one batch. Messages, timers and visits each have a budget.
func batchSize(inputs []input, dynamic *spec.Dynamic) int {
	rows, size := 0, 0
	keys := map[string]bool{}
	for i, in := range inputs {
		if i > 0 && in.stream != inputs[i-1].stream && in.stream.list() != inputs[i-1].stream.list() {
			rows, size = 0, 0
		}
		if dynamic.MaxKeys > 0 {
			keys[in.key] = true
		}
		if rows >= dynamic.MaxRows || size >= dynamic.MaxBytes || len(keys) > dynamic.MaxKeys {
			return i
		}
		rows, size = rows+1, size+len(in.id)+len(in.key)+len(in.payload)
	}
	return len(inputs)
}

// maxCalls bounds the batches that are in the companion at once.
const maxCalls = 16

// runWave runs batches of different jobs side by side, and commits them in the order of their partitions.
func (w *Worker) runWave(ctx context.Context, wave []batch) error {
	hosted := wave[0].job.computation.spec.Class.IsCompanion()
	if hosted && w.chaos != nil {
		return w.runChaotically(ctx, wave)
	}
	for batches := range slices.Chunk(wave, maxCalls) {
		results, err := w.processAll(ctx, batches, hosted)
		if err != nil {
			return err
		}
		for i, b := range batches {
			if err := w.commit(b, results[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// processAll waits for all the batches, which run at once if the companion hosts them.
func (w *Worker) processAll(ctx context.Context, batches []batch, hosted bool) ([]*result, error) {
	results, errs := make([]*result, len(batches)), make([]error, len(batches))
	var calls sync.WaitGroup
	for i, b := range batches {
		calls.Add(1)
		run := func() {
			defer calls.Done()
			results[i], errs[i] = w.process(ctx, b)
		}
		if hosted && i < len(batches)-1 {
			w.callers.run(run)
		} else {
			run()
		}
	}
	calls.Wait()
	return results, cmp.Or(errs...)
}

// process works out what a batch does. It changes nothing outside the batch's job.
func (w *Worker) process(ctx context.Context, b batch) (*result, error) {
	d := newDeriver(b, w.clockFollowsEvents())
	d.observed = w.options.OnBatch != nil
	if err := w.derive(ctx, d); err != nil {
		return nil, &batchError{err, b}
	}
	return &d.result, nil
}

func (w *Worker) derive(ctx context.Context, d *deriver) error {
	if d.c.spec.Class.IsPassthrough() {
		return d.copyInputs()
	}
	if err := d.job.exchange(ctx, w.client, &w.retrier, d.batch); err != nil {
		return err
	}
	return d.applyResponse(&d.call.response)
}

// commit applies a result and shows it to OnBatch, whose error it returns.
func (w *Worker) commit(b batch, r *result) error {
	if w.options.OnBatch == nil {
		w.apply(b, r)
		return nil
	}
	described := b.describe(r)
	described.worker, described.sent = w, b
	w.apply(b, r)
	return w.report(b.job.computation, described)
}

func (w *Worker) apply(b batch, r *result) {
	j := b.job
	for i := range r.writes {
		r.writes[i].apply()
	}
	holds := j.computation.holdsOutputs()
	for i := len(j.outputs); i < len(r.outputs); i++ {
		m := &r.outputs[i]
		if j.partition != nil {
			w.moveTo(toTime(m.system))
		}
		if holds {
			continue
		}
		// A job's outputs keep their order, whichever of its inputs they came from.
		j.rank = max(j.rank, m.rank)
		m.rank = j.rank
		if j.partition != nil {
			j.partition.latest = max(j.partition.latest, m.event)
		}
	}
	j.outputs, j.ids = r.outputs, r.ids
	j.computation.unlimited = j.computation.unlimited || r.unlimited
	j.computation.stats.CPU += r.cpu
	j.computation.addTally(r.tally)
	if j.computation.spec.Class.IsCompanion() {
		w.client.Progressed()
	}
}

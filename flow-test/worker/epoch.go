package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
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
	inputs []input
	now    uint64
	// seq is the epoch's number. The ids of a transform's outputs start with origin and count from firstIndex.
	seq        uint64
	origin     []byte
	firstIndex int
}

func partitionCount(d *spec.Dynamic) int { return cmp.Or(d.Partitions, d.MinPartitions) }

// repartition gives a keyed computation the jobs that its dynamic spec asks for. State and timers
// belong to keys, so nothing moves.
func (c *computation) repartition() {
	if c.spec.Class.IsSource() {
		return
	}
	c.jobs = make([]*job, partitionCount(c.dynamic))
	for i := range c.jobs {
		c.jobs[i] = newJob(c)
	}
	for _, s := range c.timers {
		for _, t := range s.timers.all() {
			c.jobOf(t.key).timers++
		}
	}
}

func (c *computation) jobOf(key string) *job {
	c.keyBuffer = append(c.keyBuffer[:0], key...)
	c.scratch.key, _ = table.DecodeRow(c.scratch.key[:0], c.keyBuffer) // the worker built the key itself
	return c.jobs[partitionOf(c.keyBuffer, c.scratch.key[0], len(c.jobs))]
}

// step processes all that waits for a computation, with the watermarks as they stand, and publishes the
// outputs. It reports whether anything happened.
func (w *Worker) step(ctx context.Context, c *computation) (moved bool, err error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	w.updateWatermarks()
	count, moved, err := w.gather(c)
	if err != nil || count == 0 {
		return moved, c.blame(err)
	}
	defer w.showStats(c)
	for wave := w.cutWave(c); len(wave) > 0; wave = w.cutWave(c) {
		if err := w.runWave(ctx, wave); err != nil {
			return true, c.blame(err)
		}
	}
	for _, r := range c.inputs {
		r.event, r.system = infinity, infinity
	}
	return true, w.publish(c, count)
}

// gather hands every job its inputs, and counts them.
func (w *Worker) gather(c *computation) (count int32, moved bool, err error) {
	for _, s := range c.sources {
		for _, p := range s.source.partitions {
			moved = moved || len(p.queue) > 0
			count = w.read(p, c, count)
		}
	}
	if len(c.inbox) > 0 {
		if count, err = c.routeMessages(); err != nil {
			return 0, true, err
		}
	}
	c.stats.RowsIn += int64(count)

	var due []*message
	for _, s := range c.timers {
		due = s.timers.takeDue(due, w.now)
	}
	slices.SortStableFunc(due, func(a, b *message) int { return cmp.Compare(a.trigger, b.trigger) })
	timers := len(due)
	for _, s := range c.visitors {
		var passed bool
		due, passed = w.takeVisits(due, s)
		moved = moved || passed
	}
	for i, m := range due {
		j := c.jobOf(m.key)
		j.inputs = append(j.inputs, input{m, m.key, count})
		if count++; i < timers {
			j.timers--
		}
	}
	c.stats.TimersFired += int64(timers)
	c.stats.Visits += int64(len(due) - timers)
	return count, moved, nil
}

// routeMessages keys the inbox and deals it out to the jobs.
func (c *computation) routeMessages() (int32, error) {
	type route struct{ partition, keyEnd int }
	routes := make([]route, len(c.inbox))
	keys := c.keyBuffer[:0]
	for i, m := range c.inbox {
		start := len(keys)
		var err error
		if keys, err = c.keyers[m.stream].append(keys, m.payload, &c.scratch); err != nil {
			return 0, fmt.Errorf("key of message %s: %w", m.id, err)
		}
		routes[i] = route{partitionOf(keys[start:], c.scratch.key[0], len(c.jobs)), len(keys)}
	}
	text, start := string(keys), 0 // one allocation for all the keys
	for i, r := range routes {
		j := c.jobs[r.partition]
		j.inputs = append(j.inputs, input{c.inbox[i], text[start:r.keyEnd], int32(i)})
		start = r.keyEnd
	}
	clear(c.inbox)
	c.inbox, c.keyBuffer = c.inbox[:0], keys
	return int32(len(routes)), nil
}

// cutWave takes the next batch of every job that has inputs left.
func (w *Worker) cutWave(c *computation) []batch {
	var wave []batch
	for _, j := range c.jobs {
		if rest := j.inputs[j.taken:]; len(rest) > 0 {
			size, seq := batchSize(rest, c.dynamic), w.nextSeq()
			j.taken += size
			wave = append(wave, batch{job: j, inputs: rest[:size], now: w.now, seq: seq, origin: seqText(seq)})
		}
	}
	return wave
}

// batchSize returns how many of the inputs fit one batch. Messages, timers and visits each have a budget.
func batchSize(inputs []input, limits *spec.Dynamic) int {
	rows, size := 0, 0
	keys := map[string]bool{}
	for i, in := range inputs {
		if i > 0 && in.stream != inputs[i-1].stream && in.stream.field() != inputs[i-1].stream.field() {
			rows, size = 0, 0
		}
		if limits.MaxKeys > 0 {
			keys[in.key] = true
		}
		if rows >= limits.MaxRows || size >= limits.MaxBytes || len(keys) > limits.MaxKeys {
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
		results, errs := make([]*result, len(batches)), make([]error, len(batches))
		var calls sync.WaitGroup
		for i, b := range batches {
			if run := func() { results[i], errs[i] = w.process(ctx, b) }; hosted && i < len(batches)-1 {
				calls.Go(run)
			} else {
				run()
			}
		}
		calls.Wait()
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		for i, b := range batches {
			w.commit(b, results[i])
		}
	}
	return nil
}

// process works out what a batch does. It changes nothing outside the batch's job.
func (w *Worker) process(ctx context.Context, b batch) (*result, error) {
	d := newDeriver(b, w.clockFollowsEvents())
	if b.job.computation.spec.Class.IsPassthrough() {
		return &d.result, d.copyInputs()
	}
	if err := b.job.exchange(ctx, w.client, b, w.options.Retries); err != nil {
		return nil, err
	}
	return &d.result, d.applyResponse(&b.job.response)
}

func (w *Worker) commit(b batch, r *result) {
	j := b.job
	for _, change := range r.writes {
		change.apply()
	}
	for i := range r.outputs {
		m := &r.outputs[i]
		// A job's outputs keep their order, whichever of its inputs they came from.
		j.rank = max(j.rank, m.rank)
		m.rank = j.rank
		if j.partition != nil {
			j.partition.latest = max(j.partition.latest, m.event)
			w.now = max(w.now, m.system)
		}
	}
	j.outputs = append(j.outputs, r.outputs)
	j.computation.stats.Batches++
	j.computation.stats.CPU += r.cpu
	if j.computation.spec.Class.IsCompanion() {
		w.client.progressed()
	}
}

// publish releases the outputs of a step. Those of different jobs are merged in the order of their
// inputs, so that the order depends neither on partitions nor on batches.
func (w *Worker) publish(c *computation, inputs int32) error {
	starts := make([]int32, inputs+1)
	for _, j := range c.jobs {
		for _, outputs := range j.outputs {
			for i := range outputs {
				starts[outputs[i].rank+1]++
			}
		}
	}
	for rank := range inputs {
		starts[rank+1] += starts[rank]
	}
	merged := make([]*message, starts[inputs])
	for _, j := range c.jobs {
		for _, outputs := range j.outputs {
			for i := range outputs {
				m := &outputs[i]
				merged[starts[m.rank]] = m
				starts[m.rank]++
			}
		}
		clear(j.inputs)
		j.inputs, j.taken, j.outputs, j.rank = j.inputs[:0], 0, nil, 0
	}
	for _, m := range merged {
		if err := w.release(c, m); err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) release(c *computation, m *message) error {
	switch {
	case m.hidden:
		return nil
	case m.stream.timers != nil:
		return c.blame(w.setTimer(c, m))
	}
	c.stats.RowsOut++
	m.stream.deliver(m)
	for _, sink := range m.stream.sinks {
		if err := sink.write(m, w.options.OnSink); err != nil {
			return err
		}
	}
	if w.options.OnMessage == nil {
		return nil
	}
	return w.options.OnMessage(Message{string(m.id), m.stream.name, m.payload, toTime(m.event), toTime(m.system)})
}

func (w *Worker) setTimer(c *computation, t *message) error {
	c.stats.TimersSet++
	if !t.stream.timers.add(t, seconds(w.options.Horizon)) {
		return nil
	}
	j := c.jobOf(t.key)
	if j.timers++; j.timers > c.dynamic.MaxTimers {
		return rejected("one partition holds more than %d pending timers, its timer_store_count_limit", c.dynamic.MaxTimers)
	}
	return nil
}

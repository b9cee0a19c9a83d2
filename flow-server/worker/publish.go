package worker

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/client"
)

// maxKeptDue keeps one pass over many keys from holding its memory for the rest of the run.
const maxKeptDue = 16 << 10

// publish releases the outputs of a step. Those of different jobs are merged in the order of their
// inputs, so that the order depends neither on partitions nor on batches.
func (w *Worker) publish(c *computation, inputs int32) error {
	// This is a counting sort by rank.
	starts := append(c.starts[:0], make([]int32, inputs+1)...)
	for _, j := range c.jobs {
		for i := range j.outputs {
			starts[j.outputs[i].rank+1]++
		}
	}
	for rank := range inputs {
		starts[rank+1] += starts[rank]
	}
	merged := slices.Grow(c.merged[:0], int(starts[inputs]))[:starts[inputs]]
	c.starts, c.merged = starts, merged
	clear(c.due)
	if cap(c.due) > maxKeptDue {
		c.due = nil
	}
	for _, j := range c.jobs {
		for i := range j.outputs {
			m := &j.outputs[i]
			merged[starts[m.rank]] = m
			starts[m.rank]++
		}
		clear(j.inputs)
		j.inputs, j.taken, j.rank = j.inputs[:0], 0, 0
		j.outputs, j.ids = j.outputs[:0], j.ids[:0]
	}
	for _, m := range merged {
		if err := w.release(c, m); err != nil {
			return err
		}
	}
	return nil
}

// release hands a message to its readers and sinks, or stores a timer.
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
	j.timers++
	if j.timers > c.dynamic.MaxTimers {
		return client.Rejected("one partition holds more than %d pending timers, its timer_store_count_limit", c.dynamic.MaxTimers)
	}
	return nil
}

package worker

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// repartition gives a keyed computation the jobs that its dynamic spec asks for. State and timers
// belong to keys, so nothing moves.
func (c *computation) repartition() {
	if c.spec.Class.IsSource() {
		return
	}
	c.jobs = make([]*job, c.dynamic.StartPartitions())
	for i := range c.jobs {
		c.jobs[i] = newJob(c)
	}
	for _, s := range c.timers {
		for t := range s.timers.all {
			c.jobOf(t.Key).timers++
		}
	}
}

func (c *computation) jobOf(key string) *job {
	return c.jobs[rowkey.Partition(raw.View(key), len(c.jobs))]
}

// route is where a message of the inbox goes, and where its key ends in the computation's keyBuffer.
type route struct{ partition, keyEnd int }

// routeMessages keys the inbox and deals it out to the jobs.
func (c *computation) routeMessages() (int32, error) {
	routes, keys := c.routes[:0], c.keyBuffer[:0]
	var keyer *keyer
	for i, m := range c.inbox {
		if i == 0 || m.stream != c.inbox[i-1].stream {
			keyer = c.keyers[m.stream]
		}
		start := len(keys)
		var err error
		keys, err = keyer.Append(keys, m.payload, &c.scratch)
		if err != nil {
			return 0, fmt.Errorf("key of message %s: %w", m.id, err)
		}
		keyer.note(c.scratch.Key)
		routes = append(routes, route{rowkey.Partition(keys[start:], len(c.jobs)), len(keys)})
	}
	text, start := string(keys), 0 // one allocation for all the keys
	for i, r := range routes {
		j := c.jobs[r.partition]
		j.inputs = append(j.inputs, input{c.inbox[i], text[start:r.keyEnd], int32(i)})
		start = r.keyEnd
	}
	clear(c.inbox)
	c.inbox, c.routes, c.keyBuffer = c.inbox[:0], routes, keys
	return int32(len(routes)), nil
}

// mergeInputs fills the inbox from the readers' queues. Each stream keeps its order. By the input_ordering,
// the one with the highest priority goes first, and among equals the one whose next message is earliest.
func (c *computation) mergeInputs() {
	waiting := slices.DeleteFunc(slices.Clone(c.inputs), func(r *reader) bool { return len(r.queue) == 0 })
	if len(waiting) == 1 {
		c.inbox = append(c.inbox, waiting[0].queue...)
	} else {
		c.inbox = appendInterleaved(c.inbox, waiting, c.spec.Ordering)
	}
	for _, r := range waiting {
		r.empty() // Watermarks are not updated again before the step has ended.
	}
}

// appendInterleaved sorts by the latest time so far in each queue, since a message waits for those before it.
func appendInterleaved(inbox []*message, readers []*reader, ordering spec.Ordering) []*message {
	type turn struct {
		message  *message
		priority int
		time     uint64
	}
	var turns []turn
	for _, r := range readers {
		var latest uint64
		priority, delay := ordering.Priorities[r.stream.name], seconds(ordering.Delays[r.stream.name])
		for _, m := range r.queue {
			latest = max(latest, m.timeBy(ordering.TimeType)+delay)
			turns = append(turns, turn{m, priority, latest})
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.time, b.time)) })
	for _, t := range turns {
		inbox = append(inbox, t.message)
	}
	return inbox
}

// timeBy returns the time by which an input_ordering sorts the message. The current time is the same for all.
func (m *message) timeBy(timeType spec.TimeType) uint64 {
	switch timeType {
	case spec.SystemTime:
		return m.system
	case spec.CurrentTime:
		return 0
	}
	return m.event
}

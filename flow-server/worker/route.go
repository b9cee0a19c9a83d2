package worker

import (
	"container/heap"
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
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
		for _, t := range s.timers.all() {
			c.jobOf(t.Key).timers++
		}
	}
}

func (c *computation) jobOf(key string) *job {
	c.keyBuffer = append(c.keyBuffer[:0], key...)
	c.scratch.Key, _ = table.DecodeRow(c.scratch.Key[:0], c.keyBuffer) // the worker built the key itself
	return c.jobs[rowkey.Partition(c.keyBuffer, c.scratch.Key[0], len(c.jobs))]
}

// routeMessages keys the inbox and deals it out to the jobs.
func (c *computation) routeMessages() (int32, error) {
	type route struct{ partition, keyEnd int }
	routes := make([]route, len(c.inbox))
	keys := c.keyBuffer[:0]
	for i, m := range c.inbox {
		start := len(keys)
		var err error
		if keys, err = c.keyers[m.stream].Append(keys, m.payload, &c.scratch); err != nil {
			return 0, fmt.Errorf("key of message %s: %w", m.id, err)
		}
		routes[i] = route{rowkey.Partition(keys[start:], c.scratch.Key[0], len(c.jobs)), len(keys)}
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

// mergeInputs fills the inbox from the readers' queues. Each stream keeps its order, and the one whose
// next message is earliest by the input_ordering goes first.
func (c *computation) mergeInputs() {
	var waiting readerHeap
	for place, r := range c.inputs {
		if len(r.queue) > 0 {
			waiting = append(waiting, waitingReader{r, r.nextTime(), place})
		}
	}
	if len(waiting) > 1 {
		waiting = c.interleave(waiting)
	}
	for _, last := range waiting {
		c.inbox = append(c.inbox, last.queue[last.taken:]...)
	}
	for _, r := range c.inputs {
		clear(r.queue)
		r.queue, r.taken = r.queue[:0], 0
	}
}

// interleave moves messages to the inbox until only one reader has any left, and returns that one.
func (c *computation) interleave(waiting readerHeap) readerHeap {
	heap.Init(&waiting)
	for len(waiting) > 1 {
		first := &waiting[0]
		c.inbox = append(c.inbox, first.queue[first.taken])
		first.taken++
		if first.taken == len(first.queue) {
			heap.Pop(&waiting)
			continue
		}
		first.time = first.nextTime()
		heap.Fix(&waiting, 0)
	}
	return waiting
}

// nextTime returns the time by which the reader's next message is ordered.
func (r *reader) nextTime() uint64 {
	switch m := r.queue[r.taken]; r.order {
	case spec.SystemTime:
		return m.system + r.delay
	case spec.CurrentTime:
		return r.delay
	default:
		return m.event + r.delay
	}
}

// readerHeap is a [heap.Interface] with the reader of the earliest message at the top. Among equals
// it is the first of the computation's inputs.
type readerHeap []waitingReader

type waitingReader struct {
	*reader
	time  uint64
	place int
}

func (h *readerHeap) Len() int      { return len(*h) }
func (h *readerHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *readerHeap) Push(item any) { *h = append(*h, item.(waitingReader)) }

func (h *readerHeap) Less(i, j int) bool {
	a, b := &(*h)[i], &(*h)[j]
	return a.time < b.time || a.time == b.time && a.place < b.place
}

// Pop returns nothing, since callers read the top first.
func (h *readerHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

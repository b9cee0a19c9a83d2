package timers

import (
	"container/heap"
	"maps"
	"math"
	"slices"
)

// timeCounts is a multiset of times. Times are whole seconds, so many timers share each.
type timeCounts struct {
	// counts has every time that is in the heap. Those that no timer has any more leave both in least.
	counts map[uint64]int
	heap   timeHeap
	total  int
}

func (c *timeCounts) add(time uint64) {
	if c.counts == nil {
		c.counts = map[uint64]int{}
	}
	c.total++
	c.counts[time]++
	if len(c.counts) > len(c.heap) {
		c.heap.push(time)
	}
}

func (c *timeCounts) remove(time uint64) {
	c.total--
	c.counts[time]--
}

func (c *timeCounts) least() uint64 {
	// One old timer can stay at the top while any number of others come and go.
	if len(c.heap) > 2*c.total {
		c.heap = slices.DeleteFunc(c.heap, func(time uint64) bool { return c.counts[time] == 0 })
		maps.DeleteFunc(c.counts, func(_ uint64, count int) bool { return count == 0 })
		heap.Init(&c.heap)
	}
	for len(c.heap) > 0 && c.counts[c.heap[0]] == 0 {
		delete(c.counts, c.heap.pop())
	}
	return c.heap.least()
}

// timeHeap is a [heap.Interface] with the earliest time at the top. Its push and pop spare each time an allocation.
type timeHeap []uint64

func (h *timeHeap) push(time uint64) {
	*h = append(*h, time)
	heap.Fix(h, len(*h)-1)
}

func (h *timeHeap) pop() uint64 {
	top := (*h)[0]
	heap.Pop(h)
	return top
}

func (h *timeHeap) least() uint64 {
	if len(*h) == 0 {
		return math.MaxUint64
	}
	return (*h)[0]
}

func (h *timeHeap) Len() int           { return len(*h) }
func (h *timeHeap) Less(i, j int) bool { return (*h)[i] < (*h)[j] }
func (h *timeHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *timeHeap) Push(time any)      { *h = append(*h, time.(uint64)) }

// Pop returns nothing, since pop has read the top.
func (h *timeHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

package timers

import (
	"container/heap"
	"math"
)

// timeHeap is a [heap.Interface] with the earliest item at the top.
type timeHeap[T any] []timed[T]

type timed[T any] struct {
	time uint64
	item T
}

// push does what [heap.Push] does, without an allocation.
func (h *timeHeap[T]) push(time uint64, item T) {
	*h = append(*h, timed[T]{time, item})
	heap.Fix(h, len(*h)-1)
}

func (h *timeHeap[T]) least() uint64 {
	if len(*h) == 0 {
		return math.MaxUint64
	}
	return (*h)[0].time
}

func (h *timeHeap[T]) Len() int           { return len(*h) }
func (h *timeHeap[T]) Less(i, j int) bool { return (*h)[i].time < (*h)[j].time }
func (h *timeHeap[T]) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *timeHeap[T]) Push(item any)      { *h = append(*h, item.(timed[T])) }

// Pop returns nothing, since callers read the top first.
func (h *timeHeap[T]) Pop() any {
	last := len(*h) - 1
	(*h)[last] = timed[T]{}
	*h = (*h)[:last]
	return nil
}

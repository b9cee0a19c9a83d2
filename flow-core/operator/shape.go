package operator

import "time"

// maxPanes bounds size/step. A sliding window merges that many panes, and a row is in that many windows.
const maxPanes = 10_000

// Shape says which rows make a window. Make one with [Tumbling], [Sliding] or [Sessions].
// It is in the pipeline's lock, since open windows cannot change their shape.
type Shape struct {
	kind string
	// For sessions, size is the gap and there is no step.
	size, step, lateness time.Duration
}

// The kinds of shape.
const (
	tumbling = "tumbling"
	sliding  = "sliding"
	sessions = "sessions"
)

// Tumbling cuts time into windows of one size, in whole seconds, counted from 1970 in UTC.
func Tumbling(size time.Duration) Shape { return Shape{kind: tumbling, size: size, step: size} }

// Sliding starts a window of that size at every step, counted from 1970 in UTC. Both are whole
// seconds, and the size is a multiple of the step, at most 10,000 times it.
func Sliding(size, step time.Duration) Shape { return Shape{kind: sliding, size: size, step: step} }

// Sessions makes a window of rows that are less than gap apart. It ends a gap after its last row.
func Sessions(gap time.Duration) Shape { return Shape{kind: sessions, size: gap} }

// AllowLate keeps windows for that long after their results, so that late rows can update them.
// Flow cannot take a result back, and an update is late for whatever reads it. So send such results to a sorted table.
func (s Shape) AllowLate(lateness time.Duration) Shape {
	s.lateness = lateness
	return s
}

func (s Shape) check(c *common) {
	if s.lateness != 0 {
		c.checkDuration("allowed lateness", s.lateness)
	}
	switch {
	case s.kind == "":
		c.refuse("the shape is empty; make one with Tumbling, Sliding or Sessions")
	case s.kind == sessions:
		c.checkDuration("gap", s.size)
	case !c.checkDuration("size", s.size), !c.checkDuration("step", s.step):
	case s.size%time.Second != 0:
		c.refuse("the size is %v, but must be whole seconds, as Flow's watermarks are", s.size)
	case s.step%time.Second != 0:
		c.refuse("the step is %v, but must be whole seconds, as Flow's watermarks are", s.step)
	case s.size%s.step != 0:
		c.refuse("the size, %v, is no multiple of the step, %v", s.size, s.step)
	case s.size/s.step > maxPanes:
		c.refuse("each row would be in %d windows, and the limit is %d; take a longer step, or NewTrailing", s.size/s.step, maxPanes)
	}
}

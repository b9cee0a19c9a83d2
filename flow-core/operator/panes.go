package operator

import "slices"

// windowsState has merged values and never rows, so its size does not depend on how many there were.
type windowsState[A any] struct {
	header
	// Size and Step are those of the shape, in milliseconds.
	Size int64 `yson:"size"`
	Step int64 `yson:"step,omitempty"`
	// Closed is the time up to which all windows have given their results.
	Closed int64 `yson:"closed,omitempty"`
	// A pane is a step of fixed windows, or a session. Panes are in order of time, and do not overlap.
	// They have a list for each part, which decodes faster than a list of structs.
	Starts []int64 `yson:"starts"`
	Values []A     `yson:"values"`
	// Ends is only for sessions. So is Reopened, the starts of the open ones that cover an earlier result.
	Ends     []int64 `yson:"ends,omitempty"`
	Reopened []int64 `yson:"reopened,omitempty"`
	growth
}

// result is a window on its way to the callback. Its value shares nothing with the state.
type result[A any] struct {
	start, end int64
	update     bool
	value      A
}

// cutter turns rows into panes, and panes into results. For sessions, size is the gap and step is 0.
//
// With fixed windows a row goes into the one pane of its step, and a result merges the panes of its
// window. A session is one pane, and a row joins all those that it overlaps.
type cutter[A any] struct {
	size, step int64
	merge      func(into *A, part A)
	isFlat     bool // a copy of a value shares nothing with it
}

// firstFrom returns the place of the first time that is at least the given one.
// Most keys have a few panes, and counting those is quicker than a search, whose branches cannot be predicted.
func firstFrom(times []int64, at int64) (place int) {
	if len(times) > fewPanes {
		place, _ = slices.BinarySearch(times, at)
		return place
	}
	for _, t := range times {
		if t < at {
			place++
		}
	}
	return place
}

const fewPanes = 8

// insertPane is slices.Insert that makes room for a few more at once. A list that was just decoded has none to spare.
func insertPane[T any](list []T, place int, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, fewPanes/2)
	}
	return slices.Insert(list, place, item)
}

// bounds returns the watermark from which a row is behind, and the end of its last window.
func (c *cutter[A]) bounds(at int64) (behindFrom, lastEnd int64) {
	if c.step == 0 {
		return at + 1, at + c.size // once the watermark has passed it, it could belong to a closed session
	}
	start := at - at%c.step
	return start + c.step, start + c.size
}

// lastEnd returns the end of the last window that the i-th pane is in.
func (c *cutter[A]) lastEnd(s *windowsState[A], i int) int64 {
	if c.step == 0 {
		return s.Ends[i]
	}
	return s.Starts[i] + c.size
}

// nextEnd returns the end of the first window that is not closed, or never.
func (c *cutter[A]) nextEnd(s *windowsState[A]) int64 {
	if c.step == 0 {
		if i := firstFrom(s.Ends, s.Closed+1); i < len(s.Ends) {
			return s.Ends[i]
		}
		return never
	}
	end := s.Closed - s.Closed%c.step + c.step
	if i := firstFrom(s.Starts, end-c.size); i < len(s.Starts) {
		return max(end, s.Starts[i]+c.step)
	}
	return never
}

// close returns the result of the window with this end.
func (c *cutter[A]) close(s *windowsState[A], end int64) result[A] {
	if c.step != 0 {
		return result[A]{start: end - c.size, end: end, value: c.total(c.valuesOf(s, end))}
	}
	i := firstFrom(s.Ends, end)
	start := s.Starts[i]
	return result[A]{start, end, s.takeReopened(start, start), c.total(s.Values[i : i+1])}
}

// valuesOf returns those of the panes in a fixed window.
func (c *cutter[A]) valuesOf(s *windowsState[A], end int64) []A {
	return s.Values[firstFrom(s.Starts, end-c.size):firstFrom(s.Starts, end)]
}

// total merges the values into one that shares nothing with them.
func (c *cutter[A]) total(values []A) A {
	if len(values) == 1 && c.isFlat {
		return values[0] // Merging would allocate.
	}
	var total A
	for i := range values {
		c.merge(&total, values[i])
	}
	return total
}

// add takes a row. It returns the results that the row gives or changes among the closed windows,
// and whether the next window may now end earlier.
func (c *cutter[A]) add(s *windowsState[A], at int64, part A) (results []result[A], opens bool) {
	if c.step == 0 {
		return c.addToSession(s, at, part)
	}
	start := at - at%c.step
	i := firstFrom(s.Starts, start)
	found := i < len(s.Starts) && s.Starts[i] == start
	if !found {
		s.Starts, s.Values = insertPane(s.Starts, i, start), insertPane(s.Values, i, *new(A))
	}
	c.merge(&s.Values[i], part)
	for end := start + c.step; end <= min(start+c.size, s.Closed); end += c.step {
		r := c.close(s, end)
		r.update = found || len(c.valuesOf(s, end)) > 1
		results = append(results, r)
	}
	return results, !found
}

func (c *cutter[A]) addToSession(s *windowsState[A], at int64, part A) (results []result[A], opens bool) {
	first, after := firstFrom(s.Ends, at+1), firstFrom(s.Starts, at+c.size)
	start, end, coversResult := at, at+c.size, false
	opens = first == after
	if opens {
		s.Starts, s.Ends = insertPane(s.Starts, first, start), insertPane(s.Ends, first, end)
		s.Values = insertPane(s.Values, first, *new(A))
	} else {
		start, end = min(start, s.Starts[first]), max(end, s.Ends[after-1])
		coversResult = s.takeReopened(start, end-1) || s.Ends[first] <= s.Closed
		opens = coversResult
		c.joinSessions(s, first, after)
		s.Starts[first], s.Ends[first] = start, end
	}
	c.merge(&s.Values[first], part)
	if coversResult {
		s.Reopened = append(s.Reopened, start)
	}
	if end > s.Closed {
		return nil, opens
	}
	return []result[A]{c.close(s, end)}, opens
}

// joinSessions merges the values of the sessions from first up to after into the first, and removes the others.
func (c *cutter[A]) joinSessions(s *windowsState[A], first, after int) {
	if after-first == 1 {
		return
	}
	for _, other := range s.Values[first+1 : after] {
		c.merge(&s.Values[first], other)
	}
	s.Starts, s.Ends = slices.Delete(s.Starts, first+1, after), slices.Delete(s.Ends, first+1, after)
	s.Values = slices.Delete(s.Values, first+1, after)
}

// takeReopened removes the marks of the sessions that start between two times, and reports whether there were any.
func (s *windowsState[A]) takeReopened(from, to int64) bool {
	marks := len(s.Reopened)
	if marks == 0 {
		return false
	}
	s.Reopened = slices.DeleteFunc(s.Reopened, func(start int64) bool { return from <= start && start <= to })
	return len(s.Reopened) < marks
}

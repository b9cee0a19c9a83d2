package operator

import (
	"slices"
	"sort"
)

// fixedCutter makes tumbling and sliding windows. A row goes into the one pane of its step, and a
// result merges the panes of its window.
type fixedCutter[A any] struct {
	size, step int64
	merge      func(into *A, part A)
}

// firstFrom returns the place of the first pane that starts at a time or later.
func firstFrom[A any](panes []pane[A], start int64) int {
	return sort.Search(len(panes), func(i int) bool { return panes[i].Start >= start })
}

func (f fixedCutter[A]) bounds(at int64) (behindFrom, lastEnd int64) {
	start := at - at%f.step
	return start + f.step, start + f.size
}

func (f fixedCutter[A]) lastEnd(p *pane[A]) int64 { return p.Start + f.size }

func (f fixedCutter[A]) add(s *windowsState[A], at int64, part A) (results []result[A]) {
	start := at - at%f.step
	i := firstFrom(s.Panes, start)
	isNew := i == len(s.Panes) || s.Panes[i].Start != start
	if isNew {
		s.Panes = slices.Insert(s.Panes, i, pane[A]{Start: start})
	}
	f.merge(&s.Panes[i].Value, part)
	for end := start + f.step; end <= min(start+f.size, s.Closed); end += f.step {
		r := f.close(s, end)
		r.update = !isNew || len(f.panesOf(s, end)) > 1
		results = append(results, r)
	}
	return results
}

func (f fixedCutter[A]) nextEnd(s *windowsState[A]) int64 {
	end := s.Closed - s.Closed%f.step + f.step
	i := firstFrom(s.Panes, end-f.size)
	if i == len(s.Panes) {
		return never
	}
	return max(end, s.Panes[i].Start+f.step)
}

func (f fixedCutter[A]) panesOf(s *windowsState[A], end int64) []pane[A] {
	return s.Panes[firstFrom(s.Panes, end-f.size):firstFrom(s.Panes, end)]
}

func (f fixedCutter[A]) close(s *windowsState[A], end int64) result[A] {
	var total A
	panes := f.panesOf(s, end)
	for i := range panes {
		f.merge(&total, panes[i].Value)
	}
	return result[A]{start: end - f.size, end: end, value: total}
}

package operator

import (
	"slices"
	"sort"
)

// sessionCutter makes sessions. Each is one pane, and a row joins all those that it overlaps.
type sessionCutter[A any] struct {
	gap   int64
	merge func(into *A, part A)
}

// firstEndingAfter returns the place of the first session that ends after a time.
func firstEndingAfter[A any](panes []pane[A], at int64) int {
	return sort.Search(len(panes), func(i int) bool { return panes[i].End > at })
}

// bounds puts a row behind as soon as the watermark has passed it, since it could then belong to a closed session.
func (c sessionCutter[A]) bounds(at int64) (behindFrom, lastEnd int64) { return at + 1, at + c.gap }

func (c sessionCutter[A]) lastEnd(p *pane[A]) int64 { return p.End }

func (c sessionCutter[A]) add(s *windowsState[A], at int64, part A) []result[A] {
	first, end := firstEndingAfter(s.Panes, at), firstFrom(s.Panes, at+c.gap)
	if first == end {
		s.Panes = slices.Insert(s.Panes, first, pane[A]{Start: at})
		end++
	}
	joined := &s.Panes[first]
	for _, other := range s.Panes[first+1 : end] {
		c.merge(&joined.Value, other.Value)
		joined.End, joined.Given = other.End, joined.Given || other.Given
	}
	s.Panes = slices.Delete(s.Panes, first+1, end)
	c.merge(&joined.Value, part)
	joined.Start, joined.End = min(joined.Start, at), max(joined.End, at+c.gap)
	if joined.End > s.Closed {
		return nil
	}
	return []result[A]{c.close(s, joined.End)}
}

func (c sessionCutter[A]) nextEnd(s *windowsState[A]) int64 {
	if i := firstEndingAfter(s.Panes, s.Closed); i < len(s.Panes) {
		return s.Panes[i].End
	}
	return never
}

func (c sessionCutter[A]) close(s *windowsState[A], end int64) result[A] {
	session := &s.Panes[firstEndingAfter(s.Panes, end-1)]
	var total A
	c.merge(&total, session.Value)
	r := result[A]{session.Start, session.End, session.Given, total}
	session.Given = true
	return r
}

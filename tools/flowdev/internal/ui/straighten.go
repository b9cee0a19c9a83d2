package ui

import (
	"cmp"
	"math"
	"slices"
)

// straightenRounds is enough for a move to spread through a graph of forty computations.
const straightenRounds = 200

// slider is a stop that may move across the flow.
type slider struct {
	*area
	linked []*area
	// left and right are the stops beside it, which it must not pass.
	left, right []*area
}

// straighten moves each stop towards those that it is linked to, as far as its neighbours allow.
// The library packs each layer in the middle, which makes most lines swerve.
func (a *arrangement) straighten() {
	sliders := a.sliders()
	for range straightenRounds {
		for _, s := range sliders {
			s.slide()
		}
		slices.Reverse(sliders)
	}
	edge := math.Inf(1)
	for _, s := range sliders {
		edge = min(edge, s.X-s.Width/2)
	}
	for _, s := range sliders {
		s.X -= edge
	}
}

// sliders returns all stops from left to right.
func (a *arrangement) sliders() (sliders []slider) {
	linked := map[*area][]*area{}
	for _, route := range a.routes {
		for i, to := range route[1:] {
			from := route[i]
			linked[from], linked[to] = append(linked[from], to), append(linked[to], from)
		}
	}
	stops := a.stops()
	slices.SortStableFunc(stops, func(p, q *area) int { return cmp.Compare(p.X, q.X) })
	for i, stop := range stops {
		sliders = append(sliders, slider{stop, linked[stop], beside(stop, stops[:i]), beside(stop, stops[i+1:])})
	}
	return sliders
}

// beside returns those of the others that are at a stop's height.
func beside(stop *area, others []*area) (found []*area) {
	for _, other := range others {
		if math.Abs(stop.Y-other.Y) < (stop.Height+other.Height)/2+layerSpacing/2 {
			found = append(found, other)
		}
	}
	return found
}

func (s slider) slide() {
	if len(s.linked) == 0 {
		return
	}
	var goal float64
	for _, other := range s.linked {
		goal += other.X / float64(len(s.linked))
	}
	for _, other := range s.left {
		goal = max(goal, min(s.X, other.X+(other.Width+s.Width)/2+nodeSpacing))
	}
	for _, other := range s.right {
		goal = min(goal, max(s.X, other.X-(other.Width+s.Width)/2-nodeSpacing))
	}
	s.X = goal
}

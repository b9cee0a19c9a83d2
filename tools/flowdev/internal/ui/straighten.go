package ui

import (
	"cmp"
	"math"
	"slices"
)

const (
	// straightenRounds is enough for a move to spread through a graph of forty computations.
	straightenRounds = 200
	// Straightening takes quadratic time, so a drawing with more stops than these goes without.
	maxStraightened = 5000
)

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
	if len(a.stops()) > maxStraightened {
		return
	}
	sliders := a.sliders()
	for range straightenRounds {
		for _, s := range sliders {
			s.slide()
		}
		slices.Reverse(sliders)
	}
}

// moveToEdge lets the leftmost stop start at zero.
func (a *arrangement) moveToEdge() {
	edge, stops := math.Inf(1), a.stops()
	for _, stop := range stops {
		edge = min(edge, stop.X-stop.Width/2)
	}
	for _, stop := range stops {
		stop.X -= edge
	}
}

// links returns the stops that come before or after each stop on a route.
func (a *arrangement) links() map[*area][]*area {
	linked := map[*area][]*area{}
	for _, route := range a.routes {
		for i, to := range route[1:] {
			from := route[i]
			linked[from], linked[to] = append(linked[from], to), append(linked[to], from)
		}
	}
	return linked
}

// sliders returns all stops from left to right.
func (a *arrangement) sliders() (sliders []slider) {
	linked, stops := a.links(), a.stops()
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
	goal := meanX(s.linked)
	for _, other := range s.left {
		goal = max(goal, min(s.X, other.X+(other.Width+s.Width)/2+nodeSpacing))
	}
	for _, other := range s.right {
		goal = min(goal, max(s.X, other.X-(other.Width+s.Width)/2-nodeSpacing))
	}
	s.X = goal
}

func meanX(stops []*area) (mean float64) {
	for _, stop := range stops {
		mean += stop.X / float64(len(stops))
	}
	return mean
}

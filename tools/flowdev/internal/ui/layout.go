package ui

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/d2lang/dagro"
)

const (
	// A drawing should suit a pane of about this shape.
	paneWidth, paneHeight = 1000, 620
	// A large graph gets fewer tries, since each takes longer.
	maxTries, maxLinesTried = 24, 600
)

// arrangement is what the layout library makes of some lines, whose order its Edges follow.
type arrangement struct {
	dagro.LayoutOutput
	direction string
	lines     []line
}

func arrange(direction string, boxes []box, lines []line) (arrangement, error) {
	in := &dagro.LayoutInput{RankDir: direction, RankSep: 40, NodeSep: 24, EdgeSep: 12, MarginX: 20, MarginY: 20}
	for i, b := range boxes {
		in.Nodes = append(in.Nodes, dagro.LayoutNode{ID: strconv.Itoa(i), Parent: -1, Width: b.Width, Height: b.Height})
	}
	for i, l := range lines {
		edge := dagro.NewLayoutEdge(l.from, l.to)
		edge.Name, edge.HasName = strconv.Itoa(i), true
		edge.Width, edge.Height, edge.LabelPos = l.Label.Width, l.Label.Height, "c"
		in.Edges = append(in.Edges, edge)
	}
	a := arrangement{direction: direction, lines: lines}
	err := dagro.LayoutTyped(in, &a.LayoutOutput)
	return a, err
}

// untangled tries other orders of the lines, on which the library's crossings depend, and keeps the one with the
// shortest lines. The seed is fixed, so a pipeline looks the same in every run.
func (a arrangement) untangled(boxes []box) arrangement {
	random := rand.New(rand.NewPCG(1, 1))
	for range min(maxTries, maxLinesTried/(1+len(a.lines))) {
		lines := slices.Clone(a.lines)
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		if other, err := arrange(a.direction, boxes, lines); err == nil && other.length() < a.length() {
			a = other
		}
	}
	return a
}

// overflow returns by what factor the arrangement is larger than the pane.
func (a arrangement) overflow() float64 { return max(a.Width/paneWidth, a.Height/paneHeight) }

func (a arrangement) length() (total float64) {
	for _, edge := range a.Edges {
		for i, to := range edge.Points[1:] {
			total += math.Hypot(to.X-edge.Points[i].X, to.Y-edge.Points[i].Y)
		}
	}
	return total
}

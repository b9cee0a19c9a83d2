package ui

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/nulab/autog"
	layered "github.com/nulab/autog/graph"
)

// The layout library breaks cycles, sorts the nodes into layers, orders each layer and routes the edges.
// It knows neither labels nor directions. So each label is a node between the ends of its line, and a
// sideways drawing is made from the top down, with widths and heights exchanged.

const (
	// A drawing should suit a pane of about this shape.
	paneWidth, paneHeight = 1000, 620
	// A large graph gets fewer tries, since each takes longer.
	maxTries, maxLinesTried = 24, 300
	// The library takes cubic time, up to half a minute for 200 computations. So a graph with more lines gets a sketch.
	maxLibraryLines = 60

	margin, layerSpacing, nodeSpacing = 20, 20, 24
)

// arrangement has the places of a drawing's boxes and lines, by their positions there. It goes from the top down.
type arrangement struct {
	isSideways    bool
	boxes, labels []*area
	// routes go from one box, through the label, to the other. Their other stops are bends, which have no size.
	routes [][]*area
}

func boxID(i int) string   { return "box " + strconv.Itoa(i) }
func labelID(i int) string { return "label " + strconv.Itoa(i) }

// arrange places the drawing's boxes and lines. The library's result depends on the order in which it gets the lines.
func (d *drawing) arrange(isSideways bool, order []int) arrangement {
	a, ok := d.askLibrary(isSideways, order)
	if !ok {
		a = d.sketch(isSideways)
	}
	a.straighten()
	a.moveToEdge()
	return a
}

func (d *drawing) askLibrary(isSideways bool, order []int) (_ arrangement, ok bool) {
	if len(d.Lines) > maxLibraryLines {
		return arrangement{}, false
	}
	a := arrangement{isSideways: isSideways}
	sizes := map[string]layered.Size{}
	var edges layered.EdgeSlice
	for _, i := range order {
		l := d.Lines[i]
		sizes[labelID(i)] = a.sizeOf(l.Label)
		edges = append(edges, []string{boxID(l.from), labelID(i)}, []string{labelID(i), boxID(l.to)})
	}
	for i, b := range d.Boxes {
		sizes[boxID(i)] = a.sizeOf(b.area)
		// The library learns of nodes only from edges, and ignores one that leads back to its start.
		edges = append(edges, []string{boxID(i), boxID(i)})
	}
	layout, ok := callLibrary(edges, sizes)
	if ok {
		a.read(d, layout)
	}
	return a, ok
}

func callLibrary(edges layered.EdgeSlice, sizes map[string]layered.Size) (_ layered.Layout, ok bool) {
	// It panics when it counts the crossings of some very deep graphs.
	defer func() { ok = recover() == nil }()
	// Its other ways of positioning let nodes overlap, or never end.
	return autog.Layout(edges, autog.WithPositioning(autog.PositioningVAlign),
		autog.WithNodeSize(sizes), autog.WithLayerSpacing(layerSpacing), autog.WithNodeSpacing(nodeSpacing)), true
}

func (a *arrangement) sizeOf(of area) layered.Size {
	if a.isSideways {
		return layered.Size{W: of.Height, H: of.Width}
	}
	return layered.Size{W: of.Width, H: of.Height}
}

func (a *arrangement) read(d *drawing, layout layered.Layout) {
	nodes := map[string]*area{}
	for _, n := range layout.Nodes {
		nodes[n.ID] = &area{n.X + n.W/2, n.Y + n.H/2, n.W, n.H}
	}
	bends := map[[2]string][]*area{}
	for _, e := range layout.Edges {
		bends[[2]string{e.FromID, e.ToID}] = bendsOf(e)
	}
	for i := range d.Boxes {
		a.boxes = append(a.boxes, nodes[boxID(i)])
	}
	for i, l := range d.Lines {
		from, label, to := boxID(l.from), labelID(i), boxID(l.to)
		a.labels = append(a.labels, nodes[label])
		route := append([]*area{nodes[from]}, bends[[2]string{from, label}]...)
		route = append(append(route, nodes[label]), bends[[2]string{label, to}]...)
		a.routes = append(a.routes, append(route, nodes[to]))
	}
}

// bendsOf returns the points between the ends of an edge, in its direction.
func bendsOf(e layered.Edge) (bends []*area) {
	for i := 1; i < len(e.Points)-1; i++ {
		bends = append(bends, &area{X: e.Points[i][0], Y: e.Points[i][1]})
	}
	if e.ArrowHeadStart {
		slices.Reverse(bends)
	}
	return bends
}

// untangle tries other orders of the lines, on which the library's crossings depend, and keeps the one with the
// shortest lines. The seed is fixed, so a pipeline looks the same in every run.
func (d *drawing) untangle(a arrangement) arrangement {
	if len(d.Lines) > maxLibraryLines {
		return a
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range min(maxTries, maxLinesTried/(1+len(d.Lines))) {
		other := d.arrange(a.isSideways, random.Perm(len(d.Lines)))
		if other.length() < a.length() {
			a = other
		}
	}
	return a
}

// stops returns all boxes, labels and bends.
func (a *arrangement) stops() []*area {
	all := slices.Clone(a.boxes)
	for _, route := range a.routes {
		all = append(all, route[1:len(route)-1]...)
	}
	return all
}

// centre returns where a stop lies in the drawing.
func (a *arrangement) centre(stop *area) point { return a.turn(stop.X+margin, stop.Y+margin) }

func (a *arrangement) turn(across, along float64) point {
	if a.isSideways {
		return point{along, across}
	}
	return point{across, along}
}

// size returns the width and the height of the drawing.
func (a *arrangement) size() point {
	var across, along float64
	for _, stop := range a.stops() {
		across, along = max(across, stop.X+stop.Width/2), max(along, stop.Y+stop.Height/2)
	}
	return a.turn(across+2*margin, along+2*margin)
}

// overflow returns by what factor the arrangement is larger than the pane.
func (a *arrangement) overflow() float64 {
	size := a.size()
	return max(size[0]/paneWidth, size[1]/paneHeight)
}

func (a *arrangement) length() (total float64) {
	for _, route := range a.routes {
		for i, to := range route[1:] {
			total += math.Hypot(to.X-route[i].X, to.Y-route[i].Y)
		}
	}
	return total
}

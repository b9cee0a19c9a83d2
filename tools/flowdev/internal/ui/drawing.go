package ui

import (
	"math"
	"slices"
	"unicode/utf8"
)

type boxKind string

const (
	computationBox boxKind = "computation"
	sourceBox      boxKind = "source"
	sinkBox        boxKind = "sink"
	deadEndBox     boxKind = "end" // of a stream that nothing reads
	tableBox       boxKind = "table"
	resourceBox    boxKind = "resource"
)

// Sizes are in CSS pixels, and agree with graph.css.
const (
	computationWidth, computationHeight = 204, 70
	smallBoxHeight, labelHeight         = 28, 22
	letterWidth, maxLetters             = 7, 24
	// These are what a box and a label need besides their names.
	smallBoxPadding, resourcePadding, labelPadding = 80, 108, 104
	// Lines keep off the corners of a box, and the nearer to its middle the greater portSpread is.
	cornerRadius, portSpread = 9, 1.5
)

// drawing is the graph as boxes and lines.
type drawing struct {
	Width      float64 `json:"width"`
	Height     float64 `json:"height"`
	IsSideways bool    `json:"isSideways"` // Rows flow from left to right, and not from the top down.
	Boxes      []box   `json:"boxes"`
	Lines      []line  `json:"lines"`
}

// area has its centre at X and Y.
type area struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

type point = [2]float64

func (a *area) moveTo(centre point) { a.X, a.Y = centre[0], centre[1] }

type box struct {
	area
	Kind boxKind `json:"kind"`
	Name string  `json:"name"`
	// Opens names the computation, stream or resource that a click shows.
	Opens string `json:"opens"`
}

// line is a stream on its way to one reader. One without a stream shows what a box uses.
type line struct {
	Stream string `json:"stream"`
	// Text is what the label says besides its figures. It leaves out the name that a source or a sink shows already.
	Text   string  `json:"text"`
	Label  area    `json:"label"`
	Points []point `json:"points"`

	from, to int
}

func (d *drawing) find(kind boxKind, name string) int {
	return slices.IndexFunc(d.Boxes, func(b box) bool { return b.Kind == kind && b.Name == name })
}

// box finds or adds a box, and returns its position.
func (d *drawing) box(kind boxKind, name, opens string) int {
	if at := d.find(kind, name); at >= 0 {
		return at
	}
	size := area{Width: textWidth(localName(name)) + smallBoxPadding, Height: smallBoxHeight}
	switch kind {
	case computationBox:
		size = area{Width: computationWidth, Height: computationHeight}
	case resourceBox:
		size.Width = textWidth(name) + resourcePadding
	case deadEndBox:
		size.Width = smallBoxPadding
	default:
	}
	d.Boxes = append(d.Boxes, box{size, kind, name, opens})
	return len(d.Boxes) - 1
}

func (d *drawing) connect(from, to int, stream string) {
	l := line{Stream: stream, from: from, to: to}
	isNamed := d.Boxes[from].Kind == sourceBox || d.Boxes[to].Kind == sinkBox && localName(d.Boxes[to].Name) == stream
	if !isNamed {
		l.Text = stream
	}
	if stream != "" {
		l.Label = area{Width: textWidth(l.Text) + labelPadding, Height: labelHeight}
	}
	d.Lines = append(d.Lines, l)
}

func textWidth(text string) float64 {
	return float64(letterWidth * min(utf8.RuneCountInString(text), maxLetters))
}

// layOut places the boxes and lines from the top down or from left to right, whichever fits the pane better.
func (d *drawing) layOut() {
	if len(d.Boxes) == 0 {
		return
	}
	order := make([]int, len(d.Lines))
	for i := range order {
		order[i] = i
	}
	down, sideways := d.arrange(false, order), d.arrange(true, order)
	best := down
	if sideways.overflow() < down.overflow() {
		best = sideways
	}
	d.apply(d.untangle(best))
}

func (d *drawing) apply(a arrangement) {
	size := a.size()
	d.Width, d.Height, d.IsSideways = size[0], size[1], a.isSideways
	for i, stop := range a.boxes {
		d.Boxes[i].moveTo(a.centre(stop))
	}
	for i, route := range a.routes {
		l := &d.Lines[i]
		l.Label.moveTo(a.centre(a.labels[i]))
		for _, stop := range route {
			l.Points = append(l.Points, a.centre(stop))
		}
		last := len(l.Points) - 1
		l.Points[0] = d.port(d.Boxes[l.from].area, l.Points[1])
		l.Points[last] = d.port(d.Boxes[l.to].area, l.Points[last-1])
	}
}

// port returns where a line that comes from a point meets a box. That is on a side that faces along the flow,
// and off its middle towards the point, so that several lines keep apart.
func (d *drawing) port(b area, from point) point {
	along, across := 1, 0
	if d.IsSideways {
		along, across = 0, 1
	}
	port, size := point{b.X, b.Y}, point{b.Width, b.Height}
	port[along] += math.Copysign(size[along]/2, from[along]-port[along])
	reach := size[across]/2 - cornerRadius
	port[across] += reach * math.Tanh((from[across]-port[across])/reach/portSpread)
	return port
}

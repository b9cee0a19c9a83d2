package ui

import (
	"cmp"
	"slices"
)

// A sketch is the arrangement of a graph that is too large or too deep for the layout library. It has longer
// lines and more crossings, but no boxes overlap, and lines bend between them. Rows of boxes and of labels take turns.

// sketchSweeps is how often the rows are sorted, from the top and from the bottom in turn.
const sketchSweeps = 8

func (d *drawing) sketch(isSideways bool) arrangement {
	a := arrangement{isSideways: isSideways}
	depths := d.depths()
	rows := make([][]*area, 2*slices.Max(depths)+2)
	place := func(row int, size area) *area {
		turned := a.sizeOf(size)
		stop := &area{Width: turned.W, Height: turned.H}
		rows[row] = append(rows[row], stop)
		return stop
	}
	for i, b := range d.Boxes {
		a.boxes = append(a.boxes, place(2*depths[i], b.area))
	}
	for _, l := range d.Lines {
		from, to := 2*depths[l.from], 2*depths[l.to]
		step := cmp.Or(cmp.Compare(to, from), 1)
		label := place(from+step, l.Label)
		route := []*area{a.boxes[l.from], label}
		for row := from + 2*step; from != to && row != to; row += step {
			route = append(route, place(row, area{}))
		}
		a.labels, a.routes = append(a.labels, label), append(a.routes, append(route, a.boxes[l.to]))
	}
	stack(rows)
	sortRows(rows, a.links())
	return a
}

// depths returns how many lines lead to each box on the longest way. A line that would close a cycle does not count.
func (d *drawing) depths() []int {
	sources := make([][]int, len(d.Boxes))
	for _, l := range d.Lines {
		sources[l.to] = append(sources[l.to], l.from)
	}
	const unseen, open = -2, -1
	depths := slices.Repeat([]int{unseen}, len(d.Boxes))
	var depthOf func(box int) int
	depthOf = func(box int) int {
		if depths[box] == unseen {
			depths[box] = open
			deepest := open
			for _, source := range sources[box] {
				deepest = max(deepest, depthOf(source))
			}
			depths[box] = deepest + 1
		}
		return depths[box]
	}
	for box := range depths {
		depthOf(box)
	}
	return depths
}

// stack puts the rows one below the other.
func stack(rows [][]*area) {
	var top float64
	for _, row := range rows {
		var height float64
		for _, stop := range row {
			height = max(height, stop.Height)
		}
		for _, stop := range row {
			stop.Y = top + height/2
		}
		top += height + layerSpacing
	}
}

// sortRows orders each row by where its stops' neighbours lie in the row before, and packs it around the middle.
func sortRows(rows [][]*area, links map[*area][]*area) {
	for sweep := range sketchSweeps {
		isBefore := func(other, stop *area) bool { return (other.Y < stop.Y) == (sweep%2 == 0) }
		for _, row := range rows {
			for _, stop := range row {
				before := slices.DeleteFunc(slices.Clone(links[stop]), func(other *area) bool { return !isBefore(other, stop) })
				if len(before) > 0 {
					stop.X = meanX(before)
				}
			}
			slices.SortStableFunc(row, func(p, q *area) int { return cmp.Compare(p.X, q.X) })
			pack(row)
		}
		slices.Reverse(rows)
	}
}

func pack(row []*area) {
	var end float64
	for _, stop := range row {
		stop.X = end + stop.Width/2
		end += stop.Width + nodeSpacing
	}
	for _, stop := range row {
		stop.X -= end / 2
	}
}

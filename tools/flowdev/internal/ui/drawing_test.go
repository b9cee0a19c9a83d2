package ui

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func overlap(a, b area) bool {
	return math.Abs(a.X-b.X) < (a.Width+b.Width)/2 && math.Abs(a.Y-b.Y) < (a.Height+b.Height)/2
}

// randomDrawing may have cycles, loops, parallel lines and boxes without any.
func randomDrawing(random *rand.Rand, boxes int) *drawing {
	d := &drawing{}
	for i := range boxes {
		d.box(computationBox, strconv.Itoa(i), "")
	}
	for i := range boxes * 3 / 2 {
		d.connect(random.IntN(boxes), random.IntN(boxes), "stream"+strconv.Itoa(i))
	}
	return d
}

func TestNothingInADrawingOverlaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, boxes := range []int{0, 1, 2, 3, 5, 8, 13, 40} {
		d := randomDrawing(random, boxes)
		if err := d.layOut(); err != nil {
			t.Fatalf("%d boxes: %v", boxes, err)
		}
		var areas []area
		for _, b := range d.Boxes {
			areas = append(areas, b.area)
		}
		for _, l := range d.Lines {
			areas = append(areas, l.Label)
		}
		for i, a := range areas {
			if !overlap(a, area{d.Width / 2, d.Height / 2, d.Width, d.Height}) {
				t.Errorf("%d boxes: %v lies outside", boxes, a)
			}
			for _, b := range areas[:i] {
				if overlap(a, b) {
					t.Errorf("%d boxes: %v overlaps %v", boxes, a, b)
				}
			}
		}
	}
}

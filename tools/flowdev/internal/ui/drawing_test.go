package ui

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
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
	for _, boxes := range []int{0, 1, 2, 3, 5, 8, 13, 40, 70, 200} {
		d := randomDrawing(random, boxes)
		d.layOut()
		var areas []area
		for _, b := range d.Boxes {
			areas = append(areas, b.area)
		}
		for _, l := range d.Lines {
			areas = append(areas, l.Label)
			for _, bend := range l.Points[1 : len(l.Points)-1] {
				if at := slices.IndexFunc(d.Boxes, func(b box) bool { return overlap(b.area, area{X: bend[0], Y: bend[1]}) }); at >= 0 {
					t.Errorf("%d boxes: a line bends at %v, inside %v", boxes, bend, d.Boxes[at].area)
				}
			}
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

// BenchmarkLayOut draws pipelines in which each computation has an input and every other one a second.
func BenchmarkLayOut(b *testing.B) {
	for name, inputsOf := range map[string]func(random *rand.Rand, box int) [2]int{
		"near":        func(r *rand.Rand, box int) [2]int { return [2]int{box - 1, max(0, box-1-r.IntN(10))} },
		"far":         func(r *rand.Rand, box int) [2]int { return [2]int{r.IntN(box), r.IntN(box)} },
		"from-source": func(_ *rand.Rand, box int) [2]int { return [2]int{box - 1, 0} },
	} {
		for _, boxes := range []int{20, 40, 200} {
			b.Run(fmt.Sprint(name, "/", boxes), func(b *testing.B) {
				for b.Loop() {
					random, d := rand.New(rand.NewPCG(1, 2)), &drawing{}
					d.box(computationBox, "0", "")
					for box := 1; box < boxes; box++ {
						d.box(computationBox, strconv.Itoa(box), "")
						inputs := inputsOf(random, box)
						for _, from := range inputs[:1+box%2] {
							d.connect(from, box, "stream"+strconv.Itoa(box))
						}
					}
					d.layOut()
				}
			})
		}
	}
}

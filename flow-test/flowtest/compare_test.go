package flowtest

import (
	"math"
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func TestRowsWithTheSameDataHaveOneOutline(t *testing.T) {
	type row struct {
		Value  any
		hidden any
	}
	noon := time.Unix(43200, 0)
	sized := wrapperspb.String("a")
	_ = sized.String() // which fills in the message's private state
	for _, pair := range [][2]any{
		{[]string(nil), []string{}},
		{map[string]int(nil), map[string]int{}},
		{math.NaN(), -math.NaN()},
		{0.0, math.Copysign(0, -1)},
		{noon.UTC(), noon.In(time.FixedZone("east", 3600))},
		{net.IP{10, 0, 0, 1}, net.IPv4(10, 0, 0, 1)},
		{new(7), new(7)},
		{map[string]any{"a": 1, "b": []int{}}, map[string]any{"b": []int(nil), "a": 1}},
		{sized, wrapperspb.String("a")},
	} {
		a, b := row{pair[0], pair[0]}, row{pair[1], pair[1]}
		if !cmp.Equal(a, b, sameData) || outlineOf(a) != outlineOf(b) {
			t.Errorf("%v and %v are told apart", pair[0], pair[1])
		}
	}
}

// counted is equal to any other, and counts how often it is asked.
type counted struct{ calls *int }

func (c counted) Equal(counted) bool {
	*c.calls++
	return true
}

func TestRowsThatDifferAreNotComparedInPairs(t *testing.T) {
	type row struct {
		Counted counted `yson:"-"`
		N       int     `yson:"n"`
	}
	var calls int
	var want, got []row
	for i := range 100 {
		want = append(want, row{counted{&calls}, i})
		got = append(got, row{counted{&calls}, -1 - i})
	}
	if aligned := alignWith(want, got); len(aligned) != len(got) || calls > len(got) {
		t.Errorf("%d rows after %d comparisons", len(aligned), calls)
	}
}

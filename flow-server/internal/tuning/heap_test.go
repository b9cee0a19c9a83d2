package tuning

import (
	"runtime/debug"
	"testing"
)

func TestPacingYieldsToTheUsersOwnPace(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(defaultGCPercent))
	stop := make(chan struct{})
	defer close(stop)
	pace(stop, defaultGCPercent)
	paced := debug.SetGCPercent(77)
	pace(stop, paced)
	if now := debug.SetGCPercent(77); paced <= defaultGCPercent || now != 77 {
		t.Errorf("the pace was %d, and is %d after the user set it to 77", paced, now)
	}
}

func TestLargeBatchesWidenThePaceForOneCollection(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(defaultGCPercent))
	paceAfter := func(size int) int {
		stop := make(chan struct{})
		defer close(stop)
		NoteBatch(size)
		pace(stop, defaultGCPercent)
		return debug.SetGCPercent(defaultGCPercent)
	}
	if huge, small := paceAfter(1<<30), paceAfter(100); huge <= small || huge > mostHeadroom*100/leastHeapGoal {
		t.Errorf("the pace is %d after a huge batch, and %d after a small one", huge, small)
	}
}

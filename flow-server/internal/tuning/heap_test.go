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

package worker

import (
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/worker/internal/timers"
)

// The turns are made here, since that many batches would take too long.
func TestEndlessChainOfTheSDKsTimersStops(t *testing.T) {
	s := &stream{timers: newTimerStore("flowgo_agenda", spec.Timer{}, spec.Flow030), drained: true}
	timer, turns := &message{stream: s, trigger: DefaultStart}, 0
	for s.timers.add(timer, 0); s.timers.parked.Len() == 0 && turns <= 2*maxTurns; turns++ {
		s.timers.waiting.TakeDue(timer.trigger, func(timers.Timer) {})
		var fired firedTimers
		fired.add(timer)
		timer = &message{stream: s, trigger: timer.trigger + 60}
		fired.rearm(timer)
		s.timers.add(timer, 0)
	}
	if notes := s.timers.parkedNotes("c/flowgo_agenda", 0); turns != maxTurns+1 || len(notes) != 1 {
		t.Errorf("the chain had %d turns, with the notes %q", turns, notes)
	}
}

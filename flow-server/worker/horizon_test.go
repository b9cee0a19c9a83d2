package worker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

const week = 7 * 86400

// weekly re-arms a timer of the SDK's stream for seven weeks. Each turn also starts a user's timer that re-arms daily for ever.
func weekly(c *call) {
	set := func(parent, stream string, trigger uint64) {
		timer := c.setTimer(parent, trigger)
		timer.StreamId, timer.EventTimestamp = []byte(stream), new(trigger-1)
	}
	c.each(func(id string, _ []byte, _ string, n int) { set(id, "flowgo_agenda", uint64(n)+week) })
	for _, timer := range c.GetTimers() {
		id, trigger := timer.GetMessageId(), timer.GetTriggerTimestamp()
		c.emit(id, "out", row(string(timer.GetStreamId()), int(trigger)))
		set(id, "own", trigger+86400)
		if string(timer.GetStreamId()) == "flowgo_agenda" && trigger < worker.DefaultStart+7*week {
			set(id, "flowgo_agenda", trigger+week)
		}
	}
}

func TestHorizonSparesTheSDKsTimers(t *testing.T) {
	p := pipeline{computations: `c={$TRANSFORM;$KEYED;$IO;timer_streams={flowgo_agenda={streams=[in]};own={streams=[in]}};
		streams_dependency={flowgo_agenda=[in;flowgo_agenda];own=[flowgo_agenda;own]};allow_timer_self_dependency=%true}`}
	for _, start := range []time.Time{{}, at(worker.DefaultStart - 10*week)} {
		p.options.Start = start
		r := p.start(t, &fake{handle: weekly})
		summary := r.run(input("in", event("a", worker.DefaultStart)))
		equal(t, strings.Count(r.rows("out"), "flowgo_agenda"), 7)
		equal(t, strings.Count(r.rows("out"), "own"), 7*2)
		equal(t, len(summary.Notes), 1)
		matches(t, summary.Notes[0], `timer stream "c/own" was still re-arming at the horizon.*: 7`)
	}
}

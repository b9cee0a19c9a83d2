package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func TestOnlyMainSendsTheNewFields(t *testing.T) {
	for version, sent := range map[string]bool{"": false, "2026-08": false, "0.3.0": false, "main": true} {
		companion := &fake{}
		r := pipeline{computations: `c={$TRANSFORM;$KEYED;$IO}`, version: version}.start(t, companion)
		r.send("in", event("a", 1))
		r.send("in", event("a", 2))
		first, second := companion.batches[0], companion.batches[1]
		equal(t, first.GetCurrentTimestamp() == worker.DefaultStart, sent)
		equal(t, second.GetEpochUniqueSeqNo() > first.GetEpochUniqueSeqNo(), sent)
		equal(t, first.GetWatermarks()[0].SystemWatermark != nil, sent)
		equal(t, first.job.GetPartitionId() != nil, sent)
	}
}

func TestSwiftMapOfEachVersion(t *testing.T) {
	for version, want := range map[string]string{"2026-08": "0 watermarks, 00 01", "0.3.0": "1 watermarks, mine "} {
		companion := &fake{handle: func(c *call) {
			g := c.emit(c.id(0), "out", row("x", 1), row("x", 2))
			g.MessageIdSuffixes, g.Distribute = suffixes(byUser, "mine", "hidden"), []bool{true, false}
		}}
		r := pipeline{computations: swiftMap, version: version}.start(t, companion)
		r.send("in", event("a", 1))
		var ends []string
		for _, m := range r.messages["out"] {
			ends = append(ends, m.ID[strings.LastIndex(m.ID, ":")+1:])
		}
		equal(t, fmt.Sprintf("%d watermarks, %s", len(companion.batches[0].GetWatermarks()), strings.Join(ends, " ")), want)
	}
}

func TestAugustDelaysClockTimers(t *testing.T) {
	for version, pending := range map[string]int{"2026-08": 1, "0.3.0": 0} {
		companion := &fake{handle: func(c *call) {
			c.each(func(id string, _ []byte, _ string, _ int) { c.setTimer(id, worker.DefaultStart+10) })
		}}
		const computation = `c={$TRANSFORM;$KEYED;$IO;timer_streams={t={time_type=current_time;streams_with_delays={in="1m"}}}}`
		r := pipeline{computations: computation, version: version}.start(t, companion)
		r.send("in", event("a", 1))
		r.ok(r.AdvanceClock(t.Context(), 10*time.Second))
		equal(t, len(r.Timers()), pending)
		r.ok(r.AdvanceClock(t.Context(), time.Minute))
		equal(t, len(r.Timers()), 0)
	}
}

func TestAugustAllowsAMinuteOfDisorder(t *testing.T) {
	for version, want := range map[string]int{"2026-08": 940, "0.3.0": 1000} {
		companion := &fake{handle: func(c *call) { c.emit(c.id(0), "out", row("a", 1)) }}
		r := pipeline{computations: swiftSource, options: allSchemas(), version: version}.start(t, companion)
		r.send("c/q", event("a", 1000))
		equal(t, r.Watermark("out"), at(want))
	}
}

func TestAugustHasNoProtobufState(t *testing.T) {
	options := allSchemas()
	options.Companion = &fake{}
	_, err := pipeline{computations: transform, options: options, version: "2026-08"}.build()
	fails(t, err, "Flow 2026-08 has no external state in protobuf")
}

func TestAugustLeavesOutAJoinedStateWithoutKeys(t *testing.T) {
	const computation = `c={$TRANSFORM;$KEYED;input_stream_ids=[in;in2];output_stream_ids=[out];
		external_state_joiners={"/j"={join_on={key_provider_streams=[in2]}}}}`
	for version, want := range map[string]int{"2026-08": 0, "0.3.0": 1} {
		var joined []*pb.State
		companion := &fake{handle: func(c *call) { joined = c.GetJoinedExternalStates() }}
		pipeline{computations: computation, options: allSchemas(), version: version}.start(t, companion).send("in", event("a", 1))
		equal(t, len(joined), want)
	}
}

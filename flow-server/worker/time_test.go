package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

func timed(timer string) string {
	return "c={$TRANSFORM;$KEYED;$IO;timer_streams={t={" + timer + "}};streams_dependency={t=[in;t]};allow_timer_self_dependency=%true}"
}

// alarm sets a timer at n + 10 for each message, emits (k, trigger) when it fires, and re-arms it if again is not 0.
func alarm(again func(trigger uint64) uint64) *fake {
	return &fake{handle: func(c *call) {
		c.each(func(id string, _ []byte, _ string, n int) { c.setTimer(id, uint64(n)+10) })
		for _, timer := range c.GetTimers() {
			c.emit(timer.GetMessageId(), "out", row(keyText(timer.GetKey()), int(timer.GetTriggerTimestamp())))
			if again != nil {
				c.setTimer(timer.GetMessageId(), again(timer.GetTriggerTimestamp()))
			}
		}
	}}
}

func TestTimerFiresOnceAtItsTrigger(t *testing.T) {
	r := pipeline{computations: timed("streams=[in]")}.start(t, alarm(nil))
	r.send("in", event("a", 100), worker.Row{Data: row("a", 100), EventTime: at(90)}, event("a", 100))
	r.ok(r.AdvanceWatermark(t.Context(), "", at(109)))
	equal(t, r.rows("out"), "")
	equal(t, len(r.Timers()), 1)
	equal(t, []time.Time{r.Timers()[0].Trigger, r.Timers()[0].EventTime}, []time.Time{at(110), at(90)})
	equal(t, r.Watermark("out"), at(90))

	r.ok(r.AdvanceWatermark(t.Context(), "in", at(110)))
	equal(t, r.rows("out"), `["a";110]`)
	r.ok(r.AdvanceWatermark(t.Context(), "out", at(500)))
	equal(t, r.rows("out"), `["a";110]`)
	equal(t, []time.Time{r.messages["out"][0].EventTime, r.Watermark("out")}, []time.Time{at(90), at(500)})
	equal(t, r.Timers(), nil)
}

func TestTimersWithDelaysAndWithoutDeduplication(t *testing.T) {
	r := pipeline{computations: timed(`streams_with_delays={in="5s"};deduplicate_equal_timestamps=%false`)}.start(t, alarm(nil))
	r.send("in", event("b", 101), event("a", 100), event("a", 100))
	r.ok(r.AdvanceWatermark(t.Context(), "", at(114)))
	equal(t, r.rows("out"), "")
	r.ok(r.AdvanceWatermark(t.Context(), "", at(116)))
	equal(t, r.rows("out"), `["a";110] ["a";110] ["b";111]`)
}

func TestClockTimers(t *testing.T) {
	for _, kind := range []string{"current_time", "system_time"} {
		p := pipeline{computations: timed("streams=[in];time_type=" + kind), options: worker.Options{Start: at(100)}}
		r := p.start(t, alarm(func(trigger uint64) uint64 { return trigger + 60 }))
		r.send("in", event("a", 100))
		r.ok(r.AdvanceClock(t.Context(), 9*time.Second))
		equal(t, r.rows("out"), "")
		r.ok(r.AdvanceClock(t.Context(), 2*time.Minute))
		equal(t, r.rows("out"), `["a";110] ["a";170]`)
		equal(t, []time.Time{r.messages["out"][1].SystemTime, r.Now()}, []time.Time{at(170), at(229)})
		fails(t, r.AdvanceClock(t.Context(), -time.Second), "only forward")
	}
}

func TestFarTimerFiresBeyondTheHorizon(t *testing.T) {
	const month = worker.DefaultStart + 30*86400
	r := pipeline{computations: timed("streams=[in]")}.start(t, alarm(nil))
	summary := r.run(input("in", worker.Row{Data: row("a", month)}, worker.Row{Data: row("ms", month*1000)}))
	equal(t, r.rows("out"), fmt.Sprintf(`["a";%d]`, month+10))
	equal(t, r.Now(), at(month+10))
	matches(t, strings.Join(summary.Notes, "\n"), `timer stream "c/t" .* milliseconds.*: 1`)
}

func TestHorizonEndsRearming(t *testing.T) {
	for name, test := range map[string]struct {
		timer      string
		start      time.Time
		step, want int
	}{
		"clock":            {"time_type=current_time", at(100), 10, 4},
		"past event times": {"streams=[in]", time.Time{}, 10, 4},
		"the same time":    {"time_type=current_time", at(100), 0, 31},
	} {
		t.Run(name, func(t *testing.T) {
			p := pipeline{computations: timed(test.timer), options: worker.Options{Start: test.start, Horizon: 30 * time.Second}}
			r := p.start(t, alarm(func(trigger uint64) uint64 { return trigger + uint64(test.step) }))
			summary := r.run(input("in", event("a", 100)))
			equal(t, len(r.messages["out"]), test.want)
			equal(t, len(r.Timers()), 1)
			matches(t, summary.Notes[0], `timer stream "c/t" was still re-arming at the horizon of 30s.*`)
		})
	}
}

func TestTimerThatWaitsForItself(t *testing.T) {
	r := pipeline{computations: timed("")}.start(t, alarm(nil))
	_, err := r.Run(t.Context(), input("in", event("a", 100)))
	fails(t, err, `computation "c"`, `stream "t"`, "can never fire")
}

func TestTimerCountLimit(t *testing.T) {
	r := pipeline{computations: timed(""), dynamic: "computations={c={timer_store_count_limit=1}}"}.start(t, alarm(nil))
	r.ok(r.Push("in", 0, event("a", 1), event("a", 2)))
	brokenRule(t, r.Settle(t.Context()), "timer_store_count_limit", false)
}

func reader(strategy, parameters string) string {
	return "r={$READER;output_stream_ids=[in];source_streams={q={$QUEUE;parameters={" + parameters + "}}};watermark_strategy={" + strategy + "}}"
}

func TestSourceWatermark(t *testing.T) {
	companion := &fake{handle: echo}
	r := pipeline{
		computations: swiftMap + ";" + reader(`event_timestamp_assigner={column=n;format=milli_seconds};watermark_generator={out_of_orderness_bound="10s"}`, ""),
		dynamic:      onePartition,
	}.start(t, companion)
	millis := func(n int) worker.Row { return worker.Row{Data: row("a", n*1000)} }
	r.send("r/q", millis(200), millis(100))
	equal(t, companion.batches[0].GetWatermarks()[0].GetWatermark(), 100)
	equal(t, r.Watermark("out"), at(190))

	r.ok(r.Push("r/q", 1, millis(250)))
	r.send("r/q", millis(50), millis(900))
	equal(t, r.Watermark("out"), at(240))
	equal(t, len(r.messages["out"]), 5) // the late row too

	must(r.Finish(t.Context()))
	equal(t, r.Watermark("out"), at(worker.DefaultStart))
}

func TestIdlePartitionIsExcused(t *testing.T) {
	r := pipeline{computations: reader(`watermark_generator={idle_partitions={max_ratio=0.5}}`, "")}.start(t, nil)
	r.ok(r.Push("r/q", 1, event("a", 100)))
	r.ok(r.AdvanceClock(t.Context(), time.Minute))
	equal(t, r.Watermark("in"), at(100)) // Both are idle, and only the first is excused.
	r.send("r/q", event("a", 300))
	equal(t, r.Watermark("in"), at(300))
}

func TestEventTimesAndTheClock(t *testing.T) {
	const future = worker.DefaultStart + 1000
	computations := reader(`event_timestamp_assigner={column=k;format=iso8601;limit_by_system_timestamp=%true}`, "")
	for start, want := range map[time.Time]time.Time{{}: at(future), at(500): at(500)} {
		r := pipeline{computations: computations, options: worker.Options{Start: start}}.start(t, nil)
		r.send("r/q", worker.Row{Data: row(at(future).Format(time.RFC3339), 0)})
		equal(t, []time.Time{r.messages["in"][0].EventTime, r.Now()}, []time.Time{want, want})
		r.ok(r.Push("r/q", 0, worker.Row{Data: row("noon", 0)}))
		fails(t, r.Settle(t.Context()), `column "k"`, `"noon" is not a time`)
	}
}

func TestQueueMetaAndPartitionFilter(t *testing.T) {
	meta := func(text string) worker.Row {
		return worker.Row{Data: row("a", table.Value{Type: table.ValueAny, Bytes: []byte(text)})}
	}
	r := pipeline{
		computations: reader(`watermark_generator={use_source_watermark=%true}`, "partition_filter=[[0;1]]"),
		options:      worker.Options{Sources: map[string]*public.Schema{"r/q": schema(`[{name=k;type=string};{name=flow_queue_meta;type=any}]`)}},
	}.start(t, nil)
	r.ok(r.Push("r/q", 1, meta("{}")))
	r.send("r/q", meta("{event_timestamp=100u;event_timestamp_deltas=[5]}"), meta("{pure_heartbeat=%true;event_watermark=70u}"))
	equal(t, r.rows("in"), `["a";#]`)
	equal(t, []time.Time{r.messages["in"][0].EventTime, r.Watermark("in")}, []time.Time{at(105), at(70)})
	fails(t, r.Push("r/q", 0, meta("[]")), "row 3", "malformed queue meta")
}

func TestKeyVisitor(t *testing.T) {
	visit := func(c *call) {
		count(c)
		c.result.Output = nil
		for _, v := range c.GetVisits() {
			c.emit(v.GetMessageId(), "out", row(keyText(v.GetKey()), int(v.GetEventTimestamp())))
		}
	}
	p := pipeline{
		computations: `c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]};key_visitor_streams={v={}};streams_dependency={out=[v]}}`,
		dynamic:      `computations={c={key_visitor_streams={v={period="100s"}}}}`,
		options:      worker.Options{Start: at(1000), Horizon: 250 * time.Second},
	}
	r := p.start(t, &fake{handle: visit})
	r.send("in", event("a", 1))
	r.ok(r.AdvanceClock(t.Context(), 150*time.Second))
	r.ok(r.Visit(t.Context(), "c/v"))
	r.ok(r.AdvanceClock(t.Context(), time.Second))
	equal(t, must(r.Finish(t.Context())).Notes, nil)
	equal(t, r.rows("out"), `["a";1100] ["a";1150] ["a";1151]`)

	p.dynamic = strings.Replace(p.dynamic, "period", "finite=%false;period", 1)
	r = p.start(t, &fake{handle: visit})
	matches(t, r.run(input("in", event("a", 1))).Notes[0], `key visitor "c/v" .*horizon.*`)
	equal(t, r.rows("out"), `["a";1100] ["a";1200]`)
}

func TestSystemTimeWaitsForASwiftMap(t *testing.T) {
	companion := &fake{handle: func(c *call) {
		for _, watermark := range c.GetWatermarks() {
			for _, m := range c.GetMessages() {
				if system := m.GetMessage().GetSystemTimestamp(); watermark.GetSystemWatermark() > system {
					t.Errorf("a message of system time %d came behind the watermark %v", system, watermark)
				}
			}
		}
	}}
	r := pipeline{
		computations: `a={$SWIFT_COPY;$KEYED;input_stream_ids=[in];output_stream_ids=[mid]};
			b={$SWIFT_COPY;$KEYED;input_stream_ids=[mid];output_stream_ids=[in2]};
			c={$TRANSFORM;$KEYED;input_stream_ids=[in2];output_stream_ids=[out]}`,
		options: worker.Options{Start: at(100)},
		version: "main",
	}.start(t, companion)
	r.send("in", worker.Row{Data: row("a", 1), WriteTime: at(150)}, worker.Row{Data: row("a", 2), WriteTime: at(200)})
	equal(t, len(companion.batches), 1)
}

func TestTimersThatNeverFireAreDeduplicated(t *testing.T) {
	r := pipeline{computations: timed("streams=[in]"), dynamic: "computations={c={timer_store_count_limit=1}}"}.start(t, alarm(nil))
	millis := worker.Row{Data: row("a", worker.DefaultStart*1000)}
	r.send("in", millis, millis)
	equal(t, len(r.Timers()), 1)
}

func TestManyKeysShareATrigger(t *testing.T) {
	r := pipeline{computations: timed("streams=[in]")}.start(t, alarm(nil))
	const keys = 40
	for _, eventTime := range []int{50, 30, 40} {
		for i := range keys {
			r.send("in", worker.Row{Data: row(strings.Repeat("k", i), 100), EventTime: at(eventTime + i)})
		}
	}
	r.ok(r.AdvanceWatermark(t.Context(), "", at(109)))
	equal(t, r.Watermark("out"), at(30))
	r.run()
	equal(t, len(r.messages["out"]), keys)
	for i, m := range r.messages["out"] {
		equal(t, m.EventTime, at(30+i))
	}
}

func TestUnappliedLimitIsNoted(t *testing.T) {
	computations := reader(`event_timestamp_assigner={column=n;limit_by_system_timestamp=%true}`, "")
	future := worker.Row{Data: row("a", worker.DefaultStart+1)}
	notes := pipeline{computations: computations}.start(t, nil).run(input("r/q", future, future)).Notes
	matches(t, strings.Join(notes, "\n"), `limit_by_system_timestamp of computation "r" .*`)

	fixed := pipeline{computations: computations, options: worker.Options{Start: time.Unix(100, 0)}}
	equal(t, fixed.start(t, nil).run(input("r/q", future)).Notes, nil)
}

func TestFractionsOfASecondAddUp(t *testing.T) {
	const ms = time.Millisecond
	p := pipeline{computations: timed("streams=[in];time_type=current_time"), options: worker.Options{Start: at(100).Add(250 * ms)}}
	r := p.start(t, alarm(nil))
	r.send("in", event("a", 100))
	for range 38 {
		r.ok(r.AdvanceClock(t.Context(), 250*ms))
	}
	equal(t, r.Now(), at(109).Add(750*ms))
	equal(t, r.rows("out"), "")
	r.ok(r.AdvanceClock(t.Context(), 300*ms))
	equal(t, r.Now(), at(110).Add(50*ms))
	equal(t, r.rows("out"), `["a";110]`)

	r.ok(r.AdvanceWatermark(t.Context(), "", at(120).Add(600*ms)))
	equal(t, []time.Time{r.Now(), r.Watermark("in")}, []time.Time{at(120).Add(600 * ms), at(120)})
	r.send("in", worker.Row{Data: row("b", 500), WriteTime: at(130).Add(100 * ms)})
	equal(t, r.Now(), at(130).Add(100*ms))
}

func TestClockThatFollowsAnEventHasNoFraction(t *testing.T) {
	r := pipeline{computations: reader("", "")}.start(t, nil)
	r.ok(r.AdvanceClock(t.Context(), time.Second/2))
	r.send("r/q", event("a", worker.DefaultStart+5))
	equal(t, r.Now(), at(worker.DefaultStart+5))
}

func TestVisitorPeriodKeepsItsFraction(t *testing.T) {
	visits := 0
	r := pipeline{
		computations: `c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]};key_visitor_streams={v={}}}`,
		dynamic:      `computations={c={key_visitor_streams={v={period="1500ms"}}}}`,
	}.start(t, &fake{handle: func(c *call) {
		visits += len(c.GetVisits())
		count(c)
	}})
	r.send("in", event("a", 1))
	r.ok(r.AdvanceClock(t.Context(), 5999*time.Millisecond))
	equal(t, visits, 3)
	r.ok(r.AdvanceClock(t.Context(), time.Millisecond))
	equal(t, visits, 4)
}

func TestIdleDurationKeepsItsFraction(t *testing.T) {
	r := pipeline{computations: reader(`watermark_generator={idle_partitions={max_ratio=0.5;duration="1500ms"}}`, "")}.start(t, nil)
	r.ok(r.Push("r/q", 1, event("a", 100)))
	r.ok(r.AdvanceClock(t.Context(), 1400*time.Millisecond))
	r.send("r/q", event("a", 300))
	equal(t, r.Watermark("in"), at(100))
	r.ok(r.AdvanceClock(t.Context(), 100*time.Millisecond))
	equal(t, r.Watermark("in"), at(300))
}

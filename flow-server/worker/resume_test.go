package worker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

func (r *rig) suspend(inputs ...worker.Input) *worker.Snapshot {
	r.t.Helper()
	_, err := r.Feed(r.t.Context(), inputs...)
	r.ok(err)
	snapshot, err := r.Snapshot(r.t.Context())
	r.ok(err)
	return snapshot
}

func (p pipeline) from(snapshot *worker.Snapshot) pipeline {
	p.options.Resume = snapshot
	return p
}

func TestResumeKeepsTimersWatermarksAndTheClock(t *testing.T) {
	const day = worker.DefaultStart + 86400
	p := pipeline{computations: reader("", "") + ";" + timed("streams=[in]")}
	first := p.start(t, alarm(nil))
	saved := first.suspend(input("q", event("a", day), event("b", day+15), event("c", day+20)))
	equal(t, first.rows("out"), fmt.Sprintf(`["a";%d]`, day+10))

	p.dynamic = "computations={c={parameters={desired_partition_count=7}}}"
	second := p.from(saved).start(t, alarm(nil))
	equal(t, []time.Time{second.Now(), second.Watermark("in"), second.Watermark("out")}, []time.Time{at(day + 20), at(day + 20), at(day + 15)})
	summary := second.run(input("q", event("c", day+20), event("d", day+26)))
	equal(t, second.rows("out"), fmt.Sprintf(`["b";%d] ["c";%d] ["d";%d]`, day+25, day+30, day+36))
	equal(t, second.messages["out"][0].EventTime, at(day+15))
	equal(t, summary.Drained, []worker.Drained{{Stream: "c/t", Fired: 2}})
	for _, m := range second.messages["in"] {
		if last := first.messages["in"][2]; m.ID <= last.ID {
			t.Errorf("the id %s does not come after Monday's %s", m.ID, last.ID)
		}
	}
	_, err := second.Snapshot(t.Context())
	fails(t, err, "the input has ended")
}

func TestResumedSourceKeepsItsPartitions(t *testing.T) {
	p := pipeline{computations: reader("", "")}
	p.options.Streams = map[string]*public.Schema{"in": schema(`[{name=k;type=string};{name=n;type=int64};{name="$row_index";type=int64}]`)}
	saved := p.start(t, nil).suspend(input("q", event("a", 100), event("a", 200)), input("q", event("b", 150)))

	second := p.from(saved).start(t, nil)
	second.suspend(input("q", event("a", 300)))
	equal(t, second.rows("in"), `["a";300;2]`)
	equal(t, second.Watermark("in"), at(150)) // The partition without a file may have more to come.

	p.computations += ";" + timed("streams=[in]")
	last := p.from(saved).start(t, alarm(nil))
	last.run(input("q", event("a", 300)))
	equal(t, last.rows("out"), `["a";310]`)
}

func TestResumedVisitorKeepsItsPeriodAndFixedClock(t *testing.T) {
	visits := &fake{handle: func(c *call) {
		count(c)
		c.result.Output = nil
		for _, v := range c.GetVisits() {
			c.emit(v.GetMessageId(), "out", row(keyText(v.GetKey()), int(v.GetEventTimestamp())))
		}
	}}
	p := pipeline{
		computations: `c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]};key_visitor_streams={v={}};streams_dependency={out=[v]}}`,
		dynamic:      `computations={c={key_visitor_streams={v={period="100s"}}}}`,
		options:      worker.Options{Start: at(1000)},
	}
	first := p.start(t, visits)
	first.ok(first.AdvanceClock(t.Context(), 160*time.Second))
	saved := first.suspend(input("in", event("a", 1)))
	equal(t, first.rows("out"), "")
	first.ok(first.Close(t.Context()))

	p.options.Start = time.Time{}
	second := p.from(saved).start(t, visits)
	second.send("in", event("a", 5000))
	second.ok(second.AdvanceClock(t.Context(), 50*time.Second))
	equal(t, second.run().Drained, []worker.Drained{{Stream: "c/v", Visited: 1}})
	equal(t, second.rows("out"), `["a";1200] ["a";1210]`)
}

func TestResumedRandomSourceDoesNotRepeatItself(t *testing.T) {
	random := func(rows int) pipeline {
		return pipeline{
			computations: `r={$READER;output_stream_ids=[in];source_streams={q={source_class_name="NYT::NFlow::TRandomSource"}}}`,
			dynamic:      fmt.Sprintf("computations={r={source_streams={q={parameters={partition_count=1;partition_message_count=%d}}}}}", rows),
			options:      worker.Options{Streams: map[string]*public.Schema{"in": schema("[{name=key;type=string}]")}},
		}
	}
	whole, first := random(5).start(t, nil), random(2).start(t, nil)
	whole.run()
	second := random(5).from(first.suspend()).start(t, nil)
	second.run()
	equal(t, first.rows("in")+" "+second.rows("in"), whole.rows("in"))
}

func TestChangedCodeMeetsSavedDataAsOnACluster(t *testing.T) {
	before := `c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]};timer_streams={t={streams=[in]}}}`
	first := pipeline{computations: before}.start(t, &fake{handle: func(c *call) {
		count(c)
		c.setTimer(c.id(0), 500)
	}})
	saved := first.suspend(input("in", event("a", 100)))
	keyedBy := func(expression, columns string) string {
		return fmt.Sprintf("group_by_schema=[{name=hash;expression=%q;type=uint64;required=%%true};%s]", expression, columns)
	}
	for name, test := range map[string]struct {
		old, replacement string
		keys, timers     int
		note, failure    string
	}{
		"renamed key column":  {"$KEYED", keyedBy("farm_hash(j)", "{name=j;type=utf8}"), 1, 1, "", ""},
		"renamed state":       {"[s]", "[s2]", 0, 1, `state "c/s" is orphaned, since the code has none of that name; keys: 1`, ""},
		"renamed computation": {"c={", "d={", 0, 0, `the timers of "c/t" are orphaned`, ""},
		"another hash":        {"$KEYED", keyedBy("farm_hash(k, k)", "{name=k;type=string}"), 0, 1, "is now (farm_hash(k, k), k: string)", ""},
		"another key":         {"$KEYED", keyedBy("farm_hash(n)", "{name=n;type=int64}"), 0, 0, "", `timer of "c/t" does not fit the key`},
		"renamed timer":       {"{t=", "{t2=", 0, 0, "", `"c/t" is gone while it has pending timers (1)`},
	} {
		t.Run(name, func(t *testing.T) {
			p := pipeline{computations: strings.Replace(before, test.old, test.replacement, 1)}.from(saved)
			p.options.Streams = map[string]*public.Schema{"in": schema("[{name=k;type=string};{name=n;type=int64};{name=j;type=utf8}]")}
			if test.failure != "" {
				p.options.Companion = &fake{}
				_, err := p.build()
				fails(t, err, test.failure)
				return
			}
			r := p.start(t, &fake{})
			equal(t, []int{r.Tables()[0].Len(), len(r.Timers())}, []int{test.keys, test.timers})
			noted := slices.ContainsFunc(r.ResumeNotes(), func(note string) bool { return strings.Contains(note, test.note) })
			equal(t, noted, test.note != "")

			back := pipeline{computations: before}.from(r.suspend()).start(t, &fake{})
			equal(t, dump(back.Table("c", "s")), dump(first.Table("c", "s")))
			equal(t, len(back.Timers()), 1)
			equal(t, len(back.ResumeNotes()), 1-test.keys)
		})
	}
}

func TestExternalStateFollowsItsPath(t *testing.T) {
	managing := func(name, columns string) pipeline {
		return pipeline{
			computations: fmt.Sprintf(`c={$TRANSFORM;$KEYED;$IO;external_state_managers={%q={parameters={path="<cluster=x>//t"}}}}`, name),
			options:      worker.Options{Tables: map[string]*public.Schema{"c" + name: schema(columns)}},
		}
	}
	first := managing("/old", "[{name=b;type=int64};{name=c;type=int64}]").start(t, &fake{})
	first.ok(first.Table("c", "/old").Put(row("a"), row(1, 2)))
	saved := first.suspend()

	second := managing("/new", "[{name=a;type=int64};{name=b;type=int64}]").from(saved).start(t, &fake{})
	equal(t, dump(second.Table("c", "/new")), `"a"=[#;1;2]`)

	retyped := managing("/old", "[{name=b;type=string}]").from(saved)
	retyped.options.Companion = &fake{}
	_, err := retyped.build()
	fails(t, err, `column "b"`, "the suspended run")
}

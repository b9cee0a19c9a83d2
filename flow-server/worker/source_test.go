package worker_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

const day = worker.DefaultStart + 86400

// behind is a source c that stays 10 seconds behind the source r.
func behind(class string) pipeline {
	delayed := `c={` + class + `;output_stream_ids=[out];source_streams={q={$QUEUE}};watermark_strategy={watermark_alignment={read_delays={in="10s"}}}}`
	return pipeline{computations: reader("", "") + ";" + delayed, options: allSchemas()}
}

func after(k string, seconds int) worker.Row {
	return worker.Row{Data: row(k, seconds), EventTime: at(day + seconds), WriteTime: at(day + seconds)}
}

func TestSwiftSourceHoldsItsOutputs(t *testing.T) {
	r := behind("$SWIFT_SOURCE").start(t, &fake{handle: echo})
	r.send("c/q", after("a", 1), after("b", 20), after("c", 2))
	r.send("r/q", after("x", 10))
	equal(t, r.rows("out"), "")
	r.send("r/q", after("x", 11))
	equal(t, r.rows("out"), `["a";1]`)
	r.send("c/q", after("d", 500))
	r.send("r/q", after("x", 30))
	equal(t, r.rows("out"), `["a";1] ["b";20] ["c";2]`)
	r.run()
	equal(t, r.rows("out"), `["a";1] ["b";20] ["c";2] ["d";500]`)
	equal(t, r.Now(), at(day+510))
}

func TestTransformSourceStopsReading(t *testing.T) {
	r := behind("$TRANSFORM_SOURCE").start(t, &fake{handle: echo})
	r.send("c/q", after("a", 5))
	r.send("c/q", after("b", 6))
	r.send("r/q", after("x", 14))
	equal(t, r.rows("out"), `["a";5]`)
	r.send("r/q", after("x", 15))
	equal(t, r.rows("out"), `["a";5] ["b";6]`)
}

func TestDelayedFilesAreReadToTheirEnd(t *testing.T) {
	var rows []worker.Row
	for i := range 50 {
		rows = append(rows, after("a", i))
	}
	for _, class := range []string{"$READER", "$SWIFT_SOURCE", "$TRANSFORM_SOURCE"} {
		p := behind(class)
		p.dynamic, p.options.Chaos = "computations={c={max_rows_per_batch=7};r={max_rows_per_batch=3}}", true
		r := p.start(t, &fake{handle: echo})
		r.run(input("c/q", rows...), input("r/q", rows[:25]...))
		equal(t, len(r.messages["out"]), len(rows))
		for i, m := range r.messages["out"] {
			equal(t, m.EventTime, at(day+i))
		}
	}
}

func TestDelayedRowsSurviveASuspension(t *testing.T) {
	p := behind("$READER")
	p.dynamic = "computations={c={max_rows_per_batch=2}}"
	first := p.start(t, nil)
	saved := first.suspend(input("c/q", after("a", 1), after("b", 20), after("c", 30)), input("r/q", after("x", 15)))
	equal(t, first.rows("out"), `["a";1]`)
	var reread worker.Snapshot
	first.ok(json.Unmarshal(must(json.Marshal(saved)), &reread))

	second := p.from(&reread).start(t, nil)
	second.run(input("c/q", after("d", 40)))
	first.run(input("c/q", after("d", 40)))
	equal(t, second.rows("out"), `["b";20] ["c";30] ["d";40]`)
	equal(t, second.messages["out"], first.messages["out"][1:])
}

func TestWriteTimeColumn(t *testing.T) {
	wide := schema("[{name=k;type=string};{name=n;type=int64};{name=written;type=uint64;required=%true}]")
	want := fmt.Sprintf(`["a";1;%du]`, (day+1)*1000)
	p := pipeline{computations: reader("", "write_time_column=written")}
	p.options.Streams, p.options.Sources = map[string]*public.Schema{"in": wide}, map[string]*public.Schema{"r/q": schema("$ROW")}
	r := p.start(t, nil)
	r.send("q", after("a", 1))
	equal(t, r.rows("in"), want)

	// The schema has the column where it is that of the code's rows.
	p.options.Sources["r/q"] = wide
	r = p.start(t, nil)
	r.send("q", worker.Row{Data: row("a", 1, table.Value{Type: table.ValueNull}), WriteTime: at(day + 1)})
	equal(t, r.rows("in"), want)
	fails(t, r.Push("q", 0, worker.Row{Data: row("a", 1, table.Value{Type: table.ValueUint64, Bits: 5})}), `"written" already`)
}

func tableReader(parameters string) pipeline {
	source := fmt.Sprintf(`t={source_class_name=%q;parameters={%s}}`, spec.StaticTableSource, parameters)
	return pipeline{computations: `r={$READER;output_stream_ids=[in];source_streams={` + source + `}}`, dynamic: "computations={r={max_rows_per_batch=1}}"}
}

func named(name string, keys ...string) worker.Input {
	var rows []worker.Row
	for _, k := range keys {
		rows = append(rows, worker.Row{Data: row(k, 0)})
	}
	in := input("t", rows...)
	in.Table = name
	return in
}

func TestStaticTableGivesTheEventTime(t *testing.T) {
	for _, c := range []struct{ parameters, name, want string }{
		{"", "2024-03-04", "2024-03-04T00:00:00Z"},
		{`tables=["//logs/2024-03-04T10:00:00"]`, "rows", "2024-03-04T10:00:00Z"},
		{`event_timestamp_locator={timezone="Europe/Moscow"}`, "2024-03-04T10:00", "2024-03-04T07:00:00Z"},
		{`event_timestamp_locator={timezone="Europe/Moscow"}`, "2024-03-04T10:00Z", "2024-03-04T10:00:00Z"},
		{"event_timestamp_locator={attribute=made;format=milli_seconds}", "1709510400000", "2024-03-04T00:00:00Z"},
		{"event_timestamp_locator={attribute=creation_time}", "2024-03-04", "2025-01-01T00:00:00Z"},
	} {
		r := tableReader(c.parameters).start(t, nil)
		r.run(named(c.name, "a"))
		equal(t, r.messages["in"][0].EventTime.Format(time.RFC3339), c.want)
	}
	_, err := tableReader("").start(t, nil).Run(t.Context(), named("rows", "a"))
	fails(t, err, `"rows"`, "like 2025-01-31")
}

func TestStaticTablesAreReadInOrderOfTime(t *testing.T) {
	var watermarks []time.Time
	p := tableReader("")
	p.computations += `;c={$TRANSFORM;$KEYED;$IO}`
	r := p.start(t, &fake{handle: func(c *call) { watermarks = append(watermarks, at(int(c.GetWatermarks()[0].GetWatermark()))) }})
	r.run(named("2024-03-05", "c", "d"), named("2024-03-04", "a", "b"))
	equal(t, r.rows("in"), `["a";0] ["b";0] ["c";0] ["d";0]`)
	first, second := time.Date(2024, 3, 3, 23, 0, 0, 0, time.UTC), time.Date(2024, 3, 4, 23, 0, 0, 0, time.UTC)
	equal(t, watermarks, []time.Time{first, first, second, second})
}

func TestHowManyIdlePartitionsAreExcused(t *testing.T) {
	for ratio, want := range map[string]int{"0.4": day + 1, "0.5": day + 1, "1.0": day + 2 + 60} {
		r := pipeline{computations: reader(`watermark_generator={out_of_orderness_bound="5s";idle_partitions={max_ratio=`+ratio+`}}`, "")}.start(t, nil)
		r.ok(r.Push("q", 1, after("a", 1)))
		r.send("q", after("a", 2))
		r.ok(r.AdvanceClock(t.Context(), time.Minute))
		equal(t, r.Watermark("in"), at(want-5))
	}
}

func TestFileWithRowsLeftIsNotIdle(t *testing.T) {
	p := pipeline{computations: reader(`watermark_generator={idle_partitions={max_ratio=1.0}}`, "") + `;c={$TRANSFORM;$KEYED;$IO}`}
	p.dynamic = "computations={r={max_rows_per_batch=1}}"
	r := p.start(t, &fake{handle: func(c *call) {
		c.each(func(_ string, _ []byte, k string, n int) {
			if c.GetWatermarks()[0].GetWatermark() > uint64(day+n) {
				t.Errorf("row %s is late", k)
			}
		})
	}})
	r.run(input("q", after("a", 1), after("b", 2), after("c", 3)), input("q", after("x", 1000), after("y", 2000), after("z", 3000)))
}

func TestQuietPartitionHoldsTheWatermark(t *testing.T) {
	p := pipeline{computations: reader("", "") + ";" + timed("streams=[in]")}
	r := p.start(t, alarm(nil))
	r.suspend(input("q", event("a", day), event("b", day+1000)), input("q"))
	r.ok(r.AdvanceClock(t.Context(), 1000*time.Hour))
	equal(t, r.rows("out"), "")
	matches(t, r.run().Notes[0], `partition 1 of source "r/q" has given no message.*"c/t".*`)

	p.computations = reader("watermark_generator={idle_partitions={max_ratio=0.5}}", "") + ";" + timed("streams=[in]")
	equal(t, p.start(t, alarm(nil)).run(input("q", event("a", day)), input("q")).Notes, nil)
}

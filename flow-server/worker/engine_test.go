package worker_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/logical"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

func echo(c *call) {
	c.each(func(id string, _ []byte, k string, n int) { c.emit(id, "out", row(k, n)) })
}

// count keeps the sum of n for each key in the internal state s, and emits it.
func count(c *call) {
	sums := map[string]int{}
	for _, s := range c.GetInternalStates() {
		for _, item := range s.GetItems() {
			sums[string(item.GetKey())] = must(strconv.Atoi(string(item.GetState())))
		}
	}
	c.each(func(id string, key []byte, k string, n int) {
		sums[string(key)] += n
		c.emit(id, "out", row(k, sums[string(key)]))
		c.result.InternalStates = append(c.result.InternalStates, stateOf("s", key, []byte(strconv.Itoa(sums[string(key)]))))
	})
}

const counter = `c={$TRANSFORM;$KEYED;$IO;parameters={internal_states=[s]}}`

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("^" + pattern + "$").MatchString(text) {
		t.Errorf("got %q, want %s", text, pattern)
	}
}

func TestOutputsKeepInputOrderAcrossPartitions(t *testing.T) {
	companion := &fake{handle: count}
	r := pipeline{computations: counter, dynamic: `computations={c={max_rows_per_batch=2;parameters={desired_partition_count=4}}}`}.start(t, companion)
	var rows []worker.Row
	for _, k := range "abcdefaaab" {
		rows = append(rows, event(string(k), 1))
	}
	r.send("in", rows...)
	equal(t, r.rows("out"), `["a";1] ["b";1] ["c";1] ["d";1] ["e";1] ["f";1] ["a";2] ["a";3] ["a";4] ["b";2]`)
	quarters := map[string]uint64{}
	for _, c := range companion.batches {
		equal(t, len(c.GetMessages()) <= 2, true)
		for _, m := range c.GetMessages() {
			quarter := must(table.DecodeRow(nil, m.GetKey()))[0].Bits >> 62
			if before, seen := quarters[guidText(c.GetJobId())]; seen {
				equal(t, quarter, before)
			}
			quarters[guidText(c.GetJobId())] = quarter
		}
	}
	equal(t, len(quarters) > 1, true)
	batches := len(companion.batches)
	equal(t, r.Stats(), []worker.Stats{{Computation: "c", RowsIn: 10, RowsOut: 10, Keys: 6, CPU: time.Duration(batches) * time.Microsecond}})
}

func TestBatchLimits(t *testing.T) {
	for limit, want := range map[string][]int{"max_keys_per_batch=2": {3, 1}, "max_bytes_per_batch=1": {1, 1, 1, 1}, "max_rows_per_batch=3": {3, 1}} {
		companion := &fake{}
		r := pipeline{computations: counter, dynamic: "computations={c={" + limit + ";parameters={desired_partition_count=1}}}"}.start(t, companion)
		r.send("in", event("a", 1), event("b", 1), event("a", 1), event("c", 1))
		var sizes []int
		for _, c := range companion.batches {
			sizes = append(sizes, len(c.GetMessages()))
		}
		equal(t, sizes, want)
	}
}

func TestTransformRequest(t *testing.T) {
	companion := &fake{handle: func(c *call) {
		c.result.InternalStates = []*pb.State{stateOf("s", c.key(0), []byte("x"))}
		c.result.ExternalStates = []*pb.State{stateOf("/e", c.key(0), row("v", 7)), stateOf("/p", c.key(0), []byte{})}
		c.result.ExternalStates[1].Format = new(int32(1))
	}}
	r, err := twoRows(t, transform, companion)
	r.ok(err)
	r.send("in", event("a", 300), event("b", 300))
	first, second := companion.batches[0], companion.batches[1]

	describe := func(states []*pb.State) (lines []string) {
		for _, s := range states {
			line := fmt.Sprintf("%s %d %s", s.GetName(), s.GetFormat(), s.GetProtoType())
			if s.Schema != nil {
				line += fmt.Sprint(must(public.ParseSchema(s.GetSchema())).Names())
			}
			for _, item := range s.GetItems() {
				line += fmt.Sprintf(" %s=%x", keyText(item.GetKey()), item.GetState())
			}
			lines = append(lines, line)
		}
		return lines
	}
	equal(t, describe(first.GetInternalStates()), nil)
	equal(t, describe(first.GetExternalStates()), []string{"/e 0 [a n] a=000200020102 b=000200020102", "/p 1 shop.Cart"})
	equal(t, describe(first.GetJoinedExternalStates()), []string{"/j 0 [a n] a=000200020102 b=000200020102"})
	equal(t, describe(second.GetInternalStates()), []string{"s 0  a=78"})
	equal(t, describe(second.GetExternalStates()), []string{"/e 0 [a n] a=00020010017601030e b=000200020102", "/p 1 shop.Cart a="})
	equal(t, first.GetMessages()[0].GetMessage().GetStreamSpecId() > 1<<60, true)
	equal(t, len(first.GetWatermarks()), 2)

	sent := must(yson.Parse(first.job.GetSpec()))
	equal(t, sent.Get("streams_dependency").Equal(must(yson.Parse([]byte("{out=[in;t];t=[in]}")))), true)
	equal(t, must(yson.Parse(first.job.GetDynamicSpec())).Get("max_rows_per_batch").Int, 1000)
}

func TestSourceRequestAndIDs(t *testing.T) {
	companion := &fake{handle: func(c *call) {
		c.each(func(id string, _ []byte, k string, n int) {
			c.emit(id, "out", row(k, n), row(k, -n)).Distribute = []bool{false, true}
		})
	}}
	r := pipeline{computations: swiftSource + `;d={$SWIFT_COPY;$KEYED;input_stream_ids=[out];output_stream_ids=[mid]};
		e={$COPY;$KEYED;input_stream_ids=[mid];output_stream_ids=[in]}`, options: allSchemas()}.start(t, companion)
	r.ok(r.Push("c/q", 1, event("a", 100), event("b", 200)))
	r.ok(r.Settle(t.Context()))

	c := companion.batches[0]
	equal(t, []int64{c.GetStreams()[0].GetStreamSpecId(), c.GetStreams()[1].GetStreamSpecId()}, []int64{1, 0})
	equal(t, must(public.ParseSchema(c.GetStreams()[1].GetSchema())).Names(), []string{"k", "n", "$tablet_index", "$row_index", "$timestamp"})
	equal(t, table.FormatRow(c.GetMessages()[1].GetMessage().GetPayload()), fmt.Sprintf(`["b";200;1;1;%du]`, worker.DefaultStart<<30))
	equal(t, table.FormatRow(c.key(0)), `["q";1]`)
	equal(t, c.EpochUniqueSeqNo, nil)
	equal(t, r.rows("in"), `["a";-100] ["b";-200]`)
	matches(t, r.messages["mid"][1].ID, "[0-9a-f]{16}-q:01:00-out:01-mid:00")
	matches(t, r.messages["in"][0].ID, "[0-9a-f]{16}-in:00")
	equal(t, r.messages["in"][1].EventTime, at(200))
}

func TestSwiftSuffixesAndJointParents(t *testing.T) {
	r, err := twoRows(t, relaxedMap, &fake{handle: func(c *call) {
		c.emit(c.id(1), "out", row("x", 1), row("x", 2)).MessageIdSuffixes = append(suffixes(byUser, "mine"), suffixes(byHash, "")...)
		c.emit(c.id(1), "out", row("x", 3))
		c.group(c.id(1), c.id(0)).Messages = []*pb.Message{c.message("out", row("x", 4))}
	}})
	r.ok(err)
	for i, pattern := range []string{"in:01-out:mine ", "in:01-out:[0-9a-f]{32}", "in:01-out:02", "in:00-[0-9a-f]{32}-out:00"} {
		matches(t, r.messages["out"][i].ID, "[0-9a-f]{16}-"+pattern)
	}
	equal(t, r.messages["out"][3].EventTime, at(100))
}

func TestLoopAndFanOut(t *testing.T) {
	// The answer to a request returns to the computation that asked.
	r := pipeline{computations: `c={$TRANSFORM;$KEYED;input_stream_ids=[in;in2];output_stream_ids=[mid;out];streams_dependency={mid=[in]}};
		d={$COPY;$KEYED;input_stream_ids=[mid];output_stream_ids=[in2]};e={$SWIFT_COPY;$KEYED;input_stream_ids=[mid];output_stream_ids=[copy]}`,
	}.start(t, &fake{handle: func(c *call) {
		c.each(func(id string, _ []byte, k string, n int) {
			c.emit(id, map[int]string{1: "mid", 2: "out"}[n], row(k, n+1))
		})
	}})
	r.run(input("in", event("a", 1), event("b", 1)))
	equal(t, r.rows("out"), `["a";3] ["b";3]`)
	equal(t, r.rows("copy"), `["a";2] ["b";2]`)
}

func TestStateIsRestored(t *testing.T) {
	for source, computation := range map[string]string{"in": counter, "c/q": transformSource} {
		p := pipeline{computations: computation, options: allSchemas()}
		first, second := p.start(t, &fake{handle: count}), p.start(t, &fake{handle: count})
		first.run(input(source, event("a", 1), event("a", 2)))
		for key, value := range first.Table("c", "s").All() {
			second.ok(second.Table("c", "s").Put(key, value))
		}
		second.run(input(source, event("a", 4)))
		equal(t, second.rows("out"), `["a";7]`)
	}
}

func TestTableAccess(t *testing.T) {
	r := pipeline{computations: transform, options: allSchemas()}.start(t, &fake{handle: func(c *call) {
		c.result.ExternalStates = []*pb.State{stateOf("/e", c.key(0), row(nil, nil))}
	}})
	state := r.Table("c", "/e")
	for _, key := range [][]byte{row("b"), row(nil, "a"), row(7, "c"), row("d")} {
		r.ok(state.Put(key, row("v", 1)))
	}
	r.ok(state.Put(row("d"), row(nil, nil)))
	r.send("in", event("b", 1))
	equal(t, dump(state), `"a"=["v";1] "c"=["v";1]`)
	value, found, err := state.Get(row("a"))
	r.ok(err)
	equal(t, []any{value, found, state.Len()}, []any{row("v", 1), true, 2})
	fails(t, state.Put(row(1), row("v", 1)), `table "c/e"`, "key does not fit")
	fails(t, state.Put(row("a"), row("v")), `table "c/e"`)
	equal(t, r.Table("c", "e") == nil, true)
	equal(t, state.PlainKey().Names(), []string{"k"})
}

func TestJoinerReadsWhatStaticTablesLoaded(t *testing.T) {
	r := pipeline{
		computations: fmt.Sprintf(`
			a={$READER;output_stream_ids=[in];source_streams={q={$QUEUE}}};
			b={$READER;output_stream_ids=[in2];source_streams={table={source_class_name=%q}}};
			c={$TRANSFORM;$IO;group_by_schema=[{name=h;expression="farm_hash(n)";type=uint64;required=%%true};{name=n;type=int64}];
				external_state_joiners={"/j"={join_on={key_schema_override=$KEY};parameters={path="<cluster=x>//names"}}}};
			d={$TRANSFORM;$KEYED;input_stream_ids=[in2];external_state_managers={"/e"={parameters={path="//names"}}}}`, spec.StaticTableSource),
		dynamic: `computations={b={max_rows_per_batch=1}}`,
		options: worker.Options{Tables: map[string]*public.Schema{"d/e": schema("$ROW")}},
	}.start(t, &fake{handle: func(c *call) {
		c.each(func(id string, key []byte, k string, n int) {
			if c.GetComputationId() == "d" {
				c.result.ExternalStates = append(c.result.ExternalStates, stateOf("/e", key, row(n)))
				return
			}
			for _, item := range c.GetJoinedExternalStates()[0].GetItems() {
				if keyText(item.GetKey()) == k {
					c.emit(id, "out", row(k, must(table.DecodeRow(nil, item.GetState()))[0]))
				}
			}
		})
	}})
	r.run(input("a/q", event("y", 1), event("z", 2)), input("b/table", event("x", 10), event("y", 20)))
	equal(t, r.rows("out"), `["y";20] ["z";#]`)
	equal(t, r.Tables()[0].Aliases, []string{"//names", "c/j"})
}

func TestSinks(t *testing.T) {
	var queued []string
	sorted := schema(`[{name=k;type=string;sort_order=ascending};{name=note;type=string};{name=n;type=int64}]`)
	r := pipeline{
		computations: fmt.Sprintf(`c={$COPY;$KEYED;$IO;sinks={
			plain={$SINK;input_stream_ids=[out]};
			narrow={$SINK;input_stream_ids=[out];parameters={column_filter=[n];write_flow_queue_meta=%%true}};
			put={sink_class_name=%[1]q;input_stream_ids=[out]};
			erase={sink_class_name=%[1]q;input_stream_ids=[out];parameters={delete_rows=%%true;column_filter=[k]}}}}`, spec.SyncTableSink),
		options: worker.Options{
			Tables: map[string]*public.Schema{"c/put": sorted, "c/erase": sorted},
			OnSink: func(sink *worker.Sink, row []byte) error {
				queued = append(queued, sink.Name+table.FormatRow(row))
				return logical.Validate(opaque.Unwrap(sink.Schema), row)
			},
		},
	}.start(t, nil)
	for _, name := range []string{"put", "erase"} {
		r.ok(r.Table("c", name).Put(row("a"), row(0, "old")))
		r.ok(r.Table("c", name).Put(row("z"), row(nil, nil)))
	}
	r.send("in", event("a", 5), event("b", 6), event("a", 7))
	matches(t, queued[0]+" "+queued[1], `c/narrow\[5;\{"?event_timestamp"?=5u;?\}\] c/plain\["a";5\]`)
	equal(t, len(queued), 6)
	equal(t, r.Sinks()[0].Schema.Names(), []string{"n", "flow_queue_meta"})
	equal(t, dump(r.Table("c", "put")), `"a"=[7;"old"] "b"=[6;#] "z"=[#;#]`)
	equal(t, dump(r.Table("c", "erase")), `"z"=[#;#]`)
}

func TestRandomSource(t *testing.T) {
	p := pipeline{
		computations: fmt.Sprintf(`c={$READER;output_stream_ids=[noise];source_streams={r={source_class_name=%q}}}`, spec.RandomSource),
		dynamic:      `computations={c={source_streams={r={parameters={partition_count=2;partition_message_count=3;message_size_mean=8}}}}}`,
	}
	first, second := p.start(t, nil), p.start(t, nil)
	first.run()
	second.run()
	equal(t, len(first.messages["noise"]), 6)
	equal(t, first.Sources()[0].Schema.Names(), []string{"key", "data"})
	equal(t, first.messages, second.messages)

	p.dynamic = `computations={c={source_streams={r={parameters={partition_count=1;message_size_mean=1}}}}}`
	matches(t, p.start(t, nil).run().Notes[0], ".*ended after 10000 rows")
}

func TestRefusedSettings(t *testing.T) {
	keyed := func(setting string) string { return "c={$TRANSFORM;$KEYED;$IO;" + setting + "}" }
	reader := func(setting string) string { return "c={$READER;output_stream_ids=[out];" + setting + "}" }
	for want, p := range map[string]pipeline{
		`the class "My"`:       {computations: `c={computation_class_name=My}`},
		`the class "Kafka"`:    {computations: reader(`source_streams={q={source_class_name=Kafka}}`)},
		`the class "Mail"`:     {computations: keyed(`sinks={s={sink_class_name=Mail}}`)},
		`the class "Redis"`:    {computations: keyed(`external_state_managers={"/e"={class_name=Redis}}`)},
		"watermark_percentile": {computations: keyed(`watermark_strategy={watermark_percentile={value=99.}}`)},
		`"t": delay`:           {computations: keyed(`timer_streams={t={delay=5000}}`)},
		"auto_preload":         {computations: keyed(`external_state_joiners={"/j"={auto_preload=%false}}`)},
		"the function lower":   {computations: keyed(""), dynamic: `computations={c={skip_if_expression="lower(k) = k"}}`},
		"draining":             {computations: keyed(""), dynamic: `computations={c={draining=%true}}`},
		"cache.ttl": {
			computations: keyed(`external_state_managers={"/e"={parameters={path="//t"}}};external_state_joiners={"/j"={parameters={path="//t"}}}`),
			dynamic:      `computations={c={external_state_joiners={"/j"={parameters={cache={ttl="1m"}}}}}}`,
		},
		"exactly one output":     {computations: `c={$COPY;$KEYED;input_stream_ids=[in]}`},
		"must be above 0":        {computations: keyed(""), dynamic: `computations={c={max_rows_per_batch=0}}`},
		"in a swift computation": {computations: `c={$SWIFT_MAP;$KEYED;$IO;key_visitor_streams={v={}}}`},
		"takes at most 20000":    {computations: keyed(""), dynamic: `computations={c={parameters={desired_partition_count=20001}}}`},
		"target_state":           {computations: keyed(""), dynamic: `target_state=paused`},
		"farm_hash(k) % 4":       {computations: `c={$COPY;$IO;group_by_schema=[{name=h;expression="farm_hash(k) % 4";type=uint64;required=%true};{name=k;type=string}]}`},
		"form a cycle":           {computations: keyed("") + `;d={$COPY;$KEYED;input_stream_ids=[out];output_stream_ids=[in]}`},
		"depend on each other":   {computations: keyed(`required_resource_ids={r={}}`), resources: `r={$RESOURCE;parameters={companion_resource_class=R};dependencies={r={}}}`},
		`stream "x" needs a`:     {computations: `c={$TRANSFORM;$KEYED;input_stream_ids=[x]}`},
		`table "c/e" needs a`:    {computations: keyed(`external_state_managers={"/e"={}}`)},
		"with sort_order":        {computations: keyed(fmt.Sprintf(`sinks={s={sink_class_name=%q;input_stream_ids=[out]}}`, spec.SyncTableSink))},
		`column "time"`:          {computations: keyed(`watermark_strategy={event_timestamp_assigner={column=time}}`)},
	} {
		p.options.Companion = &fake{}
		_, err := p.build()
		fails(t, err, want)
	}
}

// The worker and the check find the same schema for a passthrough's output.
func TestPassthroughUnitesItsInputs(t *testing.T) {
	p := pipeline{computations: `c={$COPY;$KEYED;input_stream_ids=[in;wide];output_stream_ids=[both]}`}
	p.options.Streams = map[string]*public.Schema{"wide": schema("[{name=k;type=string};{name=extra;type=int64}]")}
	equal(t, p.start(t, nil).Schema("both").Names(), []string{"k", "n", "extra"})
}

func TestBadPushes(t *testing.T) {
	r := pipeline{computations: swiftSource + `;d={$COPY;$KEYED;input_stream_ids=[in];output_stream_ids=[mid]}`}.start(t, &fake{})
	fails(t, r.Push("c/q", 0, event("a", 1)), `source "c/q" needs a schema`)
	fails(t, r.Push("out", 0), `no source or stream without a producer is named "out"`, `["c/q" "in"]`)
	fails(t, r.Push("in", 1), "cannot have a partition 1")
	fails(t, r.Push("in", 0, worker.Row{Data: row("a", "b")}), `stream "in", row 1`, `"n"`)
	fails(t, r.Push("in", 0, event("a", 1735689600000)), "event time", "not a Flow timestamp")
	r.run()
	fails(t, r.Push("in", 0), "has ended")
}

func TestOutputsOfOneGroupEachKeepTheirOwnParents(t *testing.T) {
	r := pipeline{
		computations: `c={$TRANSFORM;$KEYED;input_stream_ids=[in;in2];output_stream_ids=[mid;out];streams_dependency={mid=[in];out=[in2]}}`,
		dynamic:      onePartition,
	}.start(t, &fake{handle: func(c *call) {
		for _, parents := range [][]string{{c.id(0), c.id(1)}, {c.id(2), c.id(3)}} {
			g := c.group(parents...)
			for _, stream := range []string{"mid", "out", "mid"} {
				g.Messages = append(g.Messages, c.message(stream, row("a", 0)))
			}
		}
	}})
	r.ok(r.Push("in", 0, event("a", 10), event("a", 30)))
	r.send("in2", event("a", 20), event("a", 40))
	var times []int64
	for _, m := range append(r.messages["mid"], r.messages["out"]...) {
		times = append(times, m.EventTime.Unix())
	}
	equal(t, times, []int64{10, 10, 30, 30, 20, 40})
}

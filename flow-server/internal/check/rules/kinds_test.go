package rules_test

import (
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func withColumn(column string) string {
	return inSpec("streams={spare={schema=[{name=x;" + column + "}]}}")
}

func inQueueSink(parameters string) string { return inSink("parameters={" + parameters + "}") }

// toTable adds a sink of the stream totals to a sorted table.
func toTable(name, path, parameters string) string {
	return name + `={sink_class_name="F::NSortedDynamicTable::TSyncSink";input_stream_ids=[totals];parameters={table_path="` + path + `";` + parameters + "}};"
}

// These are of the kinds that upstream's verdicts show, or that fail only on a cluster.
func TestWhatAClusterRefuses(t *testing.T) {
	const hash = `tablet_index_routing_hash_expression="farm_hash(user)";`
	joined := inJoiner("") + "sinks={"
	for _, c := range []struct{ patch, want string }{
		{inDyn("batch_duration=#"), "batch_duration cannot be #"},
		{inDyn("skip_if_expression=#;input_rows_throttler_id=#;parameters={desired_partition_count=#}"), ""},
		{inSum("timer_streams={flush={streams=#;streams_with_delays=#}};processing_function=#"), ""},
		{inQueueSink("column_filter=#;tablet_count=#"), ""},
		{inSum("distribution_ordering=2;heavy_hitters={threshold=0.5}"), ""},
		{inSum("distribution_ordering=0;heavy_hitters={threshold=1}"), "from 1 to 2 | must be below 1"},
		{inSum("parameters={weight_multiplier=0;key_count_partitioning={enable=%true}}"), "must be above 0"},
		{inSum(`input_ordering={stream_delays={orders="40000d"}}`), "at most 100 years"},
		{inDyn("output_store={compression_codec=zstd_21};state_manager={format={compression=Lz4;delta=x_delta}}"), ""},
		{inDyn("output_store={compression_codec=zstd_22}"), "must name a compression codec"},
		{inDyn("retryable_request={backoff={min_backoff=5;max_backoff=4}}"), "min_backoff 5 is above max_backoff 4"},
		{inDyn("tracer={trace_probabilit=1}"), `warning: did you mean "trace_probability"?`},
		{"dynamic_spec={job_manager={worker_group_override={g={minimum_worker_count=-1}}}}", "minimum_worker_count cannot be -1"},
		{"dynamic_spec={computations={gone={batch_duration=zz}}}", "warning: but not in spec | batch_duration cannot be"},
		{"abort_on_specs_parseability_error=%true;" + inSum("newer=1"), "set abort_on_specs_parseability_error = %false"},
		{"abort_on_unrecognized_options=%true;vanilla={pool=p;worker={count=1};newer=1}", "set abort_on_unrecognized_options = %false"},
		{"vanilla={pool=p;acl=[];worker={count=1;cpu_limit=0.5}}", "cpu_limit cannot be 0.5"},

		{withColumn("type_v3={type_name=list;item={type_name=optional;item=yson}}"), ""},
		{withColumn("type_v3={type_name=dict;key={type_name=list;item=json};value=int8}"), "the key of a dict cannot hold json"},
		{withColumn(`type_v3={type_name=struct;members=[{name="\xff";type=int8}]}`), "is not UTF-8"},
		{withColumn("type_v3={type_name=tuple;elements=[" + strings.Repeat("{type=int8};", 32767) + "]}"), "made of 32768 types"},
		{withColumn("type=int8;max_inline_hunk_size=5"), "stored as a string"},
		{withColumn("type=int8;aggregate=avg"), "aggregate must be one of"},
		{withColumn(`type=int8;group=""`), "group must be a string of 1 to 256 bytes"},

		{inSum(`group_by_schema=[{name=h;expression="farm_hash(user, 1) * 1009";type=uint64;required=%true};USER]`), ""},
		{inSum(`group_by_schema=[{name=h;expression="farm_hash(user) + user";type=uint64;required=%true};USER]`), "does not take uint64 and string"},
		{inSum(`group_by_schema=[{name=h;expression="0";type=uint64;required=%true}]`), "warning: like 0u"},
		{inDyn(`skip_if_expression="user = 'bad' or [$event_timestamp] < 5"`), ""},
		{inDyn(`skip_if_expression="user like 'test%'"`), ""},
		{inDyn(`skip_if_expression="user == 'bad'"`), "equality is a single ="},
		{inDyn(`skip_if_expression="usr = 'bad'"`), `did you mean "user"?`},
		{inDyn(`skip_if_expression="user"`), "must be boolean"},
		{inQueueSink(`tablet_index_expression="1 +"`), "expected a value"},

		{inSum(`max_local_message_byte_size="1G"`), "must be from 16777216 to 134217728"},
		{inQueueSink(hash + "tablet_index_routing_hash_policy=range;tablet_count=4"), ""},
		{inQueueSink(hash), "needs a tablet_index_routing_hash_policy"},
		{inQueueSink(hash + `tablet_index_expression="1"`), "are both set"},
		{inQueueSink(`tablet_index_expression="1";tablet_count=4`), "tablet_count needs"},
		{inQueueSink("write_flow_queue_meta=%true;flow_queue_meta_column=user"), `adds the column "user"`},
		{inQueueSink("write_flow_queue_meta=%true;flow_queue_meta_column=user;column_filter=[total]"), ""},
		{inSink(`sink_class_name="F::TKafkaSink";input_stream_ids=[]`), "exactly one input stream"},
		{inSum("sinks={" + toTable("t", "//t", "column_filter=[totl]") + "}"), `did you mean "total"?`},
		{inSum("sinks={" + toTable("t", "//t", "aggregate_columns=[totl]") + "}"), `warning: did you mean "total"?`},
		{inSum(joined + toTable("t", "//j", "delete_rows=%true") + "}"), `and not "total"; write column_filter = ["user"]`},
		{inSum(joined + toTable("t", "//j", "delete_rows=%true;column_filter=[user]") + "}"), ""},
		{inSum(joined + toTable("t", "//j", "column_filter=[user]") + "}"), "an insert needs at least one other"},
		{inSum("sinks={" + toTable("put", "//t", "") + toTable("drop", "//t", "delete_rows=%true") + "}"), "all that another sink inserts"},
		{inSum("sinks={" + toTable("drop", "//t", "delete_rows=%true") + "}"), ""},
		{inSum("parameters={function_ids=[f]}"), "warning: does not support function_ids"},
	} {
		t.Run(c.want, func(t *testing.T) { expectFindings(t, rules.Check(patched(t, c.patch), rules.Options{}), c.want) })
	}
}

func TestSourceIsHeldToItsKnownColumns(t *testing.T) {
	queue, err := table.SchemaFromNode(parseNode(t, "[{name=user;type=string};{name=written;type=uint64}]"))
	if err != nil {
		t.Fatal(err)
	}
	skipIf := func(e string) string { return `dynamic_spec={computations={read={skip_if_expression="` + e + `"}}}` }
	writeTime := func(name string) string {
		return inRead("source_streams={queue={parameters={write_time_column=" + name + "}}}")
	}
	for patch, want := range map[string]string{
		skipIf("user = 1"):         "warning: does not take string and int64",
		skipIf("user"):             "warning: must be boolean",
		skipIf("usr = 'a'"):        `warning: did you mean "user"?`,
		skipIf("region = 1"):       "",
		skipIf("[$timestamp] > 1"): "",
		writeTime("user"):          "but the rows have it as",
		writeTime("written"):       "",
	} {
		options := rules.Options{Schemas: infer.Schemas{Sources: map[string]*table.Schema{"read/queue": queue}}}
		expectFindings(t, rules.Check(patched(t, patch), options), want)
	}
}

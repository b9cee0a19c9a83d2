package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

const samplePath = "../../spec/testdata/pipeline.yson"

// shorthand keeps the patches below readable.
var shorthand = strings.NewReplacer(
	"C::", "NYT::NFlow::NCompanion::", "F::", "NYT::NFlow::",
	"HASH", `{name=hash;expression="farm_hash(user)";type=uint64;required=%true}`, "USER", "{name=user;type=string}",
)

// merge lays patch over base. The string DROP removes a key.
func merge(base, patch *yson.Node) {
	for _, pair := range patch.Pairs {
		switch old := base.Get(pair.Key); {
		case pair.Value.Text == "DROP":
			base.Delete(pair.Key)
		case old != nil && old.Kind == yson.KindMap && pair.Value.Kind == yson.KindMap:
			merge(old, pair.Value)
		default:
			base.Set(pair.Key, pair.Value)
		}
	}
}

func parseNode(t testing.TB, text string) *yson.Node {
	t.Helper()
	n, err := yson.Parse([]byte(shorthand.Replace(text)))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return n
}

// patched returns the sample config with some top-level pairs merged in.
func patched(t testing.TB, patch string) *spec.Config {
	t.Helper()
	sample, err := spec.Load(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	merge(sample.Root, parseNode(t, "{"+patch+"}"))
	text, err := yson.MarshalFormat(sample.Root, yson.FormatPretty)
	if err != nil {
		t.Fatal(err)
	}
	config, err := spec.Parse("p.yson", text)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// expectFindings matches findings to the parts of want, which " | " separates. A part that starts with "warning: " is a warning.
func expectFindings(t *testing.T, findings []finding.Finding, want string) {
	t.Helper()
	var parts []string
	if want != "" {
		parts = strings.Split(want, " | ")
	}
	same := len(findings) == len(parts)
	for i := 0; same && i < len(parts); i++ {
		text, warning := strings.CutPrefix(parts[i], "warning: ")
		same = strings.Contains(findings[i].Message, text) && warning == (findings[i].Severity == finding.Warning)
	}
	if !same {
		t.Errorf("want %q, got:", parts)
		for _, f := range findings {
			t.Log(f)
		}
	}
}

func inSpec(pairs string) string   { return "spec={" + pairs + "};" }
func inComps(pairs string) string  { return inSpec("computations={" + pairs + "}") }
func inSum(pairs string) string    { return inComps("sum={" + pairs + "}") }
func inRead(pairs string) string   { return inComps("read={" + pairs + "}") }
func inSource(pairs string) string { return inRead("source_streams={queue={" + pairs + "}}") }
func inSink(pairs string) string   { return inSum("sinks={out={" + pairs + "}}") }
func inRates(pairs string) string  { return inSpec("resources={rates={" + pairs + "}}") }
func inDyn(pairs string) string    { return "dynamic_spec={computations={sum={" + pairs + "}}};" }
func inJoiner(pairs string) string {
	return `external_state_joiners={"/j"={parameters={path="//j"};` + pairs + "}};"
}

func inManager(pairs string) string {
	return inSpec("resources={CompanionManager={parameters={" + pairs + "}}}")
}

func inTables(pairs string) string {
	return inSource(`source_class_name="F::NStaticTableConnector::TSource";parameters={queue_path=DROP;consumer_path=DROP;` + pairs + "}")
}

func withTotals(columns string) string { return inSpec("streams={totals={schema=[" + columns + "]}}") }

const (
	swiftMap    = `computation_class_name="C::TSwiftMapCompanionComputation";parameters=DROP;`
	passthrough = `computation_class_name="F::TPassthroughComputation";parameters=DROP;`
	hostedRead  = `computation_class_name="C::TTransformOrderedSourceCompanionComputation";required_resource_ids={CompanionManager={controller=%false}};`
	visitor     = `key_visitor_streams={v={}};`
	drivenJoin  = `class_name="F::TStaticTableKeyVisitorJoiner"`
	vanilla     = `vanilla={enable=%true;pool=p;worker={count=1}};`
	abort       = `abort_on_specs_parseability_error=%true;`
)

var ruleCases = []struct{ name, patch, want string }{
	{"sound", "", ""},
	{"far-off type", withTotals("{name=a;type=text}"), "common types are string, "},
	{"misplaced state", inSum("internal_states=[a]"), `warning: unknown key "internal_states"; it goes in a computation's parameters`},
	{"misplaced bound", inRead(`watermark_strategy={out_of_orderness_bound="1m"}`), "warning: it goes in a computation's watermark_strategy.watermark_generator"},
	{"start of a key", inSum("outputs=[a]"), `warning: did you mean "output_stream_ids"?`},
	{"bound without a unit", inRead("watermark_strategy={watermark_generator={out_of_orderness_bound=60}}"), `warning: is 60ms, since a bare number counts milliseconds; for seconds write "60s"`},
	{"bound in milliseconds", inRead("watermark_strategy={watermark_generator={out_of_orderness_bound=60000}}"), ""},
	{"dynamic key outside parameters", "dynamic_spec={resources={rates={scale=5}}}", `warning: unknown key "scale"; the resource's own settings go in its parameters`},
	{"Go class as the resource's", inRates("resource_class_name=Rates"), `warning: companion_resource_class = "Rates" in parameters`},
	{"far-off class", inSink(`sink_class_name="F::TQueueSink"`), "warning: which has NYT::NFlow::TSyncQueueSink, "},
	{"source as an input", inSum("input_stream_ids=[orders;queue]"), `but a source or a computation; its messages are in "orders"`},
	{"no manager", inSpec("resources={CompanionManager=DROP}"), `add CompanionManager = {resource_class_name = | add CompanionManager = {`},
	{"companion resource on the controller", inSum("required_resource_ids={rates={controller=%true}}"), `warning: the controller would load "rates" too`},
	{"1 no spec", "spec=DROP;dynamic_spec=DROP", "spec is missing"},
	{"1 no class", inSum("computation_class_name=DROP"), `computation "sum": computation_class_name is missing`},
	{"1 not a list", inSum("input_stream_ids=orders"), `input_stream_ids must be a list, not "orders"`},
	{"1 output not a list", inRead("output_stream_ids=orders"), `output_stream_ids must be a list, not "orders"`},
	{"1 not a map", inSum("timer_streams={flush=5}"), `timer stream "flush": the value must be a map, not 5`},
	{"1 enum", inSum("timer_streams={flush={time_type=real_time}}"), `one of event_time, system_time, current_time, not "real_time"`},
	{"1 enum in camel case", inSum("timer_streams={flush={time_type=SystemTime}}"), ""},
	{"1 duration", inSum(`timer_streams={flush={delay="1h30m"}}`), `1h30m`},
	{"1 buckets", inSum("key_visitor_streams={v={bucket_count=0}}"), "bucket_count must be above 0, not 0"},
	{"1 preload", inRates("preload_required=%true;always_on=%true"), "preload_required and always_on"},
	{"2 ids", inSum(`timer_streams={"a b"={}}`), `the id "a b"`},
	{"2 throttler id", `dynamic_spec={throttlers={"a.b"={}}}`, `the id "a.b"`},
	{"3 class", inSum(`computation_class_name=TTransformCompanionComputation`), `warning: did you mean "NYT::NFlow::NCompanion::TTransformCompanionComputation"?`},
	{"3 source", inSource(`source_class_name="My::TKafka"`), `warning: class "My::TKafka"`},
	{"3 sink", inSink(`sink_class_name="F::TSyncQueueSnk"`), `warning: did you mean "NYT::NFlow::TSyncQueueSink"?`},
	{"3 manager", inSum(`external_state_managers={"/profile"={class_name=X}}`), `warning: class "X"`},
	{"3 resource", inRates(`resource_class_name=X`), `warning: class "X"`},
	{"3 stream", inSpec(`streams={totals={class_name=X}}`), `warning: class "X"`},
	{"4 missing path", inSource("parameters={queue_path=DROP}"), `source "queue": queue_path is missing`},
	{"4 not a path", inSink(`parameters={queue_path="shop/totals"}`), `"shop/totals" is not a Cypress path`},
	{"4 bad attributes", inSink(`parameters={queue_path="<cluster>//a"}`), `malformed attributes`},
	{"4 flag", inSource("parameters={finite=yes}"), `"yes"`},
	{"4 mode", inSum("parameters={processing_mode=exactly_one}"), `did you mean "exactly_once"?`},
	{"5 sorted", withTotals("{name=a;type=int64;sort_order=ascending}"), `column "a": a stream's column cannot have a sort_order`},
	{"5 computed", withTotals(`{name=a;type=int64;expression="1"}`), "cannot have an expression"},
	{"5 every column", withTotals("{name=a;type=strng};{name=b;type=bool};USER;USER"), `did you mean "string"? | did you mean "boolean"? | two columns`},
	{"5 column key", withTotals("{name=a;type=int64;requierd=%true}"), `warning: did you mean "required"?`},
	{"6 optional", inSum(`group_by_schema=[{name=hash;expression="farm_hash(user)";type=uint64};USER]`), "but it is optional<uint64>"},
	{"6 reference", inSum(`group_by_schema=[{name=h;expression="farm_hash(usr)";type=uint64;required=%true};USER]`), `uses "usr", which is not a column of group_by_schema; did you mean "user"?`},
	{"6 parentheses", inSum(`group_by_schema=[{name=h;expression="farm_hash(user";type=uint64;required=%true};USER]`), "parentheses"},
	{"6 rich expression", inSum(`group_by_schema=[{name=h;expression="if(user is null or true, 0u, farm_hash([user], 'x y'))";type=uint64;required=%true};USER]`), ""},
	{"7 double", inSpec(`streams={orders={schema=[{name=user;type=double};{name=at;type=uint64}]}};computations={sum={group_by_schema=[HASH;{name=user;type=double}]}}`), "does not take double | cannot be a double"},
	{"8 absent", inSum("group_by_schema=[HASH;USER;{name=amont;type=int64}]"), `not in stream "orders"; did you mean "amount"?`},
	{"8 type", inSum("group_by_schema=[HASH;{name=user;type=string;required=%true}]"), `is string here, but optional<string> in stream "orders"`},
	{"8 required form", inSpec("streams={orders={schema=[{name=user;type=string;required=%true};{name=at;type=uint64}]}}"), ""},
	{"9 repeat", inSum("input_stream_ids=[orders;totals]"), `"totals" is both an input and an output`},
	{"10 undeclared", inSpec("streams={totals=DROP;total={schema=[]}}"), `warning: must derive one from the code; did you mean "total"?`},
	{"10 no streams", inSpec("streams=DROP"), ""},
	{"10 no code at all", inSpec("streams=DROP;computations={sum=DROP}") + "dynamic_spec=DROP", `"orders" has no schema`},
	{"10 timer", inSpec("streams={flush={schema=[]}}"), "must not be in spec.streams"},
	{"11 two producers", inSum("output_stream_ids=[totals;orders];input_stream_ids=[];" + visitor), `already an output of computation "read"`},
	{"11 no producer", inSum("input_stream_ids=[ordres]"), `"ordres" is no computation's output; did you mean "orders"?`},
	{"12 sink", inSink("input_stream_ids=[orders]"), `cannot name "orders", which is an input`},
	{"13 key", inSum("streams_dependency={orders=[]}"), `a key of streams_dependency cannot name "orders"`},
	{"13 value", inSum("streams_dependency={totals=[flsh]}"), `did you mean "flush"?`},
	{"14 timer on output", inSum("streams_dependency={flush=[totals];totals=[orders]}"), `cannot depend on the output "totals"`},
	{"15 self", inSum("streams_dependency={flush=[flush;orders]}"), "allow_timer_self_dependency"},
	{"15 self allowed", inSum("streams_dependency={flush=[flush;orders]};allow_timer_self_dependency=true"), ""},
	{"15 timers", inSum("timer_streams={b={}};streams_dependency={flush=[b];b=[flush]}"), `cycle: "sum/flush" -> "sum/b" -> "sum/flush"`},
	{"15 read delay", inRead("watermark_strategy={watermark_alignment={read_delays={totals=1}}}"), `cycle: "read/queue" -> "orders" -> `},
	{"16 no source", inSum(`computation_class_name=X;watermark_strategy={watermark_generator={}}`), `warning: "X" | without sources cannot have watermark_generator`},
	{"16 unknown", inRead("watermark_strategy={watermark_alignment={read_delays={nope=1}}}"), `unknown stream "nope"`},
	{"17 resource", inSum("required_resource_ids={rate={}}"), `"rate" is not in spec.resources; did you mean "rates"?`},
	{"18 files", inSpec("resources={f={resource_class_name=\"F::TYTClientFactory\";file_providers={a={}}};rates={dependencies={f={}}}};computations={sum={required_resource_ids={rates={controller=%true}}}}"), `"f" has file_providers | warning: would load "rates" too`},
	{"19 manager", inSum(`external_state_managers={state={parameters={path="//s"}}}`), `did you mean "/state"?`},
	{"19 visitor", inSum(`key_visitor_streams={v={names=["/a//b/";"/";"/sun"]}}`), `did you mean "/a/b"? | must be a path | warning: did you mean "/sum"?`},
	{"19 dynamic", inDyn(`state_manager={format_overrides={sum={}}};external_state_managers={"/profil"={}}`), `did you mean "/sum"? | warning: did you mean "/profile"?`},
	{"20 both", inSum(`external_state_joiners={"/profile"={parameters={path="//j"}}}`), "also in external_state_managers"},
	{"21 provider", inSum(inJoiner("join_on={key_provider_streams=[totals]}")), `cannot name "totals", which is an output`},
	{"21 override", inSum(inJoiner("join_on={key_provider_streams=[orders;flush];key_schema_override=[{name=at;type=uint64}]}")), `not in the key of timer stream "flush"`},
	{"22 visitor", inSum(visitor + inJoiner("join_on={key_schema_override=[USER]}")), `key visitor "v" has no payload`},
	{"23 target", inSum(`state_joiners={"/s"={computation_id=summ;state_name="/sum"}}`), `warning: never sends state_joiners | did you mean "sum"?`},
	{"23 key", inSum(`state_joiners={"/s"={computation_id=sum;state_name="/sum";join_on={key_schema_override=[USER]}}}`), "warning: never sends state_joiners | does not have the types"},
	{"24 visitor key", inSum(visitor + "group_by_schema=[USER];experimental_enable_non_uint_key=%true"), `first key column "user"`},
	{"25 external", inSum(`key_visitor_streams={v={external_names=["/profiles"]}}`), `did you mean "/profile"?`},
	{"25 weak", inSum(inJoiner("") + `key_visitor_streams={v={weak_external_names=["/j"]}}`), "a joiner that a visitor drives"},
	{"25 weak and strong", inSum(inJoiner(drivenJoin) + `key_visitor_streams={v={external_names=["/j"];weak_external_names=["/j"]}}`), "in both"},
	{"25 two drivers", inSum(inJoiner(drivenJoin) + `key_visitor_streams={v={external_names=["/j"]};w={external_names=["/j"]}}`), `already driven by key visitor "v"`},
	{"25 upstream", inSum("key_visitor_streams={v={upstream_streams=[flush]}}"), `upstream_streams cannot name "flush"`},
	{"26 priorities", inSum("input_ordering={stream_priorities={orders=16;totals=1}}"), `from -15 to 15, not 16 | cannot name "totals"`},
	{"27 swift", inSum("timer_store_backend=paged;timer_streams={b={swift=%true}}"), `cannot use the paged | "flush" follows the same event_time | deduplicate_equal_timestamps`},
	{"27 swift alone", inSum("timer_streams={b={swift=%true;time_type=current_time;deduplicate_equal_timestamps=%false}}"), ""},
	{"percentile that is no number", inSum("watermark_strategy={watermark_percentile={value=%nan}}"), "must be from 0 to 100"},
	{"28 paged", inSum("timer_store_backend=paged;watermark_strategy={watermark_percentile={value=99}}"), "of 100, not 99"},
	{"29 compact", inSum("use_compact_input_messages=%true;experimental_enable_non_uint_key=%true"), "cannot be on with"},
	{"30 local", inRead(`max_local_message_byte_size="32M"`), "max_local_message_byte_size"},
	{"31 writer", inSource(`parameters={consumer_path="demo://shop/profiles"}`), `also the table of state manager "/profile" in computation "sum"`},
	{"31 other cluster", inSource(`parameters={consumer_path="<cluster=far>//shop/profiles"}`), ""},
	{"32 unknown", inDyn("input_rows_throttler_id=t;input_bytes_throttler_class_id=c"), `throttler "t" is not in | needs input_bytes_throttler_id`},
	{"32 shared", "dynamic_spec={throttlers={t={}};computations={sum={input_rows_throttler_id=t;input_bytes_throttler_id=t;input_rows_throttler_class_id=c}}}", `both rows and bytes | warning: "c" is not declared`},
	{"33 no input", inSum("input_stream_ids=[]"), "a transform needs a stream"},
	{"33 generator", inSum("watermark_strategy={watermark_generator={}}"), "a transform cannot have watermark_generator"},
	{"34 swift map", inSum(swiftMap), `"totals" of a swift map cannot depend on "flush" | a swift map cannot have sinks`},
	{"35 source", inRead("timer_streams={t={}};" + inJoiner("")), "cannot have timer_streams | needs join_on.key_schema_override"},
	{"36 transform source", inRead(hostedRead + `group_by_schema=[USER];source_streams={r={source_class_name="F::TRandomSource"}}`), `not "queue" and "r" | cannot have group_by_schema`},
	{"37 preload", inSum(`external_state_managers={"/profile"={auto_preload=%false}}`), "auto_preload must stay on"},
	{"38 empty", inSum("parameters={function_ids=[]}"), "function_ids is empty"},
	{"38 repeat", inSum("parameters={function_ids=[a;a]}"), `lists "a" twice`},
	{"39 consumer", inSource(`parameters={consumer_path="//c"}`), `write "<cluster=NAME>//c"`},
	{"39 filter", inSource("parameters={partition_filter=[[0;2];[3;3]]}"), "not [3 3]"},
	{"40 clusters", inSink(`sink_class_name="F::TAsyncQueueSink";parameters={queue_path="a://q";producer_path="b://p"}`), `on cluster "b", but queue_path is on "a"`},
	{"41 neither", inTables(""), "tables or tables_path is missing"},
	{"41 both", inTables(`tables=["a://t"];tables_path="a://d"`), "both set"},
	{"41 tables", inTables(`tables=["//t";"a://t[#1:#2]"]`), "names no cluster | row ranges"},
	{"41 clusters", inTables(`tables_path="<clusters=[a;a]>//d"`), "all different"},
	{"41 timezone", inTables(`tables_path="<clusters=[a;b]>//d";event_timestamp_locator={format=seconds;timezone=UTC}`), "needs the format iso8601"},
	{"42 aggregates", inSink(`sink_class_name="F::NSortedDynamicTable::TAsyncSink";parameters={queue_path=DROP;table_path="//t";aggregate_columns=[total]}`), "aggregate_columns"},
	{"43 no key", inSum("group_by_schema=DROP"), "needs a group_by_schema"},
	{"43 no hash", inSum("group_by_schema=[USER]"), "must be a required uint64"},
	{"43 experimental", inSum("group_by_schema=[USER];experimental_enable_non_uint_key=%true"), ""},
	{"43 modulo", inSum(`group_by_schema=[{name=h;expression="farm_hash(user) % 10";type=uint64;required=%true};USER]`), "cannot use % or bigb_hash"},
	{"44 no source", inRead("source_streams=DROP"), "needs an entry in source_streams"},
	{"44 nothing to read", inSum("computation_class_name=X;input_stream_ids=[]"), `warning: "X" | it reads nothing`},
	{"44 partitions", inDyn("parameters={min_partition_count=5}"), "min_partition_count 5 is above max_partition_count 2"},
	{"45 timers", inSum(passthrough), "a passthrough cannot have timer_streams"},
	{"45 outputs", inSpec("streams={b={schema=[{name=at;type=uint64}]}};computations={read={output_stream_ids=[orders;b]}}"), "exactly one output stream, not 2"},
	{"45 types", inSpec("streams={totals={schema=[{name=user;type=int64};{name=n;type=int64;required=%true}]}};computations={sum={timer_streams=DROP;" + passthrough + "}}"), `cannot copy column "user" | required column "n"`},
	{"46 no manager", inSum("required_resource_ids={CompanionManager=DROP}"), "lacks the companion manager"},
	{"46 not on the worker", inSum("required_resource_ids={CompanionManager={worker=%false}}"), "lacks the companion manager"},
	{"46 not a manager", inSum("required_resource_ids={CompanionManager=DROP;rates={alias=CompanionManager}}"), "serves as the companion manager"},
	{"46 on the controller", inSum("required_resource_ids={CompanionManager={controller=DROP}}"), "warning: controller = %false"},
	{"47 inputs", inSink("input_stream_ids=[]"), "exactly one input stream, not 0"},
	{"47 filter", inSink("parameters={column_filter=[totl]}"), `did you mean "total"?`},
	{"47 cluster", inSink(`parameters={queue_path="far://q"}`), `warning: pipeline's cluster "demo.example.com", but queue_path is on "far"`},
	{"47 queue", inSource(`parameters={queue_path="//q"}`), "names no cluster"},
	{"48 column", inRead("watermark_strategy={event_timestamp_assigner={column=when}}"), `"when" is not in output stream "orders"`},
	{"48 format", inRead("watermark_strategy={event_timestamp_assigner={format=iso8601}}"), "does not fit the format iso8601"},
	{"50 key", inSum("timer_stream={}"), `warning: unknown key "timer_stream"; did you mean "timer_streams"?`},
	{"50 abort", abort + inSource("parameters={finit=%true}"), `unknown key "finit" in parameters; did you mean "finite"?`},
	{"50 user parameter", inSum("parameters={window=1}"), `warning: parameter "window"`},
	{"50 other class", inSum("parameters={allow_batching_with_relaxed_guarantees=%true}"), "warning: has no effect"},
	{"51 function", inSum("processing_function=Sum"), `warning: processing_function "Sum"`},
	{"52 dynamic", inDyn(`batch_duration=soon;max_keys_per_batch=0`), `"soon" | max_keys_per_batch must be above 0`},
	{"53 computation", "dynamic_spec={computations={summ={}}}", `warning: not in spec; did you mean "sum"?`},
	{"53 sink", abort + inDyn("sinks={put={}}"), `sink "put": it is in dynamic_spec but not in spec`},
	{"53 file provider", "dynamic_spec={resources={rates={file_providers={a={}}}}}", `warning: file provider "a"`},
	{"resource class", inRates("parameters={companion_resource_class=DROP}"), "companion_resource_class is missing"},
	{"resource manager", inRates("dependencies=DROP"), "dependencies lacks the companion manager"},
	{"resource cycle", inRates("dependencies={rates={}}"), `each other: "rates" -> "rates"`},
	{"resource alias", inSpec(`resources={fx={resource_class_name="F::TYTClientFactory"}};computations={sum={required_resource_ids={fx={}}}}`), `"rates" and "fx" both go by the name "fx"`},
	{"second manager", inSpec(`resources={m={resource_class_name="C::TJavaCompanionManager"};rates={dependencies={m={}}}}`), "only one companion manager"},
	{"unused manager", inSpec(`resources={m={resource_class_name="C::TJavaCompanionManager"}}`), "warning: only one companion manager"},
	{"manager parameter", abort + inManager("timout=1;run_process=%true"), `warning: did you mean "timeout"?`},
	{"no entrypoint", inManager("entrypoint=DROP"), "entrypoint.executable is missing"},
	{"shipped entrypoint", vanilla + inManager("entrypoint=DROP"), ""},
	{"unshipped entrypoint", vanilla + inManager(`entrypoint={executable="./shop"}`), `warning: "./shop" is not in vanilla.worker.local_files`},
	{"runner keys", "cluster_url=DROP;proxy_role=DROP;path=DROP", "cluster_url is missing | path is missing | proxy_role is missing"},
	{"no proxy role", "proxy_role=#", ""},
	{"runner typo", "dynamic_specs={}", `warning: did you mean "dynamic_spec"?`},
	{"runner abort", "abort_on_unrecognized_options=%true;vanila={};rpc_dispatcher={}", `did you mean "vanilla"? | warning: "rpc_dispatcher"`},
	{"vanilla keys", "vanilla={enable=%true}", "pool is missing | worker is missing"},
	{"vanilla task", "vanilla={enable=%true;pool=p;controller={};worker={count=0;port_count=2;environment={}}}", "count is missing in vanilla.controller | above 0 | warning: no port | warning: entrypoint.env"},
}

func TestRules(t *testing.T) {
	for _, c := range ruleCases {
		t.Run(c.name, func(t *testing.T) { expectFindings(t, rules.Check(patched(t, c.patch), rules.Options{}), c.want) })
	}
}

func TestOptions(t *testing.T) {
	schema, err := table.SchemaFromNode(parseNode(t, "[{name=user;type=int64};{name=at;type=uint64}]"))
	if err != nil {
		t.Fatal(err)
	}
	type schemas = map[string]*table.Schema
	local, code := rules.Options{Local: true}, rules.Options{WithCode: true}
	userKeys := inSum("parameters={window=1};processing_function=Sum") + inDyn("parameters={rate=1}")
	for _, c := range []struct {
		name, patch string
		options     rules.Options
		want        string
	}{
		{"local address", "cluster_url=DROP;proxy_role=DROP;path=DROP;vanilla={enable=%true}", local, ""},
		{"local paths", inSource(`parameters={queue_path=DROP;consumer_path="//shop/profiles"}`), local, ""},
		{"local entrypoint", inManager("entrypoint=DROP"), local, ""},
		{"local keeps the rest", inSource("parameters={finite=2}"), local, "finite"},
		{"code judges user keys", userKeys, code, ""},
		{"unless the runner aborts", abort + userKeys, code, `"window" | "Sum" | "rate"`},
		{"code must give a schema", inSpec("streams={totals=DROP}"), code, `"totals" has no schema`},
		{"reported by the caller", inSpec("streams={totals=DROP}"), rules.Options{WithCode: true, Schemas: infer.Schemas{Streams: schemas{"totals": nil}}}, ""},
		{"derived schema", inSpec("streams={orders=DROP}"), rules.Options{Schemas: infer.Schemas{Streams: schemas{"orders": schema}}}, `but optional<int64> in stream "orders"`},
		{"source schema", "", rules.Options{Schemas: infer.Schemas{Sources: schemas{"read/queue": schema}}}, `cannot copy column "user"`},
	} {
		t.Run(c.name, func(t *testing.T) { expectFindings(t, rules.Check(patched(t, c.patch), c.options), c.want) })
	}
}

func TestVariablesStayOutOfFindings(t *testing.T) {
	findings := rules.Check(patched(t, inManager("entrypoint={env={PIN=4711}}")), rules.Options{})
	expectFindings(t, findings, `variable "PIN": the value must be a string`)
	if text := fmt.Sprint(findings); strings.Contains(text, "4711") {
		t.Errorf("the value is in %s", text)
	}
}

// A cluster may run these, so they must not stop a launch. No local run can make sense of them.
func TestErrorsOnlyInALocalRun(t *testing.T) {
	queue, err := table.SchemaFromNode(parseNode(t, "[{name=flow_queue_meta;type=int64}]"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		patch, want string
		queue       *table.Schema
	}{
		{patch: inDyn("max_rows_per_batch=0"), want: "max_rows_per_batch must be above 0, not 0"},
		{patch: inDyn("max_bytes_per_batch=-1"), want: "max_bytes_per_batch must be above 0"},
		{patch: inDyn("parameters={desired_partition_count=-2}"), want: "the partition count must be above 0, not -2"},
		{patch: inSum("timer_streams={flush={streams=[order]}}"), want: `it watches "order"`},
		{patch: inSum(`key_visitor_streams={v={names=["/nothing"]}}`), want: `"/nothing" is not in parameters.internal_states`},
		{patch: inSum("timer_streams=DROP;" + inJoiner("join_on={key_schema_override=[{name=usr;type=string}]}")), want: `the key column is not in stream "orders"`},
		{patch: inSum("timer_streams=DROP;" + inJoiner("join_on={key_schema_override=[{name=user;type=int64}]}")), want: `but optional<string> in stream "orders"`},
		{want: `the queue meta column "flow_queue_meta" must be any or a composite`, queue: queue},
	} {
		t.Run(c.want, func(t *testing.T) {
			options := rules.Options{Schemas: infer.Schemas{Sources: map[string]*table.Schema{"read/queue": c.queue}}}
			expectFindings(t, rules.Check(patched(t, c.patch), options), "warning: "+c.want)
			options.Local = true
			expectFindings(t, rules.Check(patched(t, c.patch), options), c.want)
		})
	}
}

func TestEmbedded(t *testing.T) {
	config := patched(t, inComps(`read=DROP;sum={required_resource_ids={CompanionManager=DROP};state_joiners={"/s"={computation_id=other;state_name="/s"}}}`))
	expectFindings(t, rules.Check(config, rules.Options{}), `no computation's output | lacks the companion manager | warning: never sends | there is no computation "other"`)
	expectFindings(t, rules.Check(config, rules.Options{Embedded: true}), "warning: never sends")
}

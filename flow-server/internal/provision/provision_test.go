package provision_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/provision"
)

type (
	sale struct {
		Customer string    `yson:"customer"`
		Cents    int64     `yson:"cents"`
		At       time.Time `yson:"at"`
		Coupon   string    `yson:"coupon,optional"`
	}
	total struct {
		Cents    int64  `yson:"cents"`
		Customer string `yson:"customer"`
	}
	account struct {
		Cents int64    `yson:"cents"`
		Tags  []string `yson:"tags,optional"`
	}
	rating struct {
		Stars uint8 `yson:"stars"`
	}
)

const (
	queueEnd        = " $timestamp:uint64 $cumulative_data_weight:int64"
	saleColumns     = "customer:string cents:int64 at:timestamp coupon:string"
	customerKey     = "*hash:uint64=farm_hash(customer) *customer:string"
	consumerColumns = "*queue_cluster:string! *queue_path:string! *partition_index:uint64! offset:uint64! meta:yson"
	producerColumns = "*queue_cluster:string! *queue_path:string! *session_id:string! sequence_number:int64! epoch:int64! user_meta:yson system_meta:yson"
)

var shop = flow.Bundle(
	flow.FromQueue[sale]("sales"),
	flow.Transform("bill", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		reads[sale](job, "sales")
		flow.NewState[account](job, "/accounts")
		flow.NewOutput[total](job, "totals")
		flow.NewOutput[total](job, "bills")
		return nil
	}),
	flow.ToTable("totals", "customer"),
	flow.ToQueue("bills"),
)

// deployment returns a short config, with these entries under spec.computations.
func deployment(computations ...string) string {
	return `{cluster_url = "hume/role"; path = "//shop/p"; vanilla = {enable = %true; pool = p};
		spec = {computations = {` + strings.Join(computations, "") + `}}}`
}

func TestCreatesEverythingOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, deployment(), shop)
	s.says(0)
	s.holds(map[string]string{
		"hume //shop/sales":            saleColumns + queueEnd,
		"hume //shop/p_sales_consumer": consumerColumns,
		"hume //shop/accounts":         customerKey + " cents:int64 tags:yson",
		"hume //shop/totals":           "*customer:string cents:int64",
		"hume //shop/bills":            "cents:int64 customer:string" + queueEnd,
	})
	s.registers("hume //shop/sales //shop/p_sales_consumer")
	s.changesNothing(0)
}

func TestOtherClustersAndSinkSettings(t *testing.T) {
	t.Parallel()
	s := newSite(t, deployment(
		at("read_sales source_streams queue parameters queue_path", `"<cluster=east>//theirs/sales"`),
		at("bill sinks", `{
			bills = {sink_class_name = "NYT::NFlow::TAsyncQueueSink"; parameters = {
				queue_path = "west://bills"; producer_path = <cluster = west> "//producer"; column_filter = [cents];
				write_flow_queue_meta = %true; flow_queue_meta_column = meta;
				tablet_index_routing_hash_expression = "farm_hash(customer)"; tablet_index_routing_hash_policy = modulo; tablet_count = 4}};
			totals = {parameters = {table_path = "<cluster=ignored>//shop/totals"}}}`),
	), shop)
	s.says(0)
	s.holds(map[string]string{
		"east //theirs/sales":          saleColumns + queueEnd,
		"hume //shop/p_sales_consumer": consumerColumns,
		"hume //shop/accounts":         customerKey + " cents:int64 tags:yson",
		"hume //shop/totals":           "*customer:string cents:int64",
		"west //bills":                 "cents:int64 meta:yson" + queueEnd,
		"west //producer":              producerColumns,
	})
	s.registers("east <cluster=east>//theirs/sales <cluster=hume>//shop/p_sales_consumer")
	if got := s.Nodes["west //bills"].Get("tablet_count").String(); got != "4" {
		t.Errorf("the queue has %s tablets", got)
	}
	s.changesNothing(0)

	s.has("west //bills", `{dynamic=%true; tablet_count=2; schema=[{name=cents; type=int64; required=%true}]}`)
	s.says(1, `"cents" is required, but the sink "bills" of computation "bill" leaves it null`, `lacks the column "meta"`, "tablet_count is 2")
}

func TestOwnClusterIsReachedAtItsURL(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{
		`cluster_url = "https://hume.test:8000/role"; vanilla = {enable = %true; pool = p};`,
		`cluster_url = "https://hume.test:8000"; vanilla = {enable = %true; pool = p; proxy_url_aliasing_rules = {hume = "inner:80"}};`,
	} {
		s := newSite(t, `{path = "//p/"; `+runner+at("spec computations read_sales source_streams queue parameters queue_path", `"hume://q"`)+"}", shop)
		s.says(0)
		s.registers("https://hume.test:8000 //q //p_sales_consumer")
	}
}

func TestSharedTablesServeAllTheirUsers(t *testing.T) {
	t.Parallel()
	s := newSite(t, deployment(), shop, flow.Transform("rate", func(job *flow.Job) error {
		flow.KeyBy[string](job, "customer")
		reads[sale](job, "sales")
		flow.NewJoined[account](job, "/accounts")
		flow.NewJoined[rating](job, "/ratings")
		flow.NewJoined[account](job, "/ratings")
		flow.NewJoined[map[string]any](job, "/totals")
		return nil
	}))
	s.says(0)
	s.holds(map[string]string{
		"hume //shop/sales":            saleColumns + queueEnd,
		"hume //shop/p_sales_consumer": consumerColumns,
		"hume //shop/accounts":         customerKey + " cents:int64 tags:yson",
		"hume //shop/ratings":          customerKey + " stars:uint8 cents:int64 tags:yson",
		"hume //shop/totals":           customerKey + " cents:int64",
		"hume //shop/bills":            "cents:int64 customer:string" + queueEnd,
	})
}

func TestUsersThatDisagreeGetNoTable(t *testing.T) {
	t.Parallel()
	type stars struct {
		Cents string `yson:"cents"`
	}
	// The check refuses these with a derived spec, and only warns with a full config.
	joins := func(id string, declare func(*flow.Job)) flow.Component {
		return flow.Transform(id, func(job *flow.Job) error {
			reads[sale](job, "sales")
			flow.KeyBy[string](job, "customer")
			declare(job)
			return nil
		})
	}
	code := flow.Bundle(joins("bill", func(job *flow.Job) {
		flow.NewState[account](job, "/accounts")
		flow.NewState[rating](job, "/totals")
	}), joins("rate", func(job *flow.Job) {
		flow.NewJoined[stars](job, "/other_accounts")
		flow.NewJoined[rating](job, "/other_totals").By("coupon")
	}))
	root := checked(t, deployment(), code, flow.FromQueue[sale]("sales")).Config.Root
	root.Get("spec", "computations", "read_sales", "computation_class_name").Text = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation"
	full := root.String()
	s := newSite(t, strings.ReplaceAll(full, "//shop/other_", "//shop/"), code).withoutPipeline()
	s.says(1,
		`since column "cents" is int64 in the state "/accounts" of computation "bill", but string in the joined state`,
		`//shop/totals on hume: it does not exist. Create it yourself, since the state "/totals" of computation "bill" and the joined state "/other_totals" of computation "rate" need different keys`)
}

func TestDifferences(t *testing.T) {
	t.Parallel()
	const (
		stamp    = `{name="$timestamp"; type=uint64}`
		customer = `{name=customer; type=string}; `
		cents    = `{name=cents; type=int64}; `
		when     = `{name=at; type=timestamp}; `
		key      = `{name=customer; type=string; sort_order=ascending}; `
		hash     = `{name=hash; type=uint64; expression="farm_hash(customer)"; sort_order=ascending}; `
	)
	dynamic := func(columns string) string { return "{dynamic=%true; schema=[" + columns + "]}" }
	for name, test := range map[string]struct {
		table, attributes string
		status            int
		says              []string
	}{
		"a source with more columns, in another order, narrower and required": {"sales", dynamic(stamp + `; {name=more; type=any}; {name=flow_queue_meta; type=any};` + when +
			`{name=cents; type=int32; required=%true}; {name=customer; type_v3={type_name=tagged; tag=t; item=utf8}}`), 0, nil},
		"a source without a column":    {"sales", dynamic(customer + when + stamp), 1, []string{`lacks the column "cents", which the source "queue" of computation "read_sales" needs as int64`}},
		"a source without $timestamp":  {"sales", dynamic(customer + cents + when), 1, []string{`lacks the column "$timestamp"`}},
		"a source with seconds":        {"sales", dynamic(customer + cents + `{name=at; type=datetime};` + stamp), 1, []string{`"at" is datetime, but`}},
		"a source with unsigned cents": {"sales", dynamic(customer + when + `{name=cents; type=uint64};` + stamp), 1, []string{`"cents" is uint64, but`}},
		"a source with meta as text":   {"sales", dynamic(customer + cents + when + `{name=flow_queue_meta; type=string};` + stamp), 1, []string{`"flow_queue_meta" is string`}},
		"a sorted source":              {"sales", dynamic(key + cents), 1, []string{"it is a sorted table, but the source"}},
		"a static source":              {"sales", "{schema=[]}", 1, []string{"it is a static table, but the source"}},
		"a folder":                     {"sales", "{type=map_node}", 1, []string{"it is a map_node, but the source"}},
		"a replicated source":          {"sales", "{type=replicated_table; " + dynamic(customer + cents + when + stamp)[1:], 0, nil},

		"a sink with more columns":      {"bills", dynamic(customer + `{name=cents; type=any}; {name=more; type=int8}`), 0, nil},
		"a sink that is stricter":       {"bills", dynamic(`{name=cents; type=int32}; {name=customer; type=string; required=%true}`), 0, []string{`note: //shop/bills on hume: the column "cents" is int32`, `"customer" is required`}},
		"a sink with a required column": {"bills", dynamic(customer + cents + `{name=more; type=int8; required=%true}`), 1, []string{`the required column "more"`}},
		"a frozen sink":                 {"bills", "{tablet_state=frozen; " + dynamic(customer + cents)[1:], 1, []string{"it is frozen"}},
		"a sink with a hash":            {"totals", dynamic(hash + key + cents), 0, nil},
		"a sink with another key":       {"totals", dynamic(`{name=cents; type=int64; sort_order=ascending};` + customer), 1, []string{"its key is (cents), but"}},
		"a sink with a longer key":      {"totals", dynamic(key + `{name=day; type=date; sort_order=ascending};` + cents), 1, []string{"its key is (customer, day)", `the key column "day"`}},

		"a state that its code can read": {"accounts", dynamic(hash + key + `{name=cents; type=uint32}; {name=more; type=string}`), 0, nil},
		"a state with a list":            {"accounts", dynamic(hash + key + cents + `{name=tags; type_v3={type_name=optional; item={type_name=list; item=utf8}}}`), 0, []string{`note: //shop/accounts on hume: the column "tags" is list<utf8>`}},
		"a state with text":              {"accounts", dynamic(hash + key + `{name=cents; type=string}`), 1, []string{`"cents" is string, but the state "/accounts"`}},
		"a state without its hash":       {"accounts", dynamic(key + cents), 1, []string{"its key is (customer), but", `lacks the column "hash"`}},
		"a state with its key reversed":  {"accounts", dynamic(key + hash + cents), 1, []string{"its key is (customer, hash), but"}},
		"a state with another hash":      {"accounts", dynamic(strings.Replace(hash, "(", "( ", 1) + key + cents), 1, []string{"is computed as farm_hash( customer), but"}},
		"a state with another key type":  {"accounts", dynamic(hash + strings.Replace(key, "string", "utf8", 1) + cents), 1, []string{`"customer" is utf8, but`}},
		"a consumer that is none":        {"p_sales_consumer", dynamic(key + cents), 1, []string{"needs a consumer"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := "hume //shop/" + test.table
			s := newSite(t, deployment(), shop).has(path, test.attributes).has("hume //shop/p", "{type=pipeline}").withoutPipeline()
			before := s.Nodes[path].Get("schema").Clone()
			s.says(test.status, test.says...)
			if !s.Nodes[path].Get("schema").Equal(before) || slices.Contains(s.Changes, "create "+path) {
				t.Errorf("the table was replaced: %q", s.Changes)
			}
			if len(s.Nodes) != 6 || len(s.Registrations) != 1 {
				t.Errorf("the rest was not done: %q", s.Changes)
			}
		})
	}
}

// full is a config that spells everything out. Its arguments are more entries of its two computations.
func full(read, keep string) string {
	const manager = `required_resource_ids = {CompanionManager = {controller = %false}};`
	return `{cluster_url = hume; proxy_role = #; path = "//p"; vanilla = {enable = %true; pool = p; worker = {count = 1}}; spec = {
		resources = {CompanionManager = {resource_class_name = "NYT::NFlow::NCompanion::TCompanionManager"}};
		computations = {
			read = {computation_class_name = "NYT::NFlow::NCompanion::TSwiftOrderedSourceCompanionComputation"; output_stream_ids = [totals];` + manager + read + `};
			keep = {computation_class_name = "NYT::NFlow::NCompanion::TTransformCompanionComputation"; input_stream_ids = [totals];
				group_by_schema = [{name = hash; type = uint64; expression = "farm_hash(customer)"; required = %true}; {name = customer; type = string}];` + manager + keep + `}}}}`
}

var (
	queueSource = at("source_streams in", `{source_class_name = "NYT::NFlow::TQueueSource"; parameters = {queue_path = "hume://in"; consumer_path = "hume://consumer"}}`)
	simpleState = at("external_state_managers /s parameters path", `"//state"`)
)

func fullCode[In, State any]() flow.Component {
	return flow.Bundle(
		flow.Source("read", func(job *flow.Job) error {
			reads[In](job)
			flow.NewOutput[total](job, "totals")
			return nil
		}),
		flow.Transform("keep", func(job *flow.Job) error {
			reads[total](job)
			flow.NewState[State](job, "/s")
			return nil
		}),
	)
}

func tableSink(parameters string) string {
	return at("sinks out", `{sink_class_name = "NYT::NFlow::NSortedDynamicTable::TAsyncSink"; input_stream_ids = [totals]; parameters = {table_path = "east://out"; `+parameters+`}}`)
}

func TestFullConfig(t *testing.T) {
	t.Parallel()
	s := newSite(t, full(queueSource, simpleState), fullCode[sale, account]()).withoutPipeline()
	s.says(0)
	s.holds(map[string]string{
		"hume //in": saleColumns + queueEnd, "hume //consumer": consumerColumns, "hume //state": customerKey + " cents:int64 tags:yson",
	})
	// Code that reads a queue itself converts what a copy cannot.
	s.has("hume //in", `{dynamic=%true; schema=[{name=customer; type=uuid}; {name=cents; type=uint16}; {name=at; type=datetime}; {name="$timestamp"; type=uint64}]}`)
	s.says(0)
	s.has("hume //in", `{dynamic=%true; schema=[{name=customer; type=int64}; {name=cents; type=double}; {name="$timestamp"; type=uint64}]}`)
	s.says(1, `"customer" is int64`, `"cents" is double`, `lacks the column "at"`)
}

func TestWhatIsNotKnownIsOnlyVerified(t *testing.T) {
	t.Parallel()
	s := newSite(t, full(queueSource+tableSink(""), simpleState), fullCode[flow.Row, int64]()).withoutPipeline()
	s.says(1,
		`//state on hume: it does not exist. Create it yourself, since the state "/s" of computation "keep" is not a struct`,
		`//in on hume: it does not exist. Create it yourself, since the source "in" of computation "read" is not read into a struct`,
		`//out on east: it does not exist. Create it yourself, since no config says which columns are the key`)
	s.holds(map[string]string{"hume //consumer": consumerColumns})
	s.registers()

	s.has("hume //in", `{dynamic=%true; schema=[{name="$timestamp"; type=uint64}]}`)
	s.has("hume //state", `{dynamic=%true; schema=[{name=customer; type=string; sort_order=ascending}; {name=n; type=int64; required=%true}]}`)
	s.has("east //out", `{dynamic=%true; schema=[{name=customer; type=string; sort_order=ascending}; {name=cents; type=int64; sort_order=ascending}; {name=n; type=int64}]}`)
	s.says(1, "its key is (customer), but", `lacks the column "hash"`, "writes only its key columns")
	s.registers("hume //in //consumer")
}

func TestSinksThatDeleteOrAggregate(t *testing.T) {
	t.Parallel()
	const out = `{dynamic=%true; schema=[{name=customer; type=string; sort_order=ascending}; {name=cents; type=int64}]}`
	for parameters, says := range map[string][]string{
		"": nil,
		"delete_rows = %true; column_filter = [customer]": nil,
		"delete_rows = %true":                             {`"cents" is not in the key, but`},
	} {
		newSite(t, full(queueSource+tableSink(parameters), simpleState), fullCode[sale, account]()).withoutPipeline().has("east //out", out).says(len(says), says...)
	}

	s := newSite(t, deployment(at("bill sinks totals parameters aggregate_columns", "[cents]")), shop).withoutPipeline()
	s.says(1, `aggregates the column "cents", and no config says by which function`)
	s.has("hume //shop/totals", out).says(1, `"cents" has no aggregate function`)
	s.has("hume //shop/totals", strings.Replace(out, "int64", "int64; aggregate=sum", 1)).says(0)

	s = newSite(t, deployment(at("bill sinks totals parameters", "{delete_rows = %true; column_filter = [customer]}")), shop).withoutPipeline()
	s.says(1, "names no column outside its key")
}

func TestClassesOfOthers(t *testing.T) {
	t.Parallel()
	s := newSite(t, full(
		at("source_streams in", `{source_class_name = "NYT::NFlow::TServiceLogSource"; parameters = {path = "/not/cypress"}}`),
		at("external_state_managers /s", `{class_name = "NMine::TProfileManager"; parameters = {path = "east://profiles"}}`),
	), fullCode[sale, durationpb.Duration]())
	const unknownSource = `note: the source "in" of computation "read" has the class "NYT::NFlow::TServiceLogSource", whose needs are not known`
	s.says(1, `//profiles on east: it does not exist. Create it yourself, since the state "/s" of computation "keep" keeps the protobuf message "google.protobuf.Duration"`, unknownSource)
	s.has("east //profiles", "{type=map_node}").says(0, unknownSource)
}

func TestStaticTables(t *testing.T) {
	t.Parallel()
	code := flow.Bundle(flow.FromTable[total]("old"), flow.ToQueue("old"))
	config := func(parameters string) string {
		return deployment(at("read_old", `{source_streams = {table = {parameters = {`+parameters+`}}}; sinks = {old = {parameters = {queue_path = "//new"}}}}`))
	}
	s := newSite(t, config(`tables = ["//a{cents,customer}"; "east://b"; "//c"]`), code).withoutPipeline()
	s.has("hume //a", `{schema=[{name=cents; type=int64}; {name=more; type=int64}; {name=customer; type=string}]}`)
	s.has("east //b", `{schema=[{name=cents; type=int64}]}`)
	s.says(1, `//b on east: it lacks the column "customer"`, "//c on hume: it does not exist. Create it yourself, since it holds the pipeline's input")

	s = newSite(t, config(`tables_path = "<clusters=[east; west]>//folder"`), code).withoutPipeline()
	s.has("east //folder", "{type=map_node}").says(1, "//folder on west: it does not exist")
}

func TestCompositeTypesAreComparedInDepth(t *testing.T) {
	t.Parallel()
	const shape = `{type_name=dict; key=utf8; value={type_name=struct; members=[{name="a b"; type={type_name=decimal; precision=5; scale=2}};
		{name=c; type={type_name=tuple; elements=[{type={type_name=optional; item=bool}}]}}]}}`
	config := `{cluster_url = hume; path = "//p"; vanilla = {enable = %true; pool = p}; spec = {streams = {in = {schema = [{name=x; type_v3=` + shape + `}]}};` +
		at("computations read_in sinks in parameters queue_path", `"//out"`) + "}}"
	s := newSite(t, config, flow.FromQueue[flow.Row]("in"), flow.ToQueue("in")).withoutPipeline()
	s.says(0)
	const columns = "x:dict<utf8, struct<a b: decimal(5, 2), c: tuple<optional<bool>>>>!" + queueEnd
	s.holds(map[string]string{"hume //in": columns, "hume //out": columns, "hume //p_in_consumer": consumerColumns})
	s.has("hume //out", `{dynamic=%true; schema=[{name=x; type_v3=`+strings.Replace(shape, "scale=2", "scale=3", 1)+`}]}`)
	s.says(1, `"x" is dict<utf8, struct<a b: decimal(5, 3), c: tuple<optional<bool>>>>, but`)
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		`it's "quoted" '\''`, "$(touch a) $HOME ${x", "`touch b`", "two\nlines\ntouch c\n", "--help", "-", "\xff\xfe\x80A1", "a;b|c&d>e <f #g * ~ !",
		"%s %n \\n \\", "é\x01\x1b7\t\r", "<stdout of yt>", "1.0",
	} {
		t.Run(fmt.Sprintf("%q", name), func(t *testing.T) {
			t.Parallel()
			own, other, node := name+"0", name, strings.NewReplacer(`\`, `\\`, "{", `\{`, "&", `\&`, "*", `\*`).Replace(name+"\x00")
			path := func(cluster, suffix string) string {
				return "<cluster=" + quoted(cluster) + ">" + quoted("//"+node+suffix)
			}
			config := `{cluster_url = ` + quoted(own) + `; path = ` + quoted("//"+node) + `; vanilla = {enable = %true; pool = p}; spec = {
				streams = {in = {schema = [{name = ` + quoted(name) + `; type = string}; {name = ` + quoted("\x00"+name) + `; type = int64}]}};
				computations = {read_in = {
					source_streams = {queue = {parameters = {queue_path = ` + path(other, "q") + `; consumer_path = ` + path(other, "c") + `}}};
					sinks = {in = {parameters = {table_path = ` + path(own, "t") + `}}}}}}}`
			s := newSite(t, config, flow.FromQueue[flow.Row]("in"), flow.ToTable("in", name))
			s.says(0)
			stem, columns := " //"+name+"\x00", name+":string \x00"+name+":int64"
			s.holds(map[string]string{other + stem + "q": columns + queueEnd, other + stem + "c": consumerColumns, own + stem + "t": "*" + columns})
			s.registers(other + stem + "q" + stem + "c")
			s.withoutPipeline().changesNothing(0)

			s.has(other+stem+"q", `{dynamic=%true; schema=[{name=`+quoted(name+"0")+`; type=string}; {name=`+quoted("\x00"+name)+`; type=int64}; {name="$timestamp"; type=uint64}]}`)
			if said := strings.Join(s.run(1), "\n"); strings.Count(said, "it lacks the column") != 1 {
				t.Errorf("said %q", said)
			}
		})
	}
}

func TestClusterWithNULIsRefused(t *testing.T) {
	_, err := provision.Script(checked(t, strings.Replace(deployment(), "hume", `hu\x00me`, 1), shop))
	if err == nil || !strings.Contains(err.Error(), "NUL") {
		t.Error(err)
	}
}

func TestFailingCommands(t *testing.T) {
	t.Parallel()
	s := newSite(t, deployment(), shop)
	s.Failures["mount-table"] = slices.Repeat([]string{"No such object 1-2-3-4"}, 9)
	s.Failures["register-queue-consumer"] = []string{"Access denied", "was tried again"}
	s.says(1, "Access denied", "error: //shop/sales on hume: yt register-queue-consumer failed")
	if len(s.Nodes) != 6+len(systemTables) {
		t.Errorf("the rest was not done: %q", s.Changes)
	}

	s.Failures = map[string][]string{"get": slices.Repeat([]string{"No such object 1-2-3-4"}, 10)}
	s.says(1, "No such object", "yt get failed")
	s.registers("hume //shop/sales //shop/p_sales_consumer")
	s.changesNothing(0)
}

func TestOldCluster(t *testing.T) {
	t.Parallel()
	s := newSite(t, deployment(), shop)
	s.SystemTables = systemTables[2:]
	s.says(1, "it lacks the system tables input_messages compact_input_messages. If")
}

func TestWithoutYT(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "sh")
	cmd.Env, cmd.Stdin = []string{"PATH=" + t.TempDir()}, strings.NewReader(string(newSite(t, deployment(), shop).script))
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), "pip install ytsaurus-client") {
		t.Errorf("%v: %s", err, output)
	}
}

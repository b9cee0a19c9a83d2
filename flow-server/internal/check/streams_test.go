package check_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

const userKey = `group_by_schema = [{name = hash; type = uint64; required = %true; expression = "farm_hash(user)"}; {name = user; type = string}];`

func passthrough(id, from, to string) string {
	return fmt.Sprintf(`%s = {computation_class_name = "NYT::NFlow::TPassthroughComputation"; %s input_stream_ids = [%s]; output_stream_ids = [%s]};`,
		id, userKey, from, to)
}

// These edits put a passthrough before bill, add a second reader of orders, and host the source.
var (
	relay = []string{"output_stream_ids = [orders]", "output_stream_ids = [raw]", "    bill = {", passthrough("relay", "raw", "orders") + "\nbill = {"}
	audit = []string{"    bill = {", `audit = {computation_class_name = "` + string(spec.Transform) + `"; ` + userKey +
		" input_stream_ids = [orders]; required_resource_ids = {CompanionManager = {}}};\nbill = {"}
	hosted = []string{`"NYT::NFlow::TSwiftPassthroughOrderedSourceComputation";`,
		`"` + string(spec.SwiftSource) + `"; required_resource_ids = {CompanionManager = {}};`}
)

func auditing[T any]() flow.Component {
	return flow.Transform("audit", func(job *flow.Job) error { read[T](job); return nil })
}

func reading[In, Out any]() flow.Component {
	return flow.Source("read", func(job *flow.Job) error {
		read[In](job)
		flow.NewOutput[Out](job, "orders")
		return nil
	})
}

type note struct {
	Note string `yson:"note"`
}

func TestDerivedSchemas(t *testing.T) {
	const bills, orders = "bills:(cents: int64?)", "(user: string?, cents: int64?)"
	declare := func(stream string) []string {
		return []string{"streams = {};", "streams = {" + stream + " = {schema = [{name = cents; type = int32}; {name = user; type = string}]}};"}
	}
	for name, test := range map[string]struct {
		edits            []string
		code             flow.Component
		streams, sources string
		findings         []string
	}{
		"reader":       {nil, shopCode, bills + " orders:" + orders, orders, nil},
		"config first": {declare("orders"), shopCode, bills, "(cents: int32?, user: string?)", nil},
		"producer before reader": {
			hosted, flow.Bundle(reading[note, order](), billing[cents, cents]()), bills + " orders:" + orders, "(note: string?)", nil,
		},
		"reader after a producer of rows": {hosted, flow.Bundle(reading[flow.Row, flow.Row](), shopCode), bills + " orders:" + orders, "", nil},
		"passthrough before reader": {
			append(declare("raw"), relay...), shopCode, bills + " orders:(cents: int32?, user: string?)", "(cents: int32?, user: string?)", nil,
		},
		"reader behind a passthrough": {relay, shopCode, bills + " orders:" + orders + " raw:" + orders, orders, nil},
		"config behind a passthrough": {
			append(declare("orders"), relay...), shopCode, bills + " raw:(cents: int32?, user: string?)", "(cents: int32?, user: string?)", nil,
		},
		"union": {
			audit, flow.Bundle(auditing[note](), shopCode),
			bills + " orders:(note: string?, user: string?, cents: int64?)", "(note: string?, user: string?, cents: int64?)", nil,
		},
		"column of the key alone": {
			nil, billing[cents, cents](), bills + " orders:(cents: int64?, user: string?)", "(cents: int64?, user: string?)",
			[]string{`{name = user | warning: computation "bill": no struct of the stream "orders" has the key column "user"`},
		},
		"type of the key": {
			[]string{"user; type = string", "user; type = utf8; required = %true"}, shopCode,
			bills + " orders:(user: utf8, cents: int64?)", "(user: utf8, cents: int64?)", nil,
		},
		"event time as text": {
			[]string{"[orders];", "[orders]; watermark_strategy = {event_timestamp_assigner = {column = at; format = iso8601}};"},
			billing[struct {
				At time.Time `yson:"at"`
			}, cents](), bills + " orders:(at: string?, user: string?)", "(at: string?, user: string?)",
			[]string{`{name = user | warning: computation "bill": no struct`},
		},
		"key of another type": {
			[]string{"user; type = string", "user; type = int64"}, shopCode, bills + " orders:" + orders, orders,
			[]string{`{name = user | the key column is optional<int64> here`},
		},
		"key that the producer lacks": {
			hosted, flow.Bundle(reading[string, cents](), billing[cents, cents]()), bills + " orders:(cents: int64?)", "",
			[]string{`{name = user | the key column is not in stream "orders"`},
		},
		"reader that wants more": {
			append(hosted, audit...), flow.Bundle(reading[string, order](), auditing[note](), shopCode), bills + " orders:" + orders, "",
			[]string{`orders]; required | "note"`},
		},
		"conflict": {
			audit, flow.Bundle(auditing[struct {
				Cents string `yson:"cents"`
			}](), shopCode), bills, "",
			[]string{`orders]; | but int64 in check_test.order of computation "bill"`},
		},
		"reader of all columns": {
			audit, flow.Bundle(auditing[map[string]any](), shopCode), bills + " orders:" + orders, orders,
			[]string{`orders]; | warning: computation "read": stream "orders" has only the columns that its readers name`},
		},
		"no struct": {
			nil, billing[flow.Row, int64](), "", "",
			[]string{`orders]; | stream "orders" has no schema`, `bills]; | stream "bills" has no schema`},
		},
		"random source": {
			[]string{"TQueueSource", "TRandomSource", "hash(user)", "hash(key)", "name = user", "name = key"}, billing[note, cents](),
			bills + " orders:(key: string?, data: string?)", "(key: string?, data: string?)",
			[]string{`orders]; | "note"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text := edit(t, shop, test.edits...)
			report := run(t, text, test.code)
			expect(t, text, report, test.findings...)
			short := strings.NewReplacer("optional<", "", ">", "?", "map[", "", "]", "", "read/queue:", "")
			if got := short.Replace(fmt.Sprint(report.Streams)); got != test.streams {
				t.Errorf("streams: got %s, want %s", got, test.streams)
			}
			if got := short.Replace(fmt.Sprint(report.Sources)); got != test.sources {
				t.Errorf("sources: got %s, want %s", got, test.sources)
			}
		})
	}
}

func TestLoopOfPassthroughsIsDerived(t *testing.T) {
	text := edit(t, shop, "    bill = {", passthrough("a", "orders; back", "forth")+passthrough("b", "forth", "back")+"\nbill = {")
	report := run(t, text, shopCode)
	for _, stream := range []string{"forth", "back"} {
		if got := report.Streams[stream]; got == nil || !got.Equal(report.Streams["orders"]) {
			t.Errorf("%s has %v; findings: %v", stream, got, report.Findings)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, size := range []int{10, 100, 1000} {
		var chain strings.Builder
		for i := range size {
			chain.WriteString(passthrough(fmt.Sprint("p", i), fmt.Sprint("s", i), fmt.Sprint("s", i+1)))
		}
		chain.WriteString(passthrough("last", fmt.Sprint("s", size), "orders"))
		config := parse(b, edit(b, shop, "output_stream_ids = [orders]", "output_stream_ids = [s0]", "    bill = {", chain.String()+"bill = {"))
		b.Run(fmt.Sprint(size, "computations"), func(b *testing.B) {
			for b.Loop() {
				if report := check.Run(config, check.Options{Local: true}, []flow.Component{shopCode}); len(report.Findings) > 0 {
					b.Fatal(report.Findings)
				}
			}
		})
	}
}

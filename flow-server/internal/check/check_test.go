package check_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

func TestConfigThatDiffersFromTheCode(t *testing.T) {
	for name, test := range map[string]struct{ edits, want []string }{
		"none": {},
		"computation": {
			[]string{"bill = {\n", "bil = {\n", "{bill = ", "{bil = "},
			[]string{`computations | warning: computation "bill": it is registered (check/helpers_test.go:`, `bil = | no computation "bil"; did you mean "bill"?`},
		},
		"output": {
			[]string{"[bills]", "[bils]"},
			[]string{`output_stream_ids | the code writes "bills", which is not in output_stream_ids; did you mean "bils"?`},
		},
		"input column": {
			[]string{"streams = {};", "streams = {orders = {schema = [{name = user; type = string}; {name = cent; type = int64}]}};"},
			[]string{`orders]; | "cents"`},
		},
		"each column's type": {
			[]string{"streams = {};", "streams = {bills = {schema = [{name = cents; type = string}; {name = id; type = int64; required = %true}]}};"},
			[]string{`bills]; | "cents"`, `bills]; | "id"`},
		},
		"schema that does not parse": {
			[]string{"streams = {};", "streams = {orders = {schema = [{name = user; type = strin}]}};"},
			[]string{` | strin`},
		},
		"timer": {
			[]string{"{due = {}}", "{dew = {}}"},
			[]string{`timer_streams | the timer "due"`, `dew | timer stream "dew" has no handler`},
		},
		"state":    {[]string{"[seen]", "[sen]"}, []string{`internal_states | did you mean "sen"?`}},
		"alias":    {[]string{"alias = fx", "alias = forex"}, []string{`required_resource_ids | binds no companion resource to that alias`}},
		"disabled": {[]string{"alias = fx", "alias = fx; worker = %false"}, []string{`required_resource_ids | binds no companion resource`}},
		"class":    {[]string{"= Rates", "= Rate"}, []string{`Rate; | no resource class "Rate"; did you mean "Rates"?`}},
		"each parameter": {
			[]string{`"1m"`, `"soon"`, "limit = 3", "limit = many", "discount = 5", "discount = []"},
			[]string{`"soon" | parameters: grace: expected a duration`, `many | parameters: retry/limit:`, `[] | dynamic parameters: discount:`},
		},
		"unknown parameters": {
			[]string{"grace =", "grase =", "limit =", "limt =", "discount =", "desired_partition_cont ="},
			[]string{
				`grase | unknown parameter "grase"; did you mean "grace"?`, `limt | unknown parameter "retry/limt"; did you mean "limit"?`,
				`desired | unknown dynamic parameter "desired_partition_cont"; did you mean "desired_partition_count"?`,
			},
		},
		"overlaid parameter": {
			[]string{"timer_streams", "processing_function_parameters = {grace = never}; timer_streams"},
			[]string{`never | parameters: grace:`},
		},
		"invalid parameter": {[]string{"discount = 5", "discount = 101"}, []string{`parameters = {discount | dynamic parameters: discount is above 100`}},
		"resource parameters": {
			[]string{"base = EUR", "bse = EUR", "scale = 100", "scale = big; scael = 1"},
			[]string{
				`parameters = {companion | resource "rates": parameters: base is required`, `bse | did you mean "base"?`,
				`big | dynamic parameters: scale:`, `scael | did you mean "scale"?`,
			},
		},
		"ignored function": {
			[]string{"timer_streams", "processing_function = Bill; timer_streams"},
			[]string{`Bill | warning: computation "bill": processing_function "Bill" is ignored`},
		},
		"join key": {
			[]string{"streams = {};", "streams = {orders = {schema = [{name = user; type = string}; {name = cents; type = int64}]}};", "timer_streams",
				`external_state_joiners = {"/shop" = {join_on = {key_provider_streams = [orders]; key_schema_override = [{name = shop; type = int64}]}}}; timer_streams`},
			[]string{`{name = shop | the key column is not in stream "orders"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, code := edit(t, shop, test.edits...), shopCode
			if strings.Contains(text, `"/shop"`) {
				code = billing[order, cents](func(job *flow.Job) { flow.NewJoined[cents](job, "/shop") })
			}
			expect(t, text, run(t, text, code), test.want...)
		})
	}
}

func TestCodeThatDiffersFromTheConfig(t *testing.T) {
	with := func(declare func(*flow.Job)) flow.Component { return billing[order, cents](declare) }
	bill := func(setup func(*flow.Job) error) flow.Component {
		return flow.Bundle(ratesClass, flow.Transform("bill", setup))
	}
	for name, test := range map[string]struct {
		code flow.Component
		want string
	}{
		"key":           {with(func(job *flow.Job) { flow.NewKey[cents](job) }), `group_by_schema | key: `},
		"resource type": {with(func(job *flow.Job) { flow.Use[io.Closer](job, "fx") }), `rates = {alias | uses "fx" as io.Closer, but resource "rates" has the class "Rates"`},
		"key in state":  {with(func(job *flow.Job) { flow.NewState[order](job, "/account") }), `"/account" | without the key columns`},
		"client":        {with(func(job *flow.Job) { job.HTTPClient() }), `bill = | flowhttp.Module()`},
		"error":         {bill(func(*flow.Job) error { return errors.New("no luck") }), `bill = | set-up failed: no luck`},
		"panic":         {bill(func(*flow.Job) error { panic("boom") }), `bill = | panic: boom`},
		"no function":   {bill(nil), `bill = | needs a processing_function`},
		"twice":         {flow.Bundle(shopCode, ratesClass), `{spec | the program: resource class "Rates" is registered twice`},
		"bad field":     {billing[order, struct{ C chan int }](), `bills]; | stream "bills": field C`},
	} {
		t.Run(name, func(t *testing.T) { expect(t, shop, run(t, shop, test.code), test.want) })
	}
}

func TestFunctionMustBeRegistered(t *testing.T) {
	text := edit(t, shop, "timer_streams", "processing_function = Bil; timer_streams")
	code := flow.Bundle(ratesClass, flow.Transform("bill", nil), flow.Function("Bill", func(*flow.Job) error { return nil }))
	expect(t, text, run(t, text, code), `Bil; | no function "Bil"; did you mean "Bill"?`)
}

func TestClassOfAnInterfaceType(t *testing.T) {
	var registry driver.Registry
	shopCode.Register(&registry)
	registry.ResourceClasses[0].Type = reflect.TypeFor[interface{ Unload(context.Context) error }]()
	expect(t, shop, run(t, shop, &registry))
	registry.ResourceClasses[0].Type = reflect.TypeFor[io.Closer]()
	expect(t, shop, run(t, shop, &registry), `rates = {alias | the type io.Closer`)
}

func TestNoModuleStarts(t *testing.T) {
	module := driver.Module{Name: "http", SuppliesClients: true, Start: func(context.Context, driver.Process) (driver.Extension, error) {
		t.Error("the module was started")
		return driver.Extension{}, nil
	}}
	expect(t, shop, run(t, shop, flow.Bundle(module, billing[order, cents](func(job *flow.Job) { job.HTTPClient() }))))
}

func TestJavaComputationsAreNotOurs(t *testing.T) {
	text := edit(t, shop, "TCompanionManager", "TJavaCompanionManager", "streams = {};",
		"streams = {orders = {schema = [{name = user; type = string}]}; bills = {schema = [{name = user; type = string}]}};")
	expect(t, text, run(t, text, flow.Bundle()))
}

func TestStateTables(t *testing.T) {
	report := run(t, shop, billing[order, cents](func(job *flow.Job) { flow.NewState[cents](job, "/account") }))
	if got := fmt.Sprint(report.Tables, report.ProtoTypes); got != "map[bill/account:(cents: optional<int64>)] map[]" {
		t.Errorf("a struct gives %s", got)
	}
	if report = run(t, shop, billing[order, cents](func(job *flow.Job) { flow.NewState[int64](job, "/account") })); len(report.Tables) > 0 {
		t.Errorf("a scalar gives %v", report.Tables)
	}

	code := billing[order, cents](func(job *flow.Job) { flow.NewState[durationpb.Duration](job, "/account") })
	report = run(t, shop, code)
	expect(t, shop, report)
	if got := fmt.Sprint(report.Tables, report.ProtoTypes); got != "map[] map[bill/account:google.protobuf.Duration]" {
		t.Errorf("a message gives %s", got)
	}
	report = check.Run(parse(t, shop), check.Options{}, []flow.Component{code})
	if got := fmt.Sprint(report.Findings); !strings.Contains(got, "TSimpleExternalStateManager holds rows") {
		t.Errorf("for a cluster, a message in a table of rows gives %s", got)
	}
}

func TestAnyValueMayHaveTheWrongKind(t *testing.T) {
	root := parse(t, edit(t, shop, relay...)).Root
	var visit func(n *yson.Node)
	visit = func(n *yson.Node) {
		for i, pair := range n.Pairs {
			for _, kind := range []yson.Kind{yson.KindEntity, yson.KindString, yson.KindList, yson.KindMap} {
				n.Pairs[i].Value = &yson.Node{Kind: kind}
				report := check.Run(spec.FromNode("p.yson", root), check.Options{Local: true}, []flow.Component{shopCode})
				if got := fmt.Sprint(report.Findings); strings.Contains(got, "panic") {
					t.Errorf("%s = %v: %s", pair.Key, n.Pairs[i].Value, got)
				}
			}
			n.Pairs[i] = pair
			visit(pair.Value)
		}
	}
	visit(root)
}

// FuzzRun holds the check to an answer for any config at all.
func FuzzRun(f *testing.F) {
	f.Add(shop)
	f.Add(edit(f, shop, relay...))
	f.Add(`{spec = {computations = {bill = #; x = []}; resources = {r = #}; streams = 1}}`)
	f.Fuzz(func(t *testing.T, text string) {
		config, err := spec.Parse("p.yson", []byte(text))
		if err != nil {
			return
		}
		for _, finding := range check.Run(config, check.Options{}, []flow.Component{shopCode}).Findings {
			if strings.Contains(finding.Message, "panic: ") && !strings.Contains(text, "panic") {
				t.Error(finding)
			}
		}
	})
}

package corpus

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	diff "github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
)

// intended lists the facts in which a derived spec differs on purpose, with the derived value.
var intended = map[string]facts{
	// The real config leaves the source's parameters to the test that launches it.
	"go_static_table_join": {"reader of reference: finite": "%true"},
	// A real timer watches its own stream too, which means nothing to the wall clock.
	"go_retryable_async_request": {"processor: timer delay watches": "[request]"},
	"java_url_downloader":        {"url_downloader: timer timer watches": "[urls]"},
	// A derived timer may set itself again, and a derived reader takes the event time itself.
	"go_wait_click_join": {"join: timer derives from": "[action hit timer]", "reader of action: time column": "", "reader of hit: time column": ""},
}

func TestEveryDerivedSpecMatchesTheRealOne(t *testing.T) {
	eachSample(t, func(t *testing.T, name string) {
		want, got := factsOf(t, realVariant(t, name)), factsOf(t, derivedVariant(name))
		for fact, value := range intended[name] {
			if want[fact] == value {
				t.Errorf("%s does not differ", fact)
			}
			want[fact] = value
		}
		if text := diff.Diff(want, got); text != "" {
			t.Errorf("-real +derived:\n%s", text)
		}
	})
}

// facts are what decides how a pipeline behaves and what it stores, with Flow's defaults filled in.
// Paths, sizes and the names of readers, sources, sinks and resource classes are not among them.
type facts map[string]string

func factsOf(t *testing.T, v variant) facts {
	t.Helper()
	config, err := spec.Load(slices.DeleteFunc([]string{v.config}, func(file string) bool { return file == "" })...)
	if err != nil {
		t.Fatal(err)
	}
	report := server.Check(config, spec.CheckOptions{Local: true}, v.code)
	if spec.HasErrors(report.Findings) {
		t.Fatal(report.Findings)
	}
	f, root := facts{}, report.Config.Root
	for _, streams := range []map[string]*table.Schema{report.Config.Streams, report.Streams} {
		for name, schema := range streams {
			f["stream "+name] = fmt.Sprint(slices.Sorted(slices.Values(columnsOf(schema.Node()))))
		}
	}
	for name, schema := range report.Tables {
		f["table "+name] = fmt.Sprint(columnsOf(schema.Node()))
	}
	for id, c := range report.Config.Computations {
		node := root.Get("spec", "computations", id)
		if len(c.Sources) > 0 && (!c.Hosted || strings.HasPrefix(id, "read_")) {
			id = "reader of " + c.Outputs[0]
		}
		f.add(id, computationFacts(c, node))
	}
	for id, r := range report.Config.Resources {
		if r.Process == nil {
			f.add("resource "+id, resourceFacts(root.Get("spec", "resources", id), root.Get("dynamic_spec", "resources", id)))
		}
	}
	return f
}

func (f facts) add(owner string, more facts) {
	for fact, value := range more {
		f[owner+": "+fact] = value
	}
}

func computationFacts(c spec.Computation, node *yson.Node) facts {
	f := facts{
		"swift":           fmt.Sprint(strings.Contains(node.Get("computation_class_name").Text, "Swift")),
		"inputs":          sorted(c.Inputs),
		"outputs":         sorted(c.Outputs),
		"key":             fmt.Sprint(columnsOf(node.Get("group_by_schema"))),
		"internal states": sorted(c.InternalStates),
		"visitors":        sorted(c.Visitors),
		"resources":       aliasesOf(node.Get("required_resource_ids")),
	}
	for name, state := range c.Tables {
		f["key of "+name] = fmt.Sprint(columnsOf(state.Key.Node()))
		f["writes "+name] = fmt.Sprint(node.Get("external_state_managers", name) != nil)
	}
	for _, sink := range pairsOf(node.Get("sinks")) {
		f["sink of "+listOr(sink.Value.Get("input_stream_ids"), nil)] = sink.Value.Get("sink_class_name").Text
	}
	for _, source := range pairsOf(node.Get("source_streams")) {
		f["source"] += source.Value.Get("source_class_name").Text
		f["finite"] += valueOr(source.Value.Get("parameters", "finite"), "%false")
		maps.Copy(f, watermarkFacts(node.Get("watermark_strategy")))
	}
	for _, timer := range c.Timers {
		parents := listOr(node.Get("streams_dependency", timer), c.Inputs)
		f[timer+" derives from"] = parents
		f["timer "+timer+" follows"] = valueOr(node.Get("timer_streams", timer, "time_type"), "event_time")
		f["timer "+timer+" watches"] = parents
		if watched := node.Get("timer_streams", timer, "streams"); watched != nil {
			f["timer "+timer+" watches"] = listOr(watched, nil)
		}
	}
	for _, output := range c.Outputs {
		f[output+" derives from"] = listOr(node.Get("streams_dependency", output), slices.Concat(c.Inputs, c.Timers))
	}
	return f
}

func watermarkFacts(strategy *yson.Node) facts {
	f := facts{
		"time column": valueOr(strategy.Get("event_timestamp_assigner", "column"), ""),
		"time format": valueOr(strategy.Get("event_timestamp_assigner", "format"), "seconds"),
		"disorder":    valueOr(strategy.Get("watermark_generator", "out_of_orderness_bound"), "0s"),
		"drift":       valueOr(strategy.Get("watermark_alignment", "drift_bound"), ""),
	}
	if idle := strategy.Get("watermark_generator", "idle_partitions"); idle != nil {
		f["idle after"] = valueOr(idle.Get("duration"), "60s")
		f["idle ratio"] = valueOr(idle.Get("max_ratio"), "0.4")
	}
	return f
}

func resourceFacts(static, dynamic *yson.Node) facts {
	f := facts{"dependencies": aliasesOf(static.Get("dependencies")), "dynamic parameters": dynamic.Get("parameters").String()}
	for _, parameter := range pairsOf(static.Get("parameters")) {
		f[parameter.Key] = parameter.Value.String()
	}
	delete(f, "companion_resource_class")
	return f
}

// aliasesOf leaves out the companion manager, which every check demands anyway.
func aliasesOf(requirements *yson.Node) string {
	var all []string
	for _, pair := range pairsOf(requirements) {
		if pair.Key != spec.ManagerAlias {
			all = append(all, fmt.Sprint(pair.Key, " as ", valueOr(pair.Value.Get("alias"), pair.Key), ", controller ", valueOr(pair.Value.Get("controller"), "%true")))
		}
	}
	return sorted(all)
}

func columnsOf(schema *yson.Node) (columns []string) {
	for _, column := range cmp.Or(schema, &yson.Node{}).Items {
		required := valueOr(column.Get("required"), "%false")
		columns = append(columns, strings.Join([]string{column.Get("name").Text, column.Get("type").Text, required, valueOr(column.Get("expression"), "")}, "/"))
	}
	return columns
}

// valueOr spells a scalar in one way, as the real configs have several.
func valueOr(n *yson.Node, fallback string) string {
	if n == nil {
		return fallback
	}
	text := strings.Trim(n.String(), `"`)
	return cmp.Or(map[string]string{"true": "%true", "false": "%false", "0": "0s"}[text], text)
}

func listOr(n *yson.Node, fallback []string) string {
	if n == nil {
		return sorted(fallback)
	}
	var names []string
	for _, item := range n.Items {
		names = append(names, item.Text)
	}
	return sorted(names)
}

func pairsOf(n *yson.Node) []yson.Pair { return cmp.Or(n, &yson.Node{}).Pairs }

func sorted(names []string) string { return fmt.Sprint(slices.Sorted(slices.Values(names))) }

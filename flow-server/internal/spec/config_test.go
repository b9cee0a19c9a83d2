package spec_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func parseNode(t testing.TB, text string) *yson.Node {
	t.Helper()
	n, err := yson.Parse([]byte(strings.NewReplacer("C::", "NYT::NFlow::NCompanion::", "F::", "NYT::NFlow::").Replace(text)))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return n
}

func sample(t testing.TB) *spec.Config {
	t.Helper()
	config, err := spec.Load("testdata/pipeline.yson")
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestModel(t *testing.T) {
	root := sample(t).Root
	edited := root.Get("spec", "computations", "sum")
	edited.Get("timer_streams").Set("late", parseNode(t, `{streams_with_delays={orders="1m"}}`))
	edited.Set("key_visitor_streams", parseNode(t, "{v={}}"))
	config := spec.FromNode("p.yson", root)
	if err := config.Places().Root.Err(); err != nil {
		t.Fatal(err)
	}
	read, sum := config.Computations["read"], config.Computations["sum"]
	queue := read.Sources["queue"]
	expect(t, "queue", queue.Path, spec.Path{Cluster: "demo", Name: "//shop/orders"})
	expect(t, "consumer", queue.Consumer, spec.Path{Cluster: "demo", Name: "//shop/consumer"})
	expect(t, "source meta", queue.MetaColumn, "flow_queue_meta")
	expect(t, "sink meta", sum.Sinks["out"].MetaColumn, "")
	expect(t, "assigner", read.Watermarks.Assigner, spec.Assigner{Column: "at", Format: spec.Seconds})
	expect(t, "bound", read.Watermarks.OutOfOrderness, 10*time.Second)
	expect(t, "idle", read.Watermarks.Idle, &spec.IdlePartitions{Duration: time.Minute, MaxRatio: 0.4})
	expect(t, "dependencies", sum.Dependencies, map[string][]string{"flush": {"orders"}, "late": {"orders"}, "totals": {"orders", "flush", "late"}})
	expect(t, "watched by default", sum.Timers["flush"].Watched, map[string]time.Duration{"orders": 0})
	expect(t, "watched with a delay", sum.Timers["late"].Watched, map[string]time.Duration{"orders": time.Minute})
	expect(t, "upstream", sum.Visitors["v"].Upstream, []string{"orders"})
	expect(t, "requirements", sum.Resources, map[string]spec.Requirement{
		"CompanionManager": {Alias: "CompanionManager", Worker: true}, "rates": {Alias: "fx", Worker: true},
	})
	expect(t, "process", config.Resources["CompanionManager"].Process,
		&spec.Process{Executable: "/opt/shop", Args: []string{"-v"}, Env: map[string]string{"GOGC": "200"}, Timeout: 10 * time.Second, Backoff: spec.DefaultBackoff})
	expect(t, "dynamic resource", config.Resources["rates"].DynamicParameters.Get("scale").Int, 100)

	given, absent := config.Dynamic["sum"], config.Dynamic["read"]
	expect(t, "given limits", []int{given.MaxRows, given.MinPartitions, given.MaxPartitions}, []int{2000, 2, 2})
	expect(t, "default limits", []int{absent.MaxRows, absent.MinPartitions, absent.MaxPartitions}, []int{1000, 3, 20000})
	expect(t, "visitor", given.Visitors["v"], spec.DynamicVisitor{Period: 24 * time.Hour, Finite: true, FullFinalPass: true})
}

func TestParseComputationIsLenient(t *testing.T) {
	c, err := spec.ParseComputation(parseNode(t, `{computation_class_name="C::TTransformCompanionComputation";future={a=[1]};
		input_stream_ids=[a];output_stream_ids=[b];processing_function=#;parameters={internal_states=[n];processing_mode=novel};
		timer_streams={t={time_type=moon_time}};watermark_strategy={watermark_percentile=5};
		source_streams={q={source_class_name="F::TQueueSource";parameters={finite=maybe}}};
		external_state_joiners={"/j"={join_on={key_provider_streams=[]}};"/k"={}}}`))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "class", c.Class, spec.Transform)
	expect(t, "key columns", len(c.GroupBy.Columns), 0)
	expect(t, "states", c.InternalStates, []string{"n"})
	expect(t, "dependencies", c.Dependencies["b"], []string{"a", "q", "t"})
	expect(t, "no providers", c.Joiners["/j"].KeyProviders, []string{})
	expect(t, "all providers", c.Joiners["/k"].KeyProviders, nil)
}

func TestParseComputationErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{}": "computation_class_name is missing",
		"[]": "the computation spec must be a map, not a list",
		"{computation_class_name=X;input_stream_ids=[1];sinks={s=2}}": "input_stream_ids must hold strings, not 1\n" + `sink "s": the value must be a map, not 2`,
	} {
		_, err := spec.ParseComputation(parseNode(t, text))
		expect(t, text, fmt.Sprint(err), want)
	}
}

func TestBytesSurvive(t *testing.T) {
	binary, err := yson.MarshalFormat(map[string]string{"path": "\xff\xfe"}, yson.FormatBinary)
	if err != nil {
		t.Fatal(err)
	}
	for _, data := range [][]byte{binary, []byte("{path=\"\xff\xfe\"}")} {
		config, err := spec.Parse("p", data)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "path", config.Root.Get("path").Text, "\xff\xfe")
	}
}

func TestUnreadableFiles(t *testing.T) {
	_, err := spec.Parse("p.yson", []byte("{\n  a = 1,\n}"))
	if _, ok := errors.AsType[finding.Finding](err); !ok || !strings.HasPrefix(err.Error(), "p.yson:2:8: ") {
		t.Errorf("a comma gave %v", err)
	}
	_, err = spec.Parse("p.yson", bytes.Repeat([]byte(" "), spec.MaxSize+1))
	expect(t, "too large", fmt.Sprint(err), "p.yson: a config may be at most 16 MiB")
	if _, err = spec.Load("testdata/absent.yson"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func BenchmarkParseComputation(b *testing.B) {
	node := sample(b).Computations["sum"].Node
	b.ReportAllocs()
	for b.Loop() {
		if _, err := spec.ParseComputation(node); err != nil {
			b.Fatal(err)
		}
	}
}

func TestParseComputationAllocations(t *testing.T) {
	const budget = 70
	node := sample(t).Computations["sum"].Node
	if got := testing.AllocsPerRun(20, func() { _, _ = spec.ParseComputation(node) }); got > budget {
		t.Errorf("%v allocations, want at most %d", got, budget)
	}
}

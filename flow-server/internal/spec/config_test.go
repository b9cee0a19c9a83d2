package spec_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func readShared(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../../../shared", name))
	if errors.Is(err, os.ErrNotExist) {
		t.Skipf("no test data beside the repository: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestModel(t *testing.T) {
	config := patched(t, inSum("timer_streams={late={streams_with_delays={orders=\"1m\"}}};"+visitor))
	if err := config.Err(); err != nil {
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
		&spec.Process{Executable: "/opt/shop", Args: []string{"-v"}, Env: map[string]string{"GOGC": "200"}, Timeout: 10 * time.Second})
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

const faulty = `{
  spec = {computations = {
    read = {
      computation_class_name = "NYT::NFlow::TSwiftPassthroughComputation";
      input_stream_ids = [é];
      allow_timer_self_dependency = maybe; sink = {};
    };
  }};
}`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := strings.Replace(faulty, "é", `"é"`, 1)
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	forms := map[string]string{"clean": clean, "CRLF": windows, "BOM": "\uFEFF" + clean}
	for name, order := range map[string]unicode.Endianness{"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian} {
		forms[name], _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
	}
	for name, text := range forms {
		config, err := spec.Parse("p.yson", []byte(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var places []string
		for _, f := range spec.Check(config, spec.CheckOptions{Local: true}) {
			places = append(places, fmt.Sprintf("%d:%d", f.Line, f.Column))
		}
		expect(t, name, places, []string{"3:5", "3:5", "5:27", "6:37", "6:44"})
		expect(t, name, config.Computations["read"].Inputs, []string{"é"})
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
	if _, ok := errors.AsType[*spec.SyntaxError](err); !ok || !strings.HasPrefix(err.Error(), "p.yson:2:8: ") {
		t.Errorf("a comma gave %v", err)
	}
	_, err = spec.Parse("p.yson", bytes.Repeat([]byte(" "), spec.MaxSize+1))
	expect(t, "too large", fmt.Sprint(err), "p.yson: a config may be at most 16 MiB")
	if _, err = spec.Load("testdata/absent.yson"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestReportJSON(t *testing.T) {
	empty, err := json.Marshal(spec.Report{})
	expect(t, "empty", fmt.Sprint(string(empty), err), `{"findings":[]}<nil>`)

	config := patched(t, "path=DROP")
	report := spec.Report{Findings: spec.Check(config, spec.CheckOptions{}), Streams: config.Streams}
	data, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	var back spec.Report
	if err := json.Unmarshal(data, &back); err != nil {
		t.Fatal(err)
	}
	expect(t, "findings", back.Findings, []finding.Finding{{File: "p.yson", Line: 1, Column: 1, Severity: "error", Message: "path is missing"}})
	expect(t, "same schemas", maps.EqualFunc(back.Streams, config.Streams, (*table.Schema).Equal), true)
}

// The corpus holds templates: upstream's tests fill in the address, the entrypoint and most connector paths.
func TestCorpus(t *testing.T) {
	const (
		queue, consumer, producer = "queue_path is missing", "consumer_path is missing", "producer_path is missing"
		entrypoint, function      = "executable is missing", "warning: processing_function"
		noCluster                 = "names no cluster"
	)
	source, async := consumer+" | "+queue, producer+" | "+queue
	for name, want := range map[string][]string{
		"go_word_count":              {entrypoint},
		"go_shuffle":                 {entrypoint},
		"go_wait_click_join":         {source, source, `warning: "wait_for_actions"`, async, entrypoint},
		"go_static_table_join":       {"tables or tables_path is missing", source, async, entrypoint},
		"go_retryable_async_request": {source, entrypoint},
		"python_external_state_join": {source, async, entrypoint},
		"java_url_downloader":        {source, queue},
		"cpp_companion_word_count":   {function, function},
		"test_resource_cpp":          {source, function, queue, entrypoint},
		"test_resource_java":         {source, queue},
		"test_all_states_cpp":        {function, noCluster, "only writer", noCluster, function, entrypoint},
		"test_types_python":          {source, queue, entrypoint},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := spec.Parse(name, readShared(t, "corpus/specs/"+name+".yson"))
			if err != nil {
				t.Fatal(err)
			}
			expectFindings(t, spec.Check(config, spec.CheckOptions{}),
				"cluster_url is missing | path is missing | proxy_role is missing | "+strings.Join(want, " | "))
			if local := spec.Check(config, spec.CheckOptions{Local: true}); finding.HasErrors(local) {
				t.Errorf("a local run is refused: %v", local)
			}
		})
	}
}

func FuzzCheck(f *testing.F) {
	for _, c := range ruleCases {
		text, err := yson.Marshal(patched(f, c.patch).Root)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := spec.Parse("f", data)
		if err != nil {
			return
		}
		findings := spec.Check(config, spec.CheckOptions{})
		expect(t, "a second check", spec.Check(config, spec.CheckOptions{}), findings)
		if config.Err() != nil && !finding.HasErrors(findings) {
			t.Errorf("the check misses %v", config.Err())
		}
		for _, c := range config.Computations {
			if _, err := spec.ParseComputation(c.Node); err != nil && !finding.HasErrors(findings) {
				t.Errorf("a companion refuses what the check accepts: %v", err)
			}
		}
	})
}

// Whatever stands in place of any one value, the check ends, and blames a map or list of the wrong kind.
func TestEveryValueReplaced(t *testing.T) {
	root := patched(t, vanilla+inSum(visitor+inJoiner("join_on={key_schema_override=[HASH;USER];key_provider_streams=[orders]}"))).Root
	var walk func(n *yson.Node, path string)
	walk = func(n *yson.Node, path string) {
		original := *n
		for _, text := range []string{"#", "{}", "[]", `""`, "-1", "[{}]", "{a=#}"} {
			*n = *parseNode(t, text)
			findings := spec.Check(spec.FromNode("p", root), spec.CheckOptions{})
			if text == "-1" && (original.Kind == yson.KindMap || original.Kind == yson.KindList) && !finding.HasErrors(findings) {
				t.Errorf("%s = -1 passes", path)
			}
		}
		*n = original
		for _, pair := range n.Pairs {
			walk(pair.Value, path+"/"+pair.Key)
		}
		for _, item := range n.Items {
			walk(item, path+"/item")
		}
	}
	walk(root, "")
}

package rules_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/rules"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func readShared(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../../../../shared", name))
	if errors.Is(err, os.ErrNotExist) {
		t.Skipf("no test data beside the repository: %v", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return data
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
		for _, f := range rules.Check(config, rules.Options{Local: true}) {
			places = append(places, fmt.Sprintf("%d:%d", f.Line, f.Column))
		}
		expect(t, name, places, []string{"3:5", "3:5", "5:27", "6:37", "6:44"})
		expect(t, name, config.Computations["read"].Inputs, []string{"é"})
	}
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
			expectFindings(t, rules.Check(config, rules.Options{}),
				"cluster_url is missing | path is missing | proxy_role is missing | "+strings.Join(want, " | "))
			if local := rules.Check(config, rules.Options{Local: true}); finding.HasErrors(local) {
				t.Errorf("a local run is refused: %v", local)
			}
		})
	}
}

// These run C++ inside the worker, and use keys of the newest source.
func TestCorpusOfOtherLanguages(t *testing.T) {
	truthful := regexp.MustCompile(`class "(T\w+|<sink_class_name>|.*(Resource|ExportSink))" is not in a stock|runs a C\+\+ function|nothing reads the stream "data_empty"`)
	for _, name := range []string{
		"cpp_connectors_queue_pipeline_swift", "cpp_connectors_queue_pipeline_transform", "cpp_file", "cpp_file_parsing",
		"cpp_queue_static_table_export", "key_visitor_cpp_pipeline_keyvisitor_only", "key_visitor_joiner", "static_table_v2_pipeline_swift",
	} {
		config, err := spec.Parse(name, readShared(t, "corpus/others/"+name+".yson"))
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range rules.Check(config, rules.Options{Local: true, Mistakes: finding.Warning}) {
			if f.Severity == finding.Error || !truthful.MatchString(f.Message) {
				t.Error(f)
			}
		}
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
		findings := rules.Check(config, rules.Options{})
		expect(t, "a second check", rules.Check(config, rules.Options{}), findings)
		if config.Places().Root.Err() != nil && !finding.HasErrors(findings) {
			t.Errorf("the check misses %v", config.Places().Root.Err())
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
			findings := rules.Check(spec.FromNode("p", root), rules.Options{})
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

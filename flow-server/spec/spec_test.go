package spec_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
)

func ExampleCheck() {
	config, err := spec.Parse("pipeline.yson", []byte(`{spec = {
    streams = {words = {schema = [{name = key; type = string}]}};
    computations = {read = {
        computation_class_name = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation";
        output_stream_ids = [wrods];
        source_streams = {random = {source_class_name = "NYT::NFlow::TRandomSource"; parameter = {}}};
    }};
}}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range spec.Check(config, spec.CheckOptions{Local: true}) {
		fmt.Println(f)
	}
	// Output:
	// pipeline.yson:5:30: computation "read": stream "wrods" has no schema in spec.streams; did you mean "words"?
	// pipeline.yson:5:30: warning: computation "read": nothing reads the stream "wrods", so its messages are dropped
	// pipeline.yson:6:86: warning: computation "read", source "random": unknown key "parameter"; did you mean "parameters"?
}

func sample(t *testing.T) *spec.Config {
	t.Helper()
	config, err := spec.Load("../internal/spec/testdata/pipeline.yson")
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	byText := cmp.Comparer(func(a, b *table.Schema) bool { return a.String() == b.String() })
	if diff := cmp.Diff(want, got, byText); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSummary(t *testing.T) {
	config := sample(t)
	queue, sum := config.Computations["read"].Sources["queue"], config.Computations["sum"]
	expect(t, []string{queue.CopiedTo, queue.MetaColumn}, []string{"orders", "flow_queue_meta"})
	expect(t, queue.Keys.Names(), []string{"user"})
	expect(t, []bool{config.Computations["read"].Hosted, sum.Hosted}, []bool{false, true})
	expect(t, sum.Timers, []string{"flush"})
	expect(t, sum.Tables["/profile"].Path, "//shop/profiles")
	expect(t, config.Resources[spec.ManagerAlias].Process, &spec.Process{Executable: "/opt/shop", Args: []string{"-v"}})
}

func TestSyntaxErrorIsAFinding(t *testing.T) {
	_, err := spec.Parse("p.yson", []byte("{\n  a = 1,\n}"))
	if f, ok := errors.AsType[spec.Finding](err); !ok || f.Line != 2 || f.Column != 8 || !spec.HasErrors([]spec.Finding{f}) {
		t.Errorf("a comma gave %#v", err)
	}
}

func TestReportJSON(t *testing.T) {
	config := sample(t)
	empty, err := json.Marshal(spec.Report{Findings: spec.Check(config, spec.CheckOptions{})})
	expect(t, fmt.Sprint(string(empty), err), `{"findings":[]}<nil>`)

	config.Root.Delete("path")
	report := spec.Report{Findings: spec.Check(config, spec.CheckOptions{}), Streams: config.Streams}
	expect(t, len(report.Findings), 1)
	data, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	var back spec.Report
	if err := json.Unmarshal(data, &back); err != nil {
		t.Fatal(err)
	}
	expect(t, back, report)
}

func TestDraw(t *testing.T) {
	config := sample(t)
	for format, want := range map[string]string{"mermaid": "flowchart", "dot": "digraph", "png": `cannot draw as "png"`} {
		if picture, err := spec.Draw(config, format); !strings.Contains(fmt.Sprint(picture, err), want) {
			t.Errorf("%s gave %q, %v", format, picture, err)
		}
	}
}

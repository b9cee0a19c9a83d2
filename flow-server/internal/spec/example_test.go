package spec_test

import (
	"fmt"
	"log"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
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
	// pipeline.yson:6:86: warning: computation "read", source "random": unknown key "parameter"; did you mean "parameters"?
}

func ExampleLoad() {
	config, err := spec.Load("testdata/pipeline.yson")
	if err != nil {
		log.Fatal(err)
	}
	sum := config.Computations["sum"]
	fmt.Println(sum.Class.IsCompanion(), sum.Dependencies["totals"], config.Dynamic["sum"].MaxRows)
	// Output: true [orders flush] 2000
}

func ExampleConfig_FindingAt() {
	config, err := spec.Load("testdata/pipeline.yson")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.FindingAt(finding.Error, "no handler", "spec", "computations", "sum", "input_stream_ids", "orders"))
	fmt.Println(config.FindingAt(finding.Warning, "no window", "spec", "computations", "sum", "parameters", "window"))
	// Output:
	// testdata/pipeline.yson:40:37: no handler
	// testdata/pipeline.yson:43:17: warning: no window
}

func ExampleParseComputation() {
	node, err := yson.Parse([]byte(`{
		computation_class_name = "NYT::NFlow::NCompanion::TTransformCompanionComputation";
		input_stream_ids = [clicks];
		timer_streams = {expiry = {}};
	}`))
	if err != nil {
		log.Fatal(err)
	}
	computation, err := spec.ParseComputation(node)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(computation.Timers["expiry"].TimeType, computation.Dependencies)
	// Output: event_time map[expiry:[clicks]]
}

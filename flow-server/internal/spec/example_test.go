package spec_test

import (
	"fmt"
	"log"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

func ExampleLoad() {
	config, err := spec.Load("testdata/pipeline.yson")
	if err != nil {
		log.Fatal(err)
	}
	sum := config.Computations["sum"]
	fmt.Println(sum.Class.IsCompanion(), sum.Dependencies["totals"], config.Dynamic["sum"].MaxRows)
	// Output: true [orders flush] 2000
}

func ExampleConfig_Places() {
	config, err := spec.Load("testdata/pipeline.yson")
	if err != nil {
		log.Fatal(err)
	}
	places := config.Places()
	places.Computation("sum").At("input_stream_ids", "orders").Errorf("no handler")
	places.Computation("sum").At("parameters", "window").Warnf("no window")
	for _, f := range places.Root.Findings(false) {
		fmt.Println(f)
	}
	// Output:
	// testdata/pipeline.yson:40:37: computation "sum": no handler
	// testdata/pipeline.yson:43:17: warning: computation "sum": no window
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

package server_test

import (
	"fmt"
	"log"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
)

func ExampleCheck() {
	type Line struct {
		Text string `yson:"text"`
	}
	read := flow.Source("read", func(job *flow.Job) error {
		lines := flow.NewOutput[Line](job, "lines")
		flow.NewInput[Line](job).OnMessage(func(ctx *flow.Context, line Line) error {
			lines.Emit(ctx, line)
			return nil
		})
		return job.Parameters(&struct {
			Limit int `yson:"limit"`
		}{})
	})
	config, err := spec.Parse("pipeline.yson", []byte(`{spec = {
  resources = {CompanionManager = {resource_class_name = "NYT::NFlow::NCompanion::TCompanionManager"}};
  computations = {read = {
    computation_class_name = "NYT::NFlow::NCompanion::TSwiftOrderedSourceCompanionComputation";
    source_streams = {queue = {source_class_name = "NYT::NFlow::TQueueSource"}};
    output_stream_ids = [lines];
    parameters = {limt = 10};
    sinks = {out = {sink_class_name = "NYT::NFlow::TSyncQueueSink"; input_stream_ids = [lines]}};
    required_resource_ids = {CompanionManager = {controller = %false}};
  }};
}}`))
	if err != nil {
		log.Fatal(err)
	}

	report := server.Check(config, spec.CheckOptions{Local: true}, read)
	fmt.Println(report.Findings[0])
	fmt.Println(report.Streams["lines"])
	// Output:
	// pipeline.yson:7:19: computation "read": unknown parameter "limt"; did you mean "limit"?
	// (text: optional<string>)
}

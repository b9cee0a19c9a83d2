package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/graph"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

const pipeline = `{spec = {
	computations = {
		read = {computation_class_name = Reader; output_stream_ids = [words];
			source_streams = {lines = {source_class_name = "NYT::NFlow::TQueueSource"; parameters = {queue_path = "//q"}}}};
		count = {computation_class_name = Counter; input_stream_ids = [words]; output_stream_ids = [end];
			timer_streams = {flush = {}};
			external_state_managers = {"/seen" = {parameters = {path = "//seen"}}};
			required_resource_ids = {stop_words = {alias = stop}};
			sinks = {totals = {sink_class_name = Sink; input_stream_ids = [end]}}};
	};
	resources = {
		stop_words = {resource_class_name = Words; dependencies = {disk = {}}};
		disk = {resource_class_name = Disk};
	};
}}`

func draw(text string) *graph.Graph {
	config, err := spec.Parse("pipeline.yson", []byte(text))
	if err != nil {
		panic(err)
	}
	return graph.New(config)
}

func ExampleGraph_Mermaid() {
	fmt.Print(draw(pipeline).Mermaid())
	// Output:
	// flowchart LR
	//     computation0["count<br/>Counter<br/>timer flush"]
	//     computation1["read<br/>Reader"]
	//     resource2{{"disk<br/>Disk"}}
	//     resource3{{"stop_words<br/>Words"}}
	//     stream4(["words"])
	//     stream5(["end"])
	//     sink6[\"totals<br/>Sink"\]
	//     table7[("//seen")]
	//     source8[/"lines<br/>TQueueSource<br/>//q"/]
	//     stream4 --> computation0
	//     computation0 --> stream5
	//     stream5 --> sink6
	//     computation0 -.->|"writes /seen"| table7
	//     resource3 -.->|"as stop"| computation0
	//     source8 --> computation1
	//     computation1 --> stream4
	//     resource2 -.-> resource3
}

func TestNamesStayText(t *testing.T) {
	g := draw(`{spec = {computations = {"a\"]; <b>&lt;\\N\n_x_ %%#1" = {computation_class_name = C; output_stream_ids = [s]}}}}`)
	for _, c := range [][2]string{
		{g.Mermaid(), `computation0["a#34;#93;#59; #60;b#62;#38;lt#59;#92;N#65533;#95;x#95; #37;#37;#35;1<br/>C"]`},
		{g.DOT(), `computation0 [label="a\"]; <b>&amp;lt;\\N` + "\ufffd" + `_x_ %%#1\nC", shape=box];`},
		{g.DOT(), "computation0 -> stream1;"},
	} {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("the picture lacks %s:\n%s", c[1], c[0])
		}
	}
}

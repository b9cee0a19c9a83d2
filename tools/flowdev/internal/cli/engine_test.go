package cli_test

import "testing"

// tablesToQueue needs no companion code. Its sink shows each row's event time.
const tablesToQueue = `{spec = {
	streams = {rows = {schema = [{name = user; type = string}]}};
	computations = {read = {
		computation_class_name = "NYT::NFlow::TSwiftPassthroughOrderedSourceComputation";
		source_streams = {visits = {source_class_name = "NYT::NFlow::NStaticTableConnector::TSource"; parameters = {tables_path = "//visits"}}};
		output_stream_ids = [rows];
		sinks = {log = {sink_class_name = "NYT::NFlow::TSyncQueueSink"; input_stream_ids = [rows]; parameters = {write_flow_queue_meta = %true}}};
	}}};
	dynamic_spec = {computations = {read = {skip_if_expression = "user = 'robot'"}}};
}`

func TestFileNameIsTheStaticTablesName(t *testing.T) {
	t.Parallel()
	config := tempFile(t, "pipeline.yson", tablesToQueue)
	later := tempFile(t, "2025-03-04T10:00:00.jsonl", `{"user":"bob"}`, `{"user":"robot"}`)
	earlier := tempFile(t, "2025-03-03.csv", "user", "ann")
	flowdev(t, runHere(t, t.TempDir(), "--config", config, "--input", "visits="+later, "--input", "visits="+earlier)...).
		ends(0, "dropped messages: 1").
		prints(`{"user":"ann","flow_queue_meta":{"event_timestamp":1740960000}}`, `{"user":"bob","flow_queue_meta":{"event_timestamp":1741082400}}`)

	undated := tempFile(t, "visits.jsonl", `{"user":"ann"}`)
	flowdev(t, runHere(t, t.TempDir(), "--config", config, "--input", "visits="+undated)...).ends(1, `the name "visits" gives none`)
}

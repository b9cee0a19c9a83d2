package recordings_test

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// job is what a worker sent for one computation: how it first set up the job and each resource, and
// every batch that succeeded.
type job struct {
	put       *pb.PutJobRequest
	resources map[string]*pb.ResourceExecuteRequest
	batches   []*pb.ProcessBatchRequest
	results   []*pb.BatchResult
}

func readJobs(t *testing.T, recording string) map[string]*job {
	jobs, resources := map[string]*job{}, map[string]*pb.ResourceExecuteRequest{}
	for _, c := range readCalls(t, recording) {
		request, response := c.messages(t)
		switch r := request.(type) {
		case *pb.ResourceExecuteRequest:
			if resources[r.GetResourceId()] == nil {
				resources[r.GetResourceId()] = r
			}
		case *pb.PutJobRequest:
			if jobs[r.GetComputationId()] == nil {
				j := &job{put: r, resources: map[string]*pb.ResourceExecuteRequest{}}
				for _, needed := range r.GetJobInfo().GetCompanionResources() {
					j.resources[needed.GetResourceId()] = resources[needed.GetResourceId()]
				}
				mendBareYSON(r.GetJobInfo().GetStreams())
				jobs[r.GetComputationId()] = j
			}
		case *pb.ProcessBatchRequest:
			if answer, ok := response.(*pb.ProcessBatchResponse); ok && answer.GetStatus() == pb.Status_STATUS_OK {
				jobs[r.GetComputationId()].add(r, answer.GetData())
			}
		}
	}
	return jobs
}

// mendBareYSON gives two columns of all-types the types of their neighbours, which hold the same values.
// Their own have a bare yson, which upstream's validator of specs refuses, and so does our check.
func mendBareYSON(streams []*pb.Stream) {
	for _, stream := range streams {
		schema, columns := must(yson.Parse(stream.GetSchema())), map[string]*yson.Node{}
		for _, column := range schema.Items {
			columns[column.Get("name").Text] = column
		}
		for bare, sound := range map[string]string{"l_yson": "loy", "tagyson": "yson"} {
			if columns[bare] != nil {
				columns[bare].Set("type_v3", columns[sound].Get("type_v3"))
				stream.Schema = must(yson.MarshalFormat(schema, yson.FormatBinary))
			}
		}
	}
}

func (j *job) add(batch *pb.ProcessBatchRequest, result *pb.BatchResult) {
	batch.JobInfo = nil // It came only to heal a companion that was killed.
	last := len(j.batches) - 1
	switch {
	case last >= 0 && len(batch.GetStreams()) > 0 && !bytes.Equal(sourceOf(batch).GetSchema(), sourceOf(j.batches[0]).GetSchema()):
		// A source of the embedded worker has one schema for a whole run.
	case last >= 0 && len(batch.GetVisits()) > 0 && len(j.batches[last].GetVisits()) > 0:
		// The real worker spreads a visitor's pass over its period, and the embedded one makes it at once.
		pass := j.batches[last]
		pass.Visits = append(pass.Visits, batch.GetVisits()...)
		for i, state := range pass.GetInternalStates() {
			state.Items = append(state.Items, batch.GetInternalStates()[i].GetItems()...)
		}
		proto.Merge(j.results[last], result)
	default:
		j.batches, j.results = append(j.batches, batch), append(j.results, result)
	}
}

func sourceOf(batch *pb.ProcessBatchRequest) *pb.Stream {
	return streamOf(batch.GetStreams(), batch.GetMessages()[0].GetMessage().GetStreamSpecId())
}

func streamOf(streams []*pb.Stream, id int64) *pb.Stream {
	return streams[slices.IndexFunc(streams, func(s *pb.Stream) bool { return s.GetStreamSpecId() == id })]
}

// streamsOf returns the streams that the ids in a batch and in its answer refer to.
func (j *job) streamsOf(batch *pb.ProcessBatchRequest) []*pb.Stream {
	if len(batch.GetStreams()) > 0 {
		return batch.GetStreams()
	}
	return j.put.GetJobInfo().GetStreams()
}

// staticSource takes the place of the recordings' own source class.
const staticSource = "NYT::NFlow::NStaticTableConnector::TSource"

// config returns the job's pipeline as a user would write it. It leaves out the defaults that the real
// worker filled in, so that the embedded one has to fill them in too.
func (j *job) config() *spec.Config {
	root, id := &yson.Node{Kind: yson.KindMap}, j.put.GetComputationId()
	sent, sentDynamic := must(yson.Parse(j.put.GetJobInfo().GetSpec())), must(yson.Parse(j.put.GetJobInfo().GetDynamicSpec()))
	static, dynamic := root.MapAt("spec", "computations", id), root.MapAt("dynamic_spec", "computations", id)
	copyKeys(static, sent, "computation_class_name", "group_by_schema", "input_stream_ids", "output_stream_ids", "parameters", "streams_dependency")
	copyEntries(static, sent, "sinks", "sink_class_name", "input_stream_ids", "parameters")
	copyEntries(static, sent, "timer_streams", "streams")
	copyEntries(static, sent, "key_visitor_streams")
	copyEntries(static, sent, "required_resource_ids", "alias", "controller")
	copyEntries(static, sent, "external_state_managers", "external_state_manager_class_name", "parameters")
	copyEntries(static, sent, "external_state_joiners", "external_state_joiner_class_name", "parameters", "join_on")
	for _, source := range sent.Get("source_streams").Pairs {
		static.MapAt("source_streams", source.Key).Set("source_class_name", text(staticSource))
	}
	copyKeys(dynamic, sentDynamic, "parameters", "empty_batch_backoff")
	copyEntries(dynamic, sentDynamic, "key_visitor_streams", "period")
	if len(sent.Get("source_streams").Pairs) == 0 {
		dynamic.MapAt("parameters").Set("desired_partition_count", &yson.Node{Kind: yson.KindInt, Int: 1})
	}
	root.MapAt("spec", "resources", spec.ManagerAlias).Set("resource_class_name", text("NYT::NFlow::NCompanion::TCompanionManager"))
	for name, request := range j.resources {
		argument, resource := must(yson.Parse(request.GetArgument())), root.MapAt("spec", "resources", name)
		copyKeys(resource, argument.Get("spec"), "resource_class_name", "parameters")
		if argument.Get("spec", "preload_required").Bool {
			copyKeys(resource, argument.Get("spec"), "preload_required")
		}
		copyEntries(resource, argument.Get("spec"), "dependencies", "alias", "controller")
		copyKeys(root.MapAt("dynamic_spec", "resources", name), argument.Get("dynamic_spec"), "parameters")
	}
	return must(spec.FromNode("recorded", root).WithFlowVersion("2026-08"))
}

func text(s string) *yson.Node { return &yson.Node{Kind: yson.KindString, Text: s} }

// copyKeys leaves out empty maps and lists.
func copyKeys(to, from *yson.Node, keys ...string) {
	for _, key := range keys {
		value := from.Get(key)
		if value != nil && (value.Kind != yson.KindMap && value.Kind != yson.KindList || len(value.Pairs)+len(value.Items) > 0) {
			to.Set(key, value)
		}
	}
}

// copyEntries copies some keys of each entry of a section.
func copyEntries(to, from *yson.Node, section string, keys ...string) {
	for _, entry := range from.Get(section).Pairs {
		copyKeys(to.MapAt(section, entry.Key), entry.Value, keys...)
	}
}

// schemas returns the options that give the worker the job's streams, source and tables.
func (j *job) schemas() worker.Options {
	o := worker.Options{Streams: map[string]*table.Schema{}, Sources: map[string]*table.Schema{}, Tables: map[string]*table.Schema{}}
	id := j.put.GetComputationId()
	for _, stream := range j.put.GetJobInfo().GetStreams() {
		o.Streams[stream.GetStreamId()] = must(table.ParseSchema(stream.GetSchema()))
	}
	for _, batch := range j.batches {
		if len(batch.GetStreams()) > 0 {
			o.Sources[id+"/"+sourceOf(batch).GetStreamId()] = must(table.ParseSchema(sourceOf(batch).GetSchema()))
		}
		for _, state := range slices.Concat(batch.GetExternalStates(), batch.GetJoinedExternalStates()) {
			o.Tables[id+state.GetName()] = must(table.ParseSchema(state.GetSchema()))
		}
	}
	return o
}

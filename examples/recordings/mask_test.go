package recordings_test

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/table"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

var (
	epochNumber = regexp.MustCompile(`^[0-9a-f]{16}-`)
	position    = regexp.MustCompile(`:[0-9a-f]+$`)
	keyHash     = regexp.MustCompile(`^\[\d+u;`)
	guidText    = regexp.MustCompile(`"[0-9a-f]{1,8}(-[0-9a-f]{1,8}){3}"`)
)

// mask blots out the values that differ from run to run, or that came from a stand-in when the calls
// were recorded. A field that is absent stays absent. Every difference that the comparison allows is in this file.
func (j *job) mask() {
	// The real worker lists the inputs and then the outputs, each in the order of a hash table.
	info := j.put.GetJobInfo()
	inputs := len(must(yson.Parse(info.GetSpec())).Get("input_stream_ids").Items)
	for _, streams := range [][]*pb.Stream{info.GetStreams()[:inputs], info.GetStreams()[inputs:]} {
		slices.SortFunc(streams, func(a, b *pb.Stream) int { return strings.Compare(a.GetStreamId(), b.GetStreamId()) })
	}
	for _, batch := range j.batches {
		j.maskBatch(batch)
	}
	maskGUIDs(j.put.GetRequestId(), j.put.GetJobId())
	info.Spec, info.DynamicSpec = maskSpec(info.GetSpec()), maskSpec(info.GetDynamicSpec())
	for _, stream := range info.GetStreams() {
		stream.StreamSpecId, stream.Schema = new(int64(0)), sortedText(must(yson.Parse(stream.GetSchema())))
	}
	for _, reference := range info.GetCompanionResources() {
		maskGUIDs(reference.GetIncarnationId())
	}
	for _, request := range j.resources {
		maskGUIDs(request.GetRequestId())
		request.Argument = guidText.ReplaceAll(sortedText(must(yson.Parse(request.GetArgument()))), []byte("GUID"))
	}
}

func (j *job) maskBatch(batch *pb.ProcessBatchRequest) {
	maskGUIDs(batch.GetRequestId(), batch.GetJobId())
	ofSource := len(batch.GetStreams()) > 0
	if ofSource {
		dropSequenceNumber(batch)
	}
	for _, keyed := range batch.GetMessages() {
		m := keyed.GetMessage()
		maskText(m.MessageId, epochNumber)
		keyed.Key = maskKey(keyed.GetKey(), ofSource)
		if !ofSource {
			// A stand-in delivered these. The id of a stream is given anew in each run.
			maskText(m.MessageId, position)
			streams := j.streamsOf(batch)
			m.StreamSpecId = new(int64(slices.Index(streams, streamOf(streams, m.GetStreamSpecId()))))
		}
	}
	for _, timer := range batch.GetTimers() {
		maskText(timer.MessageId, epochNumber)
		maskTimes(timer.SystemTimestamp)
		timer.Key = maskKey(timer.GetKey(), false)
	}
	for _, visit := range batch.GetVisits() {
		maskText(visit.MessageId, epochNumber)
		maskText(visit.MessageId, position)
		// Only the distance between the two is free of the clock.
		*visit.EventTimestamp -= visit.GetSystemTimestamp()
		maskTimes(visit.SystemTimestamp)
		visit.Key = maskKey(visit.GetKey(), false)
	}
	sortByKey(batch.GetVisits())
	for _, watermark := range batch.GetWatermarks() {
		maskTimes(watermark.Watermark) // A stand-in made them.
	}
	for _, stream := range batch.GetStreams() {
		stream.Schema = sortedText(must(yson.Parse(stream.GetSchema())))
	}
	for _, state := range slices.Concat(batch.GetInternalStates(), batch.GetExternalStates(), batch.GetJoinedExternalStates()) {
		if state.Schema != nil {
			state.Schema = sortedText(must(yson.Parse(state.GetSchema())))
		}
		for _, item := range state.GetItems() {
			item.Key = maskKey(item.GetKey(), ofSource)
		}
		sortByKey(state.GetItems())
	}
}

// dropSequenceNumber removes the column that a static table adds, and that the recordings' own source did not.
func dropSequenceNumber(batch *pb.ProcessBatchRequest) {
	schema := must(yson.Parse(sourceOf(batch).GetSchema()))
	last := len(schema.Items) - 1
	if schema.Items[last].Get("name").Text != "$sequence_number" {
		return
	}
	schema.Items = schema.Items[:last]
	sourceOf(batch).Schema = sortedText(schema)
	for _, keyed := range batch.GetMessages() {
		payload, _, err := table.SplitRow(keyed.GetMessage().GetPayload(), last)
		keyed.Message.Payload = must(payload, err)
	}
}

// sortByKey is for lists whose order follows the hashes of their keys.
func sortByKey[T interface{ GetKey() []byte }](list []T) {
	slices.SortFunc(list, func(a, b T) int { return bytes.Compare(a.GetKey(), b.GetKey()) })
}

func maskGUIDs(ids ...*pb.Guid) {
	for _, id := range ids {
		id.First, id.Second = new(uint64(0)), new(uint64(0))
	}
}

func maskTimes(times ...*uint64) {
	for _, t := range times {
		*t = 0
	}
}

func maskText(text *string, part *regexp.Regexp) { *text = part.ReplaceAllString(*text, "*") }

// maskKey spells a key without its hash. Both farm_hash and the source, with its keys, were stand-ins.
func maskKey(key []byte, ofSource bool) []byte {
	if ofSource {
		return []byte("partition")
	}
	return []byte(keyHash.ReplaceAllString(table.FormatRow(key), "[hash;"))
}

// maskSpec undoes the two changes that [job.config] makes.
func maskSpec(data []byte) []byte {
	n := must(yson.Parse(data))
	n.Get("parameters").Delete("desired_partition_count")
	for _, source := range n.Get("source_streams").Pairs {
		source.Value.Delete("source_class_name")
	}
	return sortedText(n)
}

// sortedText spells a tree with the keys of its maps in order.
func sortedText(n *yson.Node) []byte {
	sortKeys(n)
	return must(yson.MarshalFormat(n, yson.FormatPretty))
}

func sortKeys(n *yson.Node) {
	for _, pairs := range [][]yson.Pair{n.Attrs, n.Pairs} {
		slices.SortFunc(pairs, func(a, b yson.Pair) int { return strings.Compare(a.Key, b.Key) })
		for _, pair := range pairs {
			sortKeys(pair.Value)
		}
	}
	for _, item := range n.Items {
		sortKeys(item)
	}
}

package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/guid"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/worker/internal/response"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	// maxSends is how often a batch is sent before a companion must have healed.
	maxSends = 3
	// A source's batch numbers its streams afresh: the source, then the outputs.
	sourceSpecID = 0
)

// job serves one partition of a computation.
type job struct {
	computation     *computation
	source          *stream // with partition, if the computation reads a source
	partition       *partition
	id, partitionID guid.GUID
	running         bool
	timers          int

	// The current step.
	inputs []input
	taken  int
	rank   int32
	// Every reader is done with the outputs before the computation's next step, which reuses them and their ids.
	outputs []message
	ids     []byte

	payloads []byte // only ever appended to, since callbacks may keep a payload
}

func newJob(c *computation) *job { return &job{computation: c, partitionID: client.NewGUID()} }

// call is the memory of one call of the companion, until its batch is committed. All jobs take turns
// with the same few, which so stay in the processor's cache.
type call struct {
	request  request
	reply    []byte
	tally    []string // of the reply
	response response.Response
	group    response.Group
	state    response.State
	writes   []write
}

// payloadChunk is small, so that a payload that is kept pins little else.
const payloadChunk = 8 << 10

// keep copies a payload to memory that is never reused.
func (j *job) keep(payload []byte) []byte {
	if len(payload) > cap(j.payloads)-len(j.payloads) {
		j.payloads = make([]byte, 0, max(len(payload), payloadChunk))
	}
	j.payloads = append(j.payloads, payload...)
	return slices.Clip(j.payloads[len(j.payloads)-len(payload):])
}

// start registers the job under a new id.
func (j *job) start(ctx context.Context, c *client.Client) error {
	j.id = client.NewGUID()
	err := c.Persist(func() error {
		if err := j.checkHosted(ctx, c); err != nil {
			return err
		}
		return j.put(ctx, c)
	})
	j.running = err == nil
	return err
}

type companionInfo struct {
	Computations map[string]struct {
		ID          *string  `yson:"computation_id"`
		Type        string   `yson:"computation_type"`
		Formats     []string `yson:"supported_state_formats"`
		FunctionIDs bool     `yson:"supports_function_ids"`
	} `yson:"computations"`
}

func (j *job) checkHosted(ctx context.Context, c *client.Client) error {
	var answer pb.CompanionInfoResponse
	if err := c.Call(ctx, "CompanionInfo", &pb.CompanionInfoRequest{}, &answer); err != nil {
		return err
	}
	var info companionInfo
	payload, err := yson.Parse(answer.GetPayload())
	if err == nil {
		_, err = payload.Decode(&info)
	}
	if err != nil {
		return client.Rejected("the payload of CompanionInfo does not parse: %v", err)
	}
	var hosted []string
	for name, entry := range order.ByKey(info.Computations) {
		if entry.ID == nil || !slices.Contains([]string{"", "source", "Source", "transform", "Transform"}, entry.Type) {
			return client.Rejected("CompanionInfo must give %q a computation_id, and source or transform as its computation_type", name)
		}
		hosted = append(hosted, name)
	}
	name := j.computation.name
	entry, found := info.Computations[name]
	switch {
	case !found:
		return client.Rejected("the companion does not host it, only %q%s", hosted, suggest.Hint(name, hosted))
	case len(j.computation.spec.FunctionIDs) > 0 && !entry.FunctionIDs:
		return client.Rejected("the spec has function_ids, which the companion does not support")
	case entry.Formats == nil:
		entry.Formats = []string{"simple_row"}
	}
	for _, s := range slices.Concat(j.computation.external, j.computation.joined) {
		if format := [...]string{rowFormat: "simple_row", protoFormat: "proto"}[s.format()]; !slices.Contains(entry.Formats, format) {
			return client.Rejected("state %q needs the format %s, which is not among the companion's supported_state_formats", s.name, format)
		}
	}
	return nil
}

func (j *job) info() (*pb.JobInfo, error) {
	c := j.computation
	dynamic, err := yson.MarshalFormat(dynamicAsSent(c.dynamic), yson.FormatBinary)
	info := &pb.JobInfo{Spec: c.specBytes, DynamicSpec: dynamic, CompanionResources: client.References(c.resources)}
	if c.spec.FlowVersion.Has(spec.PartitionIDs) {
		info.PartitionId = client.ProtoGUID(j.partitionID)
	}
	for _, in := range c.inputs {
		info.Streams = append(info.Streams, protoStream(in.stream, in.stream.specID))
	}
	for _, out := range c.outputs {
		info.Streams = append(info.Streams, protoStream(out, out.specID))
	}
	return info, err
}

func protoStream(s *stream, specID int64) *pb.Stream {
	return &pb.Stream{StreamId: &s.local, StreamSpecId: &specID, Schema: s.schemaBytes}
}

// outputID returns the number that stands for an output stream in the job's responses.
func (j *job) outputID(index int) int64 {
	if j.source != nil {
		return sourceSpecID + 1 + int64(index)
	}
	return j.computation.outputs[index].specID
}

// put loads the job's resources, and creates or replaces the job.
func (j *job) put(ctx context.Context, c *client.Client) error {
	if err := c.Load(ctx, j.computation.resources...); err != nil {
		return err
	}
	info, err := j.info()
	if err != nil {
		return err
	}
	var answer pb.PutJobResponse
	request := &pb.PutJobRequest{RequestId: client.NewRequestID(), JobId: client.ProtoGUID(j.id), ComputationId: &j.computation.name, JobInfo: info}
	if err := c.Call(ctx, "PutJob", request, &answer); err != nil {
		return err
	}
	if status := answer.GetStatus(); status != pb.Status_STATUS_OK && pb.Status_name[int32(status)] != "" {
		return client.Rejected("the companion answered PutJob with %v", status)
	}
	return nil
}

// remove ends the job, if it runs.
func (j *job) remove(ctx context.Context, c *client.Client) error {
	if !j.running {
		return nil
	}
	j.running = false
	return j.evict(ctx, c)
}

// evict makes the companion forget the job.
func (j *job) evict(ctx context.Context, c *client.Client) error {
	var answer pb.RemoveJobResponse
	request := &pb.RemoveJobRequest{RequestId: client.NewRequestID(), JobId: client.ProtoGUID(j.id)}
	if err := c.Call(ctx, "RemoveJob", request, &answer); err != nil {
		return client.OnlyViolations(err)
	}
	return client.CheckEcho("RemoveJob", request.GetRequestId(), answer.GetRequestId())
}

// exchange has the companion process a batch, and leaves its successful answer in b.call.response.
func (j *job) exchange(ctx context.Context, c *client.Client, r *retrier, b batch) error {
	if !j.running {
		if err := j.start(ctx, c); err != nil {
			return err
		}
	}
	if err := b.call.request.encode(b); err != nil {
		return err
	}
	head := &pb.ProcessBatchRequest{JobId: client.ProtoGUID(j.id), ComputationId: &j.computation.name}
	if j.source != nil {
		for i, out := range j.computation.outputs {
			head.Streams = append(head.Streams, protoStream(out, j.outputID(i)))
		}
		head.Streams = append(head.Streams, protoStream(j.source, sourceSpecID))
	}
	return c.Persist(func() error { return j.heal(ctx, c, r, head, b) })
}

// heal sends the batch until the companion has the job and its resources.
func (j *job) heal(ctx context.Context, c *client.Client, r *retrier, head *pb.ProcessBatchRequest, b batch) error {
	for sends := 1; ; sends++ {
		head.RequestId = client.NewRequestID()
		err := j.send(ctx, c, r, head, b)
		switch status := b.call.response.Status; {
		case err != nil || status == pb.Status_STATUS_OK:
			return err
		case status == pb.Status_STATUS_ERROR:
			return client.Rejected("the companion answered a batch with the status RS_ERROR, which carries no explanation")
		case sends == maxSends:
			return client.Rejected("the companion still answers %v after %d sends of a batch", status, maxSends)
		case status == pb.Status_STATUS_RESOURCE_NOT_INITIALIZED:
			if err := c.Load(ctx, j.computation.resources...); err != nil {
				return err
			}
		}
		if head.JobInfo, err = j.info(); err != nil {
			return err
		}
	}
}

func (j *job) send(ctx context.Context, c *client.Client, r *retrier, head *pb.ProcessBatchRequest, b batch) error {
	headBytes, err := proto.Marshal(head)
	if err != nil {
		return err
	}
	err = r.persist(ctx, c, j.computation.name, func() (err error) {
		b.call.tally, err = c.ProcessBatch(ctx, &b.call.reply, headBytes, b.call.request.body)
		if err != nil {
			// The transport may still be reading the body of a failed call.
			b.call.request.body = slices.Clone(b.call.request.body)
		}
		if errors.Is(err, client.ErrNoAnswer) {
			return j.explainTimeout(err, len(b.inputs))
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := b.call.response.Parse(b.call.reply); err != nil {
		return err
	}
	return client.CheckEcho("ProcessBatch", head.GetRequestId(), &b.call.response.RequestID)
}

// explainTimeout adds the batch's size and the cure. A cluster sends the same batch again, so it may never pass.
func (j *job) explainTimeout(err error, inputs int) error {
	const raise = "raise the timeout in the companion manager's parameters"
	if inputs == 1 {
		return fmt.Errorf("%w; the batch has only 1 input, so make the handler faster or %s", err, raise)
	}
	return fmt.Errorf("%w; the batch has %d inputs, so lower dynamic_spec.computations.%s.max_rows_per_batch (now %d) or %s",
		err, inputs, j.computation.name, j.computation.dynamic.MaxRows, raise)
}

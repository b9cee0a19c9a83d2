package recordings_test

import (
	"context"
	"errors"
	"net"
	"path"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// mimic is a companion that gives a job's recorded answers in turn, and keeps the requests.
type mimic struct {
	recorded *job
	server   *grpc.Server

	mu      sync.Mutex
	heard   job
	headers metadata.MD // of the last call
}

func (m *mimic) Start(context.Context, worker.Launch) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	m.heard.resources = map[string]*pb.ResourceExecuteRequest{}
	server := grpc.NewServer(grpc.UnknownServiceHandler(m.serve))
	m.server = server
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), nil
}

func (m *mimic) Kill() error {
	m.server.Stop()
	return nil
}

func (m *mimic) Stop(context.Context) error { return m.Kill() }

func (m *mimic) serve(_ any, stream grpc.ServerStream) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.headers, _ = metadata.FromIncomingContext(stream.Context())
	method, _ := grpc.MethodFromServerStream(stream)
	request, _ := emptyMessages(path.Base(method))
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	response, err := m.answer(request)
	if err != nil {
		return err
	}
	return stream.SendMsg(response)
}

func (m *mimic) answer(request proto.Message) (proto.Message, error) {
	ok, metrics := pb.Status_STATUS_OK.Enum(), &pb.Metrics{AllocatedBytes: new(int64(0)), CpuTimeNs: new(int64(0))}
	switch r := request.(type) {
	case *pb.PutJobRequest:
		m.heard.put = r
		return &pb.PutJobResponse{RequestId: r.GetRequestId(), JobId: r.GetJobId(), Metrics: metrics, Status: ok}, nil
	case *pb.RemoveJobRequest:
		return &pb.RemoveJobResponse{RequestId: r.GetRequestId(), JobId: r.GetJobId(), Status: ok}, nil
	case *pb.ResourceExecuteRequest:
		if m.heard.resources[r.GetResourceId()] == nil {
			m.heard.resources[r.GetResourceId()] = r
		}
		return &pb.ResourceExecuteResponse{RequestId: r.GetRequestId(), Status: pb.ResourceStatus_RESOURCE_STATUS_OK.Enum()}, nil
	case *pb.ProcessBatchRequest:
		result, err := m.resultOf(r)
		return &pb.ProcessBatchResponse{RequestId: r.GetRequestId(), JobId: r.GetJobId(), Metrics: metrics, Status: ok, Data: result}, err
	}
	id := m.recorded.put.GetComputationId()
	return &pb.CompanionInfoResponse{Payload: []byte("{computations={" + id + "={computation_id=" + id + "}}}"), Status: ok}, nil
}

// resultOf returns the next recorded result, with the ids and keys that this batch has in place of the recorded ones.
func (m *mimic) resultOf(batch *pb.ProcessBatchRequest) (*pb.BatchResult, error) {
	turn := len(m.heard.batches)
	m.heard.batches = append(m.heard.batches, batch)
	if turn == len(m.recorded.batches) {
		return nil, errors.New("the real worker sent no more batches")
	}
	recorded, result := m.recorded.batches[turn], proto.CloneOf(m.recorded.results[turn])
	oldIDs, oldKeys := inputsOf(recorded)
	ids, keys := inputsOf(batch)
	if len(ids) != len(oldIDs) {
		return nil, errors.New("the real worker's batch had another size")
	}
	for _, group := range result.GetOutput() {
		for i, id := range group.GetParentIds() {
			group.ParentIds[i] = []byte(ids[slices.Index(oldIDs, string(id))])
		}
		for _, message := range group.GetMessages() {
			name := streamOf(m.recorded.streamsOf(recorded), message.GetStreamSpecId()).GetStreamId()
			streams := m.heard.streamsOf(batch)
			message.StreamSpecId = streams[slices.IndexFunc(streams, func(s *pb.Stream) bool { return s.GetStreamId() == name })].StreamSpecId
		}
	}
	for _, state := range slices.Concat(result.GetInternalStates(), result.GetExternalStates()) {
		for _, item := range state.GetItems() {
			item.Key = []byte(keys[slices.Index(oldKeys, string(item.GetKey()))])
		}
	}
	return result, nil
}

func inputsOf(batch *pb.ProcessBatchRequest) (ids, keys []string) {
	for _, m := range batch.GetMessages() {
		ids, keys = append(ids, m.GetMessage().GetMessageId()), append(keys, string(m.GetKey()))
	}
	for _, timer := range batch.GetTimers() {
		ids, keys = append(ids, timer.GetMessageId()), append(keys, string(timer.GetKey()))
	}
	for _, visit := range batch.GetVisits() {
		ids, keys = append(ids, visit.GetMessageId()), append(keys, string(visit.GetKey()))
	}
	return ids, keys
}

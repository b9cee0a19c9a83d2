package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	// warmUpBatches come before those that are kept, so that most keys have state.
	warmUpBatches = 8
	keptBatches   = 4
)

// A recording is what a worker and flowgo said to each other about one job.
type recording struct {
	putJob    *pb.PutJobRequest
	requests  []*pb.ProcessBatchRequest
	responses []*pb.ProcessBatchResponse
}

// record runs a workload on the embedded worker, so that nothing here has to know how a request is built.
func record(ctx context.Context, load workload) (*recording, error) {
	empty := spec.FromNode(load.name, &yson.Node{Kind: yson.KindMap})
	report := server.Check(empty, spec.CheckOptions{Local: true, Alone: &spec.Alone{}}, load.code)
	if spec.HasErrors(report.Findings) {
		return nil, fmt.Errorf("derive the spec: %v", report.Findings)
	}
	proxy := new(recorder)
	w, err := worker.New(report.Config, worker.Options{Companion: proxy, Streams: report.Streams})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(feed(ctx, w, load), w.Close(ctx)); err != nil {
		return nil, err
	}

	r := &proxy.recording
	if len(r.requests) != warmUpBatches+keptBatches {
		return nil, fmt.Errorf("the worker made %d batches of %d", len(r.requests), warmUpBatches+keptBatches)
	}
	r.requests = r.requests[warmUpBatches:]
	r.responses = r.responses[warmUpBatches:]
	return r, nil
}

func feed(ctx context.Context, w *worker.Worker, load workload) error {
	random := rand.New(rand.NewPCG(1, 1))
	for range warmUpBatches + keptBatches {
		for range load.rows {
			data, err := w.Schema("in").Encode(randomOrder(random, load.commentSize))
			if err != nil {
				return err
			}
			if err := w.Push("in", 0, worker.Row{Data: data}); err != nil {
				return err
			}
		}
		if err := w.Settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// recorder is a [worker.Companion] that passes every call on to a flowgo process.
type recorder struct {
	flowgo *subject
	server *grpc.Server

	mu sync.Mutex
	recording
}

func (r *recorder) Start(ctx context.Context, _ worker.Launch) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	r.flowgo, err = startSelf(ctx, flowgo)
	if err != nil {
		return "", errors.Join(err, listener.Close())
	}
	r.server = grpc.NewServer(grpc.UnknownServiceHandler(r.forward), grpc.MaxRecvMsgSize(math.MaxInt32))
	go func() { _ = r.server.Serve(listener) }() // It returns once Kill stops it.
	return listener.Addr().String(), nil
}

func (r *recorder) Kill() error {
	r.server.Stop()
	r.flowgo.stop()
	return nil
}

func (r *recorder) Stop(context.Context) error { return r.Kill() }

func (r *recorder) forward(_ any, stream grpc.ServerStream) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	method, _ := grpc.MethodFromServerStream(stream)
	request, response := r.messagesFor(method)
	if err := stream.RecvMsg(request); err != nil {
		return err
	}
	if err := r.flowgo.call(stream.Context(), method, request, response); err != nil {
		return err
	}
	return stream.SendMsg(response)
}

// messagesFor returns the messages that a call is read into, and keeps those that are part of the recording.
func (r *recorder) messagesFor(method string) (request, response proto.Message) {
	switch method {
	case putJobMethod:
		r.putJob = new(pb.PutJobRequest)
		return r.putJob, new(pb.PutJobResponse)
	case processBatchMethod:
		request, response := new(pb.ProcessBatchRequest), new(pb.ProcessBatchResponse)
		r.requests = append(r.requests, request)
		r.responses = append(r.responses, response)
		return request, response
	default:
		// A message keeps the fields that it does not know, so an empty one can carry any other.
		return new(emptypb.Empty), new(emptypb.Empty)
	}
}

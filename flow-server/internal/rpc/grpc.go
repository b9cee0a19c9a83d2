package rpc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
	"github.com/flowgo/flowgo/proto/companionpb"
)

const (
	// socketBuffer lets a usual batch pass in one or two system calls.
	socketBuffer = 512 << 10
	// flowWindow is above the worker's default batch of 10 MiB.
	flowWindow = 16 << 20
)

// NewServer returns a gRPC server of the service.
func NewServer(s *Service) *grpc.Server {
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.ForceServerCodecV2(codec{}),
		experimental.BufferPool(wire.Pool),
		grpc.ReadBufferSize(socketBuffer),
		grpc.WriteBufferSize(socketBuffer),
		// Fixed windows spare the pings and updates by which gRPC would find their size.
		grpc.StaticStreamWindowSize(flowWindow),
		grpc.StaticConnWindowSize(flowWindow),
		// Standing goroutines keep their grown stacks. When all are busy, gRPC starts another.
		grpc.NumStreamWorkers(uint32(4*runtime.GOMAXPROCS(0))),
	)
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: companionpb.ServiceName,
		Methods: []grpc.MethodDesc{
			method(s, "ProcessBatch", s.processBatch),
			method(s, "CompanionInfo", s.companionInfo),
			method(s, "PutJob", s.putJob),
			method(s, "RemoveJob", s.removeJob),
			method(s, "ListJobs", s.listJobs),
			method(s, "ResourceExecute", s.resourceExecute),
			method(s, "GetJfr", s.getJfr),
		},
	}, nil)
	return server
}

func method[Request, Response any](s *Service, name string, handle func(context.Context, *Request) (Response, error)) grpc.MethodDesc {
	return grpc.MethodDesc{
		MethodName: name,
		Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (_ any, err error) {
			var panicked error
			defer func() {
				if panicked != nil {
					err = errors.New(host.Abridge(s.Services.Secrets.Text(panicked.Error()), maxStatusText))
				}
			}()
			defer host.Recover(&panicked) // even the methods of a user's error can panic
			request := new(Request)
			if err := decode(request); err != nil {
				return nil, err
			}
			return handle(ctx, request)
		},
	}
}

// failNow answers a call whose handler will not return. gRPC would leave it open until its deadline.
func failNow(ctx context.Context, err error) {
	if stream, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ WriteStatus(*status.Status) error }); ok {
		_ = stream.WriteStatus(status.Convert(err)) // the worker may be gone
	}
}

// batchRequest receives a ProcessBatch request from the codec.
type batchRequest struct{ *wire.Request }

// codec hands batches to package wire, and all other messages to generated code.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Unmarshal(data mem.BufferSlice, v any) (err error) {
	switch v := v.(type) {
	case *batchRequest:
		v.Request, err = wire.ParseRequest(data)
		return err
	case proto.Message:
		return proto.Unmarshal(data.Materialize(), v)
	}
	return fmt.Errorf("cannot decode into %T", v)
}

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	switch v := v.(type) {
	case mem.BufferSlice:
		return v, nil
	case proto.Message:
		data, err := proto.Marshal(v)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	return nil, fmt.Errorf("cannot encode %T", v)
}

package main

import (
	"context"
	"math"
	"net"
	"os"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-server/server"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

// startStock starts the yardstick: grpc-go and the generated protobuf code at their defaults. It parses each request and
// serializes a response that it already has. It reads no row, so an SDK that is built that way can only cost more.
func startStock(ctx context.Context, response *pb.ProcessBatchResponse) (*subject, error) {
	data, err := proto.Marshal(response)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "flowgo-compare-")
	if err != nil {
		return nil, err
	}
	// The child has read the file once it listens.
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return nil, err
	}
	return startSelf(ctx, stock, file.Name())
}

func serveStock(responseFile string) error {
	data, err := os.ReadFile(responseFile)
	if err != nil {
		return err
	}
	response := new(pb.ProcessBatchResponse)
	if err := proto.Unmarshal(data, response); err != nil {
		return err
	}
	config, err := server.ConfigFromEnv()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(config.Port)))
	if err != nil {
		return err
	}

	processBatch := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return response, decode(new(pb.ProcessBatchRequest))
	}
	plain := grpc.NewServer(grpc.MaxRecvMsgSize(math.MaxInt32))
	plain.RegisterService(&grpc.ServiceDesc{
		ServiceName: pb.ServiceName,
		Methods:     []grpc.MethodDesc{{MethodName: "ProcessBatch", Handler: processBatch}},
	}, nil)
	return plain.Serve(listener)
}

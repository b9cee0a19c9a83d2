package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/worker"
	pb "github.com/flowgo/flowgo/proto/companionpb"
)

const (
	putJobMethod       = "/" + pb.ServiceName + "/PutJob"
	processBatchMethod = "/" + pb.ServiceName + "/ProcessBatch"
)

//go:embed companion.py
var pythonCompanion string

// A subject is a running server, and a connection to it.
type subject struct {
	process *worker.Process
	pid     int
	conn    *grpc.ClientConn
}

// startSelf starts this program in a role.
func startSelf(ctx context.Context, role string, args ...string) (*subject, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return start(ctx, &worker.Process{Command: append([]string{self}, args...), Env: []string{roleVariable + "=" + role}})
}

func startPython(ctx context.Context, interpreter string) (*subject, error) {
	return start(ctx, &worker.Process{Command: []string{interpreter, "-I", "-c", pythonCompanion}})
}

func start(ctx context.Context, process *worker.Process) (*subject, error) {
	s := &subject{process: process}
	process.OnStart = func(pid, _, _ int) { s.pid = pid }
	addr, err := process.Start(ctx, worker.Launch{Config: &yson.Node{Kind: yson.KindMap}})
	if err != nil {
		return nil, err
	}
	s.conn, err = grpc.NewClient("passthrough:///"+addr,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, errors.Join(err, process.Kill())
	}
	return s, nil
}

// stop ends the process. A call has already reported it if that had ended by itself.
func (s *subject) stop() {
	_ = s.conn.Close()
	_ = s.process.Kill()
}

func (s *subject) call(ctx context.Context, method string, request, response proto.Message) error {
	return s.conn.Invoke(ctx, method, request, response)
}

// cpuTime returns what all the threads of the process have used so far, in user mode and in the kernel.
func (s *subject) cpuTime() (time.Duration, error) {
	// This is the id that clock_getcpuclockid(3) gives on Linux.
	clock := ^int32(s.pid)<<3 | 2
	var used unix.Timespec
	if err := unix.ClockGettime(clock, &used); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d: %w", s.pid, err)
	}
	return time.Duration(used.Nano()), nil
}

package tuning

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

func TestConnectionsAreNotPaced(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener = WithRawSyscalls(listener)
	defer func() { _ = listener.Close() }()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = accepted.Close() }()
	var control string
	_ = accepted.(*rawConn).socket.Control(func(fd uintptr) {
		control, err = unix.GetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION)
	})
	if control != "reno" {
		t.Errorf("the congestion control is %q (%v)", control, err)
	}
}

func TestRawConnectionEchoesMoreThanTheSocketHolds(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := WithRawSyscalls(listener).Accept()
	if err != nil {
		t.Fatal(err)
	}
	conn, sent, echoed := accepted.(*rawConn), bytes.Repeat([]byte("0123456"), 2<<20), make(chan []byte)
	go func() {
		_, _ = client.Write(sent)
		_ = client.(*net.TCPConn).CloseWrite()
		all, _ := io.ReadAll(client)
		_ = client.Close()
		echoed <- all
	}()

	var received []byte
	for {
		buffer, n, err := conn.ReadOnReady(1<<16, wire.Pool)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		received = append(received, (*buffer)[:n]...)
		wire.Pool.Put(buffer)
	}
	if n, err := conn.Write(received); n != len(sent) || err != nil || conn.Close() != nil {
		t.Fatal(n, err)
	}
	if !bytes.Equal(<-echoed, sent) {
		t.Error("the echo differs")
	}
	_, _, readErr := conn.ReadOnReady(1<<16, wire.Pool)
	if _, writeErr := conn.Write(sent); !errors.Is(readErr, net.ErrClosed) || !errors.Is(writeErr, net.ErrClosed) {
		t.Error(readErr, writeErr)
	}
}

// watchedListener counts how its connections are read.
type watchedListener struct {
	net.Listener
	plain, onReady atomic.Int32
}

type watchedConn struct {
	*rawConn
	counts *watchedListener
}

func (l *watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return watchedConn{conn.(*rawConn), l}, nil
}

func (c watchedConn) Read(b []byte) (int, error) {
	c.counts.plain.Add(1)
	return c.rawConn.Read(b)
}

func (c watchedConn) ReadOnReady(size int, pool mem.BufferPool) (*[]byte, int, error) {
	c.counts.onReady.Add(1)
	return c.rawConn.ReadOnReady(size, pool)
}

// gRPC finds ReadOnReady by an interface of its own. If a new version stopped doing so, only speed would show it.
func TestGRPCReadsThroughRawSyscalls(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	watched, server := &watchedListener{Listener: WithRawSyscalls(listener)}, grpc.NewServer()
	go func() { _ = server.Serve(watched) }()
	defer server.Stop()
	client, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	for range 20 {
		_ = client.Invoke(t.Context(), "/no.Service/Method", &emptypb.Empty{}, &emptypb.Empty{})
	}
	if plain, onReady := watched.plain.Load(), watched.onReady.Load(); onReady < 20 || plain > 2 {
		t.Errorf("%d plain reads, and %d through ReadOnReady", plain, onReady)
	}
}

package rpc

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"

	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

func TestQuickConnectionEchoesMoreThanTheSocketHolds(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	accepted, err := Quicken(listener).Accept()
	if err != nil {
		t.Fatal(err)
	}
	conn, sent, echoed := accepted.(*quickConn), bytes.Repeat([]byte("0123456"), 2<<20), make(chan []byte)
	go func() {
		_, _ = client.Write(sent)
		_ = client.(*net.TCPConn).CloseWrite()
		all, _ := io.ReadAll(client)
		_ = client.Close()
		echoed <- all
	}()

	var received []byte
	for {
		buffer, n, err := conn.ReadOnReady(socketBuffer, wire.Pool)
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
	_, _, readErr := conn.ReadOnReady(socketBuffer, wire.Pool)
	if _, writeErr := conn.Write(sent); !errors.Is(readErr, net.ErrClosed) || !errors.Is(writeErr, net.ErrClosed) {
		t.Error(readErr, writeErr)
	}
}

package rpc

import (
	"io"
	"net"
	"os"
	"syscall"

	"google.golang.org/grpc/mem"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
)

// Quicken makes a TCP listener's connections read and write without telling the scheduler.
//
// A loopback call never blocks, but it lasts long enough for the runtime's monitor to think so. The
// monitor then moves the work to another thread and polls every 20 µs, which costs more than the
// call. The race detector learns of ordinary socket calls only, so this is not for a server whose
// client is in the same process.
func Quicken(listener net.Listener) net.Listener { return quickListener{listener} }

type quickListener struct{ net.Listener }

func (l quickListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	socket, err := conn.(syscall.Conn).SyscallConn()
	c := &quickConn{Conn: conn, socket: socket}
	c.reader.try, c.writer.try = c.reader.read, c.writer.write
	return c, err
}

// quickConn has one reader and one writer at a time, as gRPC has.
type quickConn struct {
	net.Conn
	socket         syscall.RawConn
	reader, writer transfer
}

// transfer is the read or the write in progress. It is kept, so that no call allocates.
type transfer struct {
	try   func(fd uintptr) (done bool)
	n     int
	errno syscall.Errno

	size   int // of a read
	pool   mem.BufferPool
	buffer *[]byte

	data []byte // of a write
}

// ReadOnReady is how gRPC reads a connection without keeping a buffer for it while it is idle.
func (c *quickConn) ReadOnReady(size int, pool mem.BufferPool) (buffer *[]byte, n int, err error) {
	t := &c.reader
	t.size, t.pool = size, pool
	err = c.socket.Read(t.try)
	switch buffer, t.buffer = t.buffer, nil; {
	case err != nil:
		return nil, 0, err
	case t.errno != 0:
		return nil, 0, os.NewSyscallError("read", t.errno)
	case t.n == 0:
		return nil, 0, io.EOF
	}
	return buffer, t.n, nil
}

func (t *transfer) read(fd uintptr) bool {
	t.buffer = t.pool.Get(t.size)
	if t.n, t.errno = raw.Transfer(syscall.SYS_READ, fd, *t.buffer); t.n <= 0 {
		t.pool.Put(t.buffer)
		t.buffer = nil
	}
	return t.errno != syscall.EAGAIN
}

func (c *quickConn) Write(data []byte) (int, error) {
	t := &c.writer
	t.data, t.n = data, 0
	err := c.socket.Write(t.try)
	if t.data = nil; err == nil && t.errno != 0 {
		err = os.NewSyscallError("write", t.errno)
	}
	return t.n, err
}

func (t *transfer) write(fd uintptr) bool {
	for t.errno = 0; t.n < len(t.data) && t.errno == 0; {
		var n int
		if n, t.errno = raw.Transfer(syscall.SYS_WRITE, fd, t.data[t.n:]); n > 0 {
			t.n += n
		}
	}
	return t.errno != syscall.EAGAIN
}

package tuning

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"google.golang.org/grpc/mem"
)

// WithRawSyscalls makes a TCP listener's connections read and write without telling the scheduler.
//
// A loopback call never blocks, but it lasts long enough for the runtime's monitor to think so. The
// monitor then moves the work to another thread and polls every 20 µs, which costs more than the
// call. The race detector learns of ordinary socket calls only, so this is not for a server whose
// client is in the same process.
func WithRawSyscalls(listener net.Listener) net.Listener { return rawListener{listener} }

type rawListener struct{ net.Listener }

func (l rawListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	socket, err := conn.(syscall.Conn).SyscallConn()
	c := &rawConn{Conn: conn, socket: socket}
	c.reader.try, c.writer.try = c.reader.read, c.writer.write
	return c, err
}

// rawConn has one reader and one writer at a time, as gRPC has.
type rawConn struct {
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
func (c *rawConn) ReadOnReady(size int, pool mem.BufferPool) (*[]byte, int, error) {
	t := &c.reader
	t.size, t.pool = size, pool
	err := c.socket.Read(t.try)
	buffer := t.buffer
	t.buffer = nil
	switch {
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
	t.n, t.errno = rawTransfer(syscall.SYS_READ, fd, *t.buffer)
	if t.n == 0 {
		t.pool.Put(t.buffer)
		t.buffer = nil
	}
	return t.errno != syscall.EAGAIN
}

func (c *rawConn) Write(data []byte) (int, error) {
	t := &c.writer
	t.data, t.n = data, 0
	err := c.socket.Write(t.try)
	t.data = nil
	if err == nil && t.errno != 0 {
		err = os.NewSyscallError("write", t.errno)
	}
	return t.n, err
}

func (t *transfer) write(fd uintptr) bool {
	t.errno = 0
	for t.n < len(t.data) && t.errno == 0 {
		var n int
		n, t.errno = rawTransfer(syscall.SYS_WRITE, fd, t.data[t.n:])
		t.n += n
	}
	return t.errno != syscall.EAGAIN
}

// rawTransfer makes the call read or write on a non-blocking descriptor. It returns 0 with an error.
func rawTransfer(trap, fd uintptr, b []byte) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
		if errno != syscall.EINTR {
			return max(int(n), 0), errno
		}
	}
}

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
func WithRawSyscalls(listener net.Listener) net.Listener {
	sendUnpaced(listener)
	return rawListener{listener}
}

// sendUnpaced gives the listener's connections Reno as their congestion control, which every kernel has and
// any user may choose. Loopback has no congestion, but where the system's choice is BBR, that spaces
// the packets out with timers, which costs a tenth of a batch of large rows. A connection keeps those
// timers once it has them, so the choice is made before it exists. If it is refused, only speed is lost.
func sendUnpaced(listener net.Listener) {
	if socket, err := listener.(syscall.Conn).SyscallConn(); err == nil {
		_ = socket.Control(func(fd uintptr) {
			_ = syscall.SetsockoptString(int(fd), syscall.IPPROTO_TCP, syscall.TCP_CONGESTION, "reno")
		})
	}
}

type rawListener struct{ net.Listener }

func (l rawListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return RawConn(conn)
}

// RawConn is [WithRawSyscalls] for one TCP connection.
func RawConn(conn net.Conn) (net.Conn, error) {
	socket, err := conn.(syscall.Conn).SyscallConn()
	return &rawConn{conn, socket}, err
}

// rawConn makes its own calls. When one of them returns EAGAIN, socket waits and tries it again.
type rawConn struct {
	net.Conn
	socket syscall.RawConn
}

// ReadOnReady is how gRPC reads a connection without keeping a buffer for it while it is idle.
func (c *rawConn) ReadOnReady(size int, pool mem.BufferPool) (buffer *[]byte, n int, err error) {
	var errno syscall.Errno
	err = c.socket.Read(func(fd uintptr) (done bool) {
		buffer = pool.Get(size)
		n, errno = rawTransfer(syscall.SYS_READ, fd, *buffer)
		if n == 0 {
			pool.Put(buffer)
		}
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return nil, 0, err
	case errno != 0:
		return nil, 0, os.NewSyscallError("read", errno)
	case n == 0:
		return nil, 0, io.EOF
	}
	return buffer, n, nil
}

func (c *rawConn) Write(data []byte) (written int, err error) {
	var errno syscall.Errno
	err = c.socket.Write(func(fd uintptr) (done bool) {
		errno = 0
		for written < len(data) && errno == 0 {
			var n int
			n, errno = rawTransfer(syscall.SYS_WRITE, fd, data[written:])
			written += n
		}
		return errno != syscall.EAGAIN
	})
	if err == nil && errno != 0 {
		err = os.NewSyscallError("write", errno)
	}
	return written, err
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

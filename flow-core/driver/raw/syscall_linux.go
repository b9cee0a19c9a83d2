package raw

import (
	"syscall"
	"time"
	"unsafe"
)

// These system calls never block, so they need not tell the scheduler. Telling it wakes its monitor
// thread, which costs more than the call.

// Transfer makes the call read or write on a non-blocking descriptor.
func Transfer(trap, fd uintptr, b []byte) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
		if errno != syscall.EINTR {
			return int(n), errno
		}
	}
}

// Clock reads a clock by its id. It returns 0 if there is no such clock.
func Clock(id uintptr) time.Duration {
	var now syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, id, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

package raw

import (
	"syscall"
	"unsafe"
)

// Transfer makes the system call read or write on a descriptor that never blocks, without telling
// the scheduler.
func Transfer(trap, fd uintptr, b []byte) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
		if errno != syscall.EINTR {
			return int(n), errno
		}
	}
}

package tuning

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	canPin               = true
	processClock clockID = unix.CLOCK_PROCESS_CPUTIME_ID
	ownClock     clockID = unix.CLOCK_THREAD_CPUTIME_ID
)

type clockID int32

// threadClock returns the CPU clock of this thread, by the id that other threads can read it with.
// It is what pthread_getcpuclockid gives.
func threadClock() clockID {
	const perThread, scheduled = 4, 2
	return ^clockID(unix.Gettid())<<3 | perThread | scheduled
}

// read never blocks, so it need not tell the scheduler. It returns 0 if there is no such clock.
func (c clockID) read() time.Duration {
	var now unix.Timespec
	unix.RawSyscallNoError(unix.SYS_CLOCK_GETTIME, uintptr(c), uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

package tuning

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowgo/flowgo/flow-core/driver/raw"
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

func (c clockID) read() time.Duration { return raw.Clock(uintptr(c)) }

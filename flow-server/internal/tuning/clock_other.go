//go:build !linux

package tuning

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Only Linux lets one thread read the clock of another.
	canPin               = false
	processClock clockID = unix.CLOCK_PROCESS_CPUTIME_ID
	ownClock     clockID = unix.CLOCK_THREAD_CPUTIME_ID
)

type clockID int32

func threadClock() clockID { return ownClock }

func (c clockID) read() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(int32(c), &now) // without it, zero is a safe figure
	return time.Duration(now.Nano())
}

//go:build !linux

package job

import (
	"time"

	"golang.org/x/sys/unix"
)

func threadCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // without it, zero is a safe figure
	return time.Duration(now.Nano())
}

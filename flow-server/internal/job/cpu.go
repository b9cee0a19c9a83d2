package job

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// The worker balances jobs by the CPU time that they report. Reading a thread's clock takes two
// system calls, which a tiny batch would feel. So once a job's small batches have been brief for a
// while, too brief to have waited for anything, the wall clock stands in until one is not.
const (
	briefInputs = 64
	briefTime   = 200 * time.Microsecond
	briefStreak = 16
)

// meter measures the CPU time of one job's batches.
type meter struct{ streak int }

type reading struct {
	wall   time.Time
	thread threadClock
	exact  bool
}

func (m *meter) start(small bool) reading {
	r := reading{exact: !small || m.streak < briefStreak}
	if r.exact {
		r.thread = startThreadClock()
	}
	r.wall = time.Now()
	return r
}

func (m *meter) stop(r reading) time.Duration {
	elapsed := time.Since(r.wall)
	if m.streak++; elapsed > briefTime {
		m.streak = 0
	}
	if r.exact {
		return r.thread.stop()
	}
	return min(elapsed, briefTime)
}

// threadClock keeps a goroutine on its thread, and measures that thread.
type threadClock struct{ started time.Duration }

func startThreadClock() threadClock {
	runtime.LockOSThread()
	return threadClock{threadCPU()}
}

func (c threadClock) stop() time.Duration {
	defer runtime.UnlockOSThread()
	return threadCPU() - c.started
}

func threadCPU() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // without it, zero is a safe figure
	return time.Duration(now.Nano())
}

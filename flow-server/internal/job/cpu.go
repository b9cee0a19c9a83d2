package job

import (
	"runtime"
	"time"
)

// The worker balances jobs by the CPU time that they report. Measuring it takes two system calls and
// pins the goroutine, which a brief batch would feel. So while a job's batches are brief, only some
// are measured, and the others are taken to cost as much per byte as the latest of those.
const (
	briefTime    = 5 * time.Millisecond
	measureEvery = 8
)

// meter measures the CPU time of one job's batches.
type meter struct {
	skip    int // how many batches may still go unmeasured
	perByte float64
}

type reading struct {
	wall   time.Time
	thread threadClock
	exact  bool
}

func (m *meter) start(exact bool) reading {
	r := reading{wall: time.Now(), exact: exact || m.skip == 0}
	if r.exact {
		r.thread = startThreadClock()
	}
	return r
}

func (m *meter) stop(r reading, requestSize int) (cpu time.Duration) {
	size, elapsed := float64(max(requestSize, 1)), time.Since(r.wall)
	if r.exact {
		cpu = r.thread.stop()
		m.skip, m.perByte = measureEvery, float64(cpu)/size
	} else {
		cpu = min(time.Duration(m.perByte*size), elapsed)
	}
	if m.skip--; elapsed > briefTime {
		m.skip = 0
	}
	return cpu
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

package tuning

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// The worker balances jobs by the CPU time that they report, and Go has no clock for a goroutine.
// So a call is measured in two parts, and no nanosecond is counted twice:
//
//   - Its own goroutine is pinned to its thread, and gets that thread's time. A pinned call keeps its
//     thread while it waits, so only a few are pinned at once.
//   - The goroutines that are not pinned share what the process uses meanwhile outside the pinned
//     threads. A job's share goes by how busy it was when it was last pinned.
const (
	maxPinned = 32
	// maxPinnedWaiting leaves the other threads to the jobs that compute, whose figures matter most.
	maxPinnedWaiting = maxPinned / 2
	// busy is the weight of a goroutine that never waits. One that always does has the weight 1.
	busy = 1000
	// A call that is over in less than waitingTime is taken to be busy.
	waitingTime = 10 * time.Millisecond
)

// Meter measures the CPU time of one job's calls, one at a time. The zero value is ready.
type Meter struct {
	// NoThreadClock never pins a call.
	NoThreadClock bool

	idle int // how far the latest pinned call was below busy

	began  time.Time
	pinned bool
	thread pinnedThread
	weight int // of the goroutines that are not pinned
	share  float64
}

// Start begins to measure a call on that many goroutines. The calling one ends that with Stop.
func (m *Meter) Start(goroutines int) {
	limit := maxPinned
	if m.idle > busy*9/10 {
		limit = maxPinnedWaiting
	}
	m.began = time.Now()
	m.pinned = canPin && !m.NoThreadClock && m.pin(limit)
	if m.pinned {
		goroutines--
	}
	m.weight = goroutines * (busy - m.idle)
	if m.weight > 0 {
		m.share = shared.change(m.weight)
	}
}

// Stop returns the CPU time since Start.
func (m *Meter) Stop() (cpu time.Duration) {
	if m.pinned {
		cpu = ownClock.read() - m.thread.started
		shared.remove(m.thread, cpu)
		runtime.UnlockOSThread()
		m.idle = 0
		if elapsed := time.Since(m.began); elapsed > waitingTime {
			m.idle = min(max(busy-int(busy*cpu/elapsed), 0), busy-1)
		}
	}
	if m.weight > 0 {
		cpu += time.Duration((shared.change(-m.weight) - m.share) * float64(m.weight))
	}
	return cpu
}

// pin ties the goroutine to its thread, unless limit calls are pinned already.
func (m *Meter) pin(limit int) bool {
	runtime.LockOSThread()
	m.thread = pinnedThread{threadClock(), ownClock.read()}
	added := shared.add(m.thread, limit)
	if !added {
		runtime.UnlockOSThread()
	}
	return added
}

// pinnedThread is the thread of a pinned call, with the reading of its clock when the call began.
type pinnedThread struct {
	clock   clockID
	started time.Duration
}

// ledger divides the CPU time outside the pinned threads among the goroutines that are not pinned.
type ledger struct {
	mu      sync.Mutex
	pinned  []pinnedThread
	ended   time.Duration // the time of all pinned calls that have ended
	weight  int           // of all that are running
	divided time.Duration // the latest reading
	share   float64       // the nanoseconds that a weight of 1 would have got, had it run from the start
}

var shared ledger

// add records a pinned thread, and reports whether there was room. Every batch calls add and remove,
// so they make no system call under the lock.
func (l *ledger) add(thread pinnedThread, limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pinned) >= limit {
		return false
	}
	l.pinned = append(l.pinned, thread)
	return true
}

func (l *ledger) remove(thread pinnedThread, used time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pinned = slices.DeleteFunc(l.pinned, func(t pinnedThread) bool { return t == thread })
	l.ended += used
}

// change adds or removes weight, and returns the share up to now.
func (l *ledger) change(weight int) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := processClock.read() - l.ended
	for _, thread := range l.pinned {
		now -= thread.clock.read() - thread.started
	}
	now = max(now, l.divided) // the clocks are not read at one instant
	if l.weight > 0 {
		l.share += float64(now-l.divided) / float64(l.weight)
	}
	l.weight += weight
	l.divided = now
	return l.share
}

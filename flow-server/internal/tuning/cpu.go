// Package tuning holds what reaches below Go's usual interfaces to make a companion cheap, or to measure it.
package tuning

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// The worker balances jobs by the CPU time that they report, and Go has no clock for a goroutine.
// So a call is measured in one of two ways, and no nanosecond is counted twice:
//
//   - It is pinned to its thread, and gets that thread's time. A pinned call keeps its thread while it
//     waits, so only a few are pinned at once.
//   - Otherwise it shares, with the other such calls that run meanwhile, what the process uses
//     outside the pinned threads.
const (
	maxPinned = 32
	// maxPinnedWaiting leaves the other threads to the jobs that compute, whose figures matter most.
	maxPinnedWaiting = maxPinned / 2
	// A call waits if it takes waitingTime, and computes for less than a tenth of its time.
	waitingTime = 10 * time.Millisecond
)

// Meter measures the CPU time of one job's calls, one at a time. The zero value is ready.
type Meter struct {
	waits bool // the latest pinned call mostly waited

	began  time.Time
	thread *pinnedThread // or nil
	share  time.Duration
}

// Start begins a measurement, which the same goroutine ends with Stop. A call that spreads its work
// over goroutines cannot be measured by its thread.
func (m *Meter) Start(spreads bool) {
	limit := maxPinned
	if m.waits {
		limit = maxPinnedWaiting
	}
	m.thread = nil
	if canPin && !spreads {
		m.began, m.thread = time.Now(), pin(limit)
	}
	if m.thread == nil {
		m.share = shared.change(+1)
	}
}

// Stop returns the CPU time since Start.
func (m *Meter) Stop() time.Duration {
	if m.thread == nil {
		return shared.change(-1) - m.share
	}
	cpu, elapsed := m.thread.unpin(), time.Since(m.began)
	m.waits = elapsed > waitingTime && cpu < elapsed/10
	return cpu
}

// pinnedThread is a place for one pinned call.
type pinnedThread struct {
	bit uint32

	mu      sync.Mutex
	clock   clockID // 0 while the place is free
	started time.Duration
	total   time.Duration // of the calls that have ended
}

var (
	threads [maxPinned]pinnedThread
	taken   atomic.Uint32 // a bit for each of threads
)

// pin returns nil if the first limit places are taken.
func pin(limit int) *pinnedThread {
	for {
		before := taken.Load()
		free := bits.TrailingZeros32(^before)
		if free >= limit {
			return nil
		}
		if !taken.CompareAndSwap(before, before|1<<free) {
			continue
		}
		runtime.LockOSThread()
		t := &threads[free]
		t.mu.Lock()
		t.bit, t.clock = 1<<free, threadClock()
		t.started = ownClock.read()
		t.mu.Unlock()
		return t
	}
}

func (t *pinnedThread) unpin() time.Duration {
	t.mu.Lock()
	cpu := ownClock.read() - t.started
	t.clock, t.total = 0, t.total+cpu
	t.mu.Unlock()
	runtime.UnlockOSThread()
	taken.And(^t.bit)
	return cpu
}

// used returns the time of all calls in this place, the running one included.
func (t *pinnedThread) used() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clock == 0 {
		return t.total
	}
	return t.total + t.clock.read() - t.started
}

// ledger divides the CPU time outside the pinned threads among the calls that are not pinned.
type ledger struct {
	mu      sync.Mutex
	calls   int
	divided time.Duration // the latest reading
	share   time.Duration // what a call would have got, had it run from the start
}

var shared ledger

// change adds or removes a call, and returns the share up to now.
func (l *ledger) change(calls int) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := processClock.read()
	for i := range threads {
		now -= threads[i].used()
	}
	now = max(now, l.divided) // the clocks are not read at one instant
	if l.calls > 0 {
		l.share += (now - l.divided) / time.Duration(l.calls)
	}
	l.calls, l.divided = l.calls+calls, now
	return l.share
}

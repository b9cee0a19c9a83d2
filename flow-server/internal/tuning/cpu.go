package tuning

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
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
	thread *pinnedThread // or nil
	weight int           // of the goroutines that are not pinned
	share  float64
}

// Start begins to measure a call on that many goroutines. The calling one ends that with Stop.
func (m *Meter) Start(goroutines int) {
	limit := maxPinned
	if m.idle > busy*9/10 {
		limit = maxPinnedWaiting
	}
	m.thread = nil
	if canPin && !m.NoThreadClock {
		m.began, m.thread = time.Now(), pin(limit)
	}
	if m.thread != nil {
		goroutines--
	}
	m.weight = goroutines * (busy - m.idle)
	if m.weight > 0 {
		m.share = shared.change(m.weight)
	}
}

// Stop returns the CPU time since Start.
func (m *Meter) Stop() (cpu time.Duration) {
	if m.thread != nil {
		cpu, m.idle = m.thread.unpin(), 0
		if elapsed := time.Since(m.began); elapsed > waitingTime {
			m.idle = min(max(busy-int(busy*cpu/elapsed), 0), busy-1)
		}
	}
	if m.weight > 0 {
		cpu += time.Duration((shared.change(-m.weight) - m.share) * float64(m.weight))
	}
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

// ledger divides the CPU time outside the pinned threads among the goroutines that are not pinned.
type ledger struct {
	mu      sync.Mutex
	weight  int           // of all that are running
	divided time.Duration // the latest reading
	share   float64       // the nanoseconds that a weight of 1 would have got, had it run from the start
}

var shared ledger

// change adds or removes weight, and returns the share up to now.
func (l *ledger) change(weight int) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := processClock.read()
	for i := range threads {
		now -= threads[i].used()
	}
	now = max(now, l.divided) // the clocks are not read at one instant
	if l.weight > 0 {
		l.share += float64(now-l.divided) / float64(l.weight)
	}
	l.weight += weight
	l.divided = now
	return l.share
}

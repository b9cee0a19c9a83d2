package run

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
)

// TuneProcess sets Go's runtime up for runs, except where the user has. It is for a process that does nothing else.
func TuneProcess() {
	if os.Getenv("GOGC") == "" {
		isPaced.Store(true)
		paceCollector()
	}
	// The worker and the companion take turns, so half of the cores are enough.
	// Waking a thread on another core for each step of a call costs a tenth of the worker's CPU.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2))
	}
}

const (
	// The heap may outgrow what is live by leastHeadroom, so that a tiny one is not collected every few batches.
	leastHeadroom = 32 << 20
	// Go's own pace doubles the heap. Its first cheapHeap bytes are so quick to collect that they get no such room.
	cheapHeap = 32 << 20
	// Go reckons with at least this much, whatever is live.
	leastLive = 4 << 20
)

var (
	isPaced atomic.Bool
	// tightHeaps counts the runs that hold their state twice.
	tightHeaps atomic.Int32
)

// paceCollector sets the pace, and runs again after the next collection.
func paceCollector() {
	setPace()
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}

func setPace() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int(sample[0].Value.Uint64()), leastLive)
	headroom := live - cheapHeap
	if tightHeaps.Load() > 0 {
		headroom = live / 4
	}
	debug.SetGCPercent(max(headroom, leastHeadroom) / (live / 100))
}

// tightenHeap has the collector run more often until relax is first called.
// Loading and saving hold all state twice, and at the usual pace the heap would reach twice that.
func tightenHeap() (relax func()) {
	tightHeaps.Add(1)
	if isPaced.Load() {
		setPace()
	}
	return sync.OnceFunc(func() { tightHeaps.Add(-1) })
}

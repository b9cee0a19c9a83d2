package run

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	// usualGCPercent is how far the heap may outgrow what is live. State has few pointers, so collections are cheap.
	usualGCPercent = 50
	// tightGCPercent is the same while there are two copies of the state.
	tightGCPercent = 25
)

// ballast is never touched and so costs nothing, but spaces out the collections of a small heap.
var ballast []byte

// TuneProcess sets Go's runtime up for runs, except where the user has. It is for a process that does nothing else.
func TuneProcess() {
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, 24<<20)
		debug.SetGCPercent(usualGCPercent)
	}
	// The worker and the companion take turns, so half of the cores are enough.
	// Waking a thread on another core for each step of a call costs a sixth of the worker's CPU.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2))
	}
}

// tightenHeap has the collector run more often until relax is first called, unless the user has set its pace.
// Loading and saving hold all state twice, and at Go's own pace the heap would reach twice that.
func tightenHeap() (relax func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	usual := debug.SetGCPercent(tightGCPercent)
	return sync.OnceFunc(func() { debug.SetGCPercent(usual) })
}

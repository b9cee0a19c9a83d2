package run

import (
	"os"
	"runtime/debug"
	"sync"
)

// tightGCPercent is how far the heap may outgrow what is live while there are two copies of the state.
const tightGCPercent = 25

// tightenHeap has the collector run more often until relax is first called, unless the user has set its pace.
// Loading and saving hold all state twice, and at Go's own pace the heap would reach twice that.
func tightenHeap() (relax func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	usual := debug.SetGCPercent(tightGCPercent)
	return sync.OnceFunc(func() { debug.SetGCPercent(usual) })
}

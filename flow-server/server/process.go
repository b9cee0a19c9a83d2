package server

import (
	"errors"
	"math"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/tuning"
)

const (
	// tendPeriod is how often the parent is checked. The heap is checked every heapPeriods-th time.
	tendPeriod  = time.Second
	heapPeriods = 5
	// fewestThreads leaves the transport a thread while a handler runs.
	fewestThreads = 2
)

var errOrphaned = errors.New("the worker that spawned this companion has died")

// limitThreads keeps Go from running code on more threads than the job has CPUs. Without a quota it
// sizes itself to the whole host. A user's own GOMAXPROCS takes precedence.
func limitThreads() {
	cpus, err := strconv.ParseFloat(strings.TrimSpace(os.Getenv(cpuLimitVariable)), 64)
	if err != nil || cpus <= 0 || os.Getenv("GOMAXPROCS") != "" {
		return
	}
	if threads := max(math.Ceil(cpus), fewestThreads); threads < float64(runtime.GOMAXPROCS(0)) {
		runtime.GOMAXPROCS(int(threads))
	}
}

// tendProcess looks after the process until stop is closed, or until its parent has died. Nothing
// tells a companion of that, and it would hold the next worker's port.
func tendProcess(parent int, pacesGC bool, stop <-chan struct{}) error {
	if pacesGC {
		tuning.PaceCollector(stop)
	}
	ticker := time.NewTicker(tendPeriod)
	defer ticker.Stop()
	var heap tuning.HeapTrimmer
	for period := 1; os.Getppid() == parent; period++ {
		select {
		case <-stop:
			return nil
		case <-ticker.C:
		}
		if pacesGC && period%heapPeriods == 0 {
			heap.Trim()
		}
	}
	return errOrphaned
}

package server

import (
	"errors"
	"os"
	"time"
)

const (
	// tendPeriod is how often the parent is checked. The heap is checked every heapPeriods-th time.
	tendPeriod  = time.Second
	heapPeriods = 5
)

var errOrphaned = errors.New("the worker that spawned this companion has died")

// tendProcess looks after the process until stop is closed, or until its parent has died. Nothing
// tells a companion of that, and it would hold the next worker's port.
func tendProcess(parent int, stop <-chan struct{}) error {
	paceCollector(stop)
	ticker := time.NewTicker(tendPeriod)
	defer ticker.Stop()
	var heap heapTrimmer
	for period := 1; os.Getppid() == parent; period++ {
		select {
		case <-stop:
			return nil
		case <-ticker.C:
		}
		if period%heapPeriods == 0 {
			heap.trim()
		}
	}
	return errOrphaned
}

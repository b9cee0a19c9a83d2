package server

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// gcHeadroom is how much more a companion may allocate between collections than Go would let
	// it. Its live heap is often tiny, so it would otherwise collect every few batches.
	gcHeadroom = 32 << 20
	// tendPeriod is how often the parent is checked. The heap is checked every heapPeriods-th time.
	tendPeriod  = time.Second
	heapPeriods = 5
)

var errOrphaned = errors.New("the worker that spawned this companion has died")

// tendProcess looks after the process until stop is closed, or until its parent has died. Nothing
// tells a companion of that, and it would hold the next worker's port.
func tendProcess(parent int, stop <-chan struct{}) error {
	defer runtime.KeepAlive(reserveGCHeadroom())
	ticker := time.NewTicker(tendPeriod)
	defer ticker.Stop()
	settled, allocated := readHeap()
	for period := 1; os.Getppid() == parent; period++ {
		select {
		case <-stop:
			return nil
		case <-ticker.C:
		}
		if period%heapPeriods != 0 {
			continue
		}
		// A quiet process collects rarely, and would keep the memory of a huge batch for minutes.
		held, total := readHeap()
		if held > settled+settled/4+2*gcHeadroom && total-allocated < held/8 {
			runtime.GC() // pools give up their buffers only at the second collection
			debug.FreeOSMemory()
			settled, _ = readHeap()
		}
		allocated = total
	}
	return errOrphaned
}

// reserveGCHeadroom returns memory that counts as live heap, but is never touched and so costs no
// RAM. Unlike a higher GOGC it does not multiply a large heap. A user's own pacing takes precedence.
func reserveGCHeadroom() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, gcHeadroom)
}

// readHeap returns the bytes that the heap holds from the system, and those allocated so far.
func readHeap() (held, allocated uint64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64(), samples[2].Value.Uint64()
}

package tuning

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// gcHeadroom is the least that a companion may allocate between collections. Its live heap is
	// often tiny, so at Go's own pace it would collect every few batches.
	gcHeadroom = 32 << 20
	// A collection costs about the same however little it frees, so the headroom also holds this many of
	// the largest recent batch, up to mostHeadroom. That saves 5% of a batch of 250 KB, and 10% of one of 6 MB.
	batchesInHeadroom = 256
	mostHeadroom      = 80 << 20
	// Go's own pace is 100 percent, and it never collects below 4 MiB times its pace.
	defaultGCPercent = 100
	leastHeapGoal    = 4 << 20

	// The heap profile records a stack for one allocation in so many bytes. At Go's own rate that is 3% of a batch.
	defaultProfileRate = 512 << 10
	profileRate        = 2 << 20
)

// largestBatch is the size of the largest request since the pace was last set.
var largestBatch atomic.Int64

// NoteBatch tells the pacing the size of a request. Of two that come at once it may miss one.
func NoteBatch(size int) {
	if int64(size) > largestBatch.Load() {
		largestBatch.Store(int64(size))
	}
}

// PaceCollector keeps the headroom until stop is closed, by setting the pace anew after each
// collection. A fixed high pace would multiply a large heap. It yields for good to a pace that the
// user sets, with GOGC or with debug.SetGCPercent. It also thins out the heap profile, unless the user has set its rate.
func PaceCollector(stop <-chan struct{}) {
	if runtime.MemProfileRate == defaultProfileRate {
		runtime.MemProfileRate = profileRate
	}
	if os.Getenv("GOGC") == "" {
		pace(stop, defaultGCPercent)
	}
}

// pace sets the pace, and runs again after the next collection. current is the pace that it set last.
func pace(stop <-chan struct{}, current int) {
	if int(readMetrics("/gc/gogc:percent")) != current {
		return
	}
	select {
	case <-stop:
		debug.SetGCPercent(defaultGCPercent)
		return
	default:
	}
	live := readMetrics("/gc/heap/live:bytes", "/gc/scan/globals:bytes", "/gc/scan/stack:bytes")
	headroom := uint64(min(max(batchesInHeadroom*largestBatch.Swap(0), gcHeadroom), mostHeadroom))
	wanted := int(max(headroom*100/max(live, leastHeapGoal), defaultGCPercent))
	wanted -= wanted % 50 // each change stops the world
	if wanted != current {
		debug.SetGCPercent(wanted)
	}
	runtime.AddCleanup(new(*int), func(set int) { pace(stop, set) }, wanted) // this object dies in the next collection
}

// HeapTrimmer gives back the memory of a huge batch. A quiet process collects so rarely that it
// would keep it for minutes. The zero value is ready.
type HeapTrimmer struct{ settled, allocated uint64 }

// Trim frees memory if the heap has grown, and little was allocated since the last call.
func (h *HeapTrimmer) Trim() {
	held, allocated := heldBytes(), readMetrics("/gc/heap/allocs:bytes")
	grown, quiet := held > h.settled+h.settled/4+2*gcHeadroom, allocated-h.allocated < held/8
	h.allocated = allocated
	if grown && quiet {
		runtime.GC() // pools give up their buffers only at the second collection
		debug.FreeOSMemory()
		h.settled = heldBytes()
	}
}

func heldBytes() uint64 {
	return readMetrics("/memory/classes/heap/objects:bytes", "/memory/classes/heap/free:bytes")
}

// readMetrics returns the sum of some of the runtime's metrics.
func readMetrics(names ...string) (sum uint64) {
	samples := make([]metrics.Sample, len(names))
	for i, name := range names {
		samples[i].Name = name
	}
	metrics.Read(samples)
	for _, sample := range samples {
		sum += sample.Value.Uint64()
	}
	return sum
}

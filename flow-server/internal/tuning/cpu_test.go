package tuning

import (
	"crypto/sha256"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func compute() {
	block := make([]byte, 1<<16)
	for range 20 {
		sha256.Sum256(block)
	}
}

func TestCallsNeverReportMoreThanTheProcessUsed(t *testing.T) {
	const calls = 300
	threadsBefore, before := pprof.Lookup("threadcreate").Count(), processClock.read()
	var reported atomic.Int64
	var started, ended sync.WaitGroup
	started.Add(calls)
	for n := range calls {
		ended.Go(func() {
			var m Meter
			m.Start(1 + n%3)
			started.Done()
			started.Wait()
			if n%10 == 0 {
				compute()
			}
			reported.Add(int64(m.Stop()))
		})
	}
	ended.Wait()
	if sum, used := time.Duration(reported.Load()), processClock.read()-before; sum <= 0 || sum > used {
		t.Errorf("the calls report %v, and the process used %v", sum, used)
	}
	if made := pprof.Lookup("threadcreate").Count() - threadsBefore; made > calls/2 {
		t.Errorf("%d waiting calls took %d threads", calls, made)
	}
	if len(shared.pinned) != 0 || shared.weight != 0 {
		t.Error("a call is still being measured")
	}
}

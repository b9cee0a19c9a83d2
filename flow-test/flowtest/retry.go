package flowtest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// OnRetry is called whenever a batch has failed for a cause that may pass, before it is sent again. The
// test makes no pause there, and waited is how long a cluster would by then have paused for that batch.
// So an outage of ten seconds ends in the call in which waited reaches that. If it outlasts the 30
// retries of a cluster, the step fails. For a service's breaker and its Retry-After, those pauses have passed.
//
// Calls come one at a time, but from other goroutines, while other partitions may be running.
func OnRetry(call func(waited time.Duration, cause error)) Option {
	return Option{func(s *settings) {
		s.onRetry = func(retry worker.Retry) { call(retry.Waited, retry.Err) }
	}}
}

// skippedPauses adds up the pauses between attempts that a test has not made. Without it, a resource that
// waits for real time to pass, as an open breaker does, would outlast all the retries.
type skippedPauses struct{ total atomic.Int64 }

// counting returns the worker's OnRetry, given the test's. That may be nil.
func (s *skippedPauses) counting(onRetry func(worker.Retry)) func(worker.Retry) {
	return func(retry worker.Retry) {
		s.total.Add(int64(retry.Pause))
		if onRetry != nil {
			onRetry(retry)
		}
	}
}

func (s *skippedPauses) now() time.Time { return time.Now().Add(time.Duration(s.total.Load())) }

// module offers resources a clock on which the pauses have passed.
func (s *skippedPauses) module() driver.Module {
	offer := func(ctx context.Context, _ driver.Hook, next func(context.Context) error) error {
		return next(context.WithValue(ctx, driver.ClockKey{}, s.now))
	}
	start := func(context.Context, driver.Process) (driver.Extension, error) {
		return driver.Extension{WrapHook: offer}, nil
	}
	return driver.Module{Name: "flowtest.clock", Site: "flowtest", Start: start}
}

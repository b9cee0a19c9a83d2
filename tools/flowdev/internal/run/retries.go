package run

import (
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// reportRetries returns a function that tells the user of each retry. The partitions of a computation
// meet an outage together, and one line does for them all.
func (r *runner) reportRetries() func(worker.Retry) {
	type attempt struct {
		computation string
		number      int
	}
	quietUntil := map[attempt]time.Time{}
	return func(retry worker.Retry) {
		key := attempt{retry.Computation, retry.Attempt}
		if time.Now().Before(quietUntil[key]) {
			return
		}
		quietUntil[key] = time.Now().Add(retry.Pause)
		r.warn("attempt %d of %d at a batch of %s failed, and it is sent again in %v: %v",
			retry.Attempt, retry.Attempts, retry.Computation, retry.Pause.Round(10*time.Millisecond), retry.Err)
	}
}

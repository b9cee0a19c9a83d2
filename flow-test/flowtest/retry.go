package flowtest

import (
	"time"

	"github.com/flowgo/flowgo/flow-server/worker"
)

// OnRetry is called whenever a batch has failed for a cause that may pass, before it is sent again. The
// test makes no pause there, and waited is how long a cluster would by then have paused for that batch.
// So an outage of ten seconds ends in the call in which waited reaches that. If it outlasts the 30
// retries of a cluster, the step fails.
//
// Calls come one at a time, but from other goroutines, while other partitions may be running.
func OnRetry(call func(waited time.Duration, cause error)) Option {
	return Option{func(s *settings) {
		s.onRetry = func(retry worker.Retry) { call(retry.Waited, retry.Err) }
	}}
}

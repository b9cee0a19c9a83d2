package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-server/internal/client"
)

// slowAttempts is how many timeouts a batch may use up in a run without real pauses. It lets a batch
// outlast a pause of the machine, and keeps a test from hanging.
const slowAttempts = 3

// Retry describes a batch that has timed out or failed for a cause that may pass, and is about to be sent again.
type Retry struct {
	Computation string
	// Err is how the attempt failed.
	Err error
	// Attempt is the one that failed, from 1, of at most Attempts.
	Attempt, Attempts int
	// Pause is what a cluster would wait now, and Waited the sum of all the batch's pauses, this one included.
	Pause, Waited time.Duration
}

// retrier sends batches again as the companion manager's backoff says. A cluster does that after any
// failure. Here a bug, which would fail every attempt, is reported at once.
type retrier struct {
	realPauses bool
	onRetry    func(Retry)
	mu         sync.Mutex // lets the jobs of a wave call onRetry one at a time
}

// persist makes attempts until one succeeds, fails for good, or is the last.
func (r *retrier) persist(ctx context.Context, c *client.Client, computation string, attempt func() error) error {
	retry := Retry{Computation: computation, Attempts: max(c.Backoff.Retries, 0) + 1, Pause: c.Backoff.Min}
	began := time.Now()
	for {
		retry.Attempt++
		retry.Err = attempt()
		if !client.MayPass(retry.Err) {
			return retry.Err
		}
		tooSlow := !r.realPauses && retry.Attempt >= slowAttempts && c.Timeout > 0 && time.Since(began) >= slowAttempts*c.Timeout
		if retry.Attempt == retry.Attempts || tooSlow {
			return fmt.Errorf("after %d attempts: %w", retry.Attempt, retry.Err)
		}
		retry.Waited += retry.Pause
		if err := r.pause(ctx, retry); err != nil {
			return err
		}
		retry.Pause = time.Duration(min(float64(retry.Pause)*c.Backoff.Multiplier, float64(c.Backoff.Max)))
	}
}

func (r *retrier) pause(ctx context.Context, retry Retry) error {
	r.announce(retry)
	if !r.realPauses {
		return nil
	}
	select {
	case <-time.After(retry.Pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *retrier) announce(retry Retry) {
	if r.onRetry == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onRetry(retry)
}

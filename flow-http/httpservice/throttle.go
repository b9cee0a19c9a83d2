package httpservice

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxWait bounds a wait that has no deadline, as in a resource's hook. It also bounds Retry-After, so
// that one absurd answer does not stop a pipeline for a day.
const maxWait = time.Minute

// throttle spaces out the requests of all calls: by the rate limit, and as the service asks with Retry-After.
type throttle struct {
	metrics *metrics
	now     clock
	limiter *rate.Limiter

	mu        sync.Mutex
	notBefore time.Time
}

func newThrottle(metrics *metrics, now clock) *throttle {
	return &throttle{metrics: metrics, now: now, limiter: rate.NewLimiter(rate.Inf, 0)}
}

// setRate takes 0 for no limit.
func (t *throttle) setRate(perSecond float64, burst int) {
	if perSecond == 0 {
		t.limiter.SetLimit(rate.Inf)
		return
	}
	// In this order, a limit that is new starts with a full burst, and no call meets a burst of 0.
	t.limiter.SetBurst(burst)
	t.limiter.SetLimit(rate.Limit(perSecond))
}

// obey holds back every call, since the other keys and the batch's own retry would be throttled too.
func (t *throttle) obey(retryAfter string) {
	var pause time.Duration
	if seconds, err := strconv.ParseFloat(retryAfter, 64); err == nil && seconds > 0 {
		pause = time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
	} else if date, err := http.ParseTime(retryAfter); err == nil {
		pause = min(time.Until(date), maxWait)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := t.now().Add(pause); until.After(t.notBefore) {
		t.notBefore = until
	}
}

func (t *throttle) pauseLeft() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.notBefore.Sub(t.now())
}

// wait returns when a request may be sent. If that would be too late, it refuses at once.
func (t *throttle) wait(ctx context.Context) error {
	for {
		if pause := t.pauseLeft(); pause > 0 {
			if err := t.sleep(ctx, "retry_after", pause); err != nil {
				return refusal{fmt.Errorf("the service has asked with Retry-After for a pause of %v more: %w", pause.Round(time.Millisecond), err)}
			}
			continue
		}
		turn := t.limiter.Reserve()
		if err := t.sleep(ctx, "rate_limit", turn.Delay()); err != nil {
			turn.Cancel()
			return refusal{fmt.Errorf("waiting for the rate_limit of %v a second: %w; if this lasts, lower max_rows_per_batch", t.limiter.Limit(), err)}
		}
		// The service may have asked for a pause meanwhile.
		if t.pauseLeft() <= 0 {
			return nil
		}
	}
}

var errNoTime = errors.New("that would pass the deadline")

func (t *throttle) sleep(ctx context.Context, policy string, pause time.Duration) error {
	if pause <= 0 {
		return nil
	}
	if pause > timeToWait(ctx) {
		t.metrics.refused(policy)
		return errNoTime
	}
	t.metrics.waited(policy, pause)
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// timeToWait returns how long a call may still wait.
func timeToWait(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return maxWait
}

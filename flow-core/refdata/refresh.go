package refdata

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-core/flow"
)

const (
	// After a failure the pause doubles from firstRetry to lastRetry, and is never longer than the period.
	firstRetry = time.Second
	lastRetry  = 15 * time.Second
	// maxFetches bounds the goroutines that a load function which ignores its context can pile up.
	maxFetches = 8
	// cancelWait lets a fetch that has run out of time say what it was waiting for.
	cancelWait = 100 * time.Millisecond
)

// refreshLoop is the goroutine that refreshes under one set of dynamic parameters.
type refreshLoop struct {
	cancel context.CancelFunc
	// tried is closed after the first refresh, and done when the goroutine ends.
	tried, done chan struct{}
}

// stop waits for the goroutine, which does not wait long for the source. It does nothing for nil.
func (l *refreshLoop) stop() {
	if l != nil {
		l.cancel()
		<-l.done
	}
}

// startRefreshing makes the first refresh after the given pause.
func (r *resource[T, S]) startRefreshing(rc *flow.ResourceContext[S, settings], pause time.Duration) *refreshLoop {
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), revisionKey{}, rc.Revision))
	loop := &refreshLoop{cancel: cancel, tried: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(loop.done)
		r.keepFresh(ctx, rc.Dynamic, pause, sync.OnceFunc(func() { close(loop.tried) }))
	}()
	return loop
}

func (r *resource[T, S]) keepFresh(ctx context.Context, s settings, pause time.Duration, tried func()) {
	retry := firstRetry
	for {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		err := r.refresh(ctx, s.Timeout)
		if ctx.Err() != nil {
			return
		}
		r.report(err)
		tried()
		if err == nil {
			pause, retry = s.Period, firstRetry
		} else {
			pause, retry = min(retry, s.Period), min(2*retry, lastRetry)
		}
	}
}

// report notes how a refresh in the background has ended. An outage is logged once for each cause.
func (r *resource[T, S]) report(err error) {
	if err == nil {
		if r.failure.Swap(nil) != nil {
			r.logger.Info("the reference data is fresh again")
		}
		return
	}
	if last := r.failure.Swap(&err); last == nil || (*last).Error() != err.Error() {
		r.logger.Warn("a refresh failed, so the last good reference data stays", "error", err)
	}
}

// refresh publishes the source's data, if it comes in time and is valid.
func (r *resource[T, S]) refresh(ctx context.Context, timeout time.Duration) error {
	next, err := r.fetchWithin(ctx, timeout)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		r.results.failed.Add(1)
		return err
	}
	next.refreshed = time.Now()
	r.current.Store(next)
	if next.unchanged {
		r.results.unchanged.Add(1)
	} else {
		r.results.changed.Add(1)
	}
	return nil
}

// fetched is the outcome of one call of the source.
type fetched[T any] struct {
	next *snapshot[T]
	err  error
}

// fetchWithin calls the source on a goroutine of its own, so that one that hangs can be left behind.
func (r *resource[T, S]) fetchWithin(ctx context.Context, timeout time.Duration) (*snapshot[T], error) {
	select {
	case r.fetches <- struct{}{}:
	default:
		return nil, fmt.Errorf("%d earlier refreshes ignore their context, and have not returned", maxFetches)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	outcome := make(chan fetched[T], 1)
	go r.fetch(ctx, outcome)
	select {
	case got := <-outcome:
		if ctx.Err() == nil {
			return got.next, got.err
		}
		outcome <- got
	case <-ctx.Done():
	}

	// Data that comes now is not taken: a loader that was cut short may have only a part of it.
	cause := ctx.Err()
	select {
	case got := <-outcome:
		if got.err != nil {
			cause = got.err
		}
	case <-time.After(cancelWait):
	}
	return nil, fmt.Errorf("no data within the timeout of %v: %w", timeout, cause)
}

// fetch sends one outcome, in whatever way the user's code ends.
func (r *resource[T, S]) fetch(ctx context.Context, outcome chan<- fetched[T]) {
	got := fetched[T]{err: errors.New("the load function ended its goroutine")}
	defer func() {
		if value := recover(); value != nil {
			got.err = fmt.Errorf("panic: %v", value)
			r.logger.Error("a refresh panicked", "error", got.err, "stack", string(debug.Stack()))
		}
		<-r.fetches
		outcome <- got
	}()
	next, err := r.source(ctx, r.current.Load())
	if err == nil && !next.unchanged {
		err = validate(&next.data)
	}
	got = fetched[T]{next, err}
}

func validate[T any](data *T) error {
	validator, ok := any(data).(flow.Validator)
	if !ok {
		validator, ok = any(*data).(flow.Validator)
	}
	if !ok {
		return nil
	}
	if err := validator.Validate(); err != nil {
		return fmt.Errorf("the data is not valid: %w", err)
	}
	return nil
}

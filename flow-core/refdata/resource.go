package refdata

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/internal/sampler"
)

const (
	// reconfigureWait is how long a change waits for its refresh, which then goes on in the background.
	// No batch starts meanwhile.
	reconfigureWait = 2 * time.Second
	// unloadWait is how long Unload waits for fetches that it has cancelled.
	unloadWait = time.Second
)

// resource is an instance of any of the classes. S is its static parameters.
type resource[T, S any] struct {
	open func(*flow.ResourceContext[S, settings]) (source[T], error)

	id      string
	logger  *slog.Logger
	source  source[T]
	results struct{ changed, unchanged, failed *flow.Counter }
	// fetches has an element for each call of the source that has not returned.
	fetches chan struct{}
	// refreshing belongs to the hooks, which never overlap.
	refreshing *refreshLoop
	sampler    *sampler.Sampler

	current atomic.Pointer[snapshot[T]]
	// failure is the error of the latest refresh, or nil.
	failure atomic.Pointer[error]
	maxAge  atomic.Int64
}

func (r *resource[T, S]) Load(ctx context.Context, rc *flow.ResourceContext[S, settings]) (err error) {
	r.id, r.logger = rc.ID(), rc.Logger()
	r.fetches = make(chan struct{}, maxFetches)
	r.maxAge.Store(int64(rc.Dynamic.MaxAge))
	counter := func(result string) *flow.Counter {
		return flow.NewCounter(rc, "refdata.refreshes", flow.Label{Name: "result", Value: result})
	}
	r.results.changed, r.results.unchanged, r.results.failed = counter("changed"), counter("unchanged"), counter("failed")

	r.source, err = r.open(rc)
	if err != nil {
		return err
	}
	if err := r.refresh(context.WithValue(ctx, revisionKey{}, rc.Revision), rc.Dynamic.Timeout); err != nil {
		return err
	}
	age := flow.NewGauge(rc, "refdata.age_seconds")
	r.sampler = sampler.Start(func() { age.Set(time.Since(r.current.Load().refreshed).Seconds()) })
	r.refreshing = r.startRefreshing(rc, rc.Dynamic.Period)
	return nil
}

// Reconfigure never fails, since Flow would then drop the instance with its last good data.
func (r *resource[T, S]) Reconfigure(ctx context.Context, rc *flow.ResourceContext[S, settings]) error {
	// A refresh that is under way may have read the source before the change, so it does not count.
	r.refreshing.stop()
	r.maxAge.Store(int64(rc.Dynamic.MaxAge))
	r.refreshing = r.startRefreshing(rc, 0)
	select {
	case <-r.refreshing.tried:
	case <-time.After(reconfigureWait):
	case <-ctx.Done():
	}
	return nil
}

func (r *resource[T, S]) Unload(context.Context) error {
	r.refreshing.stop()
	r.sampler.Stop()
	// A fetch may be using a dependency, which unloads next. All have returned once their places can be taken.
	timeout := time.After(unloadWait)
	for range cap(r.fetches) {
		select {
		case r.fetches <- struct{}{}:
		case <-timeout:
			r.logger.Warn("a refresh ignores its context, and is left running")
			return nil
		}
	}
	return nil
}

// answer is what Get returns throughout one batch.
type answer[T any] struct {
	data T
	err  error
}

func (r *resource[T, S]) Get(ctx context.Context) (T, error) {
	slots, _ := ctx.Value(driver.SlotsKey{}).(*sync.Map)
	if slots == nil {
		return r.latest()
	}
	slot, ok := slots.Load(r)
	if !ok {
		data, err := r.latest()
		slot, _ = slots.LoadOrStore(r, &answer[T]{data, err})
	}
	kept := slot.(*answer[T])
	return kept.data, kept.err
}

func (r *resource[T, S]) latest() (none T, err error) {
	current := r.current.Load()
	if err := r.checkAge(current); err != nil {
		return none, err
	}
	return current.data, nil
}

func (r *resource[T, S]) checkAge(current *snapshot[T]) error {
	limit := time.Duration(r.maxAge.Load())
	if limit == 0 || time.Since(current.refreshed) <= limit {
		return nil
	}
	cause := "a refresh is under way"
	if failure := r.failure.Load(); failure != nil {
		// Only the text is kept: a handler must not take the refresh's panic for its own.
		cause = "the last refresh failed: " + (*failure).Error()
	}
	return flow.Temporary(fmt.Errorf("%w: %q is past its max_age of %v, and %s", ErrTooOld, r.id, limit, cause))
}

func (r *resource[T, S]) Health() driver.Health {
	current := r.current.Load()
	health := driver.Health{
		Facts:   map[string]string{"age": time.Since(current.refreshed).Round(time.Second).String()},
		Problem: r.checkAge(current),
	}
	if failure := r.failure.Load(); failure != nil && health.Problem == nil {
		health.Problem = fmt.Errorf("the last refresh failed: %w", *failure)
	}
	return health
}

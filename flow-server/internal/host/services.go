// Package host is what the process offers user code: it runs the optional modules, hands jobs and
// resources their loggers, clients and metrics, and turns their panics into errors. It also holds the
// process's secrets, and hides them from the log and from the errors that modules see.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/capture"
	"github.com/flowgo/flowgo/flow-server/internal/monitor"
)

// Services are the started modules of one companion, with its logger and metrics.
type Services struct {
	Logger  *slog.Logger
	Metrics *monitor.Metrics
	// Secrets must learn each spec before user code sees it, and must see each error that leaves the process.
	Secrets *secret.Set
	// Quiet leaves out of the log what the worker is told in full.
	Quiet bool

	http, https *http.Client
	// safeHTTP has the clients refuse the methods that may change something.
	safeHTTP bool
	// supplier names the module that supplied the clients.
	supplier string
	started  []extension
	batches  wrapper[driver.Batch]
	hooks    wrapper[driver.Hook]
}

type extension struct {
	name string
	stop func(context.Context) error
}

var (
	errNotOnce    = errors.New("a module's wrapper must call next exactly once")
	errUnfinished = errors.New("a module's wrapper returned before next did")
)

// wrapper is a module's WrapBatch or WrapHook.
type wrapper[T any] func(context.Context, T, func(context.Context) error) error

// around returns the wrapper that runs inner inside w. Either may be nil.
func (w wrapper[T]) around(inner wrapper[T]) wrapper[T] {
	if w == nil {
		return inner
	}
	if inner == nil {
		return w
	}
	return func(ctx context.Context, subject T, next func(context.Context) error) error {
		return w(ctx, subject, func(ctx context.Context) error { return inner(ctx, subject, next) })
	}
}

// run calls next inside the wrapper, which sees next's error only with its secrets hidden.
func (w wrapper[T]) run(ctx context.Context, subject T, next func(context.Context) error, secrets *secret.Set) (err error) {
	defer Recover(&err)
	if w == nil {
		return next(ctx)
	}
	// next must run once and to its end. Otherwise a module could have the worker commit half a batch,
	// or none of it, or all of it twice.
	var calls int
	var failure error
	err = w(ctx, subject, func(ctx context.Context) error {
		calls++
		if calls > 1 {
			return errNotOnce
		}
		failure = errUnfinished
		failure = secrets.Error(next(ctx))
		return failure
	})
	if err == nil && calls != 1 {
		return errNotOnce
	}
	return cmp.Or(err, failure)
}

// Start starts the modules in order. If one fails, it stops those that had started.
func Start(ctx context.Context, modules []driver.Module, process driver.Process, metrics *monitor.Metrics) (*Services, error) {
	config, _ := yson.Parse(process.Config) // The server has parsed it already, or there is none.
	process.Secrets = new(secret.Set)
	process.Secrets.LearnEnvironment()
	process.Secrets.Learn(config)
	process.Logger = slog.New(&hidingHandler{next: cmp.Or(process.Logger, slog.Default()).Handler(), secrets: process.Secrets})

	s := &Services{Logger: process.Logger, Metrics: metrics, Secrets: process.Secrets}
	if safe := config.Get(capture.SafeHTTPKey); safe != nil {
		s.safeHTTP = safe.Bool
	}
	for _, module := range modules {
		if err := s.start(ctx, module, process); err != nil {
			return nil, errors.Join(fmt.Errorf("module %s: %w", module.Name, s.Secrets.Error(err)), s.Stop(ctx))
		}
	}
	return s, nil
}

func (s *Services) start(ctx context.Context, module driver.Module, process driver.Process) (err error) {
	defer Recover(&err)
	if module.Start == nil {
		return nil
	}
	started, err := module.Start(ctx, process)
	if err != nil {
		return err
	}
	if started.Stop != nil {
		s.started = append(s.started, extension{module.Name, started.Stop})
	}
	s.batches = s.batches.around(started.WrapBatch)
	s.hooks = s.hooks.around(started.WrapHook)
	if started.HTTP == nil && started.HTTPS == nil {
		return nil
	}
	if s.http != nil || s.https != nil {
		return fmt.Errorf("module %s already supplies the HTTP clients; list only one of them", s.supplier)
	}
	s.http, s.https, s.supplier = started.HTTP, started.HTTPS, module.Name
	return nil
}

// Offline returns the services of a check. No module starts, the clients refuse every request, and
// metrics are validated but never served.
func Offline(modules []driver.Module) *Services {
	s := &Services{Logger: slog.New(slog.DiscardHandler), Metrics: monitor.NewMetrics(monitor.Options{})}
	if slices.ContainsFunc(modules, func(m driver.Module) bool { return m.SuppliesClients }) {
		s.http = refusingClient(errors.New("a set-up function also runs offline, so it must not send requests; do that in a handler or a resource"))
		s.https = s.http
	}
	return s
}

// Stop stops the modules in reverse order, past any failure. Call it once.
func (s *Services) Stop(ctx context.Context) error {
	var faults []error
	for _, module := range slices.Backward(s.started) {
		if err := stopWithin(ctx, module.stop); err != nil {
			faults = append(faults, fmt.Errorf("stopping module %s: %w", module.name, err))
		}
	}
	return s.Secrets.Error(errors.Join(faults...))
}

// stopGrace is how long a module's Stop gets to notice that its context has ended.
const stopGrace = time.Second

// stopWithin calls a module's Stop, and leaves it behind if it outlasts ctx.
func stopWithin(ctx context.Context, stop func(context.Context) error) error {
	result := spawn(ctx, stop)
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(stopGrace):
		return fmt.Errorf("its Stop has not returned: %w", ctx.Err())
	}
}

// WrapsBatches reports whether any module wraps batches. If none does, RunBatch can be skipped.
func (s *Services) WrapsBatches() bool { return s.batches != nil }

// RunBatch calls next inside the modules' wrappers, the first module outermost. A panic becomes an
// error; next should recover its own, so that the modules see them as failures.
func (s *Services) RunBatch(ctx context.Context, batch driver.Batch, next func(context.Context) error) error {
	if batch.Metadata == nil {
		batch.Metadata = noMetadata
	}
	return s.batches.run(ctx, batch, next, s.Secrets)
}

// RunHook calls next inside the modules' wrappers, turns its panic into an error, and records the
// call in the metrics.
func (s *Services) RunHook(ctx context.Context, hook driver.Hook, next func(context.Context) error) error {
	if hook.Metadata == nil {
		hook.Metadata = noMetadata
	}
	start := time.Now()
	err := s.hooks.run(ctx, hook, func(ctx context.Context) error { return <-spawn(ctx, next) }, s.Secrets)
	s.Metrics.ObserveHook(hook.ResourceID, hook.Name, time.Since(start), err)
	return err
}

func noMetadata(string) string { return "" }

// spawn gives a call its own goroutine, so that not even runtime.Goexit skips the caller's clean-up.
func spawn(ctx context.Context, call func(context.Context) error) <-chan error {
	result := make(chan error, 1)
	go Run(func() error { return call(ctx) }, func(err error, _ bool) { result <- err })
	return result
}

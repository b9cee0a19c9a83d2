package run

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
	"github.com/flowgo/flowgo/tools/flowdev/internal/ui"
)

// ErrPrinted is the error of a run that has printed why it failed.
var ErrPrinted = errors.New("the run failed")

// newPage makes the page of --ui, and has the worker tell it what happens.
func (r *runner) newPage(ctx context.Context, options *worker.Options, results *results) {
	dir, _ := filepath.Abs(r.options.Dir) // It is only for the title.
	r.page = ui.New(ui.Options{
		Title: filepath.Base(dir), Config: r.config.Root, Readers: r.report.Readers,
		Paused: r.options.Paused, OnPause: results.stream.Flush,
	})
	r.observe(func(b *worker.Batch) error { return r.page.Observe(ctx, b) })
	report := options.OnRetry
	options.OnRetry = func(retry worker.Retry) {
		report(retry)
		r.page.Retrying(retry)
	}
}

// start starts the companion. The page is up before that, so that it can show a resource that fails to load.
func (r *runner) start(ctx context.Context, w *worker.Worker) error {
	if r.page == nil {
		return w.Start(ctx)
	}
	if err := r.page.Serve(ctx, w); err != nil {
		return err
	}
	if r.options.Paused {
		r.console.Printf("the run is paused; step through it at %s", r.page.Address())
	} else {
		r.console.Printf("the page is at %s", r.page.Address())
	}
	if err := w.Start(ctx); err != nil {
		return err
	}
	return r.page.Begin(ctx)
}

// keepPageUp serves the page of a run that has ended with err, until the user stops flowdev.
func (r *runner) keepPageUp(ctx context.Context, err error) error {
	if r.page == nil || r.page.Address() == "" {
		return err
	}
	defer r.page.Close()
	if ctx.Err() != nil || errors.Is(err, output.ErrReaderLeft) {
		return err
	}
	r.page.End(err)
	if err != nil {
		r.console.Printf("flowdev: %v", err)
		err = ErrPrinted
	}
	r.console.Printf("the page stays up at %s until you press Ctrl-C", r.page.Address())
	<-ctx.Done()
	return err
}

package run

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// watcher applies edits of the config's dynamic_spec. It compares contents, so it sees an edit
// however an editor saves it.
type watcher struct {
	runner *runner
	worker *worker.Worker

	seen, handled   []byte
	static, dynamic *yson.Node // as last handled
}

func newWatcher(ctx context.Context, r *runner, w *worker.Worker) *watcher {
	watch := &watcher{runner: r, worker: w, static: r.written.Root.Get("spec"), dynamic: r.written.Root.Get("dynamic_spec")}
	// An edit that was made while the first rows were awaited applies before them.
	watch.poll(ctx)
	watch.poll(ctx)
	return watch
}

// poll acts on contents that it sees for the second time, which a half-written file rarely has.
func (w *watcher) poll(ctx context.Context) {
	var text []byte
	var err error
	for _, file := range w.runner.options.Configs {
		part, readErr := os.ReadFile(file)
		text, err = append(text, part...), cmp.Or(err, readErr)
	}
	settled := err == nil && bytes.Equal(text, w.seen)
	w.seen = text
	if !settled || bytes.Equal(text, w.handled) {
		return
	}
	w.handled = text
	if err := w.apply(ctx); err != nil && ctx.Err() == nil {
		w.runner.console.Printf("%v\nthe edit of %s is not applied; the pipeline goes on", err, w.files())
	}
}

func (w *watcher) files() string { return strings.Join(w.runner.options.Configs, ", ") }

func (w *watcher) apply(ctx context.Context) error {
	r := w.runner
	config, err := r.options.Load()
	if err != nil {
		return err
	}
	if static := config.Root.Get("spec"); !static.Equal(w.static) {
		w.static = static
		r.warn("%s: a change of spec takes a new run; only dynamic_spec is applied", w.files())
	}
	dynamic := config.Root.Get("dynamic_spec")
	if dynamic.Equal(w.dynamic) {
		return nil
	}
	report, err := r.check(ctx, config)
	if err != nil {
		return err
	}
	if spec.HasErrors(report.Findings) {
		return errors.New("the config has errors")
	}
	// A refused edit may be applied in part, so going back to the earlier text must count as an edit too.
	w.dynamic = dynamic
	if err := w.worker.Reconfigure(ctx, cmp.Or(report.Config.Root.Get("dynamic_spec"), &yson.Node{Kind: yson.KindMap})); err != nil {
		return err
	}
	r.console.Printf("applied the new dynamic_spec of %s", w.files())
	return nil
}

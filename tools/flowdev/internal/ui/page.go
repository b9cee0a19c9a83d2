// Package ui serves the page of flowdev run --ui, which shows a pipeline while it runs and afterwards.
//
// A [Page] is told of every batch. It keeps the latest ones (recent.go), counts their rows and samples the counts
// and watermarks (history.go), and holds the run while it is paused (gate.go). All that it keeps has a bound.
// Whatever else it shows it works out when the browser asks (server.go): the graph (graph.go, drawing.go, layout.go,
// sketch.go), the figures (status.go, latest.go, health.go), a stream's rows (rows.go), a row's trail (trail.go)
// and a key's state (keys.go).
//
// The browser's side is in web/, as plain files that app.js ties together.
package ui

import (
	"context"
	"net/http"
	"sync"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/show"
)

// Options describes the run that a page shows.
type Options struct {
	Title string
	// Config is the pipeline's. Its secrets are hidden in errors.
	Config *yson.Node
	// Readers holds, for each computation that was derived to read a source, that source's name.
	Readers map[string]string
	// Paused holds the run before its first batch.
	Paused bool
	// OnPause is called on the run's goroutine before it is held. An error fails the run.
	OnPause func() error
}

// Page shows one run. The run's goroutine calls Serve before the worker starts, then Begin, Observe for
// each batch, Stopping, End and Close.
type Page struct {
	options Options
	secrets secret.Set
	gate    *gate
	health  health
	latest  latest
	// sampling keeps the samples in order. It is taken before mu.
	sampling sync.Mutex

	// Serve sets these, and they never change.
	server  *http.Server
	address string
	worker  *worker.Worker
	show    *show.Shower
	outline worker.Outline
	nodes   map[string]worker.Node
	streams map[string]worker.Stream

	mu           sync.Mutex // guards the rest
	recent       recent
	history      history
	rows         map[string]int64 // by stream
	retries      map[string]retries
	failure      *failure
	notes        []string
	begun, ended bool
}

// New returns a page that is not served yet.
func New(options Options) *Page {
	p := &Page{options: options, gate: newGate(options.Paused), rows: map[string]int64{}, retries: map[string]retries{}}
	p.secrets.Learn(options.Config)
	return p
}

func (p *Page) attach(w *worker.Worker) {
	p.worker, p.outline = w, w.Outline()
	p.latest.worker = w
	p.latest.refresh()
	p.show = show.New(p.outline)
	p.nodes, p.streams = map[string]worker.Node{}, map[string]worker.Stream{}
	for _, node := range p.outline.Nodes {
		p.nodes[node.Name] = node
	}
	for _, stream := range p.outline.Streams {
		p.streams[stream.Name] = stream
	}
}

// Begin says that the companion has started. It returns when the first batch may run.
func (p *Page) Begin(ctx context.Context) error {
	p.mu.Lock()
	p.begun = true
	p.mu.Unlock()
	p.sample()
	go p.sampleWhileIdle(ctx)
	return p.gate.wait(ctx, p.options.OnPause)
}

// Observe takes a batch, and returns when the next one may run.
func (p *Page) Observe(ctx context.Context, b *worker.Batch) error {
	p.record(b)
	if b.Err != nil {
		return nil // The run is about to end.
	}
	p.sampleIfDue()
	p.gate.countBatch()
	return p.gate.wait(ctx, p.options.OnPause)
}

func (p *Page) record(b *worker.Batch) {
	kept := keep(b)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recent.add(kept, p.introduces)
	if b.Err != nil {
		p.failure = p.describeFailure(kept)
		return
	}
	for i := range kept.items {
		if item := &kept.items[i]; !item.Hidden && p.introduces(place{kept, i}) {
			p.rows[item.Stream]++
		}
	}
}

// Retrying takes an attempt at a batch that has failed, and will be made again.
func (p *Page) Retrying(retry worker.Retry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retries[retry.Computation] = retries{p.retries[retry.Computation].Count + 1, p.errorText(retry.Err)}
}

// Stopping says that no batch will follow, and that the companion is about to be stopped.
func (p *Page) Stopping(ctx context.Context, summary worker.Summary) {
	p.gate.stopClock()
	p.sample()
	p.health.askLastTime(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notes = summary.Notes
}

// End says that the run is over, and with what error, if any.
func (p *Page) End(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = true
	if err != nil && p.failure == nil {
		p.failure = &failure{Error: p.errorText(err)}
	}
}

// errorText hides secrets itself, since a companion in another language may not.
func (p *Page) errorText(err error) string { return cut(p.secrets.Text(err.Error())) }

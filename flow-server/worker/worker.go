package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	publicspec "github.com/flowgo/flowgo/flow-server/spec"
	public "github.com/flowgo/flowgo/flow-server/table"
)

const (
	// DefaultStart is where the clock starts, in Unix seconds: 2025-01-01T00:00:00Z.
	DefaultStart = 1735689600
	// DefaultHorizon is how long timers may keep re-arming after their input ends.
	DefaultHorizon = 24 * time.Hour

	// stopTimeout is how long a companion gets to unload its resources and exit.
	stopTimeout = 30 * time.Second
)

var errClosed = errors.New("the worker is closed")

// Options is all that a run needs besides the config.
type Options struct {
	// Companion may be nil if the pipeline has only passthroughs.
	Companion Companion

	// Streams holds the schemas that the config lacks, by name. A passthrough's output defaults to
	// the schema of its input.
	Streams map[string]*public.Schema
	// Sources holds the schemas of the rows that the caller supplies, by "computation/source". The worker
	// adds a queue's system columns. A passthrough's source defaults to the schema of its output.
	Sources map[string]*public.Schema
	// Tables holds the schemas of state tables, by computation and state name, as in "counter/state".
	// Key columns may be left out. The users of one table need one entry between them; several are united.
	// A sorted-table sink, "computation/sink", needs its whole schema with sort_order on the key columns.
	Tables map[string]*public.Schema
	// ProtoTypes names the external states that hold protobuf messages, with the message's full name.
	// Its keys are those of Tables.
	ProtoTypes map[string]string

	// Start is where the clock starts. If it is zero, the clock starts at [DefaultStart] and never
	// stays behind the event times that the sources produce.
	Start time.Time
	// Resume is where an earlier run stopped. Its clock goes on, from Start if that is later.
	Resume *Snapshot
	// Horizon is how long timers may keep re-arming after their input ends; zero means [DefaultHorizon].
	Horizon time.Duration
	// Chaos splits and repeats batches, drops jobs, kills the companion, and checks that swift
	// computations are deterministic. Seed picks when.
	Chaos bool
	Seed  uint64
	// A batch that times out, or whose error is temporary, is sent again as often as the companion manager's
	// backoff allows. With RealPauses the worker waits in between, as a cluster does. Without, it goes on
	// at once, and gives up early on a batch that has taken three timeouts.
	RealPauses bool
	// OnRetry is called before each such pause, one call at a time. It must not call the Worker.
	OnRetry func(Retry)

	// OnMessage gets every message that a computation publishes. These callbacks run one at a time,
	// may keep what they are given, and must not call the Worker, except for Stats. An error fails the run.
	OnMessage func(Message) error
	// OnSink gets every row written to a queue sink.
	OnSink func(sink *Sink, row []byte) error
	// OnIdle is called when Run has processed all that a live input has given so far.
	OnIdle func() error
	// OnBatch gets every batch once it is committed, and the one that fails. The run waits for it, so it is the
	// place to pause. Meanwhile [Worker.Status] and [Worker.Key] work, also from other goroutines.
	OnBatch func(*Batch) error
}

// Worker runs one pipeline. It is safe for concurrent use. Once a batch has failed, every method that
// would process something returns that error.
type Worker struct {
	options Options
	config  *spec.Config
	schemas infer.Schemas  // those that the config lacks
	client  *client.Client // nil if nothing runs in a companion
	chaos   *chaos         // nil in a calm run
	retrier retrier
	calls   [maxCalls]call
	callers pool
	backlog backlog

	computations []*computation // in data-flow order
	streams      []*stream      // each after those that it derives from
	byName       map[string]*stream
	sources      []*source
	sinks        []*Sink
	tables       []*Table
	resources    []*client.Resource // each after its dependencies

	fixedClock bool // event times do not move it
	// What Options.Resume held that the pipeline has no use for.
	orphanedTables []*SavedTable
	orphanedTimers []*SavedTimers
	resumeNotes    []string

	mu      runLock
	dynamic *yson.Node
	started bool
	closed  bool
	failed  error
	clock   time.Time // the virtual time, in UTC
	endedAt time.Time // the clock when all input had ended, or zero
	seq     uint64
	notes   []string

	loaded     int // how many of the resources
	loadFailed bool
	observer   observer

	statsMu sync.Mutex
}

// New plans a pipeline and starts nothing. It reports together the errors of a local [publicspec.Check], every
// setting that is not modelled and every [*MissingSchemaError]. An input stream needs no producer: rows can be pushed into it.
func New(pipeline *publicspec.Config, options Options) (*Worker, error) {
	config := spec.FromNode(pipeline.File, pipeline.Root)
	options.Horizon = cmp.Or(options.Horizon, DefaultHorizon)
	if options.Horizon < 0 {
		return nil, fmt.Errorf("the horizon %v is negative", options.Horizon)
	}
	start := cmp.Or(options.Start.UTC(), toTime(DefaultStart))
	w := &Worker{options: options, config: config, dynamic: cloneMap(config.Root.Get("dynamic_spec")), clock: start, seq: firstSeq, byName: map[string]*stream{}}
	w.fixedClock = !options.Start.IsZero()
	if options.Resume != nil {
		w.resumeClock(options.Resume)
	}
	if _, err := timestamp(w.clock); err != nil {
		return nil, fmt.Errorf("the clock's start: %w", err)
	}
	w.callers = make(pool)
	w.retrier = retrier{realPauses: options.RealPauses, onRetry: options.OnRetry}
	if options.Chaos {
		w.chaos = newChaos(options.Seed)
	}
	if err := w.plan(); err != nil {
		return nil, err
	}
	for _, c := range w.computations {
		c.planLags()
	}
	w.options.Resume = nil // It may be as large as all the state.
	return w, nil
}

// Start starts the companion, loads the resources and sets up a job of each computation. Every method
// that processes something does so first if need be.
func (w *Worker) Start(ctx context.Context) error {
	return w.do(ctx, func() error { return nil })
}

// do runs an action on the started pipeline, and makes its failure final.
func (w *Worker) do(ctx context.Context, action func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed == nil && !w.started {
		w.started = true
		w.failed = w.start(ctx)
	}
	if w.failed == nil {
		w.failed = action()
		w.noteLags()
	}
	if w.failed != nil && ctx.Err() != nil && errors.Is(w.failed, context.Cause(ctx)) {
		w.failed = context.Cause(ctx)
	}
	return publicError(w.failed)
}

func (w *Worker) start(ctx context.Context) error {
	if w.client == nil {
		return nil
	}
	if err := w.client.Restart(ctx); err != nil {
		return err
	}
	for _, r := range w.resources {
		if err := w.client.LoadFirst(ctx, r); err != nil {
			w.loadFailed = true
			return err
		}
		w.loaded++
	}
	var errs []error
	for _, c := range w.computations {
		if c.spec.Class.IsCompanion() {
			errs = append(errs, c.blame(c.jobs[0].start(ctx, w.client)))
		}
	}
	return errors.Join(errs...)
}

// Restart kills the companion and starts it again. Jobs and resources heal with the next batch.
func (w *Worker) Restart(ctx context.Context) error {
	return w.do(ctx, func() error {
		if w.client == nil {
			return nil
		}
		return w.client.Restart(ctx)
	})
}

// Close removes the jobs, unloads the resources and stops the companion, by force once ctx is done or
// after 30 seconds. Tables, timers and statistics stay readable. A second call does nothing.
func (w *Worker) Close(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failed = cmp.Or(w.failed, errClosed)
	if w.client == nil || w.closed {
		return nil
	}
	w.closed = true
	close(w.callers)
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	w.client.Retire()
	var errs []error
	for _, c := range w.computations {
		for _, j := range c.jobs {
			errs = append(errs, c.blame(j.remove(ctx, w.client)))
		}
	}
	for _, r := range slices.Backward(w.resources) {
		errs = append(errs, w.client.Unload(ctx, r))
	}
	return publicError(errors.Join(append(errs, w.client.Stop(ctx))...))
}

// Schema returns the schema of a stream or source, or nil if it is unknown.
func (w *Worker) Schema(name string) *public.Schema {
	switch s := w.byName[name]; {
	case s == nil:
		return nil
	case s.source != nil:
		return opaque.Wrap(s.source.given)
	default:
		return opaque.Wrap(s.schema)
	}
}

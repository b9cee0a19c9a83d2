// Package run runs a pipeline on the embedded worker, with files in place of its queues and tables.
//
// [Run] builds and checks the program, and then binds each file to a target: a source, stream or table of
// the config (names.go, files.go, defaults.go). It looks for the key columns (keys.go), works out the schemas
// that the config lacks (schemas.go), loads the tables and opens the sources (load.go), and runs the worker,
// whose rows go to results.go. The folders of earlier runs come in through resume.go, and dead letters through letters.go.
// Taps and traces are hooked in by observe.go, and the page by page.go. summary.go and cpu.go close the run.
// [Replay] starts the same program for one captured batch.
package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
	"github.com/flowgo/flowgo/tools/flowdev/internal/folder"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
	"github.com/flowgo/flowgo/tools/flowdev/internal/state"
	"github.com/flowgo/flowgo/tools/flowdev/internal/ui"
)

const (
	pollPeriod = 100 * time.Millisecond
	stopGrace  = 5 * time.Second
)

// Options is what the command line says about a run.
type Options struct {
	// Project's folder also holds testdata.
	*build.Project
	// Command is a companion to run instead of the package in Dir, which is then built only to complete a short config.
	Command []string

	// Inputs, Tables and Schemas are lists of [NAME=]FILE.
	Inputs, Tables, Schemas []string
	Format                  Formats
	// Out is the folder for the results, which otherwise go to Stdout.
	Out string
	// Suspend stops at the end of the input without draining, and saves all that is pending to Out.
	Suspend bool
	// Resume is the folder of an earlier run to go on from.
	Resume string
	// Accept names the changes of the code that may go ahead although they harm what an earlier run has saved.
	Accept []string
	Watch  bool
	// Monitor prints the address of each companion's monitoring port.
	Monitor bool
	// UI shows the run on a page, and Paused holds it there before its first batch.
	UI, Paused bool
	// Taps are the streams to print. Traces pick the rows to follow, each as COLUMN=VALUE.
	Taps, Traces []string
	// Worker holds the settings of time and chaos.
	Worker worker.Options

	Stdin          *os.File
	Stdout, Stderr io.Writer
}

func (o *Options) rowsAreTyped() bool { return term.IsTerminal(int(o.Stdin.Fd())) && o.readsStdin() }

func (o *Options) readsStdin() bool {
	return slices.ContainsFunc(o.Inputs, func(arg string) bool {
		_, path := splitBinding(arg)
		return path == input.Stdin
	})
}

type runner struct {
	options *Options
	console *output.Console
	// written is the config as its files have it, and config is the complete one.
	written, config *spec.Config
	report          spec.Report
	files           *files
	observers       observers
	cpu             cpuMeter
	page            *ui.Page // nil without --ui
}

// Run checks the pipeline and runs it until its input ends. When it returns, the companion has ended too.
func Run(ctx context.Context, options *Options) error {
	r := &runner{options: options, console: output.NewConsole(options.Stderr), cpu: newCPUMeter()}
	return r.keepPageUp(ctx, r.run(ctx))
}

func (r *runner) run(ctx context.Context) error {
	options := r.options
	defer r.console.Progress("")
	if err := r.prepare(ctx); err != nil {
		return err
	}
	r.cpu.endBuild()
	r.files = newFiles(options, r.console, r.report)
	defer r.files.close()
	r.askForRows()
	loaded := func() {}
	if options.Resume != "" {
		loaded = tightenHeap()
		defer loaded()
	}
	if err := r.files.bind(ctx); err != nil {
		return err
	}
	if err := r.checkKeyColumns(ctx); err != nil {
		return err
	}

	stdout := r.console.Beside(options.Stdout)
	if options.Out != "" {
		stdout = output.Optional(stdout) // It has only taps, and the folder is wanted even if they go to head.
	}
	results := &results{stream: output.NewStream(ctx, stdout)}
	if options.Out != "" {
		var err error
		if results.folder, err = folder.New(options.Out, r.files.read, state.Version1Files(ctx, options.Out)); err != nil {
			return err
		}
		defer results.folder.Close()
	}
	w, err := r.newWorker(ctx, results)
	if err != nil {
		return err
	}
	if err := r.startObservers(w, results.stream); err != nil {
		return err
	}
	if err := r.loadTables(ctx, w); err != nil {
		return err
	}
	inputs, err := r.partitions(w)
	if err != nil {
		return err
	}
	if err := r.redeliver(w); err != nil {
		return err
	}
	r.reportResumed(w, inputs)
	loaded()
	if err := results.prepare(w, cmp.Or(r.files.nextLock, r.report.Lock), options.Suspend); err != nil {
		return err
	}
	return r.execute(ctx, w, inputs, results)
}

// askForRows says why a run that reads standard input is silent.
func (r *runner) askForRows() {
	if r.options.rowsAreTyped() {
		r.console.Printf("type rows, one a line, and end with Ctrl-D")
	}
	if r.options.UI && r.options.readsStdin() {
		r.console.Printf("the page comes up with the first row of standard input")
	}
}

// prepare loads the config, builds the program and checks one against the other.
func (r *runner) prepare(ctx context.Context) (err error) {
	if r.config, err = r.options.Load(); err != nil {
		return err
	}
	if len(r.options.Command) == 0 || r.options.ReliesOnCode(r.config) {
		r.console.Progress("building " + r.options.Dir)
		if err := r.options.Build(ctx, r.config); err != nil {
			return err
		}
	}
	r.report, err = r.check(ctx, r.config)
	if err == nil && spec.HasErrors(r.report.Findings) {
		if refused := worker.Unmodelled(r.report.Config); refused != nil {
			r.console.Printf("%v", refused)
		}
		return errors.New("the check found errors, so nothing was run")
	}
	r.written, r.config = r.config, r.report.Config
	return err
}

// check prints the findings about a config, less those that matter only on a cluster.
func (r *runner) check(ctx context.Context, config *spec.Config) (spec.Report, error) {
	report, err := r.options.Check(ctx, config, true)
	for _, finding := range report.Findings {
		r.console.Printf("%v", finding)
	}
	return report, err
}

func (r *runner) warn(format string, args ...any) { r.console.Warnf(format, args...) }

func (r *runner) newWorker(ctx context.Context, results *results) (*worker.Worker, error) {
	options := r.options.Worker
	options.Resume = r.files.resumed
	options.RealPauses, options.OnRetry = true, r.reportRetries()
	options.OnSink, options.OnIdle = results.write, results.stream.Flush
	if r.options.UI {
		r.newPage(ctx, &options, results)
	}
	r.hookObservers(ctx, &options)
	if process := r.newProcess(); len(process.Command) > 0 || r.options.Program != "" {
		process.Env = append(process.Env, driver.RunVariable+"="+rand.Text())
		process.OnStart = r.companionStarted
		options.Companion = process
	}
	if err := r.planSchemas(ctx, &options); err != nil {
		return nil, err
	}
	w, err := worker.New(r.config, options)
	if missing, ok := errors.AsType[*worker.MissingSchemaError](err); ok {
		err = fmt.Errorf("%w\ngive each missing schema in a file, as in --schema %s=FILE", err, missing.Name)
	}
	return w, err
}

func (r *runner) companionStarted(_, _, monitoringPort int) {
	if r.options.Monitor {
		r.console.Printf("the companion's status, metrics and profiles are at http://localhost:%d/", monitoringPort)
	}
	if r.page != nil {
		r.page.CompanionStarted(monitoringPort)
	}
}

// process is the companion: the user's command, or else the built program with the arguments of the config's entrypoint.
type process struct {
	worker.Process
	program string
}

func (p *process) Start(ctx context.Context, launch worker.Launch) (string, error) {
	if p.program != "" {
		p.Command = append([]string{p.program}, launch.Args...)
	}
	return p.Process.Start(ctx, launch)
}

func (r *runner) newProcess() *process {
	// Standard output is for rows alone, so whatever the companion prints goes with the messages.
	p := &process{Process: worker.Process{Command: r.options.Command, Stdout: r.console, Stderr: r.console}}
	// A failure is printed once, at the end, unless the user asks for the companion's whole log.
	// State is audited, unless the user turns that off.
	for _, name := range []string{"FLOWGO_QUIET", "FLOWGO_AUDIT_STATE"} {
		if _, chosen := os.LookupEnv(name); !chosen {
			p.Env = append(p.Env, name+"=1")
		}
	}
	if len(r.options.Command) == 0 {
		p.program, p.Dir = r.options.Program, r.options.Dir
	}
	return p
}

func (r *runner) execute(ctx context.Context, w *worker.Worker, inputs []worker.Input, results *results) error {
	started := time.Now()
	summary, err := r.drive(ctx, w, inputs)
	var snapshot *worker.Snapshot
	if err == nil && r.options.Suspend {
		defer tightenHeap()()
		snapshot, err = w.Snapshot(ctx)
	}

	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if r.page != nil {
		r.page.Stopping(stopping, summary)
	}
	if closeErr := w.Close(stopping); closeErr != nil && err == nil {
		r.warn("the companion did not stop cleanly: %v", closeErr)
	}
	if err == nil {
		err = results.finish(summary, snapshot)
	} else {
		_ = results.stream.Flush() // The rows before a failure are results too, but the failure is the error.
	}
	if errors.Is(err, output.ErrReaderLeft) {
		return err
	}

	r.summarize(w, summary, err == nil)
	if err == nil {
		r.reportFinished(w, snapshot, time.Since(started))
	} else if r.options.Out != "" {
		r.console.Printf("note: nothing is written to %s, since the run did not finish", r.options.Out)
	}
	return err
}

func (r *runner) reportFinished(w *worker.Worker, snapshot *worker.Snapshot, took time.Duration) {
	switch out := r.options.Out; {
	case snapshot != nil:
		r.reportSuspended(snapshot)
		r.console.Printf("finished in %.2fs; the results so far are in %s, and --resume %[2]s goes on from there", took.Seconds(), out)
	case out != "":
		r.console.Printf("finished in %.2fs; the results are in %s", took.Seconds(), out)
	case countSinks(w) == 0:
		r.console.Printf("finished in %.2fs; the pipeline has no sink, and --out DIR would save its state", took.Seconds())
	default:
		r.console.Printf("finished in %.2fs", took.Seconds())
	}
}

// drive runs the worker, and meanwhile shows its progress and watches the config.
func (r *runner) drive(ctx context.Context, w *worker.Worker, inputs []worker.Input) (worker.Summary, error) {
	if err := r.start(ctx, w); err != nil {
		return worker.Summary{}, err
	}
	running, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()

	// Progress would erase the row that is being typed.
	if started := time.Now(); !r.options.rowsAreTyped() {
		background.Go(func() { poll(running, func() { r.console.Progress(progressLine(r.stats(w), time.Since(started))) }) })
	}
	if r.options.Watch && r.options.Configs == nil {
		r.warn("--watch has no config to watch")
	} else if r.options.Watch {
		watch := newWatcher(ctx, r, w)
		if slices.ContainsFunc(inputs, func(in worker.Input) bool { return in.Live }) {
			r.console.Printf("watching %s for edits of dynamic_spec", watch.files())
		} else {
			r.warn("--watch lasts only as long as the input; to keep the pipeline running, feed it with --input NAME=-")
		}
		background.Go(func() { poll(running, func() { watch.poll(running) }) })
	}
	if r.options.Suspend {
		return w.Feed(ctx, inputs...)
	}
	return w.Run(ctx, inputs...)
}

func poll(ctx context.Context, step func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollPeriod):
			step()
		}
	}
}

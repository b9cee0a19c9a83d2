// Package flowtest is for users: it runs a pipeline inside go test. The embedded worker drives the production server
// over gRPC on loopback, so a test takes the same path as a deployed companion, in milliseconds.
//
// [New] starts a whole pipeline, and [Alone] one computation of it. Every step,
// such as [Push] or [Pipeline.AdvanceWatermark], returns when all that follows from it has happened.
// Time is virtual and moves only when the test moves it.
//
// Sources, sinks, timers, visitors and states go by their names in the code or the config. Where two
// computations use the same name, write "computation/name".
package flowtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/table"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// TB is the part of [testing.TB] that this package uses.
type TB interface {
	Helper()
	Cleanup(func())
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	// Fatalf must not return.
	Fatalf(format string, args ...any)
}

// Pipeline is a running pipeline. It stops when the test ends. Use it from the test's goroutine.
//
// If a step fails, so does the test, at its next call of this package or at its end, unless that
// call is [Pipeline.ExpectFailure].
type Pipeline struct {
	t      TB
	worker *worker.Worker
	code   *driver.Registry
	lock   string // of the code
	// file and options are as the test gave them, for an upgrade.
	file    string
	options []Option
	// config is the whole pipeline, of which the worker may run only a part.
	config *spec.Config
	alone  *spec.Alone // or nil
	only   []string
	// sources and tables hold the schemas that options give.
	sources, tables map[string]*table.Schema
	outputs         map[string]*output
	parents         map[string][]Parent // by id, of the messages that are yet to be published
	// failure is that of the last step, until the test has heard of it.
	failure error
}

// New checks a config file against the code, less what only a cluster needs, and starts its
// pipeline. The code is what main gives to the server, as one [flow.Bundle]. If it declares its
// sources, the file may be "".
func New(t TB, configFile string, code flow.Component, options ...Option) *Pipeline {
	t.Helper()
	p, s := &Pipeline{t: t, code: registryOf(code), file: configFile, options: options}, newSettings(options)
	must(t, p.configure(configFile, s))
	p.start(s)
	return p
}

// Check fails the test with every error that would stop this config and code from running on a
// cluster, and logs the warnings. It starts nothing.
func Check(t TB, configFile string, code flow.Component, options ...Option) {
	t.Helper()
	p := &Pipeline{t: t, code: registryOf(code)}
	must(t, p.configure(configFile, newSettings(options)))
	for _, finding := range server.Check(p.config, spec.CheckOptions{Sources: p.sources}, p.code).Findings {
		if finding.Severity == spec.SeverityWarning {
			t.Logf("%v", finding)
		} else {
			t.Errorf("%v", finding)
		}
	}
}

// ExpectFailure fails the test unless the last step, or the start, failed with an error that holds
// this text. After a failed batch, outputs and state can still be read, but no further step runs.
func (p *Pipeline) ExpectFailure(text string) {
	p.t.Helper()
	failure := p.failure
	p.failure = nil
	if failure == nil {
		p.t.Errorf("nothing failed; want a failure with %q", text)
	} else if !strings.Contains(failure.Error(), text) {
		p.t.Errorf("want a failure with %q, got: %v", text, failure)
	}
}

func (p *Pipeline) start(s *settings) {
	p.t.Helper()
	refusal := p.plan(s)
	if refusal != nil {
		// The test gets an empty pipeline that has stopped, on which it can expect the failure.
		s.resume = nil
		must(p.t, p.plan(s))
		p.failure = errors.Join(fmt.Errorf("resuming: %w", refusal), p.worker.Close(context.Background()))
	}
	p.t.Cleanup(p.stop)
	switch {
	case s.resume != nil:
		p.step("resuming", p.worker.Settle) // The new spec may make timers due.
	case refusal == nil:
		p.step("starting", p.worker.Start)
	}
}

// plan makes the worker. It fails the test if the code or the config is wrong, and returns what stands in the way of resuming.
func (p *Pipeline) plan(s *settings) error {
	t := p.t
	t.Helper()
	report, err := p.check(p.config)
	if err != nil {
		err = errors.Join(err, worker.Unmodelled(p.running(report.Config)))
	}
	if err != nil && p.alone != nil {
		err = fmt.Errorf("setting up %q:\n%w", p.code.Computations[0].ID, err)
	}
	must(t, err)
	p.config, p.lock = report.Config, report.Lock
	maps.Copy(report.Tables, p.tables)

	running := p.running(p.config)
	pauses := new(skippedPauses)
	options := worker.Options{
		Companion:  &companion{code: flow.Bundle(p.code, pauses.module()), logger: newLogger(t)},
		Streams:    report.Streams,
		Sources:    report.Sources,
		Tables:     report.Tables,
		ProtoTypes: report.ProtoTypes,
		Start:      s.start,
		Chaos:      s.chaos,
		Seed:       s.seed,
		OnRetry:    pauses.counting(s.onRetry),
		OnBatch:    p.collectParents,
		OnMessage:  p.collectMessage,
		OnSink:     p.collectSinkRow,
	}
	if s.resume == nil {
		p.worker, err = worker.New(running, options)
		must(t, explainMissingSchema(err))
	} else if p.worker, err = p.resumeIn(running, options, s); err != nil {
		return err
	}
	p.listOutputs(running)
	return nil
}

func (p *Pipeline) stop() {
	p.t.Helper()
	if err := errors.Join(p.failure, p.worker.Close(context.Background())); err != nil {
		p.t.Errorf("%v", err)
	}
}

// step runs the worker, and keeps a failure for ExpectFailure or the next call to find.
func (p *Pipeline) step(doing string, run func(context.Context) error) {
	p.t.Helper()
	p.reportFailure()
	if err := run(context.Background()); err != nil {
		p.failure = fmt.Errorf("%s: %w", doing, err)
	}
}

func (p *Pipeline) reportFailure() {
	p.t.Helper()
	failure := p.failure
	p.failure = nil
	must(p.t, failure)
}

// check returns the errors of a local check, and the schemas that the code implies.
func (p *Pipeline) check(config *spec.Config) (spec.Report, error) {
	report := server.Check(config, spec.CheckOptions{Local: true, Sources: p.sources, Alone: p.alone}, p.code)
	var faults []error
	for _, finding := range report.Findings {
		if finding.Severity == spec.SeverityError {
			faults = append(faults, finding)
		}
	}
	return report, errors.Join(faults...)
}

func registryOf(code flow.Component) *driver.Registry {
	registry := &driver.Registry{}
	code.Register(registry)
	return registry
}

func must(t TB, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("%v", err)
	}
}

package flowtest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
)

// Suspended is what a stopped pipeline keeps: state, tables, pending timers, visitors' progress,
// watermarks and the clock. Any number of pipelines can [Resume] from it.
type Suspended struct {
	snapshot *worker.Snapshot
	lock     string
}

// Suspend stops the pipeline as a cluster does, with its timers pending. Its results can still be read.
func (p *Pipeline) Suspend() *Suspended {
	p.t.Helper()
	suspended := p.snapshot()
	must(p.t, p.worker.Close(context.Background()))
	return suspended
}

func (p *Pipeline) snapshot() *Suspended {
	p.t.Helper()
	p.reportFailure()
	snapshot, err := p.worker.Snapshot(context.Background())
	if err != nil {
		p.t.Fatalf("suspending: %v", err)
	}
	return &Suspended{snapshot, p.lock}
}

// Resume has a pipeline go on from a suspended one, whose code and config may have been others.
// The start fails if a change would lose, orphan or block what was saved, unless [Accept] names it.
func Resume(from *Suspended) Option { return Option{func(s *settings) { s.resume = from }} }

// Accept lets [Pipeline.Upgrade] or [Resume] go ahead with the changes of these names, which their failure gives.
// The saved data then behaves as on a cluster: a dropped state is orphaned, and returns after a rollback.
func Accept(changes ...string) Option {
	return Option{func(s *settings) { s.accept = append(s.accept, changes...) }}
}

// Upgrade suspends the pipeline and resumes it with other code, as a second launch does. It keeps the
// config and the options, and adds these. Rows that the test has not read yet stay.
//
// If a change would harm what the pipeline has stored, the step fails and the old code goes on.
func (p *Pipeline) Upgrade(code flow.Component, options ...Option) {
	p.t.Helper()
	from := p.snapshot()
	next := &Pipeline{t: p.t, code: registryOf(code), file: p.file, options: slices.Concat(p.options, options)}
	s := newSettings(next.options)
	s.resume, s.accept = from, newSettings(options).accept // An earlier upgrade's acceptance does not cover this one.
	if p.alone != nil {
		must(p.t, next.isolate(s))
	}
	must(p.t, next.configure(p.file, s))
	if err := next.plan(s); err != nil {
		p.failure = fmt.Errorf("upgrading: %w", err)
		return
	}
	must(p.t, p.worker.Close(context.Background()))
	next.keepUnread(p.outputs)
	*p = *next
	p.step("upgrading", p.worker.Settle)
}

// resumeIn gives the lock's verdicts, and returns a worker that goes on from the suspended pipeline.
func (p *Pipeline) resumeIn(running *spec.Config, options worker.Options, s *settings) (*worker.Worker, error) {
	var faults []error
	next, findings := spec.CompareLocks("lock", s.resume.lock, p.lock, s.accept)
	for _, finding := range findings {
		// The lock has no file to point into, and a test has no command line.
		message := acceptFlag.ReplaceAllString(finding.Message, `flowtest.Accept("$1")`)
		if finding.Severity == spec.SeverityWarning {
			p.t.Logf("warning: %s", message)
		} else {
			faults = append(faults, errors.New(message))
		}
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	p.lock, options.Resume = next, s.resume.snapshot
	w, err := worker.New(running, options)
	if err != nil {
		return nil, explainMissingSchema(err)
	}
	for _, note := range w.ResumeNotes() {
		p.t.Logf("%s", note)
	}
	return w, nil
}

var acceptFlag = regexp.MustCompile(`--accept (\S+)$`)

// Package launch is what a companion does outside a worker. It checks a config against the code,
// adds what the code implies, and hands the result to flow_server. It never talks to a cluster itself.
package launch

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/flowgo/flowgo/flow-core/driver/secret"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/lock"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/provision"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// Launcher is a program run by hand.
type Launcher struct {
	// Name is what messages call the program.
	Name           string
	Components     []flow.Component
	Stdout, Stderr io.Writer
}

// Run obeys a command line and returns the exit status, which after a hand-over is flow_server's.
func (l *Launcher) Run(args []string) int {
	if len(args) == 0 {
		fmt.Fprintf(l.Stderr, usage, l.Name)
		return exitUsage
	}
	o, err := parseOptions(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(l.Stdout, usage, l.Name)
		return 0
	}
	if err != nil {
		l.notef("%v\nRun %s --help for the flags.", err, l.Name)
		return exitUsage
	}
	status, err := l.run(o)
	if err != nil {
		l.notef("%v", err)
		return exitFailure
	}
	return status
}

func (l *Launcher) notef(format string, args ...any) {
	fmt.Fprintf(l.Stderr, "%s: %s\n", l.Name, new(secret.Set).Text(fmt.Sprintf(format, args...)))
}

// check loads the config and finds all that is wrong with it. A config that is not YSON has one finding.
func (l *Launcher) check(o options) (check.Report, error) {
	config, err := spec.Load(o.configs...)
	if syntax, ok := errors.AsType[finding.Finding](err); ok {
		return check.Report{Findings: []finding.Finding{syntax}}, nil
	}
	if err != nil {
		return check.Report{}, err
	}
	if o.flowVersion != nil {
		spec.SetFlowVersion(config.Root, *o.flowVersion)
		config = spec.FromNode(config.File, config.Root)
	}
	report := check.Run(config, check.Options{Local: o.local || o.lock}, l.Components)
	if !o.check && !o.local && !o.provision && !o.lock && config.Vanilla {
		report.Findings = finding.Sort(append(report.Findings, checkMachine(report.Config, o)...))
	}
	return report, nil
}

func (l *Launcher) run(o options) (int, error) {
	report, err := l.check(o)
	if err != nil {
		return 0, err
	}
	var verdict lock.Verdict
	if o.judgesLock() {
		verdict = report.JudgeLock(o.accept, o.lock || o.deploys())
	}
	if err := l.show(report, o); err != nil {
		return 0, err
	}
	switch failed := finding.HasErrors(report.Findings); {
	case failed && o.check:
		return exitFailure, nil
	case failed && o.lock:
		return 0, errors.New("there are errors, so the lock was not written")
	case failed:
		return 0, errors.New("the config has errors, so nothing was launched")
	case o.check:
		return 0, nil
	case o.provision:
		return 0, l.provision(report, o)
	case o.lock:
		return 0, l.writeLock(verdict, o)
	}
	return l.launch(report, verdict, o)
}

// launch extends a sound config, and prints it or hands it over.
func (l *Launcher) launch(report check.Report, verdict lock.Verdict, o options) (int, error) {
	root := withSchemas(report.Config, report.Streams)
	if !o.local {
		companion, err := l.chooseCompanion(report.Config, o)
		if err != nil {
			return 0, err
		}
		addCompanion(root, report.Config, companion)
		root.Delete(spec.FlowVersionKey) // flow_server does not know the key
	}
	text, err := yson.MarshalFormat(root, yson.FormatPretty)
	if err != nil {
		return 0, err
	}
	text = append(text, '\n')
	if o.printConfig {
		return 0, l.print(text, o)
	}
	return l.handOver(text, verdict, o)
}

func (l *Launcher) provision(report check.Report, o options) error {
	script, err := provision.Script(report)
	if err != nil {
		return err
	}
	return l.print(script, o)
}

// print writes the document that was asked for. It may hold secrets.
func (l *Launcher) print(text []byte, o options) error {
	if o.output != "" {
		return os.WriteFile(o.output, text, 0o600)
	}
	_, err := l.Stdout.Write(text)
	return err
}

// show prints a report. Findings are the result of --check, and otherwise stay out of the way of stdout.
func (l *Launcher) show(report check.Report, o options) error {
	if o.json {
		return json.NewEncoder(l.Stdout).Encode(report.Public())
	}
	// Derived schemas would bury the errors, and may follow from them.
	if !finding.HasErrors(report.Findings) && !o.lock {
		for _, name := range order.Keys(report.Streams) {
			l.notef("stream %q gets the derived schema %v", name, report.Streams[name])
		}
	}
	out := l.Stderr
	if o.check {
		out = l.Stdout
	}
	for _, f := range report.Findings {
		if _, err := fmt.Fprintln(out, f); err != nil {
			return err
		}
	}
	return nil
}

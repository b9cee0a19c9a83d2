package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// DefaultConfig is the name of the config in a project's folder.
const DefaultConfig = "pipeline.yson"

// Project is a pipeline's main package and its config.
type Project struct {
	Dir string
	// Configs are the config's files, each of which overlays those before it. There may be none.
	Configs []string
	// FlowVersion takes the place of the config's flow_version, unless it is empty.
	FlowVersion string
	// Program is the executable, once it is built.
	Program string
	// JudgeLock has Check give the lock's verdicts too. They do not stand in the way of a command that only prints something.
	JudgeLock bool
}

// Load reads the config as it stands in its files.
func (p *Project) Load() (*spec.Config, error) {
	config, err := spec.Load(p.Configs...)
	if err != nil || p.FlowVersion == "" {
		return config, err
	}
	return config.WithFlowVersion(p.FlowVersion)
}

func (p *Project) usualConfig() string { return filepath.Join(p.Dir, DefaultConfig) }

// HasCode reports whether the folder has Go files.
func (p *Project) HasCode() bool {
	files, _ := fs.Glob(os.DirFS(p.Dir), "*.go")
	return len(files) > 0
}

// NoCode returns the error for a folder that should have had Go files.
func (p *Project) NoCode() error {
	dir, _ := filepath.Abs(p.Dir) // Only the message needs it.
	return fmt.Errorf("%s holds no Go files: name the folder of the pipeline's main package", dir)
}

// ReliesOnCode reports whether the folder has code that may have to complete a config.
func (p *Project) ReliesOnCode(config *spec.Config) bool { return !isFull(config) && p.HasCode() }

// Build sets Program. A folder without Go files gives none, if the config needs none.
func (p *Project) Build(ctx context.Context, config *spec.Config) (err error) {
	switch {
	case p.HasCode():
		p.Program, err = program(ctx, p.Dir)
		return err
	case isShort(config):
		return p.RefuseShort(config)
	case hostsCode(config):
		return p.NoCode()
	}
	return nil
}

// RefuseShort is for a command that has no program to ask. It fails if the config makes no sense without one.
func (p *Project) RefuseShort(config *spec.Config) error {
	switch {
	case !isShort(config):
		return nil
	case len(p.Configs) == 0:
		dir, _ := filepath.Abs(p.Dir) // Only the message needs it.
		return fmt.Errorf("%s holds no Go files and no %s: name the pipeline's folder or give --config; flowdev new starts a project", dir, DefaultConfig)
	}
	return fmt.Errorf("%s spells out no computation, so the code is needed to derive the spec, but %w", strings.Join(p.Configs, " with "), p.NoCode())
}

// Check has the program hold the config against its code. Without a program, it checks the config alone.
// Unless there are errors, the report's Config is complete.
func (p *Project) Check(ctx context.Context, config *spec.Config, local bool) (spec.Report, error) {
	if p.Program == "" {
		if err := p.RefuseShort(config); err != nil {
			return spec.Report{}, err
		}
		return spec.Report{Config: config, Findings: spec.Check(config, spec.CheckOptions{Local: local})}, nil
	}
	report, err := p.report(ctx, local || len(p.Configs) == 0)
	switch {
	case err != nil:
		return spec.Report{}, err
	case len(p.Configs) == 0 && !report.Derived:
		return spec.Report{}, fmt.Errorf("there is no %s, and the code declares no source or sink to derive a spec from: "+
			"add flow.FromQueue and flow.ToQueue, or give a full config with --config", p.usualConfig())
	case len(p.Configs) == 0 && !local:
		return spec.Report{}, fmt.Errorf("there is no %s, which a cluster needs for its address: write one, or give --config; "+
			"flowdev check --local does without", p.usualConfig())
	}
	report.Config = config
	if !p.JudgeLock {
		report.Findings = slices.DeleteFunc(report.Findings, func(f spec.Finding) bool {
			return filepath.Ext(f.File) == ".lock" && !slices.Contains(p.Configs, f.File)
		})
	}
	p.findSources(ctx, report.Findings)
	if !report.Derived {
		return report, nil
	}
	report.Findings = slices.Insert(report.Findings, 0, p.warnOfLoneOverlay(config)...)
	if !spec.HasErrors(report.Findings) {
		report.Config, err = p.complete(ctx, config)
	}
	return report, err
}

// warnOfLoneOverlay is for a file that was meant to change the usual config, but replaces it. That would
// leave every parameter at its default.
func (p *Project) warnOfLoneOverlay(config *spec.Config) []spec.Finding {
	usual, err := os.Stat(p.usualConfig())
	if err != nil || !isShort(config) || config.Root.Get("cluster_url") != nil {
		return nil
	}
	for _, file := range p.Configs {
		if info, err := os.Stat(file); err == nil && os.SameFile(info, usual) {
			return nil
		}
	}
	return []spec.Finding{{
		File: config.File, Line: 1, Column: 1, Severity: spec.SeverityWarning,
		Message: fmt.Sprintf("this file is read in place of %s; to overlay that, give it with a --config before this one", p.usualConfig()),
	}}
}

// complete returns the config with its derived spec.
func (p *Project) complete(ctx context.Context, written *spec.Config) (*spec.Config, error) {
	text, err := p.Output(ctx, "--print-config", "--local")
	if err != nil {
		return nil, err
	}
	root, err := yson.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("the config that %s printed: %w", filepath.Base(p.Program), err)
	}
	restorePositions(root, written.Root, written.File)
	return spec.FromNode("", root), nil
}

func (p *Project) report(ctx context.Context, local bool) (spec.Report, error) {
	args := []string{"--check", "--json"}
	if local {
		args = append(args, "--local")
	}
	out, stderr, err := p.run(ctx, args)
	// The report is the last thing printed, and the exit status only repeats what it says.
	for rest := out; len(rest) > 0; _, rest, _ = bytes.Cut(rest, []byte("\n")) {
		var report spec.Report
		if rest[0] == '{' && bytes.Contains(rest, []byte(`"findings"`)) && json.Unmarshal(rest, &report) == nil {
			return report, nil
		}
	}
	if err == nil {
		err = errors.New("does its main function call server.Main?")
	}
	return spec.Report{}, failure(ctx, filepath.Base(p.Program)+" printed no check report", err, stderr)
}

// Output runs the program as the launcher, with the config and these flags, and returns the document that it makes.
// That goes by way of a file, since the program's own code may print too.
func (p *Project) Output(ctx context.Context, flags ...string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "flowdev")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "output")
	if _, stderr, err := p.run(ctx, append(flags, "--output", file)); err != nil {
		return nil, failure(ctx, filepath.Base(p.Program)+" "+flags[0], err, stderr)
	}
	return os.ReadFile(file)
}

// Lock has the program bring the lock up to date, and returns what it says of that.
func (p *Project) Lock(ctx context.Context, accept []string) (stdout, stderr []byte, err error) {
	flags := []string{"--lock"}
	for _, change := range accept {
		flags = append(flags, "--accept="+change)
	}
	return p.run(ctx, flags)
}

func (p *Project) run(ctx context.Context, flags []string) (stdout, stderr []byte, err error) {
	cmd := command(ctx, p.Program)
	for _, file := range p.Configs {
		cmd.Args = append(cmd.Args, "--config", file)
	}
	if p.FlowVersion != "" {
		cmd.Args = append(cmd.Args, "--flow-version", p.FlowVersion)
	}
	cmd.Args = append(cmd.Args, flags...)
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err = cmd.Output()
	return stdout, log.Bytes(), err
}

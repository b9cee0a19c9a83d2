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

	"github.com/flowgo/flowgo/flow-server/spec"
)

// DefaultConfig is the name of the config in a project's folder.
const DefaultConfig = "pipeline.yson"

// Project is a pipeline's main package and its config.
type Project struct {
	Dir string
	// Configs are the config's files, each of which overlays those before it. There may be none.
	Configs []string
	// Program is the executable, once it is built.
	Program string
}

// Load reads the config as it stands in its files.
func (p *Project) Load() (*spec.Config, error) {
	config, err := spec.Load(p.Configs...)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, withAdvice(err)
	}
	return config, err
}

func withAdvice(err error) error {
	return fmt.Errorf("%w: name the pipeline's folder or give --config; flowdev new starts a project", err)
}

func (p *Project) noConfig() error {
	return withAdvice(fmt.Errorf("open %s: no such file or directory", filepath.Join(p.Dir, DefaultConfig)))
}

// HasCode reports whether the folder has Go files.
func (p *Project) HasCode() bool {
	files, _ := fs.Glob(os.DirFS(p.Dir), "*.go")
	return len(files) > 0
}

// IsWhole reports whether a config spells out its spec, so that it makes sense without its code.
func IsWhole(config *spec.Config) bool {
	hosted := false
	for id, c := range config.Computations {
		if config.Root.Get("spec", "computations", id, "computation_class_name") == nil {
			return false
		}
		hosted = hosted || c.Hosted
	}
	return hosted
}

// Build sets Program. A folder without Go files gives none, if the config needs none.
func (p *Project) Build(ctx context.Context, config *spec.Config) (err error) {
	switch {
	case p.HasCode():
		p.Program, err = program(ctx, p.Dir)
		return err
	case len(p.Configs) == 0:
		return p.noConfig()
	}
	needsCode := len(config.Computations) == 0 && config.Root.Get("spec") == nil
	for _, c := range config.Computations {
		needsCode = needsCode || c.Hosted
	}
	if needsCode {
		dir, _ := filepath.Abs(p.Dir) // Only the message needs it.
		return fmt.Errorf("%s holds no Go files: name the folder of the pipeline's main package", dir)
	}
	return nil
}

// Check has the program hold the config against its code. Without a program, it checks the config alone.
// Unless there are errors, the report's Config is complete.
func (p *Project) Check(ctx context.Context, config *spec.Config, local bool) (spec.Report, error) {
	switch {
	case len(p.Configs) == 0 && p.Program != "" && !local:
		return spec.Report{}, fmt.Errorf("there is no %s, which a cluster needs for its address; add --local to do without", filepath.Join(p.Dir, DefaultConfig))
	case len(p.Configs) == 0 && p.Program == "":
		return spec.Report{}, p.noConfig()
	case p.Program == "":
		return spec.Report{Config: config, Findings: spec.Check(config, spec.CheckOptions{Local: local})}, nil
	}
	report, err := p.report(ctx, local)
	report.Config = config
	switch {
	case err != nil:
		return report, err
	case len(p.Configs) == 0 && !report.Derived:
		return spec.Report{}, p.noConfig()
	case !report.Derived || spec.HasErrors(report.Findings):
		return report, nil
	}
	text, err := p.Output(ctx, "--print-config", "--local")
	if err == nil {
		report.Config, err = spec.Parse("", text)
	}
	return report, err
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

func (p *Project) run(ctx context.Context, flags []string) (stdout, stderr []byte, err error) {
	cmd := command(ctx, p.Program)
	for _, file := range p.Configs {
		cmd.Args = append(cmd.Args, "--config", file)
	}
	cmd.Args = append(cmd.Args, flags...)
	var log bytes.Buffer
	cmd.Stderr = &log
	stdout, err = cmd.Output()
	return stdout, log.Bytes(), err
}

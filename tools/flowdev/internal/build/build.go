// Package build compiles a pipeline's Go package and asks the result to check a config.
package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/flowgo/flowgo/flow-server/spec"
)

// unusedFor is how long a built program stays in the cache after its last use.
const unusedFor = 72 * time.Hour

// Program builds the main package in dir and returns the path of the executable. It lies in the
// user's cache folder, where the go command finds it up to date the next time and skips the link.
// A folder without Go files gives no program if the config needs none.
func Program(ctx context.Context, dir string, config *spec.Config) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if files, _ := fs.Glob(os.DirFS(dir), "*.go"); len(files) == 0 {
		for _, c := range config.Computations {
			if c.Hosted {
				return "", fmt.Errorf("%s holds no Go files: name the folder of the pipeline's main package", dir)
			}
		}
		return "", nil
	}
	folder, err := cacheFolder(dir)
	if err != nil {
		return "", fmt.Errorf("no place for the built program: %w", err)
	}
	program := filepath.Join(folder, filepath.Base(dir))
	// With -buildmode=exe, a package other than main is an error instead of an archive.
	cmd := command(ctx, "go", "build", "-buildmode=exe", "-buildvcs=false", "-o", program, ".")
	cmd.Dir = dir
	// The program runs here, even in a shell that is set up to cross-compile for a cluster.
	cmd.Env = append(cmd.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH, "GOTMPDIR="+folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		// The go command says this once for every package of flowgo, each time with advice that does not work.
		if bytes.Contains(out, []byte("missing go.sum entry")) {
			first, _, _ := bytes.Cut(out, []byte("; to add"))
			out = fmt.Appendf(nil, "%s\nrun go mod tidy in that folder", first)
		}
		return "", failure(ctx, "cannot build "+dir, err, out)
	}
	return program, nil
}

// LoadConfig is [spec.Load] with advice for a user who is in the wrong folder.
func LoadConfig(path string) (*spec.Config, error) {
	config, err := spec.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: name the pipeline's folder or give --config; flowdev new starts a project", err)
	}
	return config, err
}

// Check runs the set-up functions of a built program against a config. Without a program, it checks the config alone.
func Check(ctx context.Context, program string, config *spec.Config, options spec.CheckOptions) (spec.Report, error) {
	if program == "" {
		return spec.Report{Findings: spec.Check(config, options)}, nil
	}
	cmd := command(ctx, program, "--config", config.File, "--check", "--json")
	if options.Local {
		cmd.Args = append(cmd.Args, "--local")
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()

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
	return spec.Report{}, failure(ctx, filepath.Base(program)+" printed no check report", err, stderr.Bytes())
}

// command returns a command that takes its own children along when ctx ends.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = time.Second
	return cmd
}

func failure(ctx context.Context, what string, err error, output []byte) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	output = bytes.TrimSpace(output)
	if len(output) > 0 {
		return fmt.Errorf("%s: %w\n%s", what, err, output)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// cacheFolder returns the folder for the program built from dir, and drops those long unused.
func cacheFolder(dir string) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root = filepath.Join(root, "flowdev")
	sum := sha256.Sum256([]byte(dir))
	folder := filepath.Join(root, hex.EncodeToString(sum[:8]))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	now := time.Now()
	if err := os.Chtimes(folder, now, now); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > unusedFor {
			_ = os.RemoveAll(filepath.Join(root, entry.Name())) // The next build tries again.
		}
	}
	return folder, nil
}

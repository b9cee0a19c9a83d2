// Package build compiles a pipeline's Go package and asks the result about its config (project.go).
// form.go tells a short config from a full one, and places.go keeps findings pointing at the user's files.
package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// unusedFor is how long a built program stays in the cache after its last use.
const unusedFor = 72 * time.Hour

// program builds the main package in dir and returns the path of the executable. It lies in the
// user's cache folder, where the go command finds it up to date the next time and skips the link.
func program(ctx context.Context, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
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

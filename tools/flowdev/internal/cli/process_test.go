package cli_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const oneOrder = `{"customer":"c01","item":"tea"}` + "\n"

// process is flowdev running a pipeline on its standard input.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	rawStdout      io.Closer
	stdout, stderr *bufio.Scanner
	companion      int
}

func startProcess(t *testing.T, flags ...string) *process {
	p := startFlowdev(t, runHere(t, shop, append(flags, "--input", "orders=-")...)...)
	p.send(oneOrder)
	_, err := fmt.Sscanf(p.await(p.stderr, "companion "), "companion %d", &p.companion)
	check(t, err)
	return p
}

func startFlowdev(t *testing.T, args ...string) *process {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	self, err := os.Executable()
	check(t, err)
	p := &process{t: t, cmd: exec.CommandContext(ctx, self, args...)}
	p.cmd.Env = append(os.Environ(), asFlowdev+"=1")
	stdout, err := p.cmd.StdoutPipe()
	check(t, err)
	stderr, err := p.cmd.StderrPipe()
	check(t, err)
	p.stdin, err = p.cmd.StdinPipe()
	check(t, err)
	p.rawStdout, p.stdout, p.stderr = stdout, bufio.NewScanner(stdout), bufio.NewScanner(stderr)
	check(t, p.cmd.Start())
	return p
}

func (p *process) send(rows string) {
	_, err := io.WriteString(p.stdin, rows)
	check(p.t, err)
}

func (p *process) await(lines *bufio.Scanner, text string) string {
	p.t.Helper()
	for lines.Scan() {
		if strings.Contains(lines.Text(), text) {
			return lines.Text()
		}
		p.t.Log(lines.Text())
	}
	p.t.Fatalf("no line holds %q", text)
	return ""
}

// ends waits for flowdev, checks that its companion is gone, and returns the rest of its messages.
func (p *process) ends(status int) (messages string) {
	p.t.Helper()
	for p.stderr.Scan() {
		messages += p.stderr.Text() + "\n"
	}
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.t.Errorf("flowdev ended with %v, want the status %d:\n%s", err, status, messages)
	}
	if p.companion == 0 {
		return messages // Only the shop's companion tells its id.
	}
	if err := syscall.Kill(p.companion, 0); !errors.Is(err, syscall.ESRCH) {
		p.t.Errorf("the companion is still there: %v", err)
	}
	return messages
}

func TestInterruptStopsCleanly(t *testing.T) {
	out := t.TempDir()
	p := startProcess(t, "--out", out)
	check(t, p.cmd.Process.Signal(os.Interrupt))
	p.ends(130)
	for _, pattern := range []string{"*.*", "state/*"} {
		if left, _ := filepath.Glob(filepath.Join(out, pattern)); len(left) > 0 {
			t.Errorf("these files are left: %q", left)
		}
	}
}

func TestTerminationStopsEvenIfNobodyReads(t *testing.T) {
	p := startProcess(t)
	p.await(p.stdout, "c01")
	p.send(strings.Repeat(oneOrder, 4000)) // Their bills are more than a pipe holds.
	p.await(p.stdout, `"orders":100,`)
	check(t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.ends(143)
}

func TestClosedPipeStopsQuietly(t *testing.T) {
	p := startProcess(t)
	p.await(p.stdout, "c01")
	check(t, p.rawStdout.Close())
	p.send(oneOrder)
	if messages := p.ends(0); strings.Contains(messages, "flowdev:") {
		t.Errorf("it complains:\n%s", messages)
	}
}

func TestWatchAppliesEdits(t *testing.T) {
	config := edited(t, shop, "EUR", "GBP")
	edit := func(old, replacement string) {
		check(t, os.Rename(edited(t, filepath.Dir(config), old, replacement), config))
	}
	p := startProcess(t, "--watch", "--config", config)
	p.await(p.stdout, `"owed":3,"currency":"GBP"`)

	edit("GBP", "1,2")
	p.await(p.stderr, "is not applied")
	edit("1,2", "CHF")
	p.await(p.stderr, "applied the new dynamic_spec")
	p.send(oneOrder)
	p.await(p.stdout, `"owed":6,"currency":"CHF"`)

	edit("//shop/prices", "//shop/others")
	p.await(p.stderr, "takes a new run")
	check(t, p.stdin.Close())
	p.ends(0)
}

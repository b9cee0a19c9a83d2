//go:build browser

package browsertest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Paths are relative to root, where flowdev runs.
const (
	root  = "../.."
	fraud = "examples/fraud"
	shop  = "examples/debugging"
	depot = "tools/flowdev/internal/cli/testdata/depot"
	forty = "tools/flowdev/internal/ui/testdata/forty"
)

var pageAddress = regexp.MustCompile(`http://127\.0\.0\.1:\d+/\w+/`)

// inWorkspace returns a command that finds the repository's workspace, which this module is tested without.
func inWorkspace(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = root
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GOWORK=") })
	return cmd
}

var buildFlowdev = sync.OnceValues(func() ([]byte, error) {
	return inWorkspace("go", "build", "-o", "bin/flowdev", "./tools/flowdev").CombinedOutput()
})

// run is flowdev run --ui.
type run struct {
	t       *testing.T
	address string
	stdin   io.WriteCloser
	// stop presses Ctrl-C, and waits until flowdev has ended.
	stop func()
}

// start gives standard input its first rows, without which a run that reads it has no page.
func start(t *testing.T, firstRows string, args ...string) *run {
	t.Helper()
	if out, err := buildFlowdev(); err != nil {
		t.Fatalf("building flowdev: %v\n%s", err, out)
	}
	cmd := inWorkspace("bin/flowdev", append([]string{"run", "--ui"}, args...)...)
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())

	r := &run{t: t, stdin: stdin}
	r.send(firstRows)
	lines := bufio.NewScanner(stderr)
	for r.address == "" && lines.Scan() {
		t.Log(lines.Text())
		r.address = pageAddress.FindString(lines.Text())
	}
	var logging sync.WaitGroup
	logging.Go(func() { _, _ = io.Copy(t.Output(), stderr) })
	r.stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt) // It may have ended already.
		logging.Wait()
		_ = cmd.Wait() // The tests of package cli check the exit status.
	})
	t.Cleanup(r.stop)
	if r.address == "" {
		t.Fatal("flowdev has printed no address")
	}
	return r
}

// send writes rows to a source that reads standard input.
func (r *run) send(rows string) {
	r.t.Helper()
	_, err := io.WriteString(r.stdin, rows)
	check(r.t, err)
}

func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

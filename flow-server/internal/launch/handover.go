package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/flowgo/flowgo/flow-server/internal/lock"
)

// signalStatus plus a signal's number is how a shell reports death by that signal.
const signalStatus = 128

// handOver runs flow_server on the extended config, and returns its exit status. It is a child and
// not an exec, so that something is left to remove the config, which may hold secrets.
func (l *Launcher) handOver(config []byte, verdict lock.Verdict, o options) (int, error) {
	flowBin, err := locateFlowServer(o.flowBin)
	if err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 4)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(s) { // Catching a signal would undo nohup for the child.
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	dir, err := os.MkdirTemp("", "flow_runner_")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "extended-pipeline.yson")
	if err := os.WriteFile(file, config, 0o600); err != nil {
		return 0, err
	}

	cmd := exec.Command(flowBin, append([]string{"--config", file}, o.forwarded()...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, l.Stdout, l.Stderr
	l.recordLaunch(verdict, nil, o)
	status, interrupted, err := runPassingOn(signals, cmd)
	// A signal is how a launch that has succeeded stops following the log.
	if (status != 0 || err != nil) && !interrupted && len(verdict.NeedDrain) > 0 {
		l.recordLaunch(verdict, verdict.NeedDrain, o)
	}
	return status, err
}

// runPassingOn runs flow_server, and sends it each signal that this process gets.
func runPassingOn(signals <-chan os.Signal, cmd *exec.Cmd) (status int, interrupted bool, err error) {
	if err := cmd.Start(); err != nil {
		return 0, false, fmt.Errorf("flow_server did not start: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			interrupted = true
			_ = cmd.Process.Signal(s) // It fails only if the child has ended.
		case err := <-exited:
			status, err = exitStatus(err)
			return status, interrupted || len(signals) > 0, err
		}
	}
}

// locateFlowServer returns an absolute path. As in the official launchers, PATH is not searched.
func locateFlowServer(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no flow_server at %s; --flow-bin and %s take a path, and PATH is not searched", path, flowBinVariable)
	} else if err != nil {
		return "", err
	}
	if self, err := os.Executable(); err == nil && sameFile(self, path) {
		return "", fmt.Errorf("%s is this program, not flow_server", path)
	}
	return path, checkExecutable(path, info)
}

func exitStatus(err error) (int, error) {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalStatus + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}

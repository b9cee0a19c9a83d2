//go:build interop

// Package interop_test holds flowgo against the official Python packages, which `make interop` installs.
package interop_test

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-server/server"
)

const interpreter = "../../bin/.venv/bin/python"

// TestMain doubles as the Go twin's main, for when the embedded worker starts this binary.
func TestMain(m *testing.M) {
	if os.Getenv("YT_FLOW_MODE") != "" {
		server.Main(shop)
		return
	}
	goleak.VerifyTestMain(m)
}

// python returns the command line that runs a script of testdata.
func python(t *testing.T, script string, args ...string) []string {
	t.Helper()
	if _, err := os.Stat(interpreter); err != nil {
		t.Fatalf("run make interop, which installs the official packages: %v", err)
	}
	return append([]string{interpreter, "-I", "testdata/" + script}, args...)
}

// output runs a command to its end.
func output(t *testing.T, command []string, input []byte) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	return must(cmd.Output())(t)
}

// must ends the test if the call that it wraps failed.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

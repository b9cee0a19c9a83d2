package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/launch"
)

// Main is the whole of a companion's main function, and does not return. Spawned by a worker, it
// serves until SIGTERM or SIGINT, or until that worker dies, and then drains and unloads.
// Run in any other way, it is the launcher: see [Launch]. A component may be an [Option].
func Main(components ...flow.Component) {
	config, err := ConfigFromEnv()
	if errors.Is(err, ErrNoWorker) {
		os.Exit(Launch(os.Args[1:], components...))
	}
	if err == nil {
		err = serveUntilSignal(config, components)
	}
	if err != nil {
		// The worker respawns a companion several times a second, so a refusal is one line.
		fmt.Fprintln(os.Stderr, "flow companion:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
	os.Exit(0)
}

// Launch is what [Main] does outside a worker, for a program with a main function of its own. It
// checks the config against the components, adds the derived stream schemas and this binary to it,
// and runs flow_server on the result. It takes the command line without the program's name (see
// --help), and returns the exit status: flow_server's, or else 1 for a refusal and 2 for wrong flags.
func Launch(args []string, components ...flow.Component) int {
	launcher := launch.Launcher{Name: filepath.Base(os.Args[0]), Components: applyOptions(&Config{}, components), Stdout: os.Stdout, Stderr: os.Stderr}
	return launcher.Run(args)
}

func serveUntilSignal(config Config, components []flow.Component) error {
	signalled, restore := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer restore()
	// A log line must not kill the process before it has unloaded, if the reader of its stderr is gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	s, err := New(config, components...)
	if err != nil {
		return err
	}
	served := make(chan error, 1)
	go func() { served <- s.Serve() }()
	select {
	case err = <-served:
	case <-signalled.Done():
	}
	restore() // a second signal ends the process at once
	return errors.Join(err, s.Shutdown(context.Background()))
}

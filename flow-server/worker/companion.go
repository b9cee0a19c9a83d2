package worker

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/client"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/supervisor"
)

// Companion is a server that the worker can start, kill and start again. [Process] is one.
type Companion interface {
	// Start starts a fresh server and returns its host:port once it listens. The context covers
	// only the start, for which the worker allows a minute.
	Start(ctx context.Context, launch Launch) (addr string, err error)
	// Kill ends the server at once. If it had already ended by itself, the error says how.
	Kill() error
	// Stop ends the server gracefully, and by force when ctx is done.
	Stop(ctx context.Context) error
}

// Launch is what the pipeline config tells a companion.
type Launch struct {
	// Config is the map for YT_FLOW_COMPANION_CONFIG, without the ports. Each Start gets its own copy.
	Config *yson.Node
	// Env is the manager's entrypoint.env, as NAME=value.
	Env []string
	// Args is the manager's entrypoint.args. They belong to the deployed executable, so [Process]
	// does not add them to its command.
	Args []string
}

func newClient(config *spec.Config, c Companion) *client.Client {
	start := func(ctx context.Context, launch client.Launch) (string, error) { return c.Start(ctx, Launch(launch)) }
	_, isProcess := c.(interface{ isProcess() })
	return client.New(config, client.Companion{Start: start, Kill: c.Kill, Stop: c.Stop, IsProcess: isProcess})
}

// Process is a [Companion] that runs a command as a worker does: in its own process group, with
// YT_FLOW_MODE and YT_FLOW_COMPANION_CONFIG set. The whole group ends with it.
type Process struct {
	Command []string
	Dir     string
	// Env is added to the inherited environment, after the config's entrypoint.env.
	Env []string
	// Stdout and Stderr get the command's output; nil discards it.
	Stdout, Stderr io.Writer
	// OnStart, if set, is called whenever a new process listens.
	OnStart func(pid, port, monitoringPort int)

	running *supervisor.Process
}

// isProcess marks a Process, and any type that embeds one.
func (*Process) isProcess() {}

// Start implements [Companion].
func (p *Process) Start(ctx context.Context, launch Launch) (string, error) {
	if len(p.Command) == 0 {
		return "", errors.New("no command")
	}
	cmd := exec.Command(p.Command[0], p.Command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.Dir, p.Stdout, p.Stderr
	cmd.Env = slices.Concat(os.Environ(), launch.Env, p.Env)
	started, err := supervisor.Start(ctx, cmd, cloneMap(launch.Config))
	if err != nil {
		return "", err
	}
	p.running = started
	if p.OnStart != nil {
		p.OnStart(started.Pid, started.Port, started.MonitoringPort)
	}
	return started.Addr(), nil
}

// Kill implements [Companion].
func (p *Process) Kill() (err error) {
	if p.running != nil {
		err = p.running.Kill()
		p.running = nil
	}
	return err
}

// Stop implements [Companion].
func (p *Process) Stop(ctx context.Context) error {
	if p.running != nil {
		p.running.Stop(ctx)
		p.running = nil
	}
	return nil
}

package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

const (
	startTimeout = time.Minute
	listenPoll   = 5 * time.Millisecond
	// outputGrace is how long the output of an exited command is read while its children hold the pipes.
	outputGrace = 250 * time.Millisecond
	stderrTail  = 2048
)

// Ports come from below the range that the system hands out, where any other socket could be given
// one before the command binds it.
const (
	firstPort = 20_000
	endPort   = 32_768
	portTries = 100
)

// Process is a [Companion] that runs a command as a worker does: in its own process group, with
// YT_FLOW_MODE and YT_FLOW_COMPANION_CONFIG set. The whole group ends with it.
type Process struct {
	Command []string
	Dir     string
	// Env is added to the inherited environment, after the config's entrypoint.env.
	Env []string
	// Stdout and Stderr get the command's output; nil discards it.
	Stdout, Stderr io.Writer
	// Patient lifts the minute that the command has to listen in, as for one that waits in a debugger.
	Patient bool
	// OnStart, if set, is called whenever a new process listens.
	OnStart func(pid, port, monitoringPort int)

	child *child
}

// child is one run of the command.
type child struct {
	cmd    *exec.Cmd
	exited chan struct{}

	mu   sync.Mutex // the two outputs may be one writer
	tail []byte
}

// Start implements [Companion].
func (p *Process) Start(ctx context.Context, launch Launch) (string, error) {
	if len(p.Command) == 0 {
		return "", errors.New("no command")
	}
	ports, err := freePorts(2)
	if err != nil {
		return "", err
	}
	config := cloneMap(launch.Config)
	config.Set("port", intNode(int64(ports[0])))
	config.Set("monitoring_port", intNode(int64(ports[1])))
	text, err := yson.Marshal(config)
	if err != nil {
		return "", err
	}

	// Not bound to ctx, which covers only the start.
	c := &child{cmd: exec.Command(p.Command[0], p.Command[1:]...), exited: make(chan struct{})}
	c.cmd.Dir = p.Dir
	c.cmd.Env = slices.Concat(os.Environ(), launch.Env, p.Env,
		[]string{"YT_FLOW_MODE=Worker", "YT_FLOW_COMPANION_CONFIG=" + string(text)})
	c.cmd.Stdout, c.cmd.Stderr = &childOutput{c, p.Stdout, false}, &childOutput{c, p.Stderr, true}
	c.cmd.SysProcAttr = groupAttributes()
	c.cmd.WaitDelay = outputGrace
	if err := c.start(); err != nil {
		return "", err
	}
	addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(ports[0]))
	if !p.Patient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, startTimeout,
			fmt.Errorf("%s did not listen on %s within %v: a companion takes its port from YT_FLOW_COMPANION_CONFIG",
				p.Command[0], addr, startTimeout))
		defer cancel()
	}
	if err := c.awaitListener(ctx, addr); err != nil {
		c.end(syscall.SIGKILL, nil)
		return "", err
	}
	p.child = c
	if p.OnStart != nil {
		p.OnStart(c.cmd.Process.Pid, ports[0], ports[1])
	}
	return addr, nil
}

// Kill implements [Companion].
func (p *Process) Kill() error {
	c := p.child
	if c == nil {
		return nil
	}
	p.child = nil
	select {
	case <-c.exited:
		return c.exitError("exited")
	default:
	}
	c.end(syscall.SIGKILL, nil)
	if status, _ := c.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
		return c.exitError("exited")
	}
	return nil
}

// Stop implements [Companion].
func (p *Process) Stop(ctx context.Context) error {
	if p.child != nil {
		p.child.end(syscall.SIGTERM, ctx.Done())
		p.child = nil
	}
	return nil
}

func (c *child) start() error {
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that spawned, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := c.cmd.Start()
		started <- err
		if err == nil {
			_ = c.cmd.Wait() // the outcome is in ProcessState
			c.signal(syscall.SIGKILL)
			close(c.exited)
		}
	}()
	return <-started
}

func (c *child) signal(sig syscall.Signal) {
	_ = syscall.Kill(-c.cmd.Process.Pid, sig) // fails only if the group is gone
}

// end signals the group and waits for it, killing it once force is closed.
func (c *child) end(sig syscall.Signal, force <-chan struct{}) {
	select {
	case <-c.exited:
		return // its pid may be another's by now
	default:
	}
	c.signal(sig)
	select {
	case <-c.exited:
	case <-force:
		c.signal(syscall.SIGKILL)
		<-c.exited
	}
}

func (c *child) awaitListener(ctx context.Context, addr string) error {
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr); err == nil {
			return conn.Close()
		}
		select {
		case <-c.exited:
			return c.exitError("exited before it listened")
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(listenPoll):
		}
	}
}

func (c *child) exitError(what string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := fmt.Sprintf("%s %s (%v)", c.cmd.Args[0], what, c.cmd.ProcessState)
	if tail := strings.TrimSpace(string(c.tail)); tail != "" {
		text += "; its last output:\n" + tail
	}
	return errors.New(text)
}

// childOutput passes output on. It never fails, since a closed pipe of ours must not kill the companion.
type childOutput struct {
	child    *child
	to       io.Writer
	keepTail bool
}

func (o *childOutput) Write(data []byte) (int, error) {
	c := o.child
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.keepTail {
		c.tail = append(c.tail, data...)
		c.tail = c.tail[max(0, len(c.tail)-stderrTail):]
	}
	if o.to != nil {
		_, _ = o.to.Write(data)
	}
	return len(data), nil
}

// freePorts holds all its listeners until the end, so that the ports differ.
func freePorts(count int) ([]int, error) {
	var ports []int
	for tries := 1; len(ports) < count; tries++ {
		port := firstPort + rand.IntN(endPort-firstPort)
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		} else if tries >= portTries {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
	}
	return ports, nil
}

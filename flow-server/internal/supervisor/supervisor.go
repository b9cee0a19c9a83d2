// Package supervisor runs a companion's command as a Flow worker does: in a process group of its
// own, with its ports and config in the environment. The whole group ends with the command.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
)

const (
	listenPoll = 5 * time.Millisecond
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

// Process is one run of a command.
type Process struct {
	Pid, Port, MonitoringPort int

	cmd    *exec.Cmd
	exited chan struct{}

	outputMu sync.Mutex
	tail     []byte // the end of its standard error
}

// Start runs a command and waits until it listens. The context covers only that wait.
// The config gets the ports, and is added to cmd.Env. Stdout and Stderr may be nil, or the same writer.
func Start(ctx context.Context, cmd *exec.Cmd, config *yson.Node) (*Process, error) {
	ports, err := freePorts(2)
	if err != nil {
		return nil, err
	}
	config.Set("port", &yson.Node{Kind: yson.KindInt, Int: int64(ports[0])})
	config.Set("monitoring_port", &yson.Node{Kind: yson.KindInt, Int: int64(ports[1])})
	text, err := yson.Marshal(config)
	if err != nil {
		return nil, err
	}

	p := &Process{Port: ports[0], MonitoringPort: ports[1], cmd: cmd, exited: make(chan struct{})}
	cmd.Env = append(cmd.Env, "YT_FLOW_MODE=Worker", "YT_FLOW_COMPANION_CONFIG="+string(text))
	cmd.Stdout = &output{process: p, to: cmd.Stdout}
	cmd.Stderr = &output{process: p, to: cmd.Stderr, keepTail: true}
	cmd.SysProcAttr = groupAttributes()
	cmd.WaitDelay = outputGrace
	if err := p.spawn(); err != nil {
		return nil, err
	}
	p.Pid = cmd.Process.Pid
	if err := p.awaitListener(ctx); err != nil {
		_ = p.Kill() // err already says how it ended
		return nil, err
	}
	return p, nil
}

// Addr returns the host:port on which the process serves.
func (p *Process) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Port)) }

// Kill ends the group at once. If the process had ended by itself, the error says how.
func (p *Process) Kill() error {
	signalled := p.signal(syscall.SIGKILL)
	<-p.exited
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if signalled && status.Signal() == syscall.SIGKILL {
		return nil
	}
	return p.exitError("exited")
}

// Stop ends the group with SIGTERM, and with SIGKILL once ctx is done.
func (p *Process) Stop(ctx context.Context) {
	p.signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-ctx.Done():
		_ = p.Kill() // it was asked to end, so any exit will do
	}
}

func (p *Process) spawn() error {
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that spawned, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait()          // the outcome is in ProcessState
			p.signal(syscall.SIGKILL) // for the children that it leaves behind
			close(p.exited)
		}
	}()
	return <-started
}

// signal signals the group and reports true, unless the process has exited: its id may be another's by then.
func (p *Process) signal(sig syscall.Signal) bool {
	select {
	case <-p.exited:
		return false
	default:
		_ = syscall.Kill(-p.cmd.Process.Pid, sig) // fails only if the group is gone
		return true
	}
}

func (p *Process) awaitListener(ctx context.Context) error {
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.Addr()); err == nil {
			return conn.Close()
		}
		select {
		case <-p.exited:
			return p.exitError("exited before it listened")
		case <-ctx.Done():
			return fmt.Errorf("%s did not listen on %s, the port in its YT_FLOW_COMPANION_CONFIG: %w", p.cmd.Args[0], p.Addr(), context.Cause(ctx))
		case <-time.After(listenPoll):
		}
	}
}

func (p *Process) exitError(what string) error {
	p.outputMu.Lock()
	defer p.outputMu.Unlock()
	text := fmt.Sprintf("%s %s (%v)", p.cmd.Args[0], what, p.cmd.ProcessState)
	if tail := strings.TrimSpace(string(p.tail)); tail != "" {
		text += "; its last output:\n" + tail
	}
	return errors.New(text)
}

// output passes a process's output on. It never fails, since a closed pipe of ours must not kill the companion.
type output struct {
	process  *Process
	to       io.Writer
	keepTail bool
}

func (o *output) Write(data []byte) (int, error) {
	p := o.process
	p.outputMu.Lock()
	defer p.outputMu.Unlock()
	if o.keepTail {
		p.tail = append(p.tail, data...)
		p.tail = p.tail[max(0, len(p.tail)-stderrTail):]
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

package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/server"
)

const roleVariable = "SERVER_TEST_ROLE"

// The test binary is also the companion under test, and the worker that spawns one and dies.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		goleak.VerifyTestMain(m)
	case "companion":
		server.Main(components(os.Stdout, os.Stdin))
	case "with options":
		untuned := server.Option(func(c *server.Config) { c.NoRawSockets, c.NoGCPacing, c.NoThreadClocks = true, true, true })
		server.Main(components(os.Stdout, os.Stdin), server.WithLogger(slog.New(slog.NewJSONHandler(os.Stdout, nil))), untuned)
	case "bundled option":
		server.Main(flow.Bundle(server.WithLogger(slog.Default())))
	case "registered twice":
		server.Main(components(os.Stdout, os.Stdin), components(os.Stdout, os.Stdin))
	case "failing module":
		server.Main(driver.Module{Name: "broken", Start: func(context.Context, driver.Process) (driver.Extension, error) {
			return driver.Extension{}, errors.New("first\nsecond")
		}})
	case "worker":
		companion := exec.Command(must(os.Executable()))
		companion.Env, companion.Stdout, companion.Stderr = append(os.Environ(), roleVariable+"=companion"), os.Stdout, os.Stderr
		companion.Stdin = os.Stdin
		fmt.Println(companion.Run())
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type row struct {
	K string `yson:"k"`
	V string `yson:"v"`
}

// components tell of their hooks in events. The handler does what a message's value says, and on
// "hold" it ignores its context and waits for the end of release.
func components(events io.Writer, release io.Reader) flow.Component {
	return flow.Bundle(
		flow.ResourceClass("Store", func() *store { return &store{events: events} }),
		flow.Transform("c", func(job *flow.Job) error {
			var dynamic struct {
				Concurrency int `yson:"concurrency"`
			}
			if err := job.DynamicParameters(&dynamic); err != nil {
				return err
			}
			job.SetConcurrency(max(dynamic.Concurrency, 1))
			seen, out, top := flow.NewState[[]any](job, "s"), flow.NewOutput[row](job, "out"), flow.Use[*store](job, "store")
			handled := flow.NewCounter(job, "handled")
			flow.NewInput[row](job).OnMessage(func(ctx *flow.Context, in row) error {
				handled.Add(1)
				seen.Set(ctx, []any{in.K})
				switch in.V {
				case "fail", "skip":
					return fmt.Errorf("told to %s", in.V)
				case "panic":
					panic("told to panic")
				case "wait":
					<-ctx.Done()
				case "hold":
					fmt.Fprintln(events, "holding")
					_, _ = io.Copy(io.Discard, release)
				case "inflate":
					in.V = strings.Repeat("x", 16<<20)
				}
				if top.Get(ctx).data == nil {
					return errors.New("the store has unloaded")
				}
				out.Emit(ctx, in)
				return nil
			}).OnFailure(func(_ *flow.Context, cause error) error {
				if cause.Error() == "told to skip" {
					return nil
				}
				return cause
			})
			return nil
		}))
}

// store has memory and a goroutine, so that one which is never unloaded shows.
type store struct {
	events io.Writer
	id     string
	data   []byte
	stop   chan struct{}
}

type storeContext = flow.ResourceContext[struct{}, struct {
	Fail bool `yson:"fail"`
	Wait bool `yson:"wait"`
}]

func (s *store) Load(ctx context.Context, rc *storeContext) error {
	s.id, s.data, s.stop = rc.ID(), make([]byte, 64<<10), make(chan struct{})
	go func() { <-s.stop }()
	return s.Reconfigure(ctx, rc)
}

func (s *store) Reconfigure(ctx context.Context, rc *storeContext) error {
	if rc.Dynamic.Wait {
		fmt.Fprintln(s.events, "waiting")
		<-ctx.Done()
		return ctx.Err()
	}
	if rc.Dynamic.Fail {
		return errors.New("told to fail")
	}
	return nil
}

func (s *store) Unload(context.Context) error {
	s.data = nil
	close(s.stop)
	fmt.Fprintln(s.events, "unload", s.id)
	return nil
}

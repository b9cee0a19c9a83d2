package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/capture"
	"github.com/flowgo/flowgo/flow-server/replay"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
)

// Replay runs the captured batch in a file. Of the options it reads Dir, Command, the outputs and
// Config, which may be empty. When it returns, the companion has ended too.
func Replay(ctx context.Context, file string, options *Options, allowUnsafeHTTP bool) error {
	batch, err := capture.Read(file)
	if err != nil {
		return err
	}
	r := &runner{options: options, console: output.NewConsole(options.Stderr), config: &spec.Config{}}
	defer r.console.Progress("")
	if options.Config != "" {
		if r.config, err = build.LoadConfig(options.Config); err != nil {
			return err
		}
	}
	r.console.Printf("a batch of %q failed at %s: %s", batch.Computation.ID, batch.Time.Format(time.RFC3339), replay.Failure(batch))
	r.unmask("computations", &batch.Computation)
	for i := range batch.Resources {
		r.unmask("resources", &batch.Resources[i])
	}
	if len(options.Command) == 0 {
		r.console.Progress("building " + options.Dir)
		if r.program, err = build.Program(ctx, options.Dir, r.config); err != nil {
			return err
		}
		if r.console.Progress(""); r.program == "" {
			return fmt.Errorf("%s holds no Go files: name the folder of the pipeline's main package", options.Dir)
		}
	}

	result, err := r.replay(ctx, batch, allowUnsafeHTTP)
	if err != nil {
		return fmt.Errorf("the replay failed: %w", err)
	}
	stream := output.NewStream(ctx, r.console.Beside(options.Stdout))
	if _, err := io.WriteString(stream, result.String()); err != nil {
		return err
	}
	if err := stream.Flush(); err != nil {
		return err
	}
	r.console.Printf("the replay succeeded; messages: %d, timers: %d, state changes: %d", len(result.Messages), len(result.Timers), len(result.States))
	return nil
}

// unmask takes the values that a capture has masked from the config.
func (r *runner) unmask(section string, unit *capture.Unit) {
	for _, path := range unit.Masked {
		value := r.config.Root.Get(slices.Concat([]string{path[0], section, unit.ID}, path[1:])...)
		if value == nil {
			r.warn("the capture has %q of %q masked, and no config gives it", strings.Join(path, "."), unit.ID)
			continue
		}
		last := len(path) - 1
		unit.Tree().Get(path[:last]...).Set(path[last], value)
	}
}

func (r *runner) replay(ctx context.Context, batch *capture.Batch, allowUnsafeHTTP bool) (*replay.Result, error) {
	process := r.newProcess()
	// Production had no audit of state, and that could fail before the captured error does.
	process.Patient, process.Env = true, append(process.Env, "FLOWGO_CAPTURE_DIR=", "FLOWGO_AUDIT_STATE=0")
	launch := worker.NewLaunch(r.config)
	launch.Config.Set(capture.SafeHTTPKey, &yson.Node{Kind: yson.KindBool, Bool: !allowUnsafeHTTP})
	addr, err := process.Start(ctx, launch)
	if err != nil {
		return nil, err
	}
	result, err := replay.Run(ctx, addr, batch)
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	return result, errors.Join(err, process.Stop(stopping))
}

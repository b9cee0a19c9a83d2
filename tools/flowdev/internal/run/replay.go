package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/capture"
	"github.com/flowgo/flowgo/flow-server/replay"
	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
)

// Replay runs the captured batch in a file. Of the options it reads Project, Command and the
// outputs. When it returns, the companion has ended too.
func Replay(ctx context.Context, file string, options *Options, allowUnsafeHTTP bool) error {
	batch, err := capture.Read(file)
	if err != nil {
		return err
	}
	r := &runner{options: options, console: output.NewConsole(options.Stderr)}
	defer r.console.Progress("")
	r.config, err = options.Load()
	if err != nil {
		return err
	}
	r.console.Printf("a batch of %q failed at %s: %s", batch.Computation.ID, batch.Time.Format(time.RFC3339), batch.Error)
	r.unmask("computations", batch.Computation)
	for _, resource := range batch.Resources {
		r.unmask("resources", resource)
	}
	if err := r.buildForReplay(ctx); err != nil {
		return err
	}
	if r.hasBareManager() {
		r.warn("the parameters of %s are left out, since the config could not be completed from its code", spec.ManagerAlias)
	}

	process := r.newProcess()
	// Production had no audit of state, and that could fail before the captured error does.
	process.Env = append(process.Env, "FLOWGO_CAPTURE_DIR=", "FLOWGO_AUDIT_STATE=0")
	result, err := replay.Run(ctx, batch, process, r.config, allowUnsafeHTTP)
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

// buildForReplay also completes a short config, for the companion's settings in it. The capture has the
// specs, so the replay goes on even if the config has errors.
func (r *runner) buildForReplay(ctx context.Context) error {
	switch hasCode := r.options.HasCode(); {
	case len(r.options.Command) > 0 && (!hasCode || !r.hasBareManager()):
		return nil
	case !hasCode:
		return r.options.NoCode()
	}
	r.console.Progress("building " + r.options.Dir)
	defer r.console.Progress("")
	if err := r.options.Build(ctx, r.config); err != nil || r.options.Configs == nil || !r.options.ReliesOnCode(r.config) {
		return err
	}
	report, err := r.check(ctx, r.config)
	r.config = report.Config
	return err
}

// hasBareManager reports whether the config has settings for the companion that count only once it is complete.
func (r *runner) hasBareManager() bool {
	return r.config.Root.Get("spec", "resources", spec.ManagerAlias) != nil && r.config.Resources[spec.ManagerAlias].Process == nil
}

// unmask takes the values that a capture has masked from the config.
func (r *runner) unmask(section string, unit *capture.Unit) {
	specs := &yson.Node{Kind: yson.KindMap, Pairs: []yson.Pair{{Key: "spec", Value: unit.Spec}, {Key: "dynamic_spec", Value: unit.DynamicSpec}}}
	for _, path := range unit.Masked {
		value := r.config.Root.Get(slices.Concat([]string{path[0], section, unit.ID}, path[1:])...)
		if value == nil {
			r.warn("the capture has %q of %q masked, and no config gives it", strings.Join(path, "."), unit.ID)
			continue
		}
		last := len(path) - 1
		specs.Get(path[:last]...).Set(path[last], value)
	}
}

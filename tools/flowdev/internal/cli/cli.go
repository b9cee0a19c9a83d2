// Package cli is flowdev's command line. [Main] turns signals and errors into an exit status. Each command
// has a file that checks its arguments and hands the work to another package.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
	"github.com/flowgo/flowgo/tools/flowdev/internal/output"
	"github.com/flowgo/flowgo/tools/flowdev/internal/run"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitSignal  = 128 // plus the signal's number, as shells have it
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

type interruptedError struct{ signal syscall.Signal }

func (e interruptedError) Error() string { return "stopped by a signal: " + e.signal.String() }

// Main runs a command line and returns the exit status.
func Main(ctx context.Context, args []string, stdin *os.File, stdout, stderr io.Writer) int {
	ctx, stop := withSignals(ctx)
	defer stop()

	understood := false
	root := &cobra.Command{
		Use:   "flowdev",
		Short: "Start, check, draw and run YTsaurus Flow pipelines without a cluster",
		Example: `  flowdev new wordcount      write a small project
  flowdev run wordcount      run it on the sample in its testdata
  flowdev check wordcount    check its config against its code`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { understood = true },
	}
	root.AddCommand(newCommand(), runCommand(stdin), replayCommand(), checkCommand(), lockCommand(), graphCommand(), configCommand(), provisionCommand())
	root.SetFlagErrorFunc(adviseOnFlag)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	interrupted, wasInterrupted := errors.AsType[interruptedError](context.Cause(ctx))
	switch {
	case err == nil, errors.Is(err, output.ErrReaderLeft):
		return 0
	case errors.Is(err, run.ErrPrinted):
		return exitFailure // The signal only took the page down.
	case wasInterrupted:
		fmt.Fprintln(stderr, "flowdev:", interrupted)
		return exitSignal + int(interrupted.signal)
	case !understood:
		fmt.Fprintf(stderr, "flowdev: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return exitUsage
	case !errors.Is(err, errReported):
		fmt.Fprintln(stderr, "flowdev:", err)
	}
	return exitFailure
}

// adviseOnFlag adds the flag that was meant to the error about an unknown one, such as one with a single dash.
func adviseOnFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	typed := "--" + unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		typed, _, _ = strings.Cut("-"+letters, "=")
	}
	return fmt.Errorf("unknown flag %s%s", typed, spec.Suggest(typed, names))
}

// withSignals cancels the context on the first signal to stop. A second one ends the process at once.
func withSignals(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stops, brokenPipes := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(stops, syscall.SIGHUP)
	}
	// With this, writing to a closed pipe is an error, which leaves time to stop the companion.
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	go func() {
		defer signal.Stop(stops)
		select {
		case received := <-stops:
			number, _ := received.(syscall.Signal)
			cancel(interruptedError{number})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel(nil)
		signal.Stop(brokenPipes)
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// project is the part of a command line that says where a pipeline is.
type project struct {
	configs     []string
	flowVersion string
}

func (p *project) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&p.configs, "config", nil, "read the config from `FILE` (default DIR/pipeline.yson); each further one overlays it")
	_ = cmd.MarkFlagFilename("config", "yson") // The flag has just been added.
	cmd.ValidArgsFunction = completeFolder
}

// addFlowVersionTo is for the commands whose outcome depends on the version of Flow.
func (p *project) addFlowVersionTo(cmd *cobra.Command) {
	versions := spec.FlowVersions()
	cmd.Flags().StringVar(&p.flowVersion, "flow-version", "",
		"go by this `VERSION` of Flow: "+strings.Join(versions, ", ")+" (default the config's flow_version, or the latest release)")
	_ = cmd.RegisterFlagCompletionFunc("flow-version", cobra.FixedCompletions(versions, cobra.ShellCompDirectiveNoFileComp)) // As above.
}

// locate returns the folder and the config files that the arguments name.
func (p *project) locate(args []string) (*build.Project, error) {
	dir := "."
	if len(args) > 0 {
		dir = args[0]
	}
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder %s: name the one that holds the pipeline's main package and config", dir)
	} else if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder: name the pipeline's folder, and a config file with --config", dir)
	}
	located, usual := &build.Project{Dir: dir, Configs: p.configs, FlowVersion: p.flowVersion}, filepath.Join(dir, build.DefaultConfig)
	if _, err := os.Lstat(usual); p.configs == nil && !errors.Is(err, fs.ErrNotExist) {
		located.Configs = []string{usual}
	}
	return located, nil
}

// complete builds a project, and returns its complete config. It prints any errors that stand in the way.
func complete(cmd *cobra.Command, located *build.Project, config *spec.Config, local bool) (*spec.Config, error) {
	if err := located.Build(cmd.Context(), config); err != nil {
		return nil, err
	}
	report, err := located.Check(cmd.Context(), config, local)
	for _, finding := range report.Findings {
		cmd.PrintErrln(finding)
	}
	if err == nil && spec.HasErrors(report.Findings) {
		err = errReported
	}
	return report.Config, err
}

func completeFolder(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveFilterDirs
}

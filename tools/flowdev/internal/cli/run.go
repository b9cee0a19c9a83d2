package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/flow-server/worker"
	"github.com/flowgo/flowgo/tools/flowdev/internal/input"
	"github.com/flowgo/flowgo/tools/flowdev/internal/run"
)

func runCommand(stdin *os.File) *cobra.Command {
	var p project
	options := &run.Options{Stdin: stdin}
	cmd := &cobra.Command{
		Use:   "run [DIR] [flags] [-- COMMAND...]",
		Short: "Run a pipeline with files in place of its queues and tables",
		Long: `Run builds the Go package in DIR, checks its config and runs both on an embedded worker.
The rows of sinks go to standard output as JSON Lines, and a summary to standard error.
Given a COMMAND, it runs that as the companion, in any language. It then builds
only if the spec must be derived from the code.

Files hold JSON Lines, YSON, CSV, TSV, DSV or plain text, perhaps gzipped, and - is standard
input. A source or table that is given no file reads its namesake in DIR/testdata. A NAME may
be COMPUTATION/NAME, and may be left out where there is only one choice.`,
		Example: `  flowdev run ./wordcount
  flowdev run ./wordcount --input lines=a.txt --input lines=b.txt
  flowdev run . --input monday.jsonl --suspend monday
  flowdev run . --input tuesday.jsonl --resume monday --out tuesday
  flowdev run . --watch --input lines=-
  flowdev run . --tap words --trace customer=ann
  flowdev run . --ui --paused
  flowdev run . --chaos 7
  flowdev run --config pipeline.yson --input queue=rows.jsonl -- python3 companion.py`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch own, command := splitAtDash(cmd, args); {
			case len(own) > 1:
				return fmt.Errorf("expected one folder, but %q follows it; each file takes its own flag, and a command goes after --", own[1])
			case len(own) == 1 && isFile(own[0]) && slices.ContainsFunc(slices.Concat(options.Inputs, options.Tables, options.Schemas), isBareName):
				return fmt.Errorf("%s stands alone; join a name and its file with =, as in --input NAME=FILE", own[0])
			case cmd.ArgsLenAtDash() >= 0 && len(command) == 0:
				return errors.New("a command must follow --")
			case options.Paused && !options.UI:
				return errors.New("--paused goes with --ui, whose page steps through the run")
			case options.Worker.Horizon <= 0:
				return errors.New("--horizon must be positive")
			}
			return checkFolderFlags(cmd.Flags(), options)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			args, options.Command = splitAtDash(cmd, args)
			options.Project, err = p.locate(args)
			if err != nil {
				return err
			}
			options.Suspend = cmd.Flags().Changed("suspend")
			options.Worker.Chaos = cmd.Flags().Changed("chaos")
			options.Stdout, options.Stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
			return run.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	p.addTo(cmd)
	p.addFlowVersionTo(cmd)
	flags.StringArrayVar(&options.Inputs, "input", nil, "feed a source from a file, as `NAME=FILE`; each file is a partition")
	flags.StringArrayVar(&options.Tables, "table", nil, "load a state or table, as `NAME=FILE`, or only the states of a saved folder")
	flags.StringArrayVar(&options.Schemas, "schema", nil, "read the schema of a source, stream or table, as `NAME=FILE`")
	flags.Var(&options.Format, "format", "read files as `[NAME=]FORMAT`: "+strings.Join(input.Syntaxes, ", ")+
		"; settings go first, as in '<date_order=dmy>csv'")
	flags.StringVar(&options.Out, "out", "", "write a file per sink and the final state to `DIR`, and no rows to standard output")
	flags.StringVar(&options.Out, "suspend", "", "as --out, but leave timers pending at the end of the input, and save all that --resume needs to `DIR`")
	flags.StringVar(&options.Resume, "resume", "", "go on from the run that was saved in `DIR`")
	flags.StringArrayVar(&options.Accept, "accept", nil, "load a saved run although the `CHANGE` with this name harms it; may be repeated")
	flags.StringArrayVar(&options.Taps, "tap", nil, "also print the rows of `STREAM`; may be repeated")
	flags.StringArrayVar(&options.Traces, "trace", nil, "tell what comes of the rows with `COLUMN=VALUE`; may be repeated")
	flags.BoolVar(&options.Watch, "watch", false, "apply edits of the config's dynamic_spec while running")
	flags.BoolVar(&options.UI, "ui", false, "show the run on a page on loopback, which stays up until Ctrl-C")
	flags.BoolVar(&options.Paused, "paused", false, "with --ui, wait before the first batch")
	flags.BoolVar(&options.Monitor, "monitor", false, "print the address of the companion's status page, metrics and profiles")
	flags.Func("chaos", "re-batch, resend, drop jobs and kill the companion at random, from the number `SEED`", func(seed string) (err error) {
		if options.Worker.Seed, err = strconv.ParseUint(seed, 10, 64); err != nil {
			return errors.New("it takes a seed, as in --chaos 7")
		}
		return nil
	})
	flags.DurationVar(&options.Worker.Horizon, "horizon", worker.DefaultHorizon, "how long timers may keep re-arming after the input ends, in virtual time")
	flags.TimeVar(&options.Worker.Start, "start", time.Time{}, []string{time.RFC3339, time.DateOnly},
		"start the virtual clock at `TIME`, instead of letting it follow event times from "+time.Unix(worker.DefaultStart, 0).UTC().Format(time.DateOnly))
	addRunCompletions(cmd, &p)
	return cmd
}

func checkFolderFlags(flags *pflag.FlagSet, options *run.Options) error {
	if flags.Changed("out") && flags.Changed("suspend") {
		return errors.New("--out drains the pipeline and --suspend does not, so give only one; both write the files of the sinks")
	}
	for _, name := range folderFlags {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s needs a folder", name)
		}
	}
	if options.Accept != nil && options.Resume == "" && options.Tables == nil {
		return errors.New("--accept goes with --resume; to accept a change for a cluster, use flowdev lock --accept")
	}
	return nil
}

var folderFlags = []string{"out", "suspend", "resume"}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// isBareName reports whether a flag's value is a NAME without its =FILE.
func isBareName(value string) bool {
	_, err := os.Stat(value)
	return err != nil && value != input.Stdin && !strings.Contains(value, "=")
}

func splitAtDash(cmd *cobra.Command, args []string) (own, command []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// reportToComplete returns a report with the names that the shell should offer. Its Config is nil after an error.
func (p *project) reportToComplete(ctx context.Context, args []string) spec.Report {
	located, err := p.locate(args)
	if err != nil {
		return spec.Report{}
	}
	config, err := located.Load()
	if err != nil || !located.ReliesOnCode(config) || located.Build(ctx, config) != nil {
		return spec.Report{Config: config}
	}
	report, _ := located.Check(ctx, config, true) // A shell has no use for the error.
	return report
}

// addRunCompletions ignores errors, which only a flag that does not exist can cause.
func addRunCompletions(cmd *cobra.Command, p *project) {
	for _, name := range folderFlags {
		_ = cmd.MarkFlagDirname(name)
	}
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(input.Syntaxes, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("trace", cobra.NoFileCompletions)
	_ = cmd.RegisterFlagCompletionFunc("tap", func(cmd *cobra.Command, args []string, _ string) (streams []string, _ cobra.ShellCompDirective) {
		if config := p.reportToComplete(cmd.Context(), args).Config; config != nil {
			for _, c := range config.Computations {
				streams = append(streams, c.Outputs...)
			}
		}
		slices.Sort(streams)
		return streams, cobra.ShellCompDirectiveNoFileComp
	})
	for _, flag := range []string{"input", "table", "schema"} {
		_ = cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			report := p.reportToComplete(cmd.Context(), args)
			if report.Config == nil || strings.Contains(typed, "=") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			sources, tables, schemas := run.Names(report)
			names := map[string][]string{"input": sources, "table": tables, "schema": schemas}[flag]
			for i := range names {
				names[i] += "="
			}
			return names, cobra.ShellCompDirectiveNoSpace
		})
	}
}

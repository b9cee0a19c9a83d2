package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
)

func checkCommand() *cobra.Command {
	var (
		p       project
		options spec.CheckOptions
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Check a pipeline's config against its code, without a cluster",
		Long: `Check builds the Go package in DIR, runs its set-up functions against the config, and
prints every finding as file:line:column: message. Given only --config, it checks the
config alone. It exits with 1 if there are errors, and with 0 for warnings alone.`,
		Example: `  flowdev check
  flowdev check ./wordcount --config production.yson --json
  flowdev check --config pipeline.yson`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, config, err := p.locate(args)
			if err != nil {
				return err
			}
			if len(args) == 0 && p.config != "" {
				dir = ""
			}
			report, err := check(cmd.Context(), dir, config, options)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			} else {
				printReport(cmd, config, report, dir != "")
			}
			if spec.HasErrors(report.Findings) {
				return errReported
			}
			return err
		},
	}
	p.addTo(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings and the derived schemas as JSON")
	cmd.Flags().BoolVar(&options.Local, "local", false, "leave out what only a cluster needs, as run does")
	return cmd
}

// check checks a config against the code in dir, or alone if dir is empty.
func check(ctx context.Context, dir, path string, options spec.CheckOptions) (spec.Report, error) {
	config, err := build.LoadConfig(path)
	if syntax, ok := errors.AsType[spec.Finding](err); ok {
		return spec.Report{Findings: []spec.Finding{syntax}}, nil
	}
	if err != nil {
		return spec.Report{}, err
	}
	program := ""
	if dir != "" {
		if program, err = build.Program(ctx, dir, config); err != nil {
			return spec.Report{}, err
		}
	}
	return build.Check(ctx, program, config, options)
}

func printReport(cmd *cobra.Command, config string, report spec.Report, withCode bool) {
	// Derived schemas would bury the errors, and may follow from them.
	if !spec.HasErrors(report.Findings) {
		for _, name := range slices.Sorted(maps.Keys(report.Streams)) {
			cmd.PrintErrf("the stream %s takes its schema from the code: %v\n", name, report.Streams[name])
		}
	}
	counts := map[spec.Severity]int{}
	for _, finding := range report.Findings {
		counts[finding.Severity]++
		fmt.Fprintln(cmd.OutOrStdout(), finding)
	}
	scope := ""
	if !withCode {
		scope = " (checked without the code)"
	}
	cmd.PrintErrf("%s: %s, %s%s\n", config, count(counts[spec.SeverityError], "error"), count(counts[spec.SeverityWarning], "warning"), scope)
}

func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

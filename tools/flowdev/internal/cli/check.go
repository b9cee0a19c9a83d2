package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/flow-server/spec"
	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
)

func checkCommand() *cobra.Command {
	var (
		p             project
		local, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Check a pipeline's config against its code, without a cluster",
		Long: `Check builds the Go package in DIR, runs its set-up functions against the config, and
prints every finding as file:line:column: message. It also holds the code against the lock,
if there is one. Given only --config and a full spec, it checks the config alone. It exits
with 1 if there are errors, and with 0 for warnings.`,
		Example: `  flowdev check
  flowdev check ./wordcount --config pipeline.yson --config staging.yson --json
  flowdev check --config pipeline.yson`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			located, err := p.locate(args)
			if err != nil {
				return err
			}
			located.JudgeLock = true
			report, err := check(cmd.Context(), located, len(args) == 0 && p.configs != nil, local)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
			} else {
				printReport(cmd, located, report)
			}
			if spec.HasErrors(report.Findings) {
				return errReported
			}
			return err
		},
	}
	p.addTo(cmd)
	p.addFlowVersionTo(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings and the derived schemas as JSON")
	cmd.Flags().BoolVar(&local, "local", false, "leave out what only a cluster needs, as run does")
	return cmd
}

// check leaves the code out if only a config was named, unless that config relies on the code in the working folder.
func check(ctx context.Context, located *build.Project, onlyConfig, local bool) (spec.Report, error) {
	config, err := located.Load()
	if syntax, ok := errors.AsType[spec.Finding](err); ok {
		return spec.Report{Findings: []spec.Finding{syntax}}, nil
	}
	if err == nil && (!onlyConfig || located.ReliesOnCode(config)) {
		err = located.Build(ctx, config)
	}
	if err != nil {
		return spec.Report{}, err
	}
	return located.Check(ctx, config, local)
}

func printReport(cmd *cobra.Command, located *build.Project, report spec.Report) {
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
	if located.Program == "" && report.Config != nil {
		scope = " (checked without the code)"
	}
	cmd.PrintErrf("%s: %s, %s%s\n", cmp.Or(strings.Join(located.Configs, ", "), "the code"), count(counts[spec.SeverityError], "error"), count(counts[spec.SeverityWarning], "warning"), scope)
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

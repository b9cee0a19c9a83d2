package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/flow-server/spec"
)

func graphCommand() *cobra.Command {
	var (
		p      project
		format string
	)
	formats := []string{"mermaid", "dot"}
	cmd := &cobra.Command{
		Use:   "graph [DIR]",
		Short: "Draw a pipeline and its resources as Mermaid or DOT",
		Long: `Graph draws the computations of a config with their sources, streams, sinks, tables and
resources. Messages flow along solid arrows. It builds nothing if the config has a full spec.`,
		Example: `  flowdev graph ./wordcount
  flowdev graph --config pipeline.yson --format dot | dot -Tsvg >pipeline.svg`,
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), func(*cobra.Command, []string) error {
			if !slices.Contains(formats, format) {
				return fmt.Errorf("cannot draw as %q: the formats are mermaid and dot", format)
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			located, err := p.locate(args)
			if err != nil {
				return err
			}
			config, err := located.Load()
			switch {
			case err != nil:
			case located.ReliesOnCode(config):
				config, err = complete(cmd, located, config, true)
			default:
				err = located.RefuseShort(config)
			}
			if err != nil {
				return err
			}
			picture, err := spec.Draw(config, format)
			if err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), picture)
			return err
		},
	}
	p.addTo(cmd)
	cmd.Flags().StringVar(&format, "format", "mermaid", "draw as `FORMAT`: mermaid or dot")
	_ = cmd.RegisterFlagCompletionFunc("format", // The flag has just been added.
		cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

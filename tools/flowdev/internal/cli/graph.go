package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
	"github.com/flowgo/flowgo/tools/flowdev/internal/graph"
)

func graphCommand() *cobra.Command {
	var (
		p      project
		format string
	)
	renderers := map[string]func(*graph.Graph) string{"mermaid": (*graph.Graph).Mermaid, "dot": (*graph.Graph).DOT}
	cmd := &cobra.Command{
		Use:   "graph [DIR]",
		Short: "Draw a pipeline and its resources as Mermaid or DOT",
		Long: `Graph draws the computations of a config with their sources, streams, sinks, tables and
resources. Messages flow along solid arrows. It reads the config alone and builds nothing.`,
		Example: `  flowdev graph ./wordcount
  flowdev graph --config pipeline.yson --format dot | dot -Tsvg >pipeline.svg`,
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), func(*cobra.Command, []string) error {
			if renderers[format] == nil {
				return fmt.Errorf("cannot draw as %q: the formats are mermaid and dot", format)
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, path, err := p.locate(args)
			if err != nil {
				return err
			}
			config, err := build.LoadConfig(path)
			if err != nil {
				return err
			}
			// A part that does not parse would be missing from the picture.
			if err := config.Err(); err != nil {
				return err
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), renderers[format](graph.New(config)))
			return err
		},
	}
	p.addTo(cmd)
	cmd.Flags().StringVar(&format, "format", "mermaid", "draw as `FORMAT`: mermaid or dot")
	_ = cmd.RegisterFlagCompletionFunc("format", // The flag has just been added.
		cobra.FixedCompletions([]string{"mermaid", "dot"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

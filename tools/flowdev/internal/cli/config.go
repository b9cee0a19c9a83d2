package cli

import (
	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
)

func configCommand() *cobra.Command {
	var (
		p     project
		local bool
	)
	cmd := &cobra.Command{
		Use:   "config [DIR]",
		Short: "Print the complete config, with the spec that the code implies",
		Long: `Config builds the Go package in DIR, checks it, and prints its config with all that is
derived from the code. A launch adds only what ships the program to the workers. The output
holds any secrets that the config does.`,
		Example: `  flowdev config ./wordcount
  flowdev config --config pipeline.yson --config staging.yson`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			located, err := p.locate(args)
			if err != nil {
				return err
			}
			// Without a config there is no cluster to check for.
			return printOutput(cmd, located, local || located.Configs == nil, "--print-config", "--local")
		},
	}
	p.addTo(cmd)
	p.addFlowVersionTo(cmd)
	cmd.Flags().BoolVar(&local, "local", false, "do not ask for what only a cluster needs")
	return cmd
}

// printOutput checks a project, and then prints the document that its program makes with these flags.
func printOutput(cmd *cobra.Command, located *build.Project, local bool, flags ...string) error {
	config, err := located.Load()
	if err != nil {
		return err
	}
	if _, err := complete(cmd, located, config, local); err != nil {
		return err
	}
	if located.Program == "" {
		return located.NoCode()
	}
	text, err := located.Output(cmd.Context(), flags...)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(text)
	}
	return err
}

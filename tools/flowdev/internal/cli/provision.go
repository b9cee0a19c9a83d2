package cli

import "github.com/spf13/cobra"

func provisionCommand() *cobra.Command {
	var p project
	cmd := &cobra.Command{
		Use:   "provision [DIR]",
		Short: "Print a script that creates a pipeline's queues and tables",
		Long: `Provision builds the Go package in DIR, checks it, and prints a script of yt commands. That
creates the pipeline's node, queues, consumers, producers and tables, with schemas from the
code. It can be run again: it alters no table that exists, and fails if one does not suit
the pipeline. Printing the script reaches no cluster.`,
		Example: `  flowdev provision > provision.sh && sh provision.sh
  flowdev provision --config pipeline.yson --config staging.yson`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			located, err := p.locate(args)
			if err != nil {
				return err
			}
			return printOutput(cmd, located, false, "--provision")
		},
	}
	p.addTo(cmd)
	return cmd
}

package cli

import (
	"errors"
	"fmt"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/tools/flowdev/internal/build"
)

func lockCommand() *cobra.Command {
	var (
		p      project
		accept []string
	)
	cmd := &cobra.Command{
		Use:   "lock [DIR]",
		Short: "Record the shape of what a pipeline stores, so that no upgrade loses it",
		Long: `Lock builds the Go package in DIR, and writes pipeline.lock beside the config: its keys,
states, timers, sources and schemas. Commit that file. The check and each launch hold the code
against it, and refuse a change that would lose, orphan or block stored data. So does lock
itself, until you accept the change by the name that its error gives.`,
		Example: `  flowdev lock
  flowdev lock ./wordcount --accept drop-state/count/seen`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			located, err := p.locate(args)
			if err != nil {
				return err
			}
			return lock(cmd, located, accept)
		},
	}
	p.addTo(cmd)
	cmd.Flags().StringArrayVar(&accept, "accept", nil, "take the consequences of the `CHANGE` with this name; may be repeated")
	return cmd
}

func lock(cmd *cobra.Command, located *build.Project, accept []string) error {
	switch {
	case !located.HasCode():
		return located.NoCode()
	case located.Configs == nil:
		return fmt.Errorf("there is no %s to keep the lock beside: write one, or give --config", build.DefaultConfig)
	}
	config, err := located.Load()
	if err == nil {
		err = located.Build(cmd.Context(), config)
	}
	if err != nil {
		return err
	}
	stdout, stderr, err := located.Lock(cmd.Context(), accept)
	cmd.PrintErr(string(stderr))
	fmt.Fprint(cmd.OutOrStdout(), string(stdout))
	if _, refused := errors.AsType[*exec.ExitError](err); refused && len(stderr) > 0 {
		return errReported
	}
	return err
}

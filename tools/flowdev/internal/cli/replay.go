package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/tools/flowdev/internal/run"
)

func replayCommand() *cobra.Command {
	var p project
	var allowUnsafeHTTP bool
	cmd := &cobra.Command{
		Use:   "replay FILE [DIR] [flags] [-- COMMAND...]",
		Short: "Run a batch that a companion has captured again",
		Long: `Replay builds the Go package in DIR and sends it the failing batch in FILE, with the job, state
and resource specs that the batch had. It shows the error, or else the outputs and state changes.
Given a COMMAND, it runs that as the companion, and builds only to complete a short config.
Nothing has a deadline, so the command may be a debugger.
The resources really load, and the handlers' side effects happen,
except that the shared HTTP clients send only GET, HEAD, OPTIONS and TRACE.

A companion writes such files to the folder that FLOWGO_CAPTURE_DIR names. The config is optional:
it gives the companion's own settings, and the secret parameters that the file has masked.`,
		Example: `  flowdev replay count-3f9a0c5d71e2-b04c9e17a6d8.capture ./wordcount
  flowdev replay bad.capture -- dlv debug --headless --listen 127.0.0.1:2345 ./wordcount`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch own, command := splitAtDash(cmd, args); {
			case len(own) == 0:
				return errors.New("name the file of a captured batch")
			case len(own) > 2:
				return fmt.Errorf("expected one file and a folder, but %q follows them; a command goes after --", own[2])
			case cmd.ArgsLenAtDash() >= 0 && len(command) == 0:
				return errors.New("a command must follow --")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			options := &run.Options{Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
			args, options.Command = splitAtDash(cmd, args)
			options.Project, err = p.locate(args[1:])
			if err != nil {
				return err
			}
			return run.Replay(cmd.Context(), args[0], options, allowUnsafeHTTP)
		},
	}
	p.addTo(cmd)
	cmd.Flags().BoolVar(&allowUnsafeHTTP, "allow-unsafe-http", false, "let the shared HTTP clients send requests that may change something, such as a POST")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return []cobra.Completion{"capture"}, cobra.ShellCompDirectiveFilterFileExt
		}
		return completeFolder(cmd, args[1:], typed)
	}
	return cmd
}

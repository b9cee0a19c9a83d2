package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowgo/flowgo/tools/flowdev/internal/scaffold"
)

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new DIR",
		Short: "Write a small project to start from",
		Long: `New writes a pipeline that counts page views: a package of business logic, main.go, a
short pipeline.yson and its lock, sample input and a test. It uses the go.mod that DIR
belongs to, or creates one. It overwrites nothing.`,
		Example: `  flowdev new views
  flowdev new .`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one folder for the project; . is the current one")
			}
			return nil
		},
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := scaffold.Write(args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote:\n  %s\n\nNext:\n  %s\n",
				strings.Join(result.Files, "\n  "), strings.Join(result.Steps, "\n  "))
			return err
		},
	}
}

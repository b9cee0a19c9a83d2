// Package launch is what a companion does outside a worker: it checks a config against the code.
package launch

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/check"
	"github.com/flowgo/flowgo/flow-server/spec"
)

// Run obeys a command line and returns the exit status.
func Run(args []string, stdout, stderr io.Writer, components []flow.Component) int {
	flags := flag.NewFlagSet("pipeline", flag.ContinueOnError)
	flags.SetOutput(stderr)
	path := flags.String("config", "", "the pipeline's config")
	checkOnly := flags.Bool("check", false, "check the config against the code")
	asJSON := flags.Bool("json", false, "print the report as JSON")
	local := flags.Bool("local", false, "leave out what only a cluster needs")
	if flags.Parse(args) != nil {
		return 2
	}
	if !*checkOnly {
		flags.Usage()
		return 2
	}
	var report spec.Report
	config, err := spec.Load(*path)
	if syntax, ok := errors.AsType[*spec.SyntaxError](err); ok {
		report.Findings = []spec.Finding{syntax.Finding}
	} else if err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	} else {
		report = check.Run(config, spec.CheckOptions{Local: *local}, components)
	}
	if *asJSON {
		err = json.NewEncoder(stdout).Encode(report)
	} else {
		for _, finding := range report.Findings {
			fmt.Fprintln(stdout, finding)
		}
	}
	if err != nil || spec.HasErrors(report.Findings) {
		return 1
	}
	return 0
}

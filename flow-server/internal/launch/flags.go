package launch

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

const flowBinVariable = "YT_FLOW_BIN"

const usage = `%[1]s is a YTsaurus Flow pipeline. Under a worker it is the companion. Run by hand, it
checks a config against its code and launches it.

  %[1]s --config FILE --flow-bin FLOW_SERVER [--ship BINARY] [--validate-only]
  %[1]s --config FILE --print-config [--ship BINARY] [--local]
  %[1]s --config FILE --provision
  %[1]s --config FILE --check [--json] [--local]
  %[1]s --config FILE --lock

  --config FILE                the pipeline's config; each further one overlays those before it
  --flow-version VERSION       check for this version of Flow, in place of the config's flow_version
  --flow-bin FLOW_SERVER       the path of flow_server (default $YT_FLOW_BIN)
  --ship BINARY                a Linux build of this program, to ship in its place
  --validate-only              let flow_server validate the config, and launch nothing
  --skip-set-flow-core-target  passed on to flow_server
  --print-config               print the config that flow_server would get, and launch nothing
  --provision                  print a script that creates the queues and tables, and launch nothing
  --output FILE                write either of those to this file, which only you can read
  --check                      print the findings, and launch nothing
  --json                       with --check: print them as JSON, with the derived schemas
  --lock                       bring the lock beside the config up to date, and launch nothing
  --accept CHANGE              take the consequences of a change that the lock refuses; may be repeated
  --local                      leave out what only a cluster needs, and so even --config

To run the pipeline without a cluster, use flowdev run.
`

// options are a command line.
type options struct {
	configs, accept          []string
	flowBin, ship, output    string
	validateOnly, skipTarget bool
	printConfig, provision   bool
	check, json, local, lock bool
	flowVersion              *spec.FlowVersion // nil leaves it to the config
}

// parseOptions returns flag.ErrHelp if the command line asks for help.
func parseOptions(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("config", "", func(path string) error {
		o.configs = append(o.configs, path)
		return nil
	})
	flags.Func("accept", "", func(change string) error {
		o.accept = append(o.accept, change)
		return nil
	})
	flags.Func("flow-version", "", func(name string) error {
		version, err := spec.ParseFlowVersion(name)
		o.flowVersion = &version
		return err
	})
	flags.BoolVar(&o.lock, "lock", false, "")
	flags.StringVar(&o.flowBin, "flow-bin", "", "")
	flags.StringVar(&o.ship, "ship", "", "")
	flags.StringVar(&o.output, "output", "", "")
	flags.BoolVar(&o.validateOnly, "validate-only", false, "")
	flags.BoolVar(&o.skipTarget, "skip-set-flow-core-target", false, "")
	flags.BoolVar(&o.printConfig, "print-config", false, "")
	flags.BoolVar(&o.provision, "provision", false, "")
	flags.BoolVar(&o.check, "check", false, "")
	flags.BoolVar(&o.json, "json", false, "")
	flags.BoolVar(&o.local, "local", false, "")
	if err := flags.Parse(args); err != nil {
		return o, explainFlag(flags, err)
	}
	o.flowBin = cmp.Or(o.flowBin, os.Getenv(flowBinVariable))
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return o, o.validate()
}

// validate refuses flags that do not go together.
func (o options) validate() error {
	modes := slices.DeleteFunc([]bool{o.check, o.printConfig, o.provision, o.lock, o.validateOnly}, func(given bool) bool { return !given })
	switch {
	case o.configs == nil && !o.local, slices.Contains(o.configs, ""):
		return errors.New("--config is required")
	case len(modes) > 1:
		return errors.New("give only one of --check, --print-config, --provision, --lock and --validate-only")
	case o.output != "" && !o.printConfig && !o.provision:
		return errors.New("--output goes only with --print-config and --provision")
	case o.json && !o.check:
		return errors.New("--json goes only with --check")
	case o.accept != nil && !o.judgesLock():
		return errors.New("--accept does not go with --local or --provision, which leave the lock aside")
	case o.local && !o.check && !o.printConfig:
		// Someone who writes --local does not mean to deploy.
		return errors.New("--local goes only with --check and --print-config")
	case (o.deploys() || o.validateOnly) && o.flowBin == "":
		return errors.New("give the path of flow_server with --flow-bin or " + flowBinVariable + ", or use --check")
	}
	return nil
}

// explainFlag adds the likely flag to the complaint about an unknown one.
func explainFlag(flags *flag.FlagSet, err error) error {
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return err
	}
	var known []string
	flags.VisitAll(func(f *flag.Flag) { known = append(known, "--"+f.Name) })
	return fmt.Errorf("unknown flag --%s%s", name, suggest.Hint("--"+name, known))
}

// forwarded returns the flags that are flow_server's own.
func (o options) forwarded() (args []string) {
	if o.validateOnly {
		args = append(args, "--validate-only")
	}
	if o.skipTarget {
		args = append(args, "--skip-set-flow-core-target")
	}
	return args
}

// deploys reports whether the command would reach the cluster.
func (o options) deploys() bool {
	return !o.check && !o.printConfig && !o.provision && !o.lock && !o.validateOnly
}

// judgesLock reports whether the command holds the code against the lock. Tables are made before the launch that needs them.
func (o options) judgesLock() bool { return !o.local && !o.provision }

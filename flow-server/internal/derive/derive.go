// Package derive completes a config from a program's code, so that a pipeline is written once.
//
// It works on a copy of the config's tree, and adds only what that lacks. So the config wins over
// every default, and deriving a complete config again changes nothing. What it adds has the position
// of the line of Go that asked for it, and the check that follows reports there.
//
// [Run] goes through these files in turn:
//
//	steps.go         runs each set-up function, and lists its streams
//	declarations.go  refuses declarations that are wrong in themselves
//	sources.go       gives each source to its flow.Source, or else to a reader of its own
//	streams.go       finds each stream's producer and schema
//	keys.go          groups each step, and adds the columns that this takes
//	sinks.go         attaches the sinks to the producers
//	deadletters.go   adds the queues of dead letters, and lets readers pass broken rows on to them
//	parts.go         adds the class, states, timers and visitors of each step
//	resources.go     adds the resources that are used, and those that they need
//	strays.go        refuses entries of the config that belong to nothing
//
// A cluster stores the names that are made here. None may depend on the order of declarations or on a
// Go identifier, and none may ever change.
package derive

import (
	"fmt"
	"strings"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Options say what is known beyond the config and the code.
type Options struct {
	// Sources holds the schemas of source rows that replace the code's, by "computation/source".
	Sources map[string]*table.Schema
	// Alone is nil unless a test runs one computation by itself.
	Alone *Alone
}

// Alone derives the spec of a computation whose inputs nothing writes and whose outputs nothing reads.
type Alone struct {
	Swift bool
	// Key holds the key's columns, for code that does not name them.
	Key []string
}

// Result is a complete config, or as much of one as the findings allow.
type Result struct {
	Config   *spec.Config
	Findings []finding.Finding
	// Failed has the faults of each set-up that failed. Most findings would then only follow from what it did not declare.
	Failed []*plan.Plan
	// Sources holds the schemas of source rows, and Tables those of sorted-table sinks, by "computation/name".
	Sources, Tables map[string]*table.Schema
	// Readers holds the name of each source that has a reader of its own, by the reader's id.
	Readers map[string]string
}

// deriver holds what the parts of one derivation share.
type deriver struct {
	Options
	catalog *plan.Catalog
	file    string
	root    entry
	paths   paths
	result  Result

	steps   map[string]*step
	version spec.FlowVersion
	// producers has the id of each stream's producer, which may be a computation that only the config has.
	producers map[string]string
	// streams has each schema that is known, with the columns that have been added so far.
	streams map[string]*table.Schema
}

// Run completes a config. It leaves the given one as it is.
func Run(config *spec.Config, catalog *plan.Catalog, options Options) Result {
	d := &deriver{Options: options, catalog: catalog, file: config.File, version: config.FlowVersion, steps: map[string]*step{}}
	d.result.Tables = map[string]*table.Schema{}
	d.result.Readers = map[string]string{}
	d.root = entry{d: d, node: config.Root.Clone(), site: config.Root.Pos}
	if config.Root.Kind != yson.KindMap {
		d.root.errorf("the config must be a map, not %v", config.Root.Kind)
		return Result{Config: config, Findings: d.result.Findings}
	}
	d.stage(func() { d.addRunnerDefaults(config) }, d.addSteps, d.refuseDeclarations)
	d.stage(d.addSources, d.connectStreams)
	d.stage(d.inferSchemas)
	d.stage(d.addKeys, d.addSinks, d.addParts, d.hashJoinedSinks, d.addResources, d.writeSchemas, d.refuseStrays)

	d.result.Config = spec.FromNode(config.File, d.root.node)
	d.eachStep(d.reportFailure)
	return d.result
}

// stage keeps the findings of some parts of the work unless an earlier stage has failed, of which they
// would mostly be echoes. The work is done all the same, since flowtest needs the names in it.
func (d *deriver) stage(parts ...func()) {
	earlier := d.result.Findings
	for _, part := range parts {
		part()
	}
	if finding.HasErrors(earlier) {
		d.result.Findings = earlier
	}
}

func (d *deriver) addRunnerDefaults(config *spec.Config) {
	d.paths = newPaths(config)
	if config.Path != "" && !strings.HasPrefix(config.Path, "//") {
		d.errorf(d.root.get("path").Pos, "path %q must start with //, since the queues and tables lie beside it", config.Path)
	}
	if d.root.node.Get("proxy_role") == nil { // # is a value here
		d.root.fill("proxy_role", "default")
	}
	if d.root.has("vanilla") {
		d.root.at("vanilla", "worker").fill("count", 1)
	}
	if d.root.has("vanilla", "controller") {
		d.root.at("vanilla", "controller").fill("count", 1)
	}
}

func (d *deriver) errorf(pos yson.Position, format string, args ...any) {
	d.report(pos, finding.Error, fmt.Sprintf(format, args...))
}

func (d *deriver) report(pos yson.Position, severity finding.Severity, message string) {
	d.result.Findings = append(d.result.Findings, finding.New(d.file, pos, severity, strings.ReplaceAll(message, "\n", "; ")))
}

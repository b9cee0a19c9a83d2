package spec

import (
	"errors"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Config is a runner config: the file that flow_server is launched with.
// A value that does not parse keeps its default here, and is reported by [Check] and [Config.Err].
type Config struct {
	// File is the name that findings carry.
	File string
	Root *yson.Node

	ClusterURL string
	// Path is the pipeline's Cypress node.
	Path string
	// Vanilla is set where the runner starts the controller and the workers itself.
	Vanilla bool

	Computations map[string]*Computation
	// Dynamic has an entry for every computation.
	Dynamic map[string]*Dynamic
	// Streams holds the declared schemas. A stream that is listed without a schema has a nil one.
	Streams   map[string]*table.Schema
	Resources map[string]*Resource

	log faultLog
	// ignoredInSpecs is the severity of what the runner only logs about the two specs.
	ignoredInSpecs finding.Severity
}

// FromNode reads a config from a tree, which it keeps. The name is used in findings.
func FromNode(name string, root *yson.Node) *Config {
	c := &Config{File: name, Root: root, log: faultLog{file: name}}
	p := rootPlace(&c.log, root)
	p.key = "the config"
	p.is(yson.KindMap, "a map")
	p.ignored = severityIf(p.at("abort_on_unrecognized_options").flag(false))
	c.ignoredInSpecs = severityIf(p.at("abort_on_specs_parseability_error").flag(false))

	static, dynamic := c.specs(p)
	static.require()
	c.readSpec(static)
	c.readDynamicSpec(dynamic)
	c.readRunner(p.forCluster())
	return c
}

func severityIf(aborts bool) finding.Severity {
	if aborts {
		return finding.Error
	}
	return finding.Warning
}

func (c *Config) specs(root *place) (static, dynamic *place) {
	static, dynamic = root.block("spec"), root.block("dynamic_spec")
	static.ignored, dynamic.ignored = c.ignoredInSpecs, c.ignoredInSpecs
	return static, dynamic
}

// Err reports the values that are missing or do not parse, leaving out those that only a cluster needs.
func (c *Config) Err() error {
	var errs []error
	for _, f := range finding.Sort(c.log.findings(true)) {
		if f.Severity == finding.Error {
			errs = append(errs, errors.New(f.String()))
		}
	}
	return errors.Join(errs...)
}

func (c *Config) readSpec(p *place) {
	c.Computations = blocksOf(p.at("computations"), "computation", readComputation)
	c.Streams = blocksOf(p.at("streams"), "stream", func(stream *place) *table.Schema {
		defer stream.finish("class_name", "migration_function")
		return stream.at("schema").schema()
	})
	c.Resources = blocksOf(p.at("resources"), "resource", readResource)
	p.finish("failure_handler", "binary_version", "binary_checksum", "validate_binary_version", "validate_binary_checksum")
}

func (c *Config) readDynamicSpec(p *place) {
	c.Dynamic = overlay(p.at("computations"), "computation", c.Computations, readDynamic)
	overlay(p.at("resources"), "resource", c.Resources, readDynamicResource)
	p.block("throttlers")
	p.finish("target_state", "job_tracker", "job_manager", "message_distributor", "controller_connector", "singletons",
		"enable_mermaid_graph_describe", "enable_united_stream_metrics", "flow_view_cache_codec")
}

// FindingAt makes a finding at the node that path leads to from the root, or at the last node on the way that exists.
// In a list, a path element selects the string that equals it, or the column of that name.
func (c *Config) FindingAt(severity finding.Severity, message string, path ...string) finding.Finding {
	p := rootPlace(&faultLog{}, c.Root)
	for _, key := range path {
		p = p.at(key)
	}
	return finding.New(c.File, p.pos, severity, message)
}

package spec

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
)

// Requirement says how a computation or a resource needs a resource.
type Requirement struct {
	// Alias is the name that the code sees: the resource's id, unless the spec gives another.
	Alias              string
	Worker, Controller bool
}

// Resource is an entry of the spec's resources, with its part of the dynamic spec. Absent nodes are nil.
type Resource struct {
	Node, Parameters               *yson.Node
	DynamicNode, DynamicParameters *yson.Node
	Class                          string
	// Dependencies holds the resources that this one needs, by id.
	Dependencies map[string]Requirement
	// CompanionClass is the name under which the companion registers a resource of the class [CompanionResource].
	CompanionClass string
	// Process is nil unless the resource is a companion manager.
	Process *Process
}

// Process says how a worker runs its companion.
type Process struct {
	Executable string
	Args       []string
	Env        map[string]string
	// Timeout is the deadline of each attempt of a call.
	Timeout time.Duration
}

func readRequirement(p *place) Requirement {
	defer p.finish()
	return Requirement{Alias: p.at("alias").text(p.key), Worker: p.at("worker").flag(true), Controller: p.at("controller").flag(true)}
}

func readResource(p *place) *Resource {
	parameters := p.block("parameters")
	r := &Resource{
		Node:         p.node,
		Parameters:   parameters.mapNode(),
		Class:        p.required("resource_class_name").text(""),
		Dependencies: blocksOf(p.at("dependencies"), "dependency", readRequirement),
	}
	p.block("file_providers")
	if preload, always := p.at("preload_required").flag(false), p.at("always_on"); always.flag(false) && preload {
		always.errorf("preload_required and always_on are both set; keep one")
	}
	p.finish("required_capabilities")

	// The runner never looks for unknown keys here.
	parameters.ignored = finding.Warning
	switch r.Class {
	case CompanionResource:
		r.CompanionClass = parameters.required("companion_resource_class").text("")
		positive(parameters.at("keep_alive_interval"), time.Minute)
		readBackoff(parameters.block("init_backoff"))
	case JavaCompanionManager:
		parameters.allow("jdk_bin_path", "classpath", "main_class")
		fallthrough
	case CompanionManager:
		r.Process = readProcess(parameters)
	}
	return r
}

func readProcess(p *place) *Process {
	entrypoint := p.block("entrypoint").forCluster()
	process := &Process{
		Executable: entrypoint.at("executable").text(""),
		Args:       entrypoint.at("args").list(),
		Env:        mapOf(entrypoint.at("env"), "variable", readVariable),
		Timeout:    p.at("timeout").duration(10 * time.Second),
	}
	entrypoint.finish()
	readBackoff(p.block("backoff"))
	readBackoff(p.block("init_backoff"))
	for _, key := range []string{"health_check_interval", "startup_grace_period", "restart_delay", "metrics_collection_interval"} {
		p.at(key).duration(0)
	}
	positive(p.at("job_reconciliation_period"), time.Second)
	// The official launchers still write run_process, which workers no longer read.
	p.finish("run_process")
	return process
}

// readVariable keeps the value out of its message, since it may be a secret.
func readVariable(p *place) string {
	if p.node == nil || p.node.Kind != yson.KindString {
		p.refusef("the value must be a string; put it in quotes")
		return ""
	}
	return p.node.Text
}

func readBackoff(p *place) {
	value(p.at("invocation_count"), 0)
	p.at("min_backoff").duration(0)
	p.at("max_backoff").duration(0)
	value(p.at("backoff_multiplier"), 0.0)
	value(p.at("backoff_jitter"), 0.0)
	p.finish("retry_count")
}

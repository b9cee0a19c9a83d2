package spec

import (
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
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
	Dependencies  map[string]Requirement
	FileProviders map[string]*yson.Node
	// Preload and AlwaysOn each have a worker load the resource before anything needs it.
	Preload, AlwaysOn bool
	// InitRetries is how often the first load of a [CompanionResource] is retried.
	InitRetries int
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
	// Backoff says how a call that has failed is sent again.
	Backoff Backoff
}

// Backoff is a number of retries, with pauses that grow from Min to Max.
type Backoff struct {
	Retries    int
	Min, Max   time.Duration
	Multiplier float64
}

// DefaultBackoff is that of a companion manager, and lasts about four minutes.
var DefaultBackoff = Backoff{Retries: 30, Min: 500 * time.Millisecond, Max: 10 * time.Second, Multiplier: 1.5}

func readRequirement(p *place.Place) Requirement {
	p.AllowNull("alias")
	return Requirement{Alias: p.At("alias").Text(p.Key), Worker: p.At("worker").Flag(true), Controller: p.At("controller").Flag(true)}
}

func readResource(p *place.Place) *Resource {
	p.AllowNull("file_providers")
	parameters := p.Block("parameters")
	r := &Resource{
		Node:          p.Node,
		Parameters:    parameters.Map(),
		Class:         p.At("resource_class_name").Require().Text(""),
		Dependencies:  place.BlocksOf(p.At("dependencies"), "dependency", readRequirement),
		FileProviders: place.MapOf(p.At("file_providers"), "", func(provider *place.Place) *yson.Node { return provider.Node }),
		Preload:       p.At("preload_required").Flag(false),
		AlwaysOn:      p.At("always_on").Flag(false),
	}
	p.Allow(place.Named("capability", place.Int64), "required_capabilities")

	parameters.Ignored = finding.Warning // The runner never looks for unknown keys here.
	switch r.Class {
	case CompanionResource:
		r.CompanionClass = parameters.At("companion_resource_class").Require().Text("")
		place.Positive(parameters.At("keep_alive_interval"), time.Minute)
		parameters.Allow(readBackoff, "init_backoff")
		r.InitRetries = place.Value(parameters.At("init_backoff", "invocation_count"), 5)
	case JavaCompanionManager:
		parameters.Allow(place.Text, "jdk_bin_path", "classpath", "main_class")
		fallthrough
	case CompanionManager:
		r.Process = readProcess(parameters)
	}
	return r
}

func readProcess(p *place.Place) *Process {
	p.AllowNull("entrypoint") // The launcher fills it in.
	entrypoint := p.Block("entrypoint").ForCluster()
	process := &Process{
		Executable: entrypoint.At("executable").Text(""),
		Args:       entrypoint.At("args").List(),
		Env:        place.MapOf(entrypoint.At("env"), "variable", readVariable),
		Timeout:    p.At("timeout").Duration(10 * time.Second),
	}
	entrypoint.Finish()
	p.Allow(readBackoff, "backoff", "init_backoff")
	process.Backoff = Backoff{
		Retries:    place.Value(p.At("backoff", "invocation_count"), place.Value(p.At("backoff", "retry_count"), DefaultBackoff.Retries)),
		Min:        p.At("backoff", "min_backoff").Duration(DefaultBackoff.Min),
		Max:        p.At("backoff", "max_backoff").Duration(DefaultBackoff.Max),
		Multiplier: place.Value(p.At("backoff", "backoff_multiplier"), DefaultBackoff.Multiplier),
	}
	p.Allow(place.Duration, "health_check_interval", "startup_grace_period", "restart_delay", "metrics_collection_interval")
	place.Positive(p.At("job_reconciliation_period"), time.Second)
	// The official launchers still write run_process, which workers no longer read.
	p.Finish("run_process")
	return process
}

// readVariable keeps the value out of its message, since it may be a secret.
func readVariable(p *place.Place) string {
	if p.Node == nil || p.Node.Kind != yson.KindString {
		p.Refusef("the value must be a string; put it in quotes")
		return ""
	}
	return p.Node.Text
}

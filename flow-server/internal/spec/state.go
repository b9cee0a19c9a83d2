package spec

import (
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Manager keeps a computation's state in a table of the user's.
type Manager struct {
	Node        *yson.Node
	Class       string
	Path        Path
	AutoPreload bool
}

// Joiner reads state from a table that something else writes.
type Joiner struct {
	Node  *yson.Node
	Class string
	Path  Path
	// KeyOverride is nil where rows are looked up by the computation's own key.
	KeyOverride *table.Schema
	// KeyProviders lists the streams whose items are joined; nil means all.
	KeyProviders []string
	AutoPreload  bool
}

// StateJoiner reads the internal state of another computation. A companion never receives it.
type StateJoiner struct {
	Node               *yson.Node
	Computation, State string
	// KeyOverride and KeyProviders are as in [Joiner].
	KeyOverride  *table.Schema
	KeyProviders []string
}

// classPlace returns the place of a class name that may also be spelled class_name.
func classPlace(p *place, key string) *place {
	long, short := p.at(key), p.at("class_name")
	if long.node == nil && short.node != nil {
		return short
	}
	return long
}

// readStatePath reads the parameters of a manager or joiner, if its class is the stock one.
func readStatePath(p *place, stock bool) Path {
	parameters := p.forWorker("parameters")
	if !stock || p.log.trusted {
		return Path{}
	}
	// The runner never looks for unknown keys here.
	parameters.ignored = finding.Warning
	defer parameters.finish("unavailable_source_policy")
	return parameters.requiredPath("path")
}

func readManager(p *place) Manager {
	defer p.finish()
	class := classPlace(p, "external_state_manager_class_name").text(SimpleManager)
	return Manager{
		Node:        p.node,
		Class:       class,
		Path:        readStatePath(p, class == SimpleManager),
		AutoPreload: p.at("auto_preload").flag(true),
	}
}

func readJoinOn(p *place) (override *table.Schema, providers []string) {
	on := p.block("join_on")
	defer on.finish()
	return on.at("key_schema_override").schema(), on.at("key_provider_streams").set()
}

func readJoiner(p *place) Joiner {
	class := classPlace(p, "external_state_joiner_class_name").text(SimpleJoiner)
	j := Joiner{
		Node:        p.node,
		Class:       class,
		Path:        readStatePath(p, class == SimpleJoiner || class == VisitorJoiner),
		AutoPreload: p.at("auto_preload").flag(true),
	}
	j.KeyOverride, j.KeyProviders = readJoinOn(p)
	p.finish("client_provider_resource_id", "client_factory_resource_id")
	return j
}

func readStateJoiner(p *place) StateJoiner {
	j := StateJoiner{Node: p.node, Computation: p.required("computation_id").text(""), State: p.required("state_name").text("")}
	j.KeyOverride, j.KeyProviders = readJoinOn(p)
	p.at("auto_preload").flag(true)
	p.finish()
	return j
}

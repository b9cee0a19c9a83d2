package spec

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Manager keeps a computation's state in a table of the user's.
type Manager struct {
	Class       string
	Path        Path
	AutoPreload bool
}

// Joiner reads state from a table that something else writes.
type Joiner struct {
	Class       string
	Path        Path
	AutoPreload bool
	JoinOn
}

// StateJoiner reads the internal state of another computation. A companion never receives it.
type StateJoiner struct {
	Computation, State string
	JoinOn
}

// JoinOn says by which keys a joiner looks rows up.
type JoinOn struct {
	// KeyOverride is nil where rows are looked up by the computation's own key.
	KeyOverride *table.Schema
	// KeyProviders lists the streams whose items are joined; nil means all.
	KeyProviders []string
}

// Joins reports whether the items of a stream are joined.
func (j JoinOn) Joins(stream string) bool {
	return j.KeyProviders == nil || slices.Contains(j.KeyProviders, stream)
}

// ClassPlace returns the place of a manager's or joiner's class, whose key may also be spelled class_name.
func ClassPlace(p *place.Place, key string) *place.Place {
	long, short := p.At(key), p.At("class_name")
	if long.Node == nil && short.Node != nil {
		return short
	}
	return long
}

func readManager(p *place.Place) Manager {
	class := ClassPlace(p, "external_state_manager_class_name").Text(SimpleManager)
	return Manager{Class: class, Path: readStatePath(p, class == SimpleManager), AutoPreload: p.At("auto_preload").Flag(true)}
}

func readJoiner(p *place.Place) Joiner {
	p.Allow(optionalText, "client_provider_resource_id", "client_factory_resource_id")
	class := ClassPlace(p, "external_state_joiner_class_name").Text(SimpleJoiner)
	return Joiner{
		Class:       class,
		Path:        readStatePath(p, class == SimpleJoiner || class == VisitorJoiner),
		AutoPreload: p.At("auto_preload").Flag(true),
		JoinOn:      readJoinOn(p.Block("join_on")),
	}
}

func readStateJoiner(p *place.Place) StateJoiner {
	p.Allow(place.Flag, "auto_preload")
	return StateJoiner{
		Computation: p.At("computation_id").Require().Text(""),
		State:       p.At("state_name").Require().Text(""),
		JoinOn:      readJoinOn(p.Block("join_on")),
	}
}

func readJoinOn(p *place.Place) JoinOn {
	defer p.Finish()
	p.AllowNull("key_provider_streams")
	return JoinOn{KeyOverride: readSchema(p.At("key_schema_override")), KeyProviders: p.At("key_provider_streams").Set()}
}

// readStatePath reads the parameters of a manager or joiner, if its class is a stock one.
func readStatePath(p *place.Place, stock bool) Path {
	parameters := p.WorkerBlock("parameters")
	if !stock {
		return Path{}
	}
	defer parameters.Finish()
	parameters.Ignored = finding.Warning // The runner never looks for unknown keys here.
	parameters.Allow(place.Enum(0, "retry", "mark_unreadable"), "unavailable_source_policy")
	return readRequiredPath(parameters.At("path"))
}

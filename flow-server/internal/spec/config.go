package spec

import (
	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Config is a runner config: the file that flow_server is launched with.
// A value that does not parse keeps its default here, and is among the findings of [Config.Places].
type Config struct {
	// File is the name that findings carry.
	File string
	Root *yson.Node

	ClusterURL string
	// Cluster is the name by which paths know that cluster.
	Cluster string
	// Path is the pipeline's Cypress node.
	Path string
	// Vanilla is set where the runner starts the controller and the workers itself.
	Vanilla bool
	// FlowVersion is the version of Flow that is to run the config.
	FlowVersion FlowVersion

	Computations map[string]*Computation
	// Dynamic has an entry for every computation.
	Dynamic map[string]*Dynamic
	// Streams holds the declared schemas. A stream that is listed without a schema has a nil one.
	Streams   map[string]*table.Schema
	Resources map[string]*Resource

	// root holds the findings of reading.
	root *place.Place
}

// HasCompanion reports whether any computation runs its code in a companion.
func (c *Config) HasCompanion() bool {
	for _, computation := range c.Computations {
		if computation.Class.IsCompanion() {
			return true
		}
	}
	return false
}

// AbortKey is the top-level switch that makes the runner refuse unknown keys in the two specs.
const AbortKey = "abort_on_specs_parseability_error"

// Places are the main parts of a config in one walk, so that the findings at all of them come together.
type Places struct {
	Root, Static, Dynamic *place.Place
}

// Places starts a walk of the config that already has the findings of reading it.
func (c *Config) Places() Places { return placesOf(c.root.Fork()) }

// NewPlaces starts a walk without those findings, for a config that is known to be unfinished.
func (c *Config) NewPlaces() Places { return placesOf(place.Root(c.File, "the config", c.Root)) }

func placesOf(root *place.Place) Places {
	p := Places{Root: root, Static: root.Block("spec"), Dynamic: root.Block("dynamic_spec")}
	obey(p.Static, root.At(AbortKey))
	obey(p.Dynamic, root.At(AbortKey))
	return p
}

// obey sets the severity of what the runner only logs at and below p, unless a switch tells it to abort.
func obey(p, abort *place.Place) {
	p.Ignored, p.Switch = finding.Warning, abort.Key
	if abort.Flag(false) {
		p.Ignored = finding.Error
	}
}

// Computation returns the place of a computation in the static spec.
func (p Places) Computation(id string) *place.Place {
	return p.Static.At("computations", id).Named("computation")
}

// CompanionConfig returns the place of the settings that a vanilla launch gives the companion.
func (p Places) CompanionConfig() *place.Place {
	return p.Root.At("vanilla", "node_config", "companion").ForCluster()
}

// Entry returns the places of a "computation" or a "resource" in both specs. Where the dynamic spec has
// no such entry, findings about it point at the static one.
func (p Places) Entry(noun, id string) (static, dynamic *place.Place) {
	static, dynamic = p.Static.At(noun+"s", id).Named(noun), p.Dynamic.At(noun+"s", id).Named(noun)
	if dynamic.Node == nil {
		dynamic = static.At("")
	}
	return static, dynamic
}

// FromNode reads a config from a tree, which it keeps. The name is used in findings.
func FromNode(name string, root *yson.Node) *Config {
	c := &Config{File: name, Root: root, root: place.Root(name, "the config", root)}
	c.root.RefuseNull()
	c.root.Map()
	obey(c.root, c.root.At("abort_on_unrecognized_options"))
	p := placesOf(c.root)
	c.readSpec(p.Static.Require())
	c.readDynamicSpec(p.Dynamic)
	c.readFlowVersion(p.Root.At(FlowVersionKey))
	c.readRunner(p.Root)
	return c
}

func (c *Config) readSpec(p *place.Place) {
	c.Computations = place.BlocksOf(p.At("computations"), "computation", readComputation)
	c.Streams = place.BlocksOf(p.At("streams"), "stream", readStream)
	c.Resources = place.BlocksOf(p.At("resources"), "resource", readResource)
	p.AllowKeys(specTuning)
	p.Finish()
}

func readStream(p *place.Place) *table.Schema {
	p.Allow(optionalText, "class_name")
	p.Allow(place.Text, "migration_function")
	return readSchema(p.At("schema"))
}

// Package spec reads and checks pipeline configs. It is for users and for tools.
//
// [Load] reads a config, and [Check] reports what is wrong with it as [Finding]s. The function Check of
// package server also holds it against the code, and returns a [Report]. To change a config, edit
// [Config.Root] and read it again with [FromNode].
package spec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/graph"
	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	model "github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/table"
)

// ManagerAlias is the id or alias under which computations and resources must require the companion manager.
const ManagerAlias = "CompanionManager"

// Config is a runner config: the file that flow_server is launched with. Whatever takes a Config reads
// its File and Root. The other fields are a summary for tools, in which a value that does not parse is absent.
type Config struct {
	// File is the name that findings carry.
	File string
	Root *yson.Node

	// Vanilla is set where the runner starts the controller and the workers itself.
	Vanilla      bool
	Computations map[string]Computation
	// Streams holds the declared schemas.
	Streams   map[string]*table.Schema
	Resources map[string]Resource
}

// Computation names the parts of one computation.
type Computation struct {
	// Hosted is set if its code runs in a companion.
	Hosted                          bool
	Inputs, Outputs, InternalStates []string
	// Timers, Visitors and TableSinks name its timer streams, key visitors and sorted-table sinks.
	Timers, Visitors, TableSinks []string
	Sources                      map[string]Source
	// Key is its group_by_schema.
	Key *table.Schema
	// Copies says, for each output that derivation has added key columns to, which column each is a copy of.
	Copies map[string]map[string]string
	// Tables holds the states that it manages or joins. Their names start with a slash.
	Tables map[string]Table
}

// Source says what the worker does with the rows of a source.
type Source struct {
	// CopiedTo is the stream that a passthrough copies them to, or empty.
	CopiedTo string
	// MetaColumn is the column that holds Flow's queue meta, or empty if none is parsed.
	MetaColumn string
	// WriteTimeColumn is the column in which the worker gives each row its write time, or empty.
	WriteTimeColumn string
	// Keys has the columns to which the keys downstream of CopiedTo give a type.
	Keys *table.Schema
}

// Table is the table of an external or joined state.
type Table struct {
	// Path is empty where the config gives none.
	Path string
	Key  *table.Schema
}

// Resource is an entry of the spec's resources.
type Resource struct {
	// CompanionClass is the class that the companion registers for it. It is empty if the worker hosts it.
	CompanionClass string
	// Process is nil unless the resource is a companion manager.
	Process *Process
}

// Process says how a worker runs its companion.
type Process struct {
	Executable string
	Args       []string
}

// Load reads the config in some files. Each overlays those before it: maps are merged, and other values replaced.
// No file gives an empty config, which is enough for a local run of code that declares its sources. See [Parse].
func Load(paths ...string) (*Config, error) { return loaded(model.Load(paths...)) }

// Parse reads a config in text or binary YSON. Text may start with a byte-order mark, and is then UTF-8 or UTF-16.
// The name is used in findings. Parse fails only for more than 16 MiB or, with a [Finding], for data that is not YSON.
func Parse(name string, data []byte) (*Config, error) { return loaded(model.Parse(name, data)) }

// FromNode reads a config from a tree, which it keeps. The name is used in findings.
func FromNode(name string, root *yson.Node) *Config { return summarize(model.FromNode(name, root)) }

// Draw returns the graph of a pipeline in the format "mermaid" or "dot". It fails if a part of the
// config does not parse, since that would be missing from the picture.
func Draw(config *Config, format string) (string, error) {
	m := model.FromNode(config.File, config.Root)
	switch err := m.Places().Root.Err(); {
	case err != nil:
		return "", err
	case format == "mermaid":
		return graph.New(m).Mermaid(), nil
	case format == "dot":
		return graph.New(m).DOT(), nil
	}
	return "", fmt.Errorf("cannot draw as %q: the formats are mermaid and dot", format)
}

func loaded(m *model.Config, err error) (*Config, error) {
	if syntax, ok := errors.AsType[finding.Finding](err); ok {
		err = findingOf(syntax)
	}
	if err != nil {
		return nil, err
	}
	return summarize(m), nil
}

func summarize(m *model.Config) *Config {
	c := &Config{
		File: m.File, Root: m.Root, Vanilla: m.Vanilla, Streams: opaque.WrapAll(m.Streams),
		Computations: map[string]Computation{}, Resources: map[string]Resource{},
	}
	keys := infer.NewKeys(m)
	for id, computation := range m.Computations {
		c.Computations[id] = summarizeComputation(computation, keys)
	}
	for id, r := range m.Resources {
		resource := Resource{CompanionClass: r.CompanionClass}
		if r.Process != nil {
			resource.Process = &Process{Executable: r.Process.Executable, Args: r.Process.Args}
		}
		c.Resources[id] = resource
	}
	return c
}

func summarizeComputation(m *model.Computation, keys infer.Keys) Computation {
	c := Computation{
		Hosted: m.Class.IsCompanion(), Inputs: m.Inputs, Outputs: m.Outputs, InternalStates: m.InternalStates, Copies: m.CopiedColumns,
		Timers: order.Keys(m.Timers), Visitors: order.Keys(m.Visitors), Sources: map[string]Source{}, Tables: map[string]Table{},
		Key: opaque.Wrap(m.GroupBy),
	}
	for name, s := range m.Sources {
		source := Source{MetaColumn: s.MetaColumn, WriteTimeColumn: s.WriteTimeColumn, Keys: table.Concat()}
		if m.Class.IsPassthrough() && len(m.Outputs) == 1 {
			source.CopiedTo, source.Keys = m.Outputs[0], opaque.Wrap(keys.Of(m.Outputs[0]))
		}
		c.Sources[name] = source
	}
	for name, sink := range order.ByKey(m.Sinks) {
		if sink.IsTable() {
			c.TableSinks = append(c.TableSinks, name)
		}
	}
	for name, manager := range m.Managers {
		c.Tables[name] = Table{manager.Path.Name, opaque.Wrap(m.GroupBy)}
	}
	for name, joiner := range m.Joiners {
		c.Tables[name] = Table{joiner.Path.Name, opaque.Wrap(cmp.Or(joiner.KeyOverride, m.GroupBy))}
	}
	return c
}

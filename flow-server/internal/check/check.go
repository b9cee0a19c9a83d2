// Package check holds a pipeline's config against its code. It runs the real set-up functions, but
// starts no module and calls no factory.
package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/job"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// checker holds what the parts of one check share.
type checker struct {
	config  *spec.Config
	options spec.CheckOptions
	catalog *job.Catalog
	classes map[string]*driver.ResourceClass
	// drafts has an entry for each computation that this program hosts.
	drafts map[string]*job.Draft
	report spec.Report
}

// Run returns every finding, and the schemas that the code implies.
func Run(config *spec.Config, options spec.CheckOptions, components []flow.Component) spec.Report {
	c := &checker{config: config, options: options, classes: map[string]*driver.ResourceClass{}, drafts: map[string]*job.Draft{}}
	c.report = spec.Report{Sources: map[string]*table.Schema{}, Tables: map[string]*table.Schema{}, ProtoTypes: map[string]string{}}
	var err error
	c.catalog, err = job.NewCatalog(components...)
	c.fail(place{owner: "the program"}, err)
	for i, class := range c.catalog.ResourceClasses {
		c.classes[class.Name] = &c.catalog.ResourceClasses[i]
	}

	c.checkResources()
	c.setUp()
	streams := c.deriveStreams()
	for _, id := range sortedKeys(c.drafts) {
		c.bindStreams(id, streams)
		c.deriveTables(id)
	}
	c.deriveSources(streams)

	options.WithCode, options.Streams = true, streams.undeclared()
	c.report.Findings = finding.Sort(append(c.report.Findings, spec.Check(config, options)...))
	hideSecrets(c.report.Findings, config)
	c.report.Streams = options.Streams
	maps.DeleteFunc(c.report.Streams, func(_ string, schema *table.Schema) bool { return schema == nil })
	return c.report
}

// setUp runs the set-up function of each hosted computation.
func (c *checker) setUp() {
	services := host.Offline(c.catalog.Modules)
	for _, id := range sortedKeys(c.config.Computations) {
		computation := c.config.Computations[id]
		if !computation.Class.IsCompanion() || c.runsInJava(computation.Resources) {
			continue
		}
		draft := c.catalog.Draft(services, id, computation, c.config.Dynamic[id].Node, c.references(computation))
		c.drafts[id] = draft
		static, dynamic := placeOf("spec", "computation", id), placeOf("dynamic_spec", "computation", id)
		for _, fault := range draft.Faults {
			if fault.Dynamic {
				c.fail(c.dynamicOr(static, dynamic).at(fault.Path...), fault.Err)
			} else {
				c.fail(static.at(fault.Path...), fault.Err)
			}
		}
		c.refuseUnknown(static, "parameter", draft.UnknownStatic, spec.WorkerParameters())
		c.refuseUnknown(dynamic, "dynamic parameter", draft.UnknownDynamic, spec.WorkerDynamicParameters())
		c.checkDraftTags(static, draft)
		for _, use := range draft.Uses {
			c.checkUse(static, use)
		}
	}
	for _, registered := range c.catalog.Computations {
		c.checkRegistered(registered)
	}
}

// checkRegistered warns of code that the config would never run.
func (c *checker) checkRegistered(registered driver.Computation) {
	p := placeOf("spec", "computation", registered.ID)
	switch computation := c.config.Computations[registered.ID]; {
	case computation == nil:
		c.warnf(p, "it is registered (%s), but the config lacks it", registered.Site)
	case !computation.Class.IsCompanion():
		c.warnf(p.at("computation_class_name"), "it is registered (%s), but the class %q runs no companion code", registered.Site, computation.Class)
	case computation.Function != "" && registered.Setup != nil:
		c.warnf(p.at("processing_function"), "processing_function %q is ignored, as the computation is registered with a set-up of its own (%s)",
			computation.Function, registered.Site)
	}
}

// runsInJava reports whether what has these requirements belongs to a companion other than this program.
func (c *checker) runsInJava(requirements map[string]spec.Requirement) bool {
	for id, requirement := range requirements {
		if r := c.config.Resources[id]; r != nil && r.Class == spec.JavaCompanionManager && requirement.Alias == spec.ManagerAlias {
			return true
		}
	}
	return false
}

// bindStreams holds a computation's Go types against the schemas of its streams.
func (c *checker) bindStreams(id string, streams *streams) {
	computation, p := c.config.Computations[id], placeOf("spec", "computation", id)
	bind := func(key, stream string, schema *table.Schema) {
		if schema != nil {
			c.fail(p.at(key, stream), c.drafts[id].Bind(stream, schema))
		}
	}
	for _, stream := range computation.Inputs {
		bind("input_stream_ids", stream, streams.schemaOf(stream))
	}
	for _, stream := range computation.Outputs {
		bind("output_stream_ids", stream, streams.schemaOf(stream))
	}
	for name := range computation.Sources {
		bind("source_streams", name, c.knownSource(id, name))
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func named(noun, name string) string { return fmt.Sprintf("%s %q", noun, name) }

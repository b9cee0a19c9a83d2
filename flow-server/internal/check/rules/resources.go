package rules

import (
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

var resourceClasses = []string{
	spec.CompanionManager, spec.JavaCompanionManager, spec.CompanionResource, "NYT::NFlow::TYTClientFactory", "NYT::NFlow::TYTHedgingClient",
	"NYT::NFlow::TKafkaClient",
}

func (c *checker) resources() iter.Seq2[*place.Place, *spec.Resource] {
	return place.Each(c.places.Static.At("resources"), "resource", c.Resources)
}

func (c *checker) checkResources() {
	ids := suggest.NewIndex(c.Resources)
	var dependencies graph
	for p, r := range c.resources() {
		checkID(p, p.Key)
		checkClassName(p.At("resource_class_name"), r.Class, resourceClasses...)
		for id, at := range p.At("file_providers").Entries("") {
			checkID(at, id)
		}
		c.checkRequirements(p.At("dependencies"), r.Dependencies, r.Class == spec.CompanionResource, ids)
		for id, at := range p.At("dependencies").Entries("") {
			dependencies.add(p.Key, id, at)
		}
		if r.Preload && r.AlwaysOn {
			p.At("always_on").Errorf("preload_required and always_on are both set; keep one")
		}
		if r.Class == spec.CompanionManager {
			c.checkEntrypoint(p, r.Process.Executable)
			c.checkCompanionStart(p, r.Process)
		}
	}
	dependencies.cycles(func(at *place.Place, cycle string) { at.Errorf("resources depend on each other: %s", cycle) })
	c.checkLoading(ids)
}

// checkLoading checks what the computations require, and so what workers and controllers load.
func (c *checker) checkLoading(ids *suggest.Index[*spec.Resource]) {
	onWorker, onController := map[string]bool{}, map[string]bool{}
	for p, computation := range c.computations() {
		required := p.At("required_resource_ids")
		c.checkRequirements(required, computation.Resources, computation.Class.IsCompanion(), ids)
		for at, requirement := range place.Each(required, "", computation.Resources) {
			c.load(at.Key, requirement, onWorker, func(r spec.Requirement) bool { return r.Worker })
			for _, id := range c.load(at.Key, requirement, onController, func(r spec.Requirement) bool { return r.Controller }) {
				c.checkOnController(at, id)
			}
		}
	}
	c.checkManagers(onWorker)
}

// load marks the resources that a requirement has a process load, and returns those that were not marked before.
func (c *checker) load(id string, requirement spec.Requirement, loaded map[string]bool, applies func(spec.Requirement) bool) []string {
	r := c.Resources[id]
	if r == nil || loaded[id] || !applies(requirement) {
		return nil
	}
	loaded[id] = true
	var ids []string
	for dependency, requirement := range order.ByKey(r.Dependencies) {
		ids = append(c.load(dependency, requirement, loaded, applies), ids...)
	}
	return append(ids, id)
}

// checkOnController checks a resource that the requirement at p makes the controller load.
func (c *checker) checkOnController(p *place.Place, id string) {
	r := c.Resources[id]
	loadsManager := slices.ContainsFunc(slices.Collect(maps.Values(r.Dependencies)), func(dependency spec.Requirement) bool {
		return dependency.Alias == spec.ManagerAlias && dependency.Controller
	})
	switch {
	case len(r.FileProviders) > 0:
		p.Errorf("resource %q has file_providers, which a controller cannot load; require %q with controller = %%false", id, p.Key)
	case r.Process != nil:
		p.ForCluster().Warnf("the controller would start a companion too; require %q with controller = %%false", p.Key)
	case r.Class == spec.CompanionResource && id == p.Key && !loadsManager:
		p.ForCluster().Warnf("the controller would load %q too, and has no companion for it; require it with controller = %%false", id)
	}
}

// checkRequirements checks the resources that a computation or a resource needs. One that is hosted needs the manager.
func (c *checker) checkRequirements(p *place.Place, requirements map[string]spec.Requirement, hosted bool, ids *suggest.Index[*spec.Resource]) {
	aliases := map[string]*place.Place{}
	misspeltManager := false
	for at, requirement := range place.Each(p, "", requirements) {
		if !ids.Has(at.Key) && (requirement.Alias != spec.ManagerAlias || !c.options.Embedded) {
			reportUnknownResource(at, ids)
			misspeltManager = misspeltManager || suggest.Nearest(at.Key, []string{spec.ManagerAlias}) != ""
		}
		switch other := aliases[requirement.Alias]; {
		case !requirement.Worker:
		case other != nil:
			at.At("alias").Errorf("resources %q and %q both go by the name %q", other.Key, at.Key, requirement.Alias)
		default:
			aliases[requirement.Alias] = at
		}
	}
	if hosted && !misspeltManager && !c.options.Embedded {
		checkHasManager(p, aliases[spec.ManagerAlias], ids)
	}
}

// checkHasManager checks the requirement, among those at p, that goes by the manager's alias. It may be nil.
func checkHasManager(p, at *place.Place, ids *suggest.Index[*spec.Resource]) {
	if at == nil {
		p.Errorf("%s lacks the companion manager; it needs %s = {worker = %%true; controller = %%false}, as an id or an alias", p.Key, spec.ManagerAlias)
	} else if r := ids.ByName[at.Key]; r != nil && r.Process == nil && slices.Contains(resourceClasses, r.Class) {
		at.Errorf("resource %q serves as the companion manager, but its class is %s, not %s", at.Key, r.Class, spec.CompanionManager)
	}
}

func reportUnknownResource(p *place.Place, ids *suggest.Index[*spec.Resource]) {
	hint := ids.Hint(p.Key)
	if hint == "" && p.Key == spec.ManagerAlias {
		hint = fmt.Sprintf("; add %s = {resource_class_name = %q} there", spec.ManagerAlias, spec.CompanionManager)
	}
	p.Errorf("resource %q is not in spec.resources%s", p.Key, hint)
}

// checkManagers reports managers that would compete for a worker's one companion port.
func (c *checker) checkManagers(onWorker map[string]bool) {
	grouped := false
	for _, computation := range c.Computations {
		grouped = grouped || computation.Node.Get("worker_group") != nil
	}
	first := ""
	for p, r := range c.resources() {
		if r.Process == nil {
			continue
		}
		c.checkPorts()
		switch {
		case first == "":
			first = p.Key
		case onWorker[first] && onWorker[p.Key] && !grouped:
			p.Errorf("a worker can load only one companion manager, and %q is one already", first)
		default:
			p.Warnf("a worker can load only one companion manager, so none may need both this and %q", first)
			if !onWorker[first] {
				first = p.Key
			}
		}
	}
}

func (c *checker) checkEntrypoint(p *place.Place, executable string) {
	at := p.At("parameters", "entrypoint", "executable").ForCluster()
	worker, name := c.places.Root.At("vanilla", "worker"), path.Clean(executable)
	shipped := maps.Collect(worker.At("local_files").Entries(""))
	switch {
	case !c.Vanilla && executable == "":
		at.Errorf("parameters.entrypoint.executable is missing; name the companion's binary on the workers, or enable vanilla to ship it")
	case !c.Vanilla || executable == "" || path.IsAbs(name) || name == spec.ShippedCompanion || shipped[name] != nil:
	case worker.At("cypress_files", name).Node != nil:
		at.Warnf("executable %q comes from cypress_files, which the runner does not mark executable", executable)
	default:
		at.Warnf("executable %q is not in vanilla.worker.local_files%s", executable, suggest.Hint(name, order.Keys(shipped)))
	}
}

func (c *checker) checkPorts() {
	at := c.places.Root.At("vanilla", "worker", "port_count").ForCluster()
	if ports := place.Value(at, 0); c.Vanilla && (ports == 1 || ports == 2) {
		at.Warnf("port_count %d leaves the companion no port unless a launcher raises it; use 4", ports)
	}
}

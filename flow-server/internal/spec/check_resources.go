package spec

import (
	"fmt"
	"iter"
	"path"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

var resourceClasses = []string{
	CompanionManager, JavaCompanionManager, CompanionResource, "NYT::NFlow::TYTClientFactory", "NYT::NFlow::TYTHedgingClient",
}

func (c *checker) resources() iter.Seq2[*place, *Resource] {
	return each(c.static.at("resources"), "resource", c.Resources)
}

func (c *checker) checkResources() {
	ids := suggest.NewIndex(c.Resources)
	var dependencies graph
	for p, r := range c.resources() {
		checkID(p, p.key)
		checkClassName(p.at("resource_class_name"), r.Class, resourceClasses...)
		for id, at := range p.at("file_providers").entries("") {
			checkID(at, id)
		}
		checkRequirements(p.at("dependencies"), r.Dependencies, r.Class == CompanionResource, ids)
		for id, at := range p.at("dependencies").entries("") {
			dependencies.add(p.key, id, at)
		}
		if r.Class == CompanionManager {
			c.checkEntrypoint(p, r.Process.Executable)
		}
	}
	dependencies.cycles(func(at *place, cycle string) { at.errorf("resources depend on each other: %s", cycle) })

	onWorker, onController := map[string]bool{}, map[string]bool{}
	for p, computation := range c.computations() {
		required := p.at("required_resource_ids")
		checkRequirements(required, computation.Resources, computation.Class.IsCompanion(), ids)
		for at, requirement := range each(required, "", computation.Resources) {
			if requirement.Worker {
				c.load(at.key, onWorker, func(r Requirement) bool { return r.Worker }, func(string) {})
			}
			if requirement.Controller {
				c.load(at.key, onController, func(r Requirement) bool { return r.Controller }, func(id string) { c.checkOnController(at, id) })
			}
		}
	}
	c.checkManagers(onWorker)
}

// load visits a resource and those that it loads with it, unless they are loaded already.
func (c *checker) load(id string, loaded map[string]bool, follow func(Requirement) bool, visit func(id string)) {
	r := c.Resources[id]
	if r == nil || loaded[id] {
		return
	}
	loaded[id] = true
	visit(id)
	for _, dependency := range sortedKeys(r.Dependencies) {
		if follow(r.Dependencies[dependency]) {
			c.load(dependency, loaded, follow, visit)
		}
	}
}

// checkOnController checks a resource that the requirement at p makes the controller load.
func (c *checker) checkOnController(p *place, id string) {
	if r := c.Resources[id]; len(keysOf(r.Node.Get("file_providers"))) > 0 {
		p.errorf("resource %q has file_providers, which a controller cannot load; require %q with controller = %%false", id, p.key)
	} else if r.Process != nil {
		p.forCluster().warnf("the controller would start a companion too; require %q with controller = %%false", p.key)
	} else if r.Class == CompanionResource && id == p.key && !r.managerOnController() {
		p.forCluster().warnf("the controller would load %q too, and has no companion for it; require it with controller = %%false", id)
	}
}

// managerOnController reports whether a controller that loads r loads its companion manager too.
func (r *Resource) managerOnController() bool {
	for _, dependency := range r.Dependencies {
		if dependency.Alias == ManagerAlias && dependency.Controller {
			return true
		}
	}
	return false
}

// checkRequirements checks the resources that a computation or a resource needs. One that is hosted needs the manager.
func checkRequirements(p *place, requirements map[string]Requirement, hosted bool, ids *suggest.Index[*Resource]) {
	aliases := map[string]*place{}
	unknown := false
	for at, requirement := range each(p, "", requirements) {
		if ids.ByName[at.key] == nil {
			hint := ids.Hint(at.key)
			if hint == "" && at.key == ManagerAlias {
				hint = fmt.Sprintf("; add %s = {resource_class_name = %q} there", ManagerAlias, CompanionManager)
			}
			at.errorf("resource %q is not in spec.resources%s", at.key, hint)
			unknown = unknown || suggest.Nearest(at.key, []string{ManagerAlias}) != ""
		}
		if !requirement.Worker {
			continue
		}
		if other := aliases[requirement.Alias]; other != nil {
			at.at("alias").errorf("resources %q and %q both go by the name %q", other.key, at.key, requirement.Alias)
		} else {
			aliases[requirement.Alias] = at
		}
	}
	switch at := aliases[ManagerAlias]; {
	case !hosted || unknown:
	case at == nil:
		p.errorf("%s lacks the companion manager; it needs %s = {worker = %%true; controller = %%false}, as an id or an alias", p.key, ManagerAlias)
	case ids.ByName[at.key] != nil:
		if r := ids.ByName[at.key]; r.Process == nil && slices.Contains(resourceClasses, r.Class) {
			at.errorf("resource %q serves as the companion manager, but its class is %s, not %s", at.key, r.Class, CompanionManager)
		}
	}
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
			first = p.key
		case onWorker[first] && onWorker[p.key] && !grouped:
			p.errorf("a worker can load only one companion manager, and %q is one already", first)
		default:
			p.warnf("a worker can load only one companion manager, so none may need both this and %q", first)
			if !onWorker[first] {
				first = p.key
			}
		}
	}
}

// ShippedCompanion is the name under which the launcher ships its own binary.
const ShippedCompanion = "go_companion"

func (c *checker) checkEntrypoint(p *place, executable string) {
	at := p.at("parameters").at("entrypoint").at("executable").forCluster()
	if !c.Vanilla {
		if executable == "" {
			at.errorf("parameters.entrypoint.executable is missing; name the companion's binary on the workers, or enable vanilla to ship it")
		}
		return
	}
	worker, name := c.Root.Get("vanilla", "worker"), path.Clean(executable)
	if executable == "" || path.IsAbs(name) || name == ShippedCompanion {
		return
	}
	if worker.Get("local_files", name) != nil {
		return
	}
	if worker.Get("cypress_files", name) != nil {
		at.warnf("executable %q comes from cypress_files, which the runner does not mark executable", executable)
	} else {
		at.warnf("executable %q is not in vanilla.worker.local_files%s", executable, suggest.Hint(name, sortedKeys(keysOf(worker.Get("local_files")))))
	}
}

func (c *checker) checkPorts() {
	at := c.root.at("vanilla").at("worker").at("port_count").forCluster()
	if ports := value(at, 0); c.Vanilla && (ports == 1 || ports == 2) {
		at.warnf("port_count %d leaves the companion no port unless a launcher raises it; use 4", ports)
	}
}

package derive

import (
	"reflect"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// need is a reason for a resource to exist.
type need struct {
	id string
	// as is the type that the code wants, or nil.
	as reflect.Type
	by entry
}

// addResources adds the companion manager, what the steps use, and what that needs in turn.
func (d *deriver) addResources() {
	var needs []need
	d.eachStep(func(s *step) {
		if !spec.Class(s.text("computation_class_name")).IsCompanion() {
			return
		}
		required := s.at("required_resource_ids")
		d.requireManager(required)
		for _, use := range s.Uses {
			by := required.from(use.Site)
			needs = append(needs, need{require(by, use.Alias), use.Type, by})
		}
	})
	d.eachStep(func(s *step) { needs = append(needs, listedNeeds(s.entry, "required_resource_ids")...) })
	for done := map[string]bool{}; len(needs) > 0; needs = needs[1:] {
		if !done[needs[0].id] {
			done[needs[0].id] = true
			needs = append(needs, d.addResource(needs[0])...)
		}
	}
	d.addConnectionPools()
}

// require returns the id that the config binds to an alias, or else binds the alias as an id.
func require(requirements entry, alias string) (id string) {
	for _, id := range requirements.keys() {
		if requirements.text(id, "alias") == alias {
			return id
		}
	}
	requirements.at(alias)
	return alias
}

// listedNeeds returns the resources under a key. A companion runs only beside a worker, so no controller may load them.
func listedNeeds(owner entry, key string) (needs []need) {
	for _, pair := range owner.pairs(key) {
		by := owner.at(key, pair.Key)
		by.site = pair.Pos
		class := owner.d.root.text("spec", "resources", pair.Key, "resource_class_name")
		if class == "" || class == spec.CompanionResource || class == spec.CompanionManager {
			by.fill("worker", true)
			by.fill("controller", false)
			needs = append(needs, need{id: pair.Key, by: by})
		}
	}
	return needs
}

func (d *deriver) requireManager(requirements entry) {
	id := require(requirements, spec.ManagerAlias)
	manager := d.root
	manager.site = requirements.site
	manager.named("spec", "resource", id).fill("resource_class_name", spec.CompanionManager)
}

// addResource completes the proxy of a resource, and returns its own needs.
func (d *deriver) addResource(n need) []need {
	e := d.root
	e.site = n.by.site
	e = e.named("spec", "resource", n.id)
	e.fill("resource_class_name", spec.CompanionResource)
	if e.text("resource_class_name") != spec.CompanionResource {
		return nil
	}
	if !e.has("parameters", "companion_resource_class") {
		class := d.chooseClass(n)
		if class == "" {
			return nil
		}
		e.at("parameters").set("companion_resource_class", class)
	}
	dependencies := e.at("dependencies")
	d.requireManager(dependencies)
	for _, class := range d.catalog.ResourceClasses {
		if class.Name != e.text("parameters", "companion_resource_class") {
			continue
		}
		for _, alias := range class.Needs {
			require(dependencies.from(class.Site), alias)
		}
	}
	return listedNeeds(e, "dependencies")
}

// chooseClass returns the class that is named like a resource, or else the only one of the wanted type.
func (d *deriver) chooseClass(n need) string {
	var all, fitting, namesakes []string
	for _, class := range d.catalog.ResourceClasses {
		all = append(all, class.Name)
		fits := n.as != nil && class.Type != nil && class.Type.AssignableTo(n.as)
		if fits {
			fitting = append(fitting, class.Name)
		}
		if essence(class.Name) == essence(n.id) {
			namesakes = append(namesakes, class.Name)
		}
	}
	switch {
	case len(namesakes) == 1 && (len(fitting) == 0 || slices.Contains(fitting, namesakes[0])):
		return namesakes[0]
	case len(fitting) == 1:
		return fitting[0]
	case n.as == nil:
		n.by.errorf("no resource class is named like %q%s", n.id, plan.Choices(n.id, distinct(all)))
	case d.Alone != nil:
		n.by.errorf("the resource %q needs one class that gives a %v, but the code has %d; bundle one, or add the option flowtest.Fake(%[1]q, value)", n.id, n.as, len(fitting))
	default:
		n.by.errorf("the resource %q needs one class that gives a %v, but the code has %d; register one that is named like it, "+
			"or set spec.resources.%[1]s.parameters.companion_resource_class", n.id, n.as, len(fitting))
	}
	return ""
}

// essence makes "stop_words" and "shop.StopWords" the same.
func essence(name string) string {
	name = name[strings.LastIndexAny(name, ".:")+1:]
	return strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name))
}

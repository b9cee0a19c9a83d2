package check

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-server/internal/job"
	"github.com/flowgo/flowgo/flow-server/internal/resource"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// checkResources checks the class and the parameters of each hosted resource.
func (c *checker) checkResources() {
	for id, r := range c.config.Resources {
		if r.Class != spec.CompanionResource || r.CompanionClass == "" || c.runsInJava(r.Dependencies) {
			continue
		}
		static, dynamic := placeOf("spec", "resource", id), placeOf("dynamic_spec", "resource", id)
		class := c.classes[r.CompanionClass]
		if class == nil {
			c.errorf(static.at("parameters", "companion_resource_class"), "this program registers no resource class %q%s",
				r.CompanionClass, suggest.Hint(r.CompanionClass, sortedKeys(c.classes)))
			continue
		}
		if class.Err != nil {
			continue
		}
		decoded := resource.DecodeStatic(class, r.Parameters)
		c.failAfter("parameters: ", static.at("parameters"), decoded.Err)
		c.refuseUnknown(static, "parameter", decoded.Unknown, nil)
		c.checkTags(static, decoded.Type())

		decoded = resource.DecodeDynamic(class, r.DynamicParameters)
		c.failAfter("dynamic parameters: ", c.dynamicOr(static, dynamic).at("parameters"), decoded.Err)
		c.refuseUnknown(dynamic, "dynamic parameter", decoded.Unknown, nil)
		c.checkTags(static, decoded.Type())
	}
}

// references lists the resources that a worker would send with a job. An id that the config lacks
// counts too, since the config's rules report it.
func (c *checker) references(computation *spec.Computation) (references []resource.Reference) {
	for _, id := range sortedKeys(computation.Resources) {
		r, requirement := c.config.Resources[id], computation.Resources[id]
		if requirement.Worker && (r == nil || r.Class == spec.CompanionResource) {
			references = append(references, resource.Reference{ID: id, Alias: requirement.Alias})
		}
	}
	return references
}

// checkUse holds the type that a computation wants against the class of the resource that it is given.
func (c *checker) checkUse(computation place, use job.ResourceUse) {
	r := c.config.Resources[use.ID]
	if r == nil {
		return
	}
	class := c.classes[r.CompanionClass]
	if class == nil || class.Type == nil || use.Accepts(class.Type) {
		return
	}
	// Behind an interface, only the factory's result tells the type, and no factory runs here.
	if class.Type.Kind() == reflect.Interface && (use.Type.Kind() == reflect.Interface || use.Type.Implements(class.Type)) {
		return
	}
	c.errorf(computation.at("required_resource_ids", use.ID), "the code uses %q as %v, but resource %q has the class %q and the type %v",
		use.Alias, use.Type, use.ID, class.Name, class.Type)
}

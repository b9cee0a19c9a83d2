package check

import (
	"reflect"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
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
		static, dynamic := c.places.Entry("resource", id)
		class := c.classes[r.CompanionClass]
		if class == nil {
			static.At("parameters", "companion_resource_class").Errorf("this program registers no resource class %q%s",
				r.CompanionClass, suggest.Hint(r.CompanionClass, order.Keys(c.classes)))
			continue
		}
		if class.Err != nil {
			continue
		}
		decoded := resource.DecodeStatic(class, r.Parameters)
		static.At("parameters").Fail("parameters: ", decoded.Err)
		c.refuseUnknown(static, "parameter", decoded.Unknown, nil)
		checkTags(static, reflect.TypeOf(decoded.Value))
		c.checkLocalInputs(static.At("parameters"), decoded)

		decoded = resource.DecodeDynamic(class, r.DynamicParameters)
		dynamic.At("parameters").Fail("dynamic parameters: ", decoded.Err)
		c.refuseUnknown(dynamic, "dynamic parameter", decoded.Unknown, nil)
		checkTags(static, reflect.TypeOf(decoded.Value))
	}
}

// references lists the resources that a worker would send with a job. An id that the config lacks
// counts too, since the config's rules report it.
func (c *checker) references(computation *spec.Computation) (references []resource.Reference) {
	for _, id := range order.Keys(computation.Resources) {
		r, requirement := c.config.Resources[id], computation.Resources[id]
		if requirement.Worker && (r == nil || r.Class == spec.CompanionResource) {
			references = append(references, resource.Reference{ID: id, Alias: requirement.Alias})
		}
	}
	return references
}

// checkUse holds the type that a computation wants against the class of the resource that it is given.
func (c *checker) checkUse(computation *place.Place, id string, use plan.Use) {
	r := c.config.Resources[id]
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
	computation.At("required_resource_ids", id).Errorf("the code uses %q as %v, but resource %q has the class %q and the type %v",
		use.Alias, use.Type, id, class.Name, class.Type)
}

package plan

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// Catalog is a program's components, checked as a whole.
type Catalog struct {
	driver.Registry
	// readers has the sources that the SDK's own code can read, by the id of that computation.
	readers      map[string]driver.Source
	computations map[string]driver.Computation
	functions    map[string]driver.Setup
}

// NewCatalog refuses blank and repeated names, saying where each was declared.
func NewCatalog(components ...flow.Component) (*Catalog, error) {
	c := &Catalog{readers: map[string]driver.Source{}, computations: map[string]driver.Computation{}, functions: map[string]driver.Setup{}}
	var faults []error
	for i, component := range components {
		if component == nil {
			faults = append(faults, fmt.Errorf("component %d is nil", i+1))
			continue
		}
		component.Register(&c.Registry)
	}
	faults = append(faults, refuseUnknown(&c.Registry)...)

	names := siteByName{}
	for _, computation := range c.Computations {
		faults = append(faults, names.claim("computation", computation.ID, computation.Site))
		c.computations[computation.ID] = computation
	}
	for _, function := range c.Functions {
		faults = append(faults, names.claim("function", function.Name, function.Site))
		if function.Setup == nil {
			faults = append(faults, siteErrorf(function.Site, "function %q, declared at %s: its set-up function is nil", function.Name, function.Site))
		}
		c.functions[function.Name] = function.Setup
	}
	for _, class := range c.ResourceClasses {
		faults = append(faults, names.claim("resource class", class.Name, class.Site))
		if class.Err != nil {
			faults = append(faults, siteErrorf(class.Site, "resource class %q, declared at %s: %w", class.Name, class.Site, class.Err))
		}
	}
	for _, module := range c.Modules {
		faults = append(faults, names.claim("module", module.Name, module.Site))
	}
	for _, source := range c.Sources {
		faults = append(faults, names.claim("source", source.Name, source.Site), c.addSource(source))
	}
	for _, sink := range c.Sinks {
		faults = append(faults, names.claim("sink", sink.Stream, sink.Site))
	}
	return c, errors.Join(faults...)
}

// Derives reports whether the program's spec is derived from its code, or else is all in its config.
func (c *Catalog) Derives() bool { return len(c.Sources)+len(c.Sinks) > 0 }

// Hosted yields every computation that the program can run, the readers of its sources included, by id.
func (c *Catalog) Hosted() iter.Seq2[string, driver.Computation] { return maps.All(c.computations) }

// Function returns the set-up that is registered under a name, or nil.
func (c *Catalog) Function(name string) driver.Setup { return c.functions[name] }

// siteByName holds where each kind and name of component was first declared.
type siteByName map[[2]string]string

func (s siteByName) claim(kind, name, site string) error {
	if strings.TrimSpace(name) == "" {
		return siteErrorf(site, "the %s declared at %s has a blank name", kind, site)
	}
	if first, taken := s[[2]string{kind, name}]; taken {
		return siteErrorf(site, "%s %q is registered twice: declared at %s and at %s", kind, name, first, site)
	}
	s[[2]string{kind, name}] = site
	return nil
}

// setupOf finds the code of a plan's computation. It returns nil after adding a fault.
func (c *Catalog) setupOf(p *Plan) driver.Setup {
	computation, registered := c.computations[p.Computation]
	class, function, atClass := p.Spec.Class, p.Spec.Function, path{"computation_class_name"}
	switch {
	case !registered:
		p.fault(nil, "this program registers no computation %q%s", p.Computation, Choices(p.Computation, order.Keys(c.computations)))
	case !class.IsCompanion():
		p.fault(atClass, "%q is not a companion class", class)
	case computation.Source && !class.IsSource():
		p.fault(atClass, "its class is no source, so register it with flow.Transform instead of flow.Source (%s)", computation.Site)
	case !computation.Source && class.IsSource():
		p.fault(atClass, "its class is a source, so register it with flow.Source instead of flow.Transform (%s)", computation.Site)
	case computation.Setup != nil:
		return computation.Setup
	case function == "":
		p.fault(nil, "it is registered with a nil set-up (%s), so its spec needs a processing_function", computation.Site)
	case c.functions[function] == nil:
		p.fault(path{"processing_function"}, "this program registers no function %q%s", function, Choices(function, order.Keys(c.functions)))
	default:
		return c.functions[function]
	}
	return nil
}

// Choices ends a complaint about an unknown name with the likely one, or else with the known ones.
func Choices(name string, known []string) string {
	const most = 12
	switch hint := suggest.Hint(name, known); {
	case hint != "":
		return hint
	case len(known) == 0:
		return "; there are none"
	case len(known) > most:
		return fmt.Sprintf("; there are %q and %d more", known[:most], len(known)-most)
	default:
		return fmt.Sprintf("; there are %q", known)
	}
}

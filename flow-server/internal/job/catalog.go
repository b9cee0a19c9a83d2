package job

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-core/driver"
	"github.com/flowgo/flowgo/flow-core/flow"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// Catalog is a program's components, checked as a whole.
type Catalog struct {
	driver.Registry
	computations map[string]driver.Computation
	functions    map[string]driver.Setup
}

// NewCatalog refuses blank and repeated names, saying where each was declared.
func NewCatalog(components ...flow.Component) (*Catalog, error) {
	c := &Catalog{computations: map[string]driver.Computation{}, functions: map[string]driver.Setup{}}
	var faults []error
	for i, component := range components {
		if component == nil {
			faults = append(faults, fmt.Errorf("component %d is nil", i+1))
			continue
		}
		component.Register(&c.Registry)
	}

	sites := map[[2]string]string{}
	claim := func(kind, name, site string, fault error) {
		first, taken := sites[[2]string{kind, name}]
		switch {
		case strings.TrimSpace(name) == "":
			faults = append(faults, fmt.Errorf("the %s declared at %s has a blank name", kind, site))
		case taken:
			faults = append(faults, fmt.Errorf("%s %q is registered twice: declared at %s and at %s", kind, name, first, site))
		default:
			sites[[2]string{kind, name}] = site
		}
		if fault != nil {
			faults = append(faults, fmt.Errorf("%s %q, declared at %s: %w", kind, name, site, fault))
		}
	}
	for _, computation := range c.Computations {
		claim("computation", computation.ID, computation.Site, nil)
		c.computations[computation.ID] = computation
	}
	for _, function := range c.Functions {
		var fault error
		if function.Setup == nil {
			fault = errors.New("its set-up function is nil")
		}
		claim("function", function.Name, function.Site, fault)
		c.functions[function.Name] = function.Setup
	}
	for _, class := range c.ResourceClasses {
		claim("resource class", class.Name, class.Site, class.Err)
	}
	for _, module := range c.Modules {
		claim("module", module.Name, module.Site, nil)
	}
	return c, errors.Join(faults...)
}

// setupOf finds the code of a computation.
func (c *Catalog) setupOf(id string, s *spec.Computation) (driver.Setup, *finding.Fault) {
	computation, ok := c.computations[id]
	switch {
	case !ok:
		return nil, finding.Faultf(nil, "this program registers no computation %q%s", id, choices(id, sortedKeys(c.computations)))
	case !s.Class.IsCompanion():
		return nil, finding.Faultf([]string{"computation_class_name"}, "%q is not a companion class", s.Class)
	case computation.Source && !s.Class.IsSource():
		return nil, finding.Faultf([]string{"computation_class_name"}, "its class is no source, so register it with flow.Transform instead of flow.Source (%s)", computation.Site)
	case !computation.Source && s.Class.IsSource():
		return nil, finding.Faultf([]string{"computation_class_name"}, "its class is a source, so register it with flow.Source instead of flow.Transform (%s)", computation.Site)
	case computation.Setup != nil:
		return computation.Setup, nil
	case s.Function == "":
		return nil, finding.Faultf(nil, "it is registered with a nil set-up (%s), so its spec needs a processing_function", computation.Site)
	case c.functions[s.Function] == nil:
		return nil, finding.Faultf([]string{"processing_function"}, "this program registers no function %q%s", s.Function, choices(s.Function, sortedKeys(c.functions)))
	}
	return c.functions[s.Function], nil
}

// choices ends a complaint about an unknown name with the likely one, or else with the known ones.
func choices(name string, known []string) string {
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

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

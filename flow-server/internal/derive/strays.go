package derive

import (
	"fmt"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/plan"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// refuseStrays reports entries of the config that the code does not have, and that are not whole in themselves.
// Most are typos, and would leave a default in force where the user believes it to be replaced.
func (d *deriver) refuseStrays() {
	if d.Alone != nil {
		return
	}
	d.warnOfStrayJoins()
	static := d.root.at("spec")
	refuseWithoutClass(static, "computations", "computation")
	refuseWithoutClass(static, "resources", "resource")
	refuseOthers(static, "streams", "stream", order.Keys(d.producers))
	d.eachStep(func(s *step) {
		refuseWithoutClass(s.entry, "source_streams", "source")
		refuseWithoutClass(s.entry, "sinks", "sink")
		var managed, joined []string
		for _, state := range s.States {
			if state.Joined {
				joined = append(joined, state.Name)
			} else {
				managed = append(managed, state.Name)
			}
		}
		refuseOthers(s.entry, "external_state_managers", "external state", managed)
		refuseOthers(s.entry, "external_state_joiners", "joined state", joined)
	})
}

// warnOfStrayJoins looks for a joined table that is named almost like one that the pipeline fills. Its
// default path would be that of a new, empty table. It may be meant, and a path in the config then says so.
func (d *deriver) warnOfStrayJoins() {
	var written []string
	d.eachStep(func(s *step) { written = append(written, s.keys("external_state_managers")...) })
	d.eachStep(func(s *step) {
		for _, state := range s.States {
			path, site := s.get("external_state_joiners", state.Name, "parameters", "path"), plan.PositionOf(state.Site)
			if path == nil || path.Pos != site || slices.Contains(written, state.Name) {
				continue
			}
			if hint := suggest.Hint(state.Name, written); hint != "" {
				d.report(site, finding.Warning, fmt.Sprintf("%sno computation writes the table %q%s If not, give its path in the config", s.label, state.Name, hint))
			}
		}
	})
}

func refuseWithoutClass(owner entry, section, noun string) {
	known := slices.DeleteFunc(owner.keys(section), func(name string) bool { return !owner.has(section, name, noun+"_class_name") })
	refuseOthers(owner, section, noun, known)
}

func refuseOthers(owner entry, section, noun string, known []string) {
	known = distinct(known)
	for _, pair := range owner.pairs(section) {
		if _, found := slices.BinarySearch(known, pair.Key); !found {
			owner.d.errorf(pair.Pos, "%sthe code has no %s %q%s", owner.label, noun, pair.Key, plan.Choices(pair.Key, known))
		}
	}
}

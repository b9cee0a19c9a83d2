// Package rules holds every rule that a config must obey beyond its shape, which package spec judges.
//
// The launcher, flowdev, flowtest and the embedded worker all apply these rules, and restate none.
// Each file has the rules of one topic. A rule walks the config's tree beside its model, so that it
// can read a value with its default from the one and report at the right line of the other.
//
// An error is certain to fail on a cluster, and stops a launch. What a cluster may run with is a warning,
// or a [place.Place.LocalErrorf] if no local run could make sense of it.
package rules

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/check/infer"
	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Options say what is known beyond the config. The zero value checks a whole config alone, for a cluster.
type Options struct {
	// Local leaves out what only a cluster needs: its address, the paths of queues and tables, the entrypoint and vanilla.
	Local bool
	// WithCode says that the caller checks the config against the code too. Users' parameters and processing functions
	// are then left to it, and every stream must have a schema in the config or an entry in Streams.
	WithCode bool
	// Embedded checks for the embedded worker, whose caller supplies the companion and may push rows into
	// any input. So the config needs no companion manager, and may be only a part of a pipeline.
	Embedded bool
	// Mistakes is the severity of what Flow accepts but is unlikely to be meant. If it is empty, none is looked for.
	Mistakes finding.Severity
	// Schemas are those that the config lacks. A nil one marks a stream that the caller reports itself.
	infer.Schemas
	// Tables holds what the code expects of state tables, by computation id and state name, and of sinks' tables, by "computation/sink".
	Tables map[string]*table.Schema
}

// Check returns every fault of the config that shows without a cluster, sorted by position.
func Check(config *spec.Config, options Options) []finding.Finding {
	places := config.Places()
	Apply(config, places, options)
	return places.Root.Findings(options.Local)
}

// Apply is [Check] for a caller that has findings of its own. It reports at the caller's places.
func Apply(config *spec.Config, places spec.Places, options Options) {
	c := &checker{Config: config, places: places, options: options, columns: map[*table.Schema]*suggest.Index[table.Column]{}}
	c.checkStreams()
	c.checkStreamCycles()
	c.checkResources()
	c.checkStates()
	c.checkWriters()
	c.checkTableSinks()
	c.checkDynamic()
	c.checkFlowVersion()
	if options.Mistakes != "" {
		c.checkMistakes()
	}
	for p, computation := range c.computations() {
		checkID(p, p.Key)
		c.checkClass(p, computation)
		c.checkParameters(p, computation)
		c.checkKey(p, computation)
		c.checkSources(p, computation)
		c.checkSinks(p, computation)
		c.checkAssigner(p, computation)
		checkLocalStreams(p)
		checkTime(p, computation)
	}
}

// checker holds what the rules share during one check.
type checker struct {
	*spec.Config
	places  spec.Places
	options Options
	// columns caches each schema's columns by name.
	columns map[*table.Schema]*suggest.Index[table.Column]
}

func (c *checker) computations() iter.Seq2[*place.Place, *spec.Computation] {
	return place.Each(c.places.Static.At("computations"), "computation", c.Computations)
}

var validID = regexp.MustCompile(`^[0-9A-Za-z_-]+$`)

// CheckID refuses what Flow does not take as the id of a computation, a stream or a resource.
func CheckID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf(`the id %q may hold only Latin letters, digits, "_" and "-"`, id)
	}
	return nil
}

func checkID(p *place.Place, id string) { p.Fail("", CheckID(id)) }

// checkClassName warns of a class that a stock flow_server lacks. It names the nearest stock class, or else all of them.
func checkClassName(p *place.Place, name string, stock ...string) {
	if name == "" || slices.Contains(stock, name) {
		return
	}
	hint := suggest.Hint(name, stock)
	switch {
	case hint != "" || len(stock) == 0:
	case strings.HasPrefix(name, "NYT::NFlow::TProcessFunction"):
		p.Warnf("class %q runs a C++ function inside the worker, so it needs a flow_server that is built with that function", name)
		return
	case slices.Contains(stock, spec.CompanionResource) && !strings.Contains(name, "::"):
		hint = fmt.Sprintf("; for a class of your program, write %q here and companion_resource_class = %q in parameters", spec.CompanionResource, name)
	default:
		hint = ", which has " + strings.Join(stock, ", ")
	}
	p.Warnf("class %q is not in a stock flow_server%s", name, hint)
}

// firstRepeat returns the first name that occurs twice, or "".
func firstRepeat(names []string) string {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return name
		}
		seen[name] = true
	}
	return ""
}

package spec

import (
	"iter"
	"maps"
	"regexp"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// CheckOptions adapt [Check] to what is known beyond the config. The zero value checks a config alone, for a cluster.
type CheckOptions struct {
	// Local leaves out what only a cluster needs: its address, the paths of queues and tables, the entrypoint and vanilla.
	Local bool
	// WithCode says that the caller checks the config against the code too. Users' parameters and processing functions
	// are then left to it, and every stream must have a schema in the config or an entry in Streams.
	WithCode bool
	// Streams holds schemas for the streams that the config does not declare.
	// A nil schema marks a stream that the caller has already reported.
	Streams map[string]*table.Schema
	// Sources holds the schemas of source rows where they are known, by "computation/source".
	Sources map[string]*table.Schema
}

// Check returns every fault of the config that shows without a cluster, sorted by position.
func Check(config *Config, options CheckOptions) []finding.Finding {
	log := &faultLog{file: config.File, faults: slices.Clone(config.log.faults), unreadable: maps.Clone(config.log.unreadable)}
	c := &checker{
		Config:   config,
		options:  options,
		root:     rootPlace(log, config.Root),
		declared: map[string]bool{},
		columns:  map[*table.Schema]*suggest.Index[table.Column]{},
	}
	c.static, c.dynamic = config.specs(c.root)
	c.checkStreams()
	c.checkStreamCycles()
	c.checkResources()
	c.checkStates()
	c.checkWriters()
	c.checkDynamic()
	for p, computation := range c.computations() {
		c.checkClass(p, computation)
		c.checkParameters(p, computation)
		c.checkKey(p, computation)
		c.checkSinks(p, computation)
		c.checkAssigner(p, computation)
		checkLocalStreams(p, computation)
		checkTimers(p, computation)
	}
	return finding.Sort(log.findings(options.Local))
}

// checker holds what the rules share during one check.
type checker struct {
	*Config
	options               CheckOptions
	root, static, dynamic *place
	// declared holds the streams whose schema is in the config, even one that does not parse.
	declared map[string]bool
	// columns caches each schema's columns by name.
	columns map[*table.Schema]*suggest.Index[table.Column]
}

// each yields the entries of a map in the order of the file, with their part of the model.
func each[T any](p *place, noun string, model map[string]T) iter.Seq2[*place, T] {
	return func(yield func(*place, T) bool) {
		for name, entry := range p.entries(noun) {
			if part, found := model[name]; found && !yield(entry, part) {
				return
			}
		}
	}
}

func (c *checker) computations() iter.Seq2[*place, *Computation] {
	return each(c.static.at("computations"), "computation", c.Computations)
}

var validID = regexp.MustCompile(`^[0-9A-Za-z_-]+$`)

func checkID(p *place, id string) {
	if !validID.MatchString(id) {
		p.errorf(`the id %q may hold only Latin letters, digits, "_" and "-"`, id)
	}
}

// checkClassName warns of a class that a stock flow_server lacks.
func checkClassName(p *place, class string, stock ...string) {
	if class != "" && !slices.Contains(stock, class) {
		p.warnf("class %q is not in a stock flow_server%s", class, classHint(class, stock))
	}
}

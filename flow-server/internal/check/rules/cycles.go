package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

// graph is a directed graph whose edges remember where the config makes them.
type graph struct {
	nodes []string
	edges map[string][]edge
}

type edge struct {
	to string
	at *place.Place
}

func (g *graph) add(from, to string, at *place.Place) {
	if g.edges == nil {
		g.edges = map[string][]edge{}
	}
	if g.edges[from] == nil {
		g.nodes = append(g.nodes, from)
	}
	g.edges[from] = append(g.edges[from], edge{to, at})
}

// cycles calls report for each edge that closes a cycle, with the cycle spelled out.
func (g *graph) cycles(report func(at *place.Place, cycle string)) {
	const finished = -1
	var path []string
	depths := make(map[string]int, len(g.nodes))
	var visit func(node string)
	visit = func(node string) {
		depths[node] = len(path)
		path = append(path, node)
		for _, e := range g.edges[node] {
			if depth, seen := depths[e.to]; !seen {
				visit(e.to)
			} else if depth != finished {
				report(e.at, spellCycle(path[depth:]))
			}
		}
		path = path[:len(path)-1]
		depths[node] = finished
	}
	for _, node := range g.nodes {
		if _, seen := depths[node]; !seen {
			visit(node)
		}
	}
}

func spellCycle(cycle []string) string {
	const arrow, shown = " -> ", 8
	if len(cycle) > shown {
		return place.Quoted(cycle[:shown-1], arrow) + arrow + "..." + arrow + place.Quoted([]string{cycle[len(cycle)-1], cycle[0]}, arrow)
	}
	return place.Quoted(slices.Concat(cycle, cycle[:1]), arrow)
}

// checkStreamCycles looks for a stream whose watermark would wait for itself.
func (c *checker) checkStreamCycles() {
	var g graph
	for p, computation := range c.computations() {
		global := func(stream string) string {
			if computation.IsPrivate(stream) {
				return p.Key + "/" + stream
			}
			return stream
		}
		walkDependencies(p, computation, func(parent, stream string, at *place.Place) { g.add(global(parent), global(stream), at) })
		for stream, at := range readDelays(p) {
			for _, source := range order.Keys(computation.Sources) {
				g.add(global(stream), global(source), at)
			}
		}
	}
	g.cycles(func(at *place.Place, cycle string) {
		at.Errorf("streams form a cycle: %s; break it in streams_dependency or read_delays", cycle)
	})
}

// walkDependencies visits each dependency between two streams of a computation, and reports a stream that depends on itself.
func walkDependencies(p *place.Place, c *spec.Computation, visit func(parent, stream string, at *place.Place)) {
	dependencies := p.At("streams_dependency")
	given := maps.Collect(dependencies.Entries(""))
	inputs := maps.Collect(p.At("input_stream_ids").Names())
	for stream, parents := range order.ByKey(c.Dependencies) {
		at := cmp.Or(given[stream], dependencies)
		_, isTimer := c.Timers[stream]
		for _, parent := range parents {
			switch {
			case inputs[stream] != nil, parent == stream && given[stream] == nil:
				// The name is used twice, which has its own finding.
			case parent != stream:
				visit(parent, stream, at)
			case !isTimer:
				at.Errorf("stream %q cannot depend on itself", stream)
			case !c.TimerSelfDependency:
				at.Errorf("timer stream %q depends on itself, which needs allow_timer_self_dependency = %%true", stream)
			}
		}
	}
}

package spec

import (
	"cmp"
	"maps"
	"slices"
)

// graph is a directed graph whose edges remember where the config makes them.
type graph struct {
	nodes []string
	edges map[string][]edge
}

type edge struct {
	to string
	at *place
}

func (g *graph) add(from, to string, at *place) {
	if g.edges == nil {
		g.edges = map[string][]edge{}
	}
	if g.edges[from] == nil {
		g.nodes = append(g.nodes, from)
	}
	g.edges[from] = append(g.edges[from], edge{to, at})
}

// cycles calls report for each edge that closes a cycle, with the cycle spelled out.
func (g *graph) cycles(report func(at *place, cycle string)) {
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
		return quoted(cycle[:shown-1], arrow) + arrow + "..." + arrow + quoted([]string{cycle[len(cycle)-1], cycle[0]}, arrow)
	}
	return quoted(slices.Concat(cycle, cycle[:1]), arrow)
}

// checkStreamCycles looks for a stream whose watermark would wait for itself.
func (c *checker) checkStreamCycles() {
	var g graph
	for p, computation := range c.computations() {
		global := func(stream string) string {
			if computation.isPrivate(stream) {
				return p.key + "/" + stream
			}
			return stream
		}
		dependencies := p.at("streams_dependency")
		given := maps.Collect(dependencies.entries(""))
		inputs := maps.Collect(p.at("input_stream_ids").names())
		for _, stream := range sortedKeys(computation.Dependencies) {
			if inputs[stream] != nil {
				continue // The name is used twice, which has its own finding.
			}
			at := cmp.Or(given[stream], dependencies)
			_, isTimer := computation.Timers[stream]
			for _, parent := range computation.Dependencies[stream] {
				switch {
				case parent != stream:
					g.add(global(parent), global(stream), at)
				case given[stream] == nil: // so has a private name that is used twice
				case !isTimer:
					at.errorf("stream %q cannot depend on itself", stream)
				case !computation.timerSelfDependency:
					at.errorf("timer stream %q depends on itself, which needs allow_timer_self_dependency = %%true", stream)
				}
			}
		}
		for stream, at := range p.at("watermark_strategy").at("watermark_alignment").at("read_delays").entries("") {
			for _, source := range sortedKeys(computation.Sources) {
				g.add(global(stream), global(source), at)
			}
		}
	}
	g.cycles(func(at *place, cycle string) {
		at.errorf("streams form a cycle: %s; break it in streams_dependency or read_delays", cycle)
	})
}

// Package graph draws a pipeline as Mermaid or DOT. [New] turns a config into nodes and edges,
// and render.go spells those in each language so that no name from the config can become markup.
package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
)

type kind string

const (
	computationNode kind = "computation"
	streamNode      kind = "stream"
	sourceNode      kind = "source"
	sinkNode        kind = "sink"
	tableNode       kind = "table"
	resourceNode    kind = "resource"
)

// A node's id is made up, so that names from the config appear only in labels.
type node struct {
	id    string
	kind  kind
	lines []string
}

type edge struct {
	from, to *node
	label    string
	dashed   bool // Messages flow along solid edges; dashed ones show what a computation uses.
}

type nodeKey struct {
	kind kind
	name string
}

// Graph is the picture of one pipeline.
type Graph struct {
	nodes []*node
	edges []edge
	byKey map[nodeKey]*node
}

// New draws the computations of a config with their streams, connectors, state and resources.
func New(config *spec.Config) *Graph {
	g := &Graph{byKey: map[nodeKey]*node{}}
	for id, c := range order.ByKey(config.Computations) {
		self := g.node(computationNode, id, id, shortClass(string(c.Class)))
		for _, state := range c.InternalStates {
			self.lines = append(self.lines, "state "+state)
		}
	}
	for id, r := range order.ByKey(config.Resources) {
		g.node(resourceNode, id, id, shortClass(cmp.Or(r.CompanionClass, r.Class)))
	}
	for id, c := range order.ByKey(config.Computations) {
		self := g.node(computationNode, id)
		g.addMessages(id, self, c)
		g.addState(id, self, c)
		g.addResources(self, c.Resources)
	}
	for id, r := range order.ByKey(config.Resources) {
		g.addResources(g.node(resourceNode, id), r.Dependencies)
	}
	return g
}

func (g *Graph) addMessages(id string, self *node, c *spec.Computation) {
	for name, source := range order.ByKey(c.Sources) {
		g.flow(g.node(sourceNode, id+"/"+name, name, shortClass(source.Class), source.Path.Name), self)
	}
	for _, stream := range c.Inputs {
		g.flow(g.node(streamNode, stream), self)
	}
	for _, stream := range c.Outputs {
		g.flow(self, g.node(streamNode, stream))
	}
	for name, sink := range order.ByKey(c.Sinks) {
		to := g.node(sinkNode, id+"/"+name, name, shortClass(sink.Class), sink.Path.Name)
		for _, stream := range sink.Inputs {
			g.flow(g.node(streamNode, stream), to)
		}
	}
	// Mermaid draws only one loop on a node, so these are lines of its label.
	for name := range order.ByKey(c.Timers) {
		self.lines = append(self.lines, "timer "+name)
	}
	for name := range order.ByKey(c.Visitors) {
		self.lines = append(self.lines, "visitor "+name)
	}
}

func (g *Graph) addState(id string, self *node, c *spec.Computation) {
	for name, manager := range order.ByKey(c.Managers) {
		g.use(self, g.node(tableNode, cmp.Or(manager.Path.Name, id+name)), "writes "+name)
	}
	for name, joiner := range order.ByKey(c.Joiners) {
		g.use(g.node(tableNode, cmp.Or(joiner.Path.Name, id+name)), self, "joined as "+name)
	}
	for name, joiner := range order.ByKey(c.StateJoiners) {
		g.use(g.node(computationNode, joiner.Computation), self, joiner.State+" joined as "+name)
	}
}

func (g *Graph) addResources(user *node, required map[string]spec.Requirement) {
	for id, requirement := range order.ByKey(required) {
		label := ""
		if requirement.Alias != id {
			label = "as " + requirement.Alias
		}
		g.use(g.node(resourceNode, id), user, label)
	}
}

// node finds or adds a node. A new one shows the lines that are not empty, or else its name.
func (g *Graph) node(k kind, name string, lines ...string) *node {
	key := nodeKey{k, name}
	if n := g.byKey[key]; n != nil {
		return n
	}
	lines = slices.DeleteFunc(lines, func(s string) bool { return s == "" })
	if len(lines) == 0 {
		lines = []string{cmp.Or(name, "(no name)")}
	}
	n := &node{id: fmt.Sprintf("%s%d", k, len(g.nodes)), kind: k, lines: lines}
	g.byKey[key] = n
	g.nodes = append(g.nodes, n)
	return n
}

func (g *Graph) flow(from, to *node) { g.edges = append(g.edges, edge{from: from, to: to}) }

func (g *Graph) use(from, to *node, label string) {
	g.edges = append(g.edges, edge{from: from, to: to, label: label, dashed: true})
}

// shortClass drops the namespaces that all of Flow's own classes share.
func shortClass(class string) string {
	return strings.TrimPrefix(strings.TrimPrefix(class, "NYT::NFlow::"), "NCompanion::")
}

package worker

import (
	"slices"

	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	public "github.com/flowgo/flowgo/flow-server/table"
)

// Outline is the graph of a pipeline, in data-flow order.
type Outline struct {
	Nodes   []Node
	Streams []Stream
}

// Node is a computation.
type Node struct {
	Name string
	// Key includes the computed columns. That of a source computation is its source's partition.
	Key *public.Schema
	// These name streams.
	Inputs, Sources, Outputs, Timers, Visitors []string
	// States are the tables that it writes, and Joined those that it only reads.
	States, Joined []*Table
	Resources      []string
}

// Stream is a stream between computations, a source, a timer stream or a key visitor.
type Stream struct {
	Name     string
	Kind     ItemKind
	IsSource bool
	// Deduplicates is set for a timer stream that keeps one timer for each key and trigger.
	Deduplicates bool
	// Writer is the computation that it belongs to, if any.
	Writer string
	// Readers are the computations that have it as an input, and Sinks the queues and tables that it is written to.
	Readers, Sinks []string
	// Schema is that of [Item.Row], or nil.
	Schema *public.Schema
}

// Outline returns the pipeline's graph, which never changes.
func (w *Worker) Outline() Outline {
	var outline Outline
	for _, c := range w.computations {
		outline.Nodes = append(outline.Nodes, c.outline())
	}
	for _, s := range w.streams {
		outline.Streams = append(outline.Streams, s.outline())
	}
	return outline
}

func (c *computation) outline() Node {
	n := Node{
		Name: c.name, Key: opaque.Wrap(c.keySchema()), Inputs: slices.Clone(c.spec.Inputs),
		Sources: namesOf(c.sources), Outputs: namesOf(c.outputs), Timers: namesOf(c.timers), Visitors: namesOf(c.visitors),
		States: tablesOf(slices.Concat(c.internal, c.external)), Joined: tablesOf(c.joined),
	}
	for _, d := range c.resources {
		n.Resources = append(n.Resources, d.Resource.ID)
	}
	return n
}

func (c *computation) keySchema() *table.Schema {
	if len(c.sources) > 0 {
		return c.sources[0].source.keySchema()
	}
	return c.spec.GroupBy
}

func (s *stream) outline() Stream {
	outline := Stream{Name: s.name, Kind: s.kind(), IsSource: s.source != nil, Schema: opaque.Wrap(s.schema)}
	outline.Deduplicates = s.timers != nil && s.timers.spec.Deduplicate
	for _, r := range s.readers {
		outline.Readers = append(outline.Readers, r.computation.name)
	}
	if s.owner == nil {
		return outline
	}
	outline.Writer = s.owner.name
	for name, sink := range order.ByKey(s.owner.spec.Sinks) {
		if slices.Contains(sink.Inputs, s.local) {
			outline.Sinks = append(outline.Sinks, s.owner.name+"/"+name)
		}
	}
	return outline
}

func namesOf(streams []*stream) (names []string) {
	for _, s := range streams {
		names = append(names, s.name)
	}
	return names
}

func tablesOf(states []*state) (tables []*Table) {
	for _, s := range states {
		tables = append(tables, s.table)
	}
	return tables
}

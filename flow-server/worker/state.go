package worker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/opaque"
	"github.com/flowgo/flowgo/flow-server/internal/order"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
	"github.com/flowgo/flowgo/flow-server/worker/internal/limits"
	"github.com/flowgo/flowgo/flow-server/worker/internal/rowkey"
)

// state is a computation's name for a table.
type state struct {
	name  string
	table *Table
	// providers lists the streams whose items a joiner looks up: by the keyer, or by their own key if it is nil.
	providers map[*stream]*rowkey.Builder
}

func findState(states []*state, name string) *state {
	for _, s := range states {
		if s.name == name {
			return s
		}
	}
	return nil
}

// format is the state's encoding on the wire.
func (s *state) format() int32 {
	if s.table.kind == protoState {
		return protoFormat
	}
	return rowFormat
}

const rowFormat, protoFormat = 0, 1

// writtenPaths lists the paths of the tables that the pipeline writes.
func writtenPaths(config *spec.Config) []string {
	var paths []string
	for _, c := range config.Computations {
		for _, manager := range c.Managers {
			paths = append(paths, manager.Path.Name)
		}
		for _, sink := range c.Sinks {
			if sink.IsTable() {
				paths = append(paths, sink.Path.Name)
			}
		}
	}
	return paths
}

// placeholders returns the paths that identify no table: none at all, a queue's, or one with two writers.
// Config templates give the same path to everything.
func placeholders(config *spec.Config) map[string]bool {
	found, written := map[string]bool{"": true}, map[string]bool{}
	for _, path := range writtenPaths(config) {
		found[path], written[path] = found[path] || written[path], true
	}
	for _, c := range config.Computations {
		for _, source := range c.Sources {
			found[source.Consumer.Name] = true
		}
		for _, sink := range c.Sinks {
			found[sink.Path.Name] = found[sink.Path.Name] || sink.IsQueue()
		}
	}
	return found
}

// tablePlanner gives every state its table.
type tablePlanner struct {
	*planner
	placeholders map[string]bool
	byPath       map[string]*Table
	// origin holds the entry of the config that each table was made for.
	origin map[*Table]*place.Place
}

func (w *planner) planTables() {
	p := tablePlanner{w, placeholders(w.config), map[string]*Table{}, map[*Table]*place.Place{}}
	for _, c := range w.computations {
		p.addWritten(c)
	}
	for _, c := range w.computations {
		for name, joiner := range order.ByKey(c.spec.Joiners) {
			p.addJoined(c, name, joiner)
		}
	}
	if w.options.Resume != nil {
		p.claimSaved(w.options.Resume)
	}
	for _, t := range w.tables {
		p.finish(t)
	}
	slices.SortStableFunc(w.tables, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
}

func (p tablePlanner) add(at *place.Place, name string, kind tableKind, key *table.Schema, writer *computation, path spec.Path) *Table {
	t := &Table{Name: name, IsSink: kind == sortedSink, kind: kind, key: key, worker: p.Worker, writer: writer}
	if kind != internalState {
		newKeyspace().join(t)
	}
	p.tables = append(p.tables, t)
	p.origin[t] = at
	if !p.placeholders[path.Name] {
		p.byPath[path.Name] = t
		t.path, t.Aliases = path.Name, []string{path.Name}
	}
	return t
}

func (p tablePlanner) addWritten(c *computation) {
	at := p.places.Computation(c.name)
	if c.spec.Class == spec.Transform || c.spec.Class == spec.TransformSource {
		key := c.spec.GroupBy
		if len(c.sources) > 0 {
			key = c.sources[0].source.keySchema()
		}
		for _, name := range c.spec.InternalStates {
			c.internal = append(c.internal, &state{name: name, table: p.add(at, c.name+"/"+name, internalState, key, c, spec.Path{})})
		}
		c.shareKeyspaces()
	}
	for name, manager := range order.ByKey(c.spec.Managers) {
		t := p.add(at.At("external_state_managers", name), c.name+name, rowState, c.spec.GroupBy, c, manager.Path)
		p.describe(p.origin[t], t, c.name+name, manager.Class, manager.Class == spec.SimpleManager)
		c.external = append(c.external, &state{name: name, table: t})
	}
	for name, sink := range order.ByKey(c.spec.Sinks) {
		if !sink.IsTable() {
			continue
		}
		full := c.name + "/" + name
		key := selectColumns(cmp.Or(opaque.Unwrap(p.options.Tables[full]), &table.Schema{}), func(c table.Column) bool { return c.SortOrder != "" })
		if len(key.Columns) == 0 {
			p.missing = append(p.missing, &MissingSchemaError{"sink", full})
		}
		t := p.add(at.At("sinks", name), full, sortedSink, key, c, sink.Path)
		t.value = &table.Schema{}
		p.describe(p.origin[t], t, full, sink.Class, true)
		c.sinkTables = append(c.sinkTables, &state{name: name, table: t})
	}
}

// shareKeyspaces puts together the internal states that the same visitors sweep, so that a pass meets only its own keys.
func (c *computation) shareKeyspaces() {
	sweepers := map[*Table]string{}
	for name, settings := range order.ByKey(c.spec.Visitors) {
		for _, t := range c.visitedStates(settings) {
			sweepers[t] += name + "/"
		}
	}
	shared := map[string]*keyspace{}
	for _, s := range c.internal {
		names := sweepers[s.table]
		if shared[names] == nil {
			shared[names] = newKeyspace()
		}
		shared[names].join(s.table)
	}
}

func (p tablePlanner) addJoined(c *computation, name string, joiner spec.Joiner) {
	full, key := c.name+name, cmp.Or(joiner.KeyOverride, c.spec.GroupBy)
	at := p.places.Computation(c.name).At("external_state_joiners", name)
	t := p.byPath[joiner.Path.Name]
	if t == nil {
		t = p.add(at, full, rowState, key, nil, joiner.Path)
	} else {
		t.Aliases = append(t.Aliases, full)
	}
	sameColumn := func(a, b table.Column) bool {
		return a.Name == b.Name && a.Type.Base().Equal(*b.Type.Base()) &&
			strings.Join(strings.Fields(a.Expression), "") == strings.Join(strings.Fields(b.Expression), "")
	}
	if !slices.EqualFunc(key.Columns, t.key.Columns, sameColumn) {
		at.Errorf("state %q is joined by %v, but its table %s has the key %v from %q; names, types and expressions must agree",
			name, key, joiner.Path.Name, t.key, t.Name)
	}
	p.describe(at, t, full, joiner.Class, joiner.Class == spec.SimpleJoiner || joiner.Class == spec.VisitorJoiner)
	c.joined = append(c.joined, &state{name: name, table: t})
}

// describe adds to a table what the options say about it under one of its names.
func (p tablePlanner) describe(entry *place.Place, t *Table, name, class string, modelled bool) {
	if protoType := p.options.ProtoTypes[name]; protoType != "" && t.kind != sortedSink {
		if version := p.config.FlowVersion; !version.Has(spec.ProtoStates) {
			entry.Errorf("Flow %v has no external state in protobuf", version)
		}
		t.kind, t.ProtoType = protoState, protoType
		return
	}
	refuseClass(modelled, entry, class)
	p.unite(entry, t, name, opaque.Unwrap(p.options.Tables[name]))
}

// unite adds to a table the columns that one of its users knows.
func (p tablePlanner) unite(entry *place.Place, t *Table, name string, given *table.Schema) {
	if given == nil {
		return
	}
	t.value = cmp.Or(t.value, &table.Schema{})
	for _, column := range given.Columns {
		column.SortOrder = ""
		switch at := t.value.Index(column.Name); {
		case t.key.Index(column.Name) >= 0:
		case at >= 0 && t.value.Columns[at].Type.ValueType() != column.Type.ValueType():
			entry.Errorf("table %q: column %q is %v, but %q has it as %v", t.Name, column.Name, t.value.Columns[at].Type, name, column.Type)
		case at < 0:
			if !column.Type.Nullable() && name != t.Name {
				column.Type = table.OptionalOf(column.Type) // the writer knows nothing of it
			}
			t.value.Columns = append(t.value.Columns, column)
		}
	}
}

func (p tablePlanner) finish(t *Table) {
	t.plain = plainColumns(t.key)
	var err error
	t.keyer, err = rowkey.NewBuilder(t.plain, t.key)
	p.origin[t].Fail(fmt.Sprintf("the key of table %q: ", t.Name), err)
	switch {
	case t.kind == internalState || t.kind == protoState:
		t.value = nil
	case t.value == nil:
		p.missing = append(p.missing, &MissingSchemaError{"table", t.Name})
	case t.kind == rowState && len(t.value.Columns) == 0:
		p.origin[t].Errorf("table %q needs a column besides those of its key", t.Name)
	default:
		slices.SortFunc(t.value.Columns, func(a, b table.Column) int { return strings.Compare(a.Name, b.Name) })
		t.nullRow = table.AppendRow(nil, make([]table.Value, len(t.value.Columns)))
		t.jsonColumns = limits.JSONColumns(t.value)
		t.schemaBytes, err = t.value.MarshalYSON()
		p.origin[t].Fail("", err)
	}
	t.Key, t.plainKey, t.Value = opaque.Wrap(t.key), opaque.Wrap(t.plain), opaque.Wrap(t.value)
}

func (s *state) planJoin(at *place.Place, c *computation) {
	joiner := c.spec.Joiners[s.name]
	s.providers = map[*stream]*rowkey.Builder{}
	for _, provider := range slices.Concat(c.rowStreams(), c.timers, c.visitors) {
		// A joiner that a visitor drives has only the rows that the visitor has just swept.
		visitor := c.spec.Visitors[provider.local]
		swept := slices.Contains(visitor.ExternalNames, s.name) || slices.Contains(visitor.WeakExternalNames, s.name)
		if !joiner.Joins(provider.local) || joiner.Class == spec.VisitorJoiner && !swept {
			continue
		}
		s.providers[provider] = nil
		if joiner.KeyOverride != nil {
			var err error
			s.providers[provider], err = rowkey.NewBuilder(cmp.Or(provider.schema, c.spec.GroupBy), joiner.KeyOverride)
			at.Fail(fmt.Sprintf("key_schema_override for stream %q: ", provider.local), err)
		}
	}
}

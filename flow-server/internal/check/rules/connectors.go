package rules

import (
	"cmp"
	"fmt"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var sourceClasses = []string{
	spec.QueueSource, spec.RandomSource, spec.StaticTableSource, "NYT::NFlow::TServiceLogSource", "NYT::NFlow::TKafkaSource",
}

func (c *checker) checkSources(p *place.Place, computation *spec.Computation) {
	for entry, source := range place.Each(p.At("source_streams"), "source", computation.Sources) {
		checkID(entry, entry.Key)
		checkClassName(entry.At("source_class_name"), source.Class, sourceClasses...)
		parameters := entry.At("parameters").ForCluster()
		rows := c.options.Source(c.Config, p.Key, entry.Key)
		checkWriteTime(parameters.At("write_time_column"), rows)
		switch source.Class {
		case spec.QueueSource:
			checkHasCluster(parameters.At("queue_path"), source.Path)
			checkHasCluster(parameters.At("consumer_path"), source.Consumer)
			c.checkQueueColumns(entry, source.MetaColumn, rows)
		case spec.StaticTableSource:
			checkStaticTables(parameters, source)
		}
	}
}

// checkWriteTime allows a column of that name if it could be the added one, which the code may read. The schema may be nil.
func checkWriteTime(p *place.Place, rows *table.Schema) {
	name := p.Text("")
	if rows == nil || rows.Index(name) < 0 {
		return
	}
	if column := rows.Columns[rows.Index(name)]; column.Type.ValueType() != table.ValueUint64 {
		p.Errorf("write_time_column adds %q as a uint64, but the rows have it as %v", name, column.Type)
	}
}

// checkQueueColumns checks the columns that Flow itself reads among a queue's rows, whose schema may be nil.
func (c *checker) checkQueueColumns(p *place.Place, meta string, rows *table.Schema) {
	if rows == nil {
		return
	}
	column, found := c.index(rows).ByName[meta]
	if physical := column.Type.ValueType(); found && physical != table.ValueAny && physical != table.ValueComposite {
		p.LocalErrorf("the queue meta column %q must be any or a composite, not %v; if it holds no meta, set try_parse_flow_queue_meta = %%false",
			meta, column.Type)
	}
	if column, found = c.index(rows).ByName["$timestamp"]; found && column.Type.ValueType() != table.ValueUint64 {
		p.LocalErrorf("the column $timestamp of a queue must be uint64, not %v", column.Type)
	}
}

func checkStaticTables(p *place.Place, source spec.Source) {
	tables, directory := p.At("tables"), p.At("tables_path")
	switch {
	case tables.Node == nil && directory.Node == nil:
		p.Errorf("tables or tables_path is missing")
	case tables.Node != nil && directory.Node != nil:
		directory.Errorf("tables and tables_path are both set; keep one")
	}
	for i, item := range tables.Items("table") {
		checkHasCluster(item, source.Tables[i])
		checkWhole(item, source.Tables[i])
	}
	checkWhole(directory, source.Path)
	switch clusters := source.Path.Clusters; {
	case clusters == nil:
		checkHasCluster(directory, source.Path)
	case source.Path.Cluster != "":
		directory.Errorf("tables_path has both cluster and clusters; keep one")
	case len(clusters) == 0 || firstRepeat(clusters) != "":
		directory.Errorf("the clusters of tables_path must be at least one and all different, not [%s]", place.Quoted(clusters, "; "))
	}
}

func checkHasCluster(p *place.Place, path spec.Path) {
	if p.Node != nil && path.Cluster == "" {
		p.Errorf("%s %s names no cluster; write %q", p.Key, p, "<cluster=NAME>"+path.Name)
	}
}

func checkWhole(p *place.Place, path spec.Path) {
	if path.HasRanges {
		p.Errorf("%s %s has row ranges, but tables are read whole", p.Key, p)
	}
}

// unlessPlaceholder returns the place for a finding about two equal paths. A full config may have
// one placeholder for all its paths, which a local run keeps apart.
func (c *checker) unlessPlaceholder(p *place.Place) *place.Place {
	if c.options.Mistakes == finding.Error {
		return p
	}
	return p.ForCluster()
}

// checkWriters reports a state table that something else writes too.
func (c *checker) checkWriters() {
	managers := map[location]string{}
	// claim reports the path under a key of p's parameters if a manager has it. Otherwise it goes to the owner, if any.
	claim := func(p *place.Place, key string, path spec.Path, owner string) {
		where := c.locate(path)
		if other := managers[where]; other != "" && path.Name != "" {
			c.unlessPlaceholder(p.At("parameters", key)).Errorf("%s %q is also the table of %s, which must be its only writer", key, path.Name, other)
		}
		managers[where] = cmp.Or(managers[where], owner)
	}
	for p, computation := range c.computations() {
		for entry, manager := range place.Each(p.At("external_state_managers"), "state manager", computation.Managers) {
			claim(entry, "path", manager.Path, fmt.Sprintf("state manager %q in computation %q", entry.Key, p.Key))
		}
	}
	for p, computation := range c.computations() {
		for entry, source := range place.Each(p.At("source_streams"), "source", computation.Sources) {
			claim(entry, "consumer_path", source.Consumer, "")
		}
		for entry, sink := range place.Each(p.At("sinks"), "sink", computation.Sinks) {
			claim(entry, "producer_path", sink.Producer, "")
			if sink.IsTable() {
				claim(entry, "table_path", sink.Path, "")
			}
		}
	}
}

package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/finding"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var (
	sourceClasses = []string{spec.QueueSource, spec.RandomSource, spec.StaticTableSource, "NYT::NFlow::TServiceLogSource"}
	sinkClasses   = []string{
		spec.SyncQueueSink, spec.AsyncQueueSink, spec.SyncTableSink, spec.AsyncTableSink,
		"NYT::NFlow::TAsyncMultiClusterQueueSink", "NYT::NFlow::NStaticTableConnector::TArrivalOrderTableSink",
	}
)

func (c *checker) checkSources(p *place.Place, computation *spec.Computation) {
	for entry, source := range place.Each(p.At("source_streams"), "source", computation.Sources) {
		checkID(entry, entry.Key)
		checkClassName(entry.At("source_class_name"), source.Class, sourceClasses...)
		parameters := entry.At("parameters").ForCluster()
		switch source.Class {
		case spec.QueueSource:
			checkHasCluster(parameters.At("queue_path"), source.Path)
			checkHasCluster(parameters.At("consumer_path"), source.Consumer)
			c.checkMetaColumn(entry, source.MetaColumn, c.options.Source(c.Config, p.Key, entry.Key))
		case spec.StaticTableSource:
			checkStaticTables(parameters, source)
		}
	}
}

// checkMetaColumn checks the queue meta column among a source's rows, whose schema may be nil.
func (c *checker) checkMetaColumn(p *place.Place, name string, rows *table.Schema) {
	if rows == nil {
		return
	}
	column, found := c.index(rows).ByName[name]
	if physical := column.Type.ValueType(); found && physical != table.ValueAny && physical != table.ValueString {
		p.LocalErrorf("the queue meta column %q must be any or string, not %v", name, column.Type)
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

func (c *checker) checkSinks(p *place.Place, computation *spec.Computation) {
	for entry, sink := range place.Each(p.At("sinks"), "sink", computation.Sinks) {
		checkID(entry, entry.Key)
		checkClassName(entry.At("sink_class_name"), sink.Class, sinkClasses...)
		c.checkSinkPaths(entry.At("parameters").ForCluster(), sink)
		if aggregates := entry.At("parameters", "aggregate_columns"); sink.Class == spec.AsyncTableSink && aggregates.HasContent() {
			aggregates.Errorf("an asynchronous table sink cannot have aggregate_columns, since it may write a row twice")
		}
		if sink.Class == spec.SyncQueueSink && len(sink.Inputs) != 1 {
			entry.At("input_stream_ids").Errorf("a synchronous queue sink needs exactly one input stream, not %d", len(sink.Inputs))
		} else if sink.IsQueue() || sink.IsTable() {
			c.checkSinkColumns(entry, sink)
		}
	}
}

func (c *checker) checkSinkPaths(p *place.Place, sink spec.Sink) {
	switch sink.Class {
	case spec.SyncTableSink:
		c.checkOwnCluster(p.At("table_path"), sink.Path)
	case spec.SyncQueueSink:
		c.checkOwnCluster(p.At("queue_path"), sink.Path)
	case spec.AsyncQueueSink:
		checkHasCluster(p.At("queue_path"), sink.Path)
		checkHasCluster(p.At("producer_path"), sink.Producer)
		if queue, producer := sink.Path.Cluster, sink.Producer.Cluster; queue != "" && producer != "" && queue != producer {
			p.At("producer_path").Errorf("producer_path is on cluster %q, but queue_path is on %q", producer, queue)
		}
	}
}

// checkOwnCluster only warns, since a cluster's name need not resemble its URL.
func (c *checker) checkOwnCluster(p *place.Place, path spec.Path) {
	if path.Cluster != "" && c.ClusterURL != "" && path.Cluster != c.Cluster && clusterName(path.Cluster) != clusterName(c.ClusterURL) {
		p.Warnf("a synchronous sink writes on the pipeline's cluster %q, but %s is on %q", c.ClusterURL, p.Key, path.Cluster)
	}
}

// clusterName reduces a cluster's name or URL to the part that all its usual spellings share.
func clusterName(address string) string {
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	if end := strings.IndexAny(address, ".:/"); end >= 0 {
		return address[:end]
	}
	return address
}

// checkSinkColumns checks that a sink's streams agree on their columns, and have those of its filter.
func (c *checker) checkSinkColumns(p *place.Place, sink spec.Sink) {
	written, err := c.options.Sink(c.Config, sink)
	if err != nil {
		p.At("input_stream_ids").LocalErrorf("%v", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if written == nil {
		return
	}
	report := (*place.Place).LocalErrorf
	if sink.Class == spec.SyncQueueSink {
		report = (*place.Place).Errorf
	}
	for name, at := range p.At("parameters", "column_filter").Names() {
		if c.index(written).Has(name) || len(sink.Inputs) == 0 {
			continue
		}
		hint := c.index(c.streamSchema(sink.Inputs[0])).Hint(name)
		report(at, "column_filter names %q, which is not in stream %s%s", name, place.Quoted(sink.Inputs, " or "), hint)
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

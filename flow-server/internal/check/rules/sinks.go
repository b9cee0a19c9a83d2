package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/spec"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

var sinkClasses = []string{
	spec.SyncQueueSink, spec.AsyncQueueSink, spec.SyncTableSink, spec.AsyncTableSink,
	"NYT::NFlow::TAsyncMultiClusterQueueSink", "NYT::NFlow::NStaticTableConnector::TArrivalOrderTableSink",
	"NYT::NFlow::TAsyncHttpSink", "NYT::NFlow::TKafkaSink", "NYT::NFlow::TAtLeastOnceKafkaSink",
}

func (c *checker) checkSinks(p *place.Place, computation *spec.Computation) {
	for entry, sink := range place.Each(p.At("sinks"), "sink", computation.Sinks) {
		checkID(entry, entry.Key)
		checkClassName(entry.At("sink_class_name"), sink.Class, sinkClasses...)
		c.checkSinkPaths(entry.At("parameters").ForCluster(), sink)
		if aggregates := entry.At("parameters", "aggregate_columns"); sink.Class == spec.AsyncTableSink && aggregates.HasContent() {
			aggregates.Errorf("an asynchronous table sink cannot have aggregate_columns, since it may write a row twice")
		}
		if sink.IsQueue() {
			c.checkRouting(entry.At("parameters"), sink.Class)
		}
		switch inputs := entry.At("input_stream_ids"); {
		case !slices.Contains(sinkClasses, sink.Class):
		case len(sink.Inputs) == 0:
			inputs.Errorf("a sink needs exactly one input stream, not 0")
		case len(sink.Inputs) > 1:
			inputs.Errorf("a sink needs exactly one input stream, not %d; give each stream a sink of its own", len(sink.Inputs))
		case sink.IsQueue() || sink.IsTable():
			c.checkSinkColumns(entry, sink)
		}
	}
}

// checkRouting checks the parameters by which a queue sink chooses a row's tablet.
func (c *checker) checkRouting(p *place.Place, class string) {
	index, hash := p.At("tablet_index_expression"), p.At("tablet_index_routing_hash_expression")
	policy := p.At("tablet_index_routing_hash_policy")
	checkSyntax(index)
	checkSyntax(hash)
	switch {
	case index.Node != nil && hash.Node != nil:
		hash.Errorf("%s and %s are both set; keep one", index.Key, hash.Key)
	case hash.Node != nil && policy.Node == nil:
		hash.Errorf("%s needs a %s, range or modulo", hash.Key, policy.Key)
	case class == spec.AsyncQueueSink && (index.Node != nil || hash.Node != nil):
		c.checkAsyncRouting(p)
	}
	for _, at := range []*place.Place{policy, p.At("tablet_count")} {
		if at.Node != nil && hash.Node == nil {
			at.Errorf("%s needs a %s", at.Key, hash.Key)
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

// checkSinkColumns checks the columns that a sink writes from its one stream.
func (c *checker) checkSinkColumns(p *place.Place, sink spec.Sink) {
	stream := sink.Inputs[0]
	rows := c.streamSchema(stream)
	if rows == nil {
		return
	}
	columns := c.index(rows)
	for name, at := range p.At("parameters", "column_filter").Names() {
		if !columns.Has(name) {
			at.Errorf("column_filter names %q, which is not in stream %q%s", name, stream, columns.Hint(name))
		}
	}
	for name, at := range p.At("parameters", "aggregate_columns").Names() {
		if !columns.Has(name) && sink.Class == spec.SyncTableSink {
			at.Warnf("aggregate_columns names %q, which is not in stream %q%s", name, stream, columns.Hint(name))
		}
	}
	if meta := sink.MetaColumn; columns.Has(meta) && (sink.Columns == nil || slices.Contains(sink.Columns, meta)) {
		p.At("parameters", "write_flow_queue_meta").Errorf(
			"write_flow_queue_meta adds the column %q, which stream %q has already; leave it out with column_filter", meta, stream)
	}
}

// checkTableSinks holds what sinks write to sorted tables against their keys. No config holds a table's
// schema, so a key is known only where the code or another user of the path gives it.
func (c *checker) checkTableSinks() {
	users := slices.DeleteFunc(c.users(), func(u user) bool { return u.kind != sortedTable })
	keys, inserted := map[location]*table.Schema{}, map[location]*table.Schema{}
	for _, u := range users {
		if u.path.Name != "" && u.key != nil && len(u.key.Columns) > 0 {
			keys[c.locate(u.path)] = u.key
		}
		if u.path.Name != "" && u.inserts {
			inserted[c.locate(u.path)] = u.rows
		}
	}
	for _, u := range users {
		if u.rows != nil && (u.inserts || u.deletes) {
			c.checkTableWriter(u, keys[c.locate(u.path)], inserted[c.locate(u.path)])
		}
	}
}

// checkTableWriter checks one sink. The key and the inserted columns are what the users of its path show, and may be nil.
func (c *checker) checkTableWriter(u user, key, inserted *table.Schema) {
	switch {
	case u.key != nil && len(u.key.Columns) > 0:
		u.at.Fail("", CheckTableSink(u.rows, u.key, u.deletes))
	case key != nil:
		c.unlessPlaceholder(u.at).Fail("", CheckTableSink(u.rows, key, u.deletes))
	case u.deletes && inserted != nil && len(missingFrom(u.rows, inserted)) == 0:
		c.unlessPlaceholder(u.at).Errorf(
			"delete_rows takes only the table's key columns, and these are all that another sink inserts; list the key in column_filter")
	}
}

// CheckTableSink holds the columns that a sink writes against the key of its sorted table.
func CheckTableSink(written, key *table.Schema, deletes bool) error {
	for _, column := range key.Columns {
		if column.Expression != "" && written.Index(column.Name) >= 0 {
			return fmt.Errorf("the table computes the column %q, so a sink cannot write it; leave it out with column_filter", column.Name)
		}
	}
	switch values := missingFrom(key, written); {
	case deletes && len(values) > 0:
		return fmt.Errorf("delete_rows takes only the table's key columns, and not %s; write column_filter = [%s]",
			place.Quoted(values, " or "), place.Quoted(key.PlainNames(), "; "))
	case !deletes && len(values) == 0:
		return errors.New("the sink writes only key columns, and an insert needs at least one other")
	}
	return nil
}

// missingFrom lists the columns of other that a schema lacks.
func missingFrom(schema, other *table.Schema) []string {
	has := schema.Positions()
	return slices.DeleteFunc(other.Names(), func(name string) bool {
		_, found := has[name]
		return found
	})
}

package spec

import (
	"cmp"
	"fmt"
)

func (c *checker) checkSinks(p *place, computation *Computation) {
	for entry, sink := range each(p.at("sinks"), "sink", computation.Sinks) {
		checkID(entry, entry.key)
		checkClassName(entry.at("sink_class_name"), sink.Class, sinkClasses...)
		parameters := entry.at("parameters")
		switch sink.Class {
		case SyncTableSink:
			c.checkOwnCluster(parameters.at("table_path"), sink.Path)
		case SyncQueueSink:
			c.checkOwnCluster(parameters.at("queue_path"), sink.Path)
			if len(sink.Inputs) != 1 {
				entry.at("input_stream_ids").errorf("a synchronous queue sink needs exactly one input stream, not %d", len(sink.Inputs))
				continue
			}
			schema := c.streamSchema(sink.Inputs[0])
			if schema == nil {
				continue
			}
			for name, at := range parameters.at("column_filter").names() {
				if _, found := c.index(schema).ByName[name]; !found {
					at.errorf("column_filter names %q, which is not in stream %q%s", name, sink.Inputs[0], c.index(schema).Hint(name))
				}
			}
		}
	}
}

// checkOwnCluster only warns, since a cluster's name need not resemble its URL.
func (c *checker) checkOwnCluster(p *place, path Path) {
	if path.Cluster != "" && c.ClusterURL != "" && clusterName(path.Cluster) != clusterName(c.ClusterURL) {
		p.forCluster().warnf("a synchronous sink writes on the pipeline's cluster %q, but %s is on %q", c.ClusterURL, p.key, path.Cluster)
	}
}

// checkWriters reports a state table that something else writes too.
func (c *checker) checkWriters() {
	type location struct{ cluster, name string }
	first := map[location]string{}
	claim := func(entry *place, key string, path Path, manager bool) {
		if path.Name == "" {
			return
		}
		at := entry.at("parameters").at(key).forCluster()
		where := location{clusterName(cmp.Or(path.Cluster, c.ClusterURL)), path.Name}
		if other, found := first[where]; found {
			at.errorf("%s %q is also the table of %s, which must be its only writer", key, path.Name, other)
		} else if manager {
			first[where] = fmt.Sprintf("state manager %q in computation %q", entry.key, entry.parent.parent.key)
		}
	}
	for p, computation := range c.computations() {
		for entry, manager := range each(p.at("external_state_managers"), "state manager", computation.Managers) {
			claim(entry, "path", manager.Path, true)
		}
	}
	for p, computation := range c.computations() {
		for entry, source := range each(p.at("source_streams"), "source", computation.Sources) {
			claim(entry, "consumer_path", source.Consumer, false)
		}
		for entry, sink := range each(p.at("sinks"), "sink", computation.Sinks) {
			claim(entry, "producer_path", sink.producer, false)
			if sink.Class == SyncTableSink || sink.Class == AsyncTableSink {
				claim(entry, "table_path", sink.Path, false)
			}
		}
	}
}

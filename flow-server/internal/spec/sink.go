package spec

import (
	"github.com/flowgo/flowgo/flow-core/yson"
)

// Sink writes some of a computation's outputs. Of the typed settings, only those of its class are set.
type Sink struct {
	Node, Parameters *yson.Node
	Class            string
	Inputs           []string
	// Path is the queue or the table.
	Path Path
	// Columns lists the columns to write; nil means all.
	Columns []string
	// MetaColumn is the column that receives Flow's queue meta, or empty if none is written.
	MetaColumn string
	DeleteRows bool

	producer Path
}

func readSink(p *place) Sink {
	s := Sink{
		Node:       p.node,
		Class:      p.required("sink_class_name").text(""),
		Inputs:     p.at("input_stream_ids").set(),
		Parameters: p.at("parameters").mapNode(),
	}
	p.finish()
	if p.log.trusted {
		return s
	}
	parameters := p.at("parameters")
	switch s.Class {
	case SyncQueueSink, AsyncQueueSink:
		s.readQueue(parameters)
	case SyncTableSink, AsyncTableSink:
		s.readTable(parameters)
	default:
		return s
	}
	s.Columns = parameters.at("column_filter").set()
	parameters.at("update_partition_count_period").duration(0)
	if s.Class != SyncQueueSink {
		parameters.at("require_sync_replica").flag(true)
	}
	if s.Class == AsyncQueueSink || s.Class == AsyncTableSink {
		parameters.block("at_most_once_strategy")
	}
	parameters.finish()
	return s
}

func (s *Sink) readQueue(p *place) {
	s.Path = p.requiredPath("queue_path")
	if column := p.at("flow_queue_meta_column").text(defaultMetaColumn); p.at("write_flow_queue_meta").flag(false) {
		s.MetaColumn = column
	}
	p.allow("tablet_index_expression", "tablet_index_routing_hash_expression", "tablet_index_routing_hash_policy", "tablet_count")
	if s.Class == SyncQueueSink {
		return
	}
	s.producer = p.requiredPath("producer_path")
	p.at("queue_path").needsCluster(s.Path)
	producer := p.at("producer_path")
	producer.needsCluster(s.producer)
	if s.Path.Cluster != "" && s.producer.Cluster != "" && s.Path.Cluster != s.producer.Cluster {
		producer.forCluster().errorf("producer_path is on cluster %q, but queue_path is on %q", s.producer.Cluster, s.Path.Cluster)
	}
}

func (s *Sink) readTable(p *place) {
	s.Path = p.requiredPath("table_path")
	s.DeleteRows = p.at("delete_rows").flag(false)
	if aggregates := p.at("aggregate_columns"); len(aggregates.set()) > 0 && s.Class == AsyncTableSink {
		aggregates.errorf("an asynchronous table sink cannot have aggregate_columns, since it may write a row twice")
	}
}

package spec

import "github.com/flowgo/flowgo/flow-server/internal/place"

// Sink writes some of a computation's outputs. Of the typed settings, only those of its class are set.
type Sink struct {
	Class  string
	Inputs []string
	// Path is the queue or the table.
	Path Path
	// Columns lists the columns to write; nil means all.
	Columns []string
	// MetaColumn is the column that receives Flow's queue meta, or empty if none is written.
	MetaColumn string
	DeleteRows bool
	// Aggregates lists the columns whose values a sorted table merges with the stored ones.
	Aggregates []string
	// AtMostOnce lets an asynchronous sink lose rows, and take them in any order.
	AtMostOnce bool
	// Producer is that of an asynchronous queue sink.
	Producer Path
}

// IsQueue reports whether the sink writes to a queue.
func (s Sink) IsQueue() bool { return s.Class == SyncQueueSink || s.Class == AsyncQueueSink }

// IsTable reports whether the sink writes to a sorted table.
func (s Sink) IsTable() bool { return s.Class == SyncTableSink || s.Class == AsyncTableSink }

// tabletRouting holds the keys by which a queue sink chooses a row's tablet.
var tabletRouting = place.Keys{
	"tablet_index_expression":              optionalText,
	"tablet_index_routing_hash_expression": optionalText,
	"tablet_index_routing_hash_policy":     place.Optional(place.Enum(0, "range", "modulo")),
	"tablet_count":                         place.Optional(place.PositiveInt64),
}

func readSink(p *place.Place) Sink {
	s := Sink{Class: p.At("sink_class_name").Require().Text(""), Inputs: p.At("input_stream_ids").Set()}
	parameters := p.WorkerBlock("parameters")
	parameters.AllowNull("column_filter", "aggregate_columns")
	switch {
	case s.IsQueue():
		s.Path = readRequiredPath(parameters.At("queue_path"))
		s.MetaColumn = readMetaColumn(parameters, parameters.At("write_flow_queue_meta").Flag(false))
		parameters.AllowKeys(tabletRouting)
	case s.IsTable():
		s.Path = readRequiredPath(parameters.At("table_path"))
		s.DeleteRows = parameters.At("delete_rows").Flag(false)
		s.Aggregates = parameters.At("aggregate_columns").List()
	default:
		return s
	}
	s.Columns = parameters.At("column_filter").Set()
	parameters.Allow(place.Duration, "update_partition_count_period")
	if s.Class == AsyncQueueSink {
		s.Producer = readRequiredPath(parameters.At("producer_path"))
	}
	if s.Class != SyncQueueSink {
		parameters.Allow(place.Flag, "require_sync_replica")
	}
	if s.Class == AsyncQueueSink || s.Class == AsyncTableSink {
		parameters.Allow(place.Struct(place.Keys{"enabled": place.Flag}), "at_most_once_strategy")
		s.AtMostOnce = parameters.At("at_most_once_strategy", "enabled").Flag(false)
	}
	parameters.Finish()
	return s
}

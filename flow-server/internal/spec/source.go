package spec

import (
	"github.com/flowgo/flowgo/flow-core/yson"
)

// Source is a source stream. Of the typed settings, only those of its class are set.
type Source struct {
	Node, Parameters *yson.Node
	Class            string
	// Finite ends a partition at the end of the data that it knows of.
	Finite bool
	// Path is the queue, or the directory of static tables.
	Path Path

	Consumer Path
	// Partitions lists the [begin, end) ranges of queue partitions to read; nil means all.
	Partitions [][2]int
	// MetaColumn is the column that holds Flow's queue meta, or empty if none is parsed.
	MetaColumn          string
	IgnoreMalformedMeta bool

	Tables []Path
}

const defaultMetaColumn = "flow_queue_meta"

func readSource(p *place) Source {
	s := Source{Node: p.node, Class: p.required("source_class_name").text(""), Parameters: p.at("parameters").mapNode()}
	p.finish()
	if p.log.trusted {
		return s
	}
	parameters := p.at("parameters")
	switch s.Class {
	case QueueSource:
		s.readQueue(parameters)
	case StaticTableSource:
		s.readTables(parameters)
	case RandomSource:
	default:
		return s
	}
	s.Finite = parameters.at("finite").flag(false)
	parameters.at("update_info_period").duration(0)
	value(parameters.at("byte_size_alpha"), 0.0)
	parameters.finish()
	return s
}

func (s *Source) readQueue(p *place) {
	s.Path, s.Consumer = p.requiredPath("queue_path"), p.requiredPath("consumer_path")
	p.at("queue_path").needsCluster(s.Path)
	p.at("consumer_path").needsCluster(s.Consumer)
	if column := p.at("flow_queue_meta_column").text(defaultMetaColumn); p.at("try_parse_flow_queue_meta").flag(true) {
		s.MetaColumn = column
	}
	s.IgnoreMalformedMeta = p.at("ignore_malformed_flow_queue_meta").flag(false)
	p.at("update_partition_count_period").duration(0)

	filter := p.at("partition_filter")
	if !filter.is(yson.KindList, "a list of [begin; end] ranges") {
		return
	}
	s.Partitions = [][2]int{}
	for _, item := range filter.node.Items {
		at := filter.child(filter.key, item, item.Pos)
		if bounds := value[[]int](at, nil); len(bounds) == 2 && 0 <= bounds[0] && bounds[0] < bounds[1] {
			s.Partitions = append(s.Partitions, [2]int(bounds))
		} else {
			at.errorf("a range of partition_filter must be [begin; end] with 0 <= begin < end, not %v", bounds)
		}
	}
}

func (s *Source) readTables(p *place) {
	tables, directory := p.at("tables"), p.at("tables_path")
	switch {
	case tables.node == nil && directory.node == nil:
		p.forCluster().errorf("tables or tables_path is missing")
	case tables.node != nil && directory.node != nil:
		directory.forCluster().errorf("tables and tables_path are both set; keep one")
	}
	if tables.is(yson.KindList, "a list of paths") {
		for _, item := range tables.node.Items {
			at := tables.child("table", item, item.Pos)
			path := at.path()
			at.needsCluster(path)
			at.refuseRanges(path)
			s.Tables = append(s.Tables, path)
		}
	}
	s.Path = directory.path()
	directory.refuseRanges(s.Path)
	switch clusters := s.Path.clusters; {
	case clusters == nil:
		directory.needsCluster(s.Path)
	case s.Path.Cluster != "":
		directory.forCluster().errorf("tables_path has both cluster and clusters; keep one")
	case len(clusters) == 0 || firstRepeat(clusters) != "":
		directory.forCluster().errorf("the clusters of tables_path must be at least one and all different, not [%s]", quoted(clusters, "; "))
	}

	for _, key := range []string{"event_timestamp_locator", "system_timestamp_locator"} {
		locator := p.block(key)
		locator.at("attribute").text("")
		format := readTimestampFormat(locator, ISO8601)
		if zone := locator.at("timezone"); zone.text("") != "" && format != ISO8601 {
			zone.errorf("timezone %s needs the format iso8601, not %s", describe(zone.node), format)
		}
		locator.finish()
	}
	for _, key := range []string{"use_planned_timestamps", "ignore_symlinks", "skip_non_table_nodes"} {
		p.at(key).flag(false)
	}
	for _, key := range []string{"idle_watermark_delay", "watermark_delay", "failover_delay"} {
		p.at(key).duration(0)
	}
	p.allow("table_name_filter")
}

func (p *place) refuseRanges(path Path) {
	if path.hasRanges {
		p.forCluster().errorf("%s %s has row ranges, but tables are read whole", p.key, describe(p.node))
	}
}

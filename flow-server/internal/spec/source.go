package spec

import (
	"regexp"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/place"
	"github.com/flowgo/flowgo/flow-server/internal/table"
)

// Source is a source stream. Of the typed settings, only those of its class are set.
type Source struct {
	Class string
	// Finite ends a partition at the end of the data that it knows of.
	Finite bool
	// Path is the queue, or the directory of static tables.
	Path Path
	// WriteTimeColumn is added to the rows, with their write times in milliseconds, unless it is empty.
	WriteTimeColumn string

	Consumer Path
	// Partitions lists the [begin, end) ranges of queue partitions to read; nil means all.
	Partitions [][2]int
	// MetaColumn is the column that holds Flow's queue meta, or empty if none is parsed.
	MetaColumn          string
	IgnoreMalformedMeta bool

	// Tables lists the static tables, if they are named one by one.
	Tables []Path
	// EventTime and SystemTime say where all the rows of a static table get their times.
	EventTime, SystemTime Locator
	// WatermarkDelay is how far the source's own watermark stays behind its current table.
	WatermarkDelay time.Duration
}

// Locator says which attribute of a static table holds a time, and how.
type Locator struct {
	Attribute string
	Format    TimestampFormat
	// Zone is that of a time without an offset. If it is empty, that is UTC.
	Zone string
}

// NameAttribute is the attribute that holds a table's name.
const NameAttribute = "key"

// Schema returns the schema that the source's class gives its rows, or nil if it is that of a queue or table.
func (s Source) Schema() *table.Schema {
	if s.Class != RandomSource {
		return nil
	}
	text := table.OptionalOf(table.Type{Kind: table.String})
	return &table.Schema{Columns: []table.Column{{Name: "key", Type: text}, {Name: "data", Type: text}}}
}

func readSource(p *place.Place) Source {
	s := Source{Class: p.At("source_class_name").Require().Text("")}
	if s.Class == staticTableSourceV2 {
		s.Class = StaticTableSource
	}
	parameters := p.WorkerBlock("parameters")
	parameters.AllowNull("partition_filter", "tables", "tables_path", "write_time_column", "idle_watermark_delay", "failover_delay")
	switch s.Class {
	case QueueSource:
		s.readQueue(parameters)
	case StaticTableSource:
		s.readTables(parameters)
	case RandomSource:
	default:
		return s
	}
	s.Finite = parameters.At("finite").Flag(false)
	parameters.Allow(place.Duration, "update_info_period")
	s.WriteTimeColumn = parameters.At("write_time_column").Text("")
	parameters.Allow(place.Float, "byte_size_alpha")
	parameters.Finish()
	return s
}

func (s *Source) readQueue(p *place.Place) {
	s.Path = readRequiredPath(p.At("queue_path"))
	s.Consumer = readRequiredPath(p.At("consumer_path"))
	s.MetaColumn = readMetaColumn(p, p.At("try_parse_flow_queue_meta").Flag(true))
	s.IgnoreMalformedMeta = p.At("ignore_malformed_flow_queue_meta").Flag(false)
	p.Allow(place.Duration, "update_partition_count_period")

	filter := p.At("partition_filter")
	if filter.Is(yson.KindList, "a list of [begin; end] ranges") {
		s.Partitions = [][2]int{}
	}
	for _, item := range filter.Items(filter.Key) {
		if bounds := place.Value[[]int](item, nil); len(bounds) == 2 && 0 <= bounds[0] && bounds[0] < bounds[1] {
			s.Partitions = append(s.Partitions, [2]int(bounds))
		} else {
			item.Errorf("a range of partition_filter must be [begin; end] with 0 <= begin < end, not %v", bounds)
		}
	}
}

// readMetaColumn returns the name of a queue's meta column, or "" if it is not in use.
func readMetaColumn(p *place.Place, used bool) string {
	column := p.At("flow_queue_meta_column").Text("flow_queue_meta")
	if !used {
		return ""
	}
	return column
}

func (s *Source) readTables(p *place.Place) {
	tables := p.At("tables")
	tables.Is(yson.KindList, "a list of paths")
	for _, item := range tables.Items("table") {
		s.Tables = append(s.Tables, readPath(item))
	}
	s.Path = readPath(p.At("tables_path"))
	s.EventTime = readLocator(p.Block("event_timestamp_locator"), NameAttribute)
	s.SystemTime = readLocator(p.Block("system_timestamp_locator"), "creation_time")
	s.WatermarkDelay = p.At("idle_watermark_delay").Duration(p.At("watermark_delay").Duration(time.Hour))
	p.Allow(place.Flag, "use_planned_timestamps", "ignore_symlinks", "skip_non_table_nodes")
	p.Allow(place.Duration, "failover_delay")
	p.Allow(place.Optional(readPattern), "table_name_filter")
}

// readPattern reads a regular expression. The worker's RE2 has the syntax of Go's.
func readPattern(p *place.Place) {
	if _, err := regexp.Compile(p.Text("")); err != nil {
		p.Refusef("%s: %v", p.Key, err)
	}
}

// readLocator reads where a static table's time comes from. Only one format has the key timezone.
func readLocator(p *place.Place, attribute string) Locator {
	defer p.Finish()
	p.AllowNull("timezone")
	zone := p.At("timezone")
	l := Locator{Attribute: p.At("attribute").Text(attribute), Format: readTimestampFormat(p, ISO8601), Zone: zone.Text("")}
	if l.Zone != "" && l.Format != ISO8601 {
		zone.Errorf("timezone %s needs the format iso8601, not %s", zone, l.Format)
	}
	return l
}

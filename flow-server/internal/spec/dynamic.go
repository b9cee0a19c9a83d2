package spec

import (
	"cmp"
	"time"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/internal/suggest"
)

// Dynamic is the dynamic spec of one computation. Absent nodes are nil.
type Dynamic struct {
	Node, Parameters *yson.Node

	MaxRows, MaxBytes int
	// MaxKeys is 0 where a batch may hold any number of keys.
	MaxKeys       int
	BatchDuration time.Duration
	// MaxTimers limits the pending timers of one partition.
	MaxTimers int
	// SkipIf is the expression that drops messages before user code sees them, if any.
	SkipIf string
	// Partitions is the desired partition count, or 0 where load decides between the two bounds.
	Partitions, MinPartitions, MaxPartitions int

	// Sources and Visitors have an entry for each stream of that sort in the static spec.
	Sources  map[string]DynamicSource
	Visitors map[string]DynamicVisitor
}

// DynamicSource is the dynamic spec of a source. The typed settings are those of a [RandomSource].
type DynamicSource struct {
	Parameters *yson.Node
	Partitions int
	// PartitionMessages is negative where a partition never ends.
	PartitionMessages         int
	MessageSizeMean, KeyRange int
}

// DynamicVisitor is the dynamic spec of a key visitor.
type DynamicVisitor struct {
	// Period is the time that one pass over the keys should take.
	Period                time.Duration
	Finite, FullFinalPass bool
}

func (p *place) count(fallback int) int { return int(p.size(int64(fallback))) }

// readDynamic reads the dynamic spec of c.
func readDynamic(p *place, c *Computation) *Dynamic {
	parameters := p.block("parameters")
	d := &Dynamic{
		Node:          p.mapNode(),
		Parameters:    parameters.mapNode(),
		MaxRows:       p.at("max_rows_per_batch").count(1000),
		MaxBytes:      p.at("max_bytes_per_batch").count(10 << 20),
		MaxKeys:       int(positive[yson.Size](p.at("max_keys_per_batch"), 0)),
		BatchDuration: p.at("batch_duration").duration(time.Second),
		MaxTimers:     p.at("timer_store_count_limit").count(250_000),
		SkipIf:        p.at("skip_if_expression").text(""),
	}
	p.block("processing_function_parameters")
	p.at("empty_batch_backoff").duration(0)
	p.at("timer_store_byte_size_limit").size(0)
	d.readPartitions(parameters)
	parameters.at("max_read_window").duration(0)

	d.Sources = overlay(p.at("source_streams"), "source", c.Sources, readDynamicSource)
	d.Visitors = overlay(p.at("key_visitor_streams"), "key visitor", c.Visitors, readDynamicVisitor)
	overlay(p.at("sinks"), "sink", c.Sinks, readDynamicSink)
	for _, key := range []string{"external_state_managers", "external_state_joiners", "state_joiners", "state_manager"} {
		p.block(key)
	}
	for _, unit := range []string{"rows", "bytes"} {
		p.at("input_" + unit + "_throttler_id").text("")
		p.at("input_" + unit + "_throttler_class_id").text("")
	}
	p.at("draining").flag(false)
	p.finish("input_store", "timer_store", "output_store", "output_store_count_limit", "output_store_byte_size_limit", "tracer",
		"retryable_request", "lease_check_period", "blocked_time_window", "stale_input_boost_age", "async_processors",
		"source_read_delay_estimator")
	return d
}

// overlay reads the dynamic spec of each static entry, present or not, and reports those that match none.
func overlay[S, D any](p *place, noun string, static map[string]S, read func(*place, S) D) map[string]D {
	result := make(map[string]D, len(static))
	known := suggest.NewIndex(static)
	p.is(yson.KindMap, "a map")
	for name, entry := range p.entries(noun) {
		if s, found := static[name]; found {
			entry.is(yson.KindMap, "a map")
			result[name] = read(entry, s)
		} else {
			entry.ignoredf("it is in dynamic_spec but not in spec%s", known.Hint(name))
		}
	}
	for name, s := range static {
		if _, given := result[name]; !given {
			result[name] = read(p.child(name, nil, p.pos), s)
		}
	}
	return result
}

func (d *Dynamic) readPartitions(p *place) {
	least, most := p.at("min_partition_count"), p.at("max_partition_count")
	d.Partitions, d.MinPartitions, d.MaxPartitions = value(p.at("desired_partition_count"), 0), value(least, 3), value(most, 20_000)
	switch {
	case d.MinPartitions <= d.MaxPartitions:
	case least.node == nil:
		d.MinPartitions = d.MaxPartitions
	case most.node == nil:
		d.MaxPartitions = d.MinPartitions
	default:
		least.errorf("min_partition_count %d is above max_partition_count %d", d.MinPartitions, d.MaxPartitions)
	}
}

func readDynamicSource(p *place, static Source) DynamicSource {
	parameters := p.block("parameters")
	p.finish("draining")
	d := DynamicSource{Parameters: parameters.mapNode()}
	switch static.Class {
	case QueueSource:
		parameters.at("pull_queue_timeout").duration(0)
	case RandomSource:
		d.Partitions = parameters.at("partition_count").count(3)
		d.PartitionMessages = parameters.at("partition_message_count").count(-1)
		d.MessageSizeMean = parameters.at("message_size_mean").count(1024)
		parameters.at("message_count_mean").size(0)
		d.KeyRange = parameters.at("message_key_range").count(1024)
		parameters.allow("reported_backlog_bytes_per_second", "reported_backlog_messages_per_second")
	case StaticTableSource:
		for _, key := range []string{"desired_table_process_time", "desired_partition_process_time", "throttler_period", "read_timeout"} {
			parameters.at(key).duration(0)
		}
		parameters.allow("max_rows_per_second", "max_bytes_per_second", "min_event_timestamp", "max_event_timestamp", "restart_instant",
			"max_partition_count", "desired_partition_rows_per_second", "desired_partition_bytes_per_second")
	default:
		return d
	}
	parameters.finish("unavailable_threshold")
	return d
}

func readDynamicSink(p *place, static Sink) *yson.Node {
	parameters := p.block("parameters")
	p.finish()
	switch static.Class {
	case AsyncQueueSink:
		parameters.at("write_period").duration(0)
		parameters.at("backoff_duration").duration(0)
		parameters.at("max_rows_per_write").size(0)
		parameters.at("max_bytes_per_write").size(0)
		parameters.allow("at_most_once_strategy")
		fallthrough
	case SyncQueueSink:
		parameters.at("flow_queue_meta_heartbeat_period").duration(0)
		fallthrough
	case SyncTableSink:
		parameters.finish()
	}
	return parameters.node
}

func readDynamicVisitor(p *place, _ Visitor) DynamicVisitor {
	defer p.finish("catchup_lag_threshold", "catchup_speedup_multiplier")
	positive[yson.Size](p.at("buffer_row_limit"), 0)
	positive[yson.Size](p.at("max_scan_rows_per_iteration"), 0)
	positive[time.Duration](p.at("background_fill_period"), 0)
	return DynamicVisitor{
		Period:        positive(p.at("period"), 24*time.Hour),
		Finite:        p.at("finite").flag(true),
		FullFinalPass: p.at("full_final_pass").flag(true),
	}
}

// fileSettings are the keys of a resource's dynamic spec that tune its file providers.
var fileSettings = []string{
	"file_provider_discover_period", "file_provider_update_retry_period", "file_snapshot_min_creation_period",
	"file_snapshot_catalog_max_entries", "file_snapshot_rollout_warning_period",
}

func readDynamicResource(p *place, r *Resource) *Resource {
	r.DynamicNode, r.DynamicParameters = p.mapNode(), p.at("parameters").mapNode()
	overlay(p.at("file_providers"), "file provider", keysOf(r.Node.Get("file_providers")), func(*place, bool) bool { return true })
	p.unknownKeys(fileSettings, func(key *place, hint string) {
		key.ignoredf("unknown key %q%s", key.key, cmp.Or(hint, "; the resource's own settings go in its parameters"))
	})
	return r
}

// keysOf returns the keys of a map node as a set.
func keysOf(n *yson.Node) map[string]bool {
	if n == nil {
		return nil
	}
	keys := make(map[string]bool, len(n.Pairs))
	for _, pair := range n.Pairs {
		keys[pair.Key] = true
	}
	return keys
}
